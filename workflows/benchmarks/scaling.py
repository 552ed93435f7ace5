"""How time and memory grow with rows and columns, beside default CatBoost."""

import json
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import ppl_models as pp
from workflows.benchmarks.everyday_tables import Task, catboost
from workflows.benchmarks.measuring import CPU, HARDWARE, command
from workflows.reporting import REPORTS, Report

RESULTS = REPORTS / "benchmarks" / "scaling.jsonl"
SHAPES = [(1000, 20), (10_000, 20), (100_000, 20), (1_000_000, 20), (1000, 300)]


def friedman(rows: int, columns: int, seed: int, noise: float = 1.0) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    x = rng.uniform(size=(rows, columns))
    y = 10 * np.sin(np.pi * x[:, 0] * x[:, 1]) + 20 * (x[:, 2] - 0.5) ** 2 + 10 * x[:, 3] + 5 * x[:, 4]
    return pd.DataFrame(x).add_prefix("x").assign(y=y + noise * rng.normal(size=rows)).round(5)


def measure(rows: int, columns: int, work: Path) -> dict[str, object]:
    train, test = friedman(rows, columns, 0), friedman(20_000, columns, 1, noise=0)
    train.to_csv(data := work / "data.csv", index=False)
    whole = command("fit", data, "--target", "y", "--cores", 1, "--quiet", "--out", work)
    stages = json.loads((work / "summary.json").read_text())["seconds"]
    task = Task(train, test, "y", "regression")
    (fit_trees, loss), started = catboost(task), time.process_time()
    trees, trees_seconds = fit_trees(), time.process_time() - started
    return {
        "rows": rows,
        "columns": columns,
        "whole command": whole["CPU seconds"],
        "share in the fit": sum(stages.values()) / whole["seconds"],
        "share in the Laplace check": stages["Laplace committee"] / whole["seconds"],
        "CatBoost": trees_seconds,
        "MB": whole["MB"],
        "RMSE": task.loss(pp.load(work / "model.nc").predict(test)["mean"].to_numpy()),
        "CatBoost's": loss(trees),
    }


def runs_on_this_cpu() -> dict[tuple[int, int], dict]:
    runs = map(json.loads, RESULTS.read_text().splitlines() if RESULTS.exists() else [])
    return {(run["rows"], run["columns"]): run for run in runs if run.pop("cpu") == CPU}


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as work,
        Report("benchmarks/scaling", "Growth with rows and columns") as report,
    ):
        report.say(
            "The default fit of Friedman's function, in which five inputs matter and the noise has sd 1."
            " Times are CPU seconds, and both methods have one core. The whole command also starts up, saves"
            " the model and writes its report; MB is its peak memory."
            " RMSE is from the noiseless truth, on 20,000 fresh rows.",
            HARDWARE,
        )
        if missing := [shape for shape in SHAPES if shape not in runs_on_this_cpu()]:
            measure(400, 5, Path(work))  # It fills the cache of compiled code.
        for shape in missing:
            line = json.dumps({"cpu": CPU} | measure(*shape, Path(work)))
            with RESULTS.open("a") as file:
                print(line, file=file)
        report.table(pd.DataFrame(map(runs_on_this_cpu().get, SHAPES)), 3)


if __name__ == "__main__":
    main()
