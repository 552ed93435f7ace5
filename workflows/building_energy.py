"""The ASHRAE building-energy contest: four months of meter readings, then two to predict."""

from functools import partial

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingRegressor

import ppl_models as pp
from workflows.reporting import Report, data_folder, side_by_side

AIMS = {"electricity": 0.11, "chilled_water": 0.13, "hot_water": 0.16}
# From the calendar alone: Thanksgiving, and the university's winter break.
HOLIDAYS = [("1989-11-23", "1989-11-26"), ("1989-12-23", "1990-01-01")]
BREAK = ("1989-12-16", "1990-01-14")


def features(raw: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, list[str]]]:
    """Every feature, and the nested sets of them to choose among."""
    day = pd.to_datetime(raw[["year", "month", "day"]].assign(year=raw["year"] % 100 + 1900))
    weather = raw[raw.columns.difference(["year", "month", "day", "hour", *AIMS])]
    parts = {
        "weather and time": weather.assign(time=day + pd.to_timedelta(raw["hour"] // 100, "h")),
        "and calendar": pd.DataFrame(
            {"holiday": sum(day.between(*span) for span in HOLIDAYS) > 0, "term_break": day.between(*BREAK)}
        ),
        "and recent weather": pd.DataFrame(
            {f"temperature_{hours}h": raw["temperature"].ewm(halflife=hours).mean() for hours in (3, 24)}
        ),
    }
    sets = {
        name: [column for part in list(parts.values())[: count + 1] for column in part]
        for count, name in enumerate(parts)
    }
    return pd.concat([*parts.values(), raw[list(AIMS)]], axis=1), sets


def contest(
    train: pd.DataFrame, test: pd.DataFrame, sets: dict[str, list[str]], target: str
) -> dict[str, object]:
    fits = {
        name: pp.fit(train[[*columns, target]], target, time="time", cores=1)
        for name, columns in sets.items()
    }
    chosen = min(fits, key=lambda name: fits[name].summary()["held_out"]["rmse"])
    inputs = [
        rows[sets[chosen]]
        .drop(columns="time")
        .assign(hour=rows["time"].dt.hour, weekday=rows["time"].dt.day_of_week)
        for rows in (train, test)
    ]
    trees = HistGradientBoostingRegressor(random_state=0).fit(inputs[0], train[target]).predict(inputs[1])
    scores, size = fits[chosen].score(test), test[target].mean()
    return {
        "target": target,
        "features": chosen,
        "aim": AIMS[target],
        "error": scores["rmse"] / size,
        "boosted trees'": np.sqrt(np.mean((trees - test[target]) ** 2)) / size,
        "90% coverage": scores["coverage"],
        "verdict": str(fits[chosen].verdict),
    }


def main() -> None:
    folder = data_folder(__doc__) / "classic"
    months = [pd.read_csv(folder / f"building_{part}.csv") for part in ("train", "test")]
    table, sets = features(pd.concat(months, ignore_index=True))
    rows = side_by_side(partial(contest, table[: len(months[0])], table[len(months[0]) :], sets), AIMS)
    with Report("building_energy", "The ASHRAE building-energy contest", arguments="DATA") as report:
        report.say(
            "Measured on the data of Kreider and Haberl (1993), with the",
            "default fit and `time`. Features were chosen by its forecasts within the training"
            " months. Errors are",
            "test RMSE as a share of the test mean.",
        )
        report.table(pd.DataFrame(rows), 3)


if __name__ == "__main__":
    main()
