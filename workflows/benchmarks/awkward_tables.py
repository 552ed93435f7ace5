"""Default fits to tables that tempt a network to overfit, or that need the right noise."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.linear_model import BayesianRidge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import ppl_models as pp
from workflows.reporting import Report, data_folder


def noisy_tables(folder: Path) -> Iterator[tuple[str, pd.DataFrame, int]]:
    """A name, a shuffled table, and how many of its rows to train on."""
    for seed in range(3):
        for name, rows, inputs, signal in (
            ("pure noise, 200 by 10", 200, 10, 0),
            ("pure noise, 40 by 30", 40, 30, 0),
            ("two of 30 inputs, 40 rows", 40, 30, 1),
        ):
            x = np.random.default_rng([seed, rows, signal]).normal(size=(rows + 2000, inputs + 1))
            yield (
                name,
                pd.DataFrame(x[:, 1:]).add_prefix("x").assign(y=x[:, 0] + signal * (x[:, 1] - x[:, 2])),
                rows,
            )
        yield "diabetes", pp.examples.load("diabetes").sample(frac=1, random_state=seed), 330
    yield "wine, 600 rows", pd.read_csv(folder / "uci/wine.csv").sample(frac=1, random_state=0), 600


def lead_over_ridge(train: pd.DataFrame, test: pd.DataFrame) -> dict[str, float]:
    result, ridge = (
        pp.fit(train, train.columns[-1]),
        make_pipeline(StandardScaler(), BayesianRidge()).fit(train.iloc[:, :-1], train.iloc[:, -1]),
    )
    rival = stats.norm.logpdf(test.iloc[:, -1], *ridge.predict(test.iloc[:, :-1], return_std=True)).mean()
    fits = {
        "default": result,
        "the committee that checks it": result.laplace,
        'method="laplace"': pp.fit(train, train.columns[-1], method="laplace"),
    }
    return {name: fit.score(test)["log_density"] - rival for name, fit in fits.items()}


def wild_targets() -> str:
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform(-2, 2, (2120, 2)), columns=["x1", "x2"])
    table["y"] = np.sin(2 * table["x1"]) + 0.5 * table["x2"] + rng.normal(0, 0.1, len(table))
    train, fresh, sizes = table[:120], table[120:], rng.uniform(5, 50, 6)

    def error(wild: np.ndarray, **options: str) -> float:
        spoiled = train.assign(y=np.r_[wild, train["y"][len(wild) :]])
        return pp.fit(spoiled, "y", **options).score(fresh)["rmse"]

    clean = error(sizes[:0])
    return (
        "With 6 of 120 targets replaced by wild values on both sides, RMSE on clean fresh rows is"
        f" {error(sizes * [1, -1, 1, -1, 1, -1]) / clean:.2f} times that of a fit to clean data."
        f" With all six on one side, they are taken for a real tail, and it is {error(sizes) / clean:.2f}"
        f' times, or {error(sizes, likelihood="student") / clean:.2f} with `likelihood="student"`.'
    )


def main() -> None:
    folder = data_folder(__doc__)
    with Report("benchmarks/awkward_tables", "Awkward tables", arguments="DATA") as report:
        leads = pd.DataFrame(
            [
                {"table": name} | lead_over_ridge(table[:rows], table[rows:])
                for name, table, rows in noisy_tables(folder)
            ]
        )
        report.say(
            "Test log density less BayesianRidge's, in nats a row: means over three draws or splits, and one"
            " for wine. The checking committee fits the default's own model, and is not held against a line."
        )
        report.table(leads.groupby("table", sort=False).mean().round(3))
        report.say(wild_targets())
        crash = pd.read_csv(folder / "classic/mcycle.csv")
        width = (
            pp.fit(crash, "accel")
            .predict(pd.DataFrame({crash.columns[0]: [*range(3, 12), 11.9, 30]}))
            .eval("upper - lower")
        )
        report.say(
            "On the motorcycle crash, the widest interval before 12 ms is"
            f" {width[:-1].max() / width.iloc[-1]:.2f} of that at 30 ms."
        )
        arm = pp.fit(folder / "classic/robot_arm_train.csv", "y1")
        errors = [
            fit.score(folder / "classic/robot_arm_test.csv")["rmse"] ** 2
            for fit in (arm, pp.laplace.fit(folder / "classic/robot_arm_train.csv", "y1"))
        ]
        report.say(
            f"On the six-input robot arm, test MSE is {errors[0]:.5f} by default and {errors[1]:.5f} by"
            f" `pp.laplace.fit`. The default fit ranks {' and '.join(arm.relevance().index[:2])} first, is"
            f" `{arm.summary()['convergence']}`, and gets `{arm.verdict}`."
        )


if __name__ == "__main__":
    main()
