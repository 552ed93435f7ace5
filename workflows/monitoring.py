"""How often `monitor` raises a false alarm, and how often it names a spoiled column, on everyday tables."""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import ppl_models as pp
from workflows.benchmarks.everyday_tables import cut, listing
from workflows.reporting import Report

POUNDS, SPOILED = 2.2046, 5  # In a kilogram; the columns of each table.


def measure(entry: pd.Series) -> dict[str, float]:
    task = cut(entry)
    fit = pp.fit(
        task.train, task.target, task=task.task, method="laplace", hidden=(), effort="quick", cores=1
    )
    test, rng = task.test.drop(columns=task.target), np.random.default_rng(0)
    numbers = [
        name for name in fit.inputs if pd.api.types.is_numeric_dtype(test[name]) and test[name].nunique() > 2
    ]

    def named(columns: list[str], spoil: object) -> list[bool]:
        chosen = rng.permutation(columns)[:SPOILED]
        return [fit.monitor(test.assign(**{name: spoil(test[name])})).loc[name, "shifted"] for name in chosen]

    units, blanks = named(numbers, lambda values: values * POUNDS), named(fit.inputs, lambda _: np.nan)
    return {
        "false alarm": fit.monitor(test)["shifted"].any(),
        "units changed": len(units),
        "units named": sum(units),
        "blanked": len(blanks),
        "blanks named": sum(blanks),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("list", type=Path, help="the folder that holds tables.csv; see docs/benchmarks.md")
    warnings.simplefilter("ignore")
    found = pd.DataFrame(
        {name: measure(entry) for name, entry in listing(parser.parse_args().list).iterrows()}
    ).T
    with Report("monitoring", "Monitoring", arguments="LIST") as report:
        total = found.astype(int).sum()
        report.say(
            f"Up to {SPOILED} columns of each table's test rows are spoiled in turn: multiplied by {POUNDS},",
            "or blanked. Whether an input has shifted does not depend on the model, so the fits are linear.",
            f"{total['false alarm']} of {len(found)} unchanged test sets raised an alarm. The spoiled column",
            f"was named {total['units named']} times in {total['units changed']} for a unit, and",
            f"{total['blanks named']} in {total['blanked']} for blanks.",
        )
        report.table(found.astype(int).rename_axis("table"))


if __name__ == "__main__":
    main()
