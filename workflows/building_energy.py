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
HALF_LIVES = (2, 24, 72)
BREAK = ("1989-12-16", "1990-01-14")


def features(raw: pd.DataFrame) -> pd.DataFrame:
    """The time, the calendar, and the weather with its moving averages, among which ARD chooses."""
    day = pd.to_datetime(raw[["year", "month", "day"]].assign(year=raw["year"] % 100 + 1900))
    weather = raw[raw.columns.difference(["year", "month", "day", "hour", *AIMS])]
    recent = [weather.ewm(halflife=hours).mean().add_suffix(f"_{hours}h") for hours in HALF_LIVES]
    return pd.concat([weather, *recent], axis=1).assign(
        time=day + pd.to_timedelta(raw["hour"] // 100, "h"),
        holiday=sum(day.between(*span) for span in HOLIDAYS) > 0,
        term_break=day.between(*BREAK),
    )


def contest(inputs: pd.DataFrame, targets: pd.DataFrame, trained: int, target: str) -> dict[str, object]:
    table = inputs.join(targets[target])
    train, test = table[:trained], table[trained:]
    fit = pp.fit(train, target, time="time", cores=1)
    clock = inputs["time"].dt
    for_trees = inputs.drop(columns="time").assign(hour=clock.hour, weekday=clock.day_of_week)
    trees = HistGradientBoostingRegressor(random_state=0).fit(for_trees[:trained], train[target])
    scores, size = fit.score(test), test[target].mean()
    return {
        "target": target,
        "aim": AIMS[target],
        "error": scores["rmse"] / size,
        "boosted trees'": np.sqrt(np.mean((trees.predict(for_trees[trained:]) - test[target]) ** 2)) / size,
        "90% coverage": scores["coverage"],
        "verdict": str(fit.verdict),
    }


def main() -> None:
    folder = data_folder(__doc__) / "classic"
    months = [pd.read_csv(folder / f"building_{part}.csv") for part in ("train", "test")]
    raw = pd.concat(months, ignore_index=True)
    rows = side_by_side(partial(contest, features(raw), raw, len(months[0])), AIMS)
    with Report("building_energy", "The ASHRAE building-energy contest", arguments="DATA") as report:
        report.say(
            "Measured on the data of Kreider and Haberl (1993), with the default fit and `time`. Inputs are",
            f"the calendar, the weather, and its moving averages with half-lives of {HALF_LIVES} hours.",
            "Errors are test RMSE as a share of the test mean.",
        )
        report.table(pd.DataFrame(rows), 3)


if __name__ == "__main__":
    main()
