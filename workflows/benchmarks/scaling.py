"""How time and memory grow with rows and columns, for the Laplace method."""

import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from workflows.benchmarks.measuring import HARDWARE, command
from workflows.reporting import Report

SHAPES = [(1000, 20), (10_000, 20), (100_000, 20), (1000, 10), (1000, 100), (1000, 300)]


def measure(rows: int, columns: int, work: Path) -> dict[str, object]:
    rng = np.random.default_rng(0)
    x = rng.uniform(size=(rows, columns))
    # Friedman's function of five inputs, with noise of sd 1.
    y = (
        10 * np.sin(np.pi * x[:, 0] * x[:, 1])
        + 20 * (x[:, 2] - 0.5) ** 2
        + 10 * x[:, 3]
        + 5 * x[:, 4]
        + rng.normal(size=rows)
    )
    pd.DataFrame(x).add_prefix("x").assign(y=y).to_csv(work / "data.csv", index=False, float_format="%.5f")
    whole = command(
        "fit", work / "data.csv", "--target", "y", "--method", "laplace", "--quiet", "--out", work
    )
    summary = json.loads((work / "summary.json").read_text())
    stages = summary["seconds"]
    print(rows, columns, whole, stages, flush=True)
    return {
        "rows": rows,
        "columns": columns,
        "whole command": whole["seconds"],
        "MB": whole["MB"],
        "choose": stages["Choosing a model"],
        "fit": stages["Laplace committee"],
        "checks": stages["Checks"],
        "report": command("report", work)["seconds"],
        "predict": command("predict", work, work / "data.csv")["seconds"],
        "held-out RMSE": summary["held_out"]["rmse"],
        "model": summary["model"],
    }


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as work,
        Report("benchmarks/scaling", "Growth with rows and columns") as report,
    ):
        report.say(
            "`ppl-models fit --method laplace` on Friedman's function, whose noise has sd 1. Times are"
            " seconds; `report` and `predict` (of every row) are separate processes.",
            HARDWARE,
        )
        report.table(pd.DataFrame([measure(*shape, Path(work)) for shape in SHAPES]), 3)


if __name__ == "__main__":
    main()
