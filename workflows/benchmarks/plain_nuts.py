"""The default fit beside long plain NUTS, and beside a known truth whose noise fans out."""

import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

import ppl_models as pp
from workflows.benchmarks.measuring import HARDWARE, uci_split
from workflows.reporting import Report, data_folder

LONG = {"chains": 4, "tune": 300, "draws": 300}
FANNED_ROWS, FANNED_TABLES = 300, 6


def tables(folder: Path) -> dict[str, tuple[pd.DataFrame, pd.DataFrame]]:
    diabetes, arm = pp.examples.load("diabetes"), pp.examples.robot_arm(2200).drop(columns="y2")
    held = diabetes.index % 4 == 0
    return {
        "diabetes": (diabetes[~held], diabetes[held]),
        "robot arm": (arm[:200], arm[200:]),
        "concrete": uci_split(folder, "concrete", 0),
    }


def side_by_side(train: pd.DataFrame, test: pd.DataFrame) -> dict[str, float]:
    densities, seconds = [], []
    for options in ({}, LONG):
        started = time.process_time()
        fit = pp.fit(train, train.columns[-1], cores=1, **options)
        seconds.append(time.process_time() - started)
        densities.append(fit.log_density(test))
    lead = densities[0] - densities[1]
    return {"lead": lead.mean(), "error": lead.sem(), "seconds": seconds[0], "plain NUTS's": seconds[1]}


def fanned_shortfall(seed: int) -> float:
    """How far a fit's log density falls short of the truth's, where the noise grows tenfold along x1."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.uniform(-2, 2, (FANNED_ROWS + 4000, 3)), columns=["x1", "x2", "x3"])
    truth = stats.norm(np.sin(2 * table["x1"]) + table["x2"] / 2, 0.1 + 0.225 * (table["x1"] + 2))
    table["y"] = truth.rvs(random_state=rng)
    fit = pp.fit(table[:FANNED_ROWS], "y", cores=1)
    return truth.logpdf(table["y"])[FANNED_ROWS:].mean() - fit.score(table[FANNED_ROWS:])["log_density"]


def main() -> None:
    folder = data_folder(__doc__)
    with Report("benchmarks/plain_nuts", "The default against plain NUTS", arguments="DATA") as report:
        short = pd.Series([fanned_shortfall(seed) for seed in range(FANNED_TABLES)])
        report.say(
            f"The default's lead in test log density, in nats a row, over the same model with `{LONG}`.",
            "Seconds are CPU time of the whole fit.",
            HARDWARE,
        )
        found = {name: side_by_side(*rows) for name, rows in tables(folder).items()}
        report.table(pd.DataFrame(found).T.rename_axis("table"), 3)
        report.say(
            f"On {FANNED_TABLES} simulated tables of {FANNED_ROWS} rows, whose noise grows tenfold along one",
            f"of three inputs, the default falls {short.mean():.3f} ± {short.sem():.3f} nats a row short of",
            "the truth.",
        )


if __name__ == "__main__":
    main()
