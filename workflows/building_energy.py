"""The ASHRAE building-energy contest: four months of meter readings, then two to predict."""

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import BayesianRidge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import ppl_models as pp
from workflows.reporting import Report, data_folder, panels

AIMS = {"electricity": 0.11, "chilled_water": 0.13, "hot_water": 0.16}
# From the calendar alone: Thanksgiving, and the university's winter break.
HOLIDAYS = [("1989-11-23", "1989-11-26"), ("1989-12-23", "1990-01-01")]
BREAK = ("1989-12-16", "1990-01-14")


def features(raw: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, list[str]]]:
    """Every feature, and the nested sets of them to choose among."""
    day = pd.to_datetime(raw[["year", "month", "day"]].assign(year=raw["year"] % 100 + 1900))
    angle, weather = (
        2 * np.pi * raw["hour"] / 2400,
        raw.columns.difference(["year", "month", "day", "hour", *AIMS]),
    )
    clock = pd.DataFrame(
        {f"{turn.__name__}_{count}": turn(count * angle) for count in (1, 2) for turn in (np.sin, np.cos)}
    ).assign(weekend=day.dt.day_of_week >= 5)
    calendar = pd.DataFrame(
        {"holiday": sum(day.between(*span) for span in HOLIDAYS) > 0, "term_break": day.between(*BREAK)}
    )
    temperature = raw[next(name for name in weather if "temp" in name)]
    recent = pd.DataFrame(
        {f"temperature_{hours}h": temperature.ewm(halflife=hours).mean() for hours in (3, 24)}
    )
    parts = {
        "weather and clock": raw[weather].join(clock),
        "and calendar": calendar,
        "and recent weather": recent,
    }
    sets = {
        name: [column for part in list(parts.values())[: count + 1] for column in part]
        for count, name in enumerate(parts)
    }
    return pd.concat([*parts.values(), raw[list(AIMS)]], axis=1).astype(float).assign(day=day), sets


def committee(rows: pd.DataFrame, columns: list[str], target: str, members: int) -> pp.laplace.LaplaceFit:
    return pp.laplace.fit(
        rows[[*columns, target]],
        target,
        hidden=6,
        likelihood="student",
        members=members,
        start="loose",
        rounds=30,
    )


def main() -> None:
    folder = data_folder(__doc__) / "classic"
    months = [pd.read_csv(folder / f"building_{part}.csv") for part in ("train", "test")]
    table, sets = features(pd.concat(months, ignore_index=True))
    train, test = table[: len(months[0])], table[len(months[0]) :]
    week, rows, effects = train["day"].dt.isocalendar().week.to_numpy(int), [], {}
    for target, aim in AIMS.items():
        # Whole weeks are held out, since neighbouring hours would give each other away.
        errors = {
            name: np.mean(
                [
                    committee(train[week % 3 != fold], columns, target, 2).score(train[week % 3 == fold])[
                        "rmse"
                    ]
                    ** 2
                    for fold in range(3)
                ]
            )
            for name, columns in sets.items()
        }
        chosen = min(errors, key=errors.__getitem__)
        columns, fit = sets[chosen], committee(train, sets[chosen], target, 10)
        found, effects[target] = fit.score(test), fit.relevance()["effect"]
        row = {
            "target": target,
            "features": chosen,
            "aim": aim,
            "committee": found["rmse"] / test[target].mean(),
            "its mean error": fit.predict(test)["mean"].mean() / test[target].mean() - 1,
        }
        for name, model in (
            ("linear", make_pipeline(StandardScaler(), BayesianRidge())),
            ("boosted trees", HistGradientBoostingRegressor(random_state=0)),
        ):
            row[name] = (
                np.sqrt(
                    np.mean(
                        (model.fit(train[columns], train[target]).predict(test[columns]) - test[target]) ** 2
                    )
                )
                / test[target].mean()
            )
        rows.append(row | {"90% coverage": found["coverage"]})
    results = pd.DataFrame(rows).set_index("target")
    with Report("building_energy", "The ASHRAE building-energy contest") as report:
        report.say(
            "Data: Kreider and Haberl (1993). Features were chosen on held-out weeks of the training months."
            " Errors are test RMSE as a share of the test mean, for committees of ten networks."
        )
        report.table(results, 3)
        met, best = (
            results["committee"] <= results["aim"],
            results[["committee", "linear", "boosted trees"]].idxmin(axis=1),
        )
        report.say(
            f"The aim is met for {met.sum()} of 3 targets.",
            "Lowest error: " + "; ".join(f"{name} for {target}" for target, name in best.items()) + ".",
            f"Coverage runs from {results['90% coverage'].min():.0%} to {results['90% coverage'].max():.0%}."
            + " The error bars know nothing of changes in the building after the training months."
            * bool(results["90% coverage"].min() < 0.8),
        )
        figure, (axes,) = panels()
        pd.DataFrame(effects).plot.barh(ax=axes, xlabel="effect, in sds of the target", ylabel="")
        report.figure(figure, "What each target depends on.")


if __name__ == "__main__":
    main()
