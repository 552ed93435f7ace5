"""What the benchmarks against CatBoost share: one timed run, and a file of runs from which they resume."""

import argparse
import json
import time
import warnings
from collections.abc import Callable
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import ppl_models as pp
from workflows.benchmarks.everyday_tables import PEERS, Task
from workflows.benchmarks.measuring import CPU, OURS


def geometric_mean(values: pd.Series) -> float:
    return float(np.exp(np.log(values).mean()))


def measure_ours(method: str, task: Task) -> dict[str, object]:
    started = time.process_time()
    result = pp.fit(task.train, task.target, task=task.task, cores=1, **OURS[method])
    seconds, predicted = time.process_time() - started, result.predict(task.test)
    run = {"seconds": seconds, "verdict": result.verdict}
    if result.classes:
        return run | {"loss": task.loss(predicted.filter(regex="^p_").to_numpy(), result.classes)}
    covered = task.test[task.target].between(predicted["lower"], predicted["upper"])
    return run | {"loss": task.loss(predicted["mean"].to_numpy()), "coverage": covered.mean()}


def measure_peer(method: str, task: Task) -> dict[str, object]:
    fit, loss = PEERS[method](task)
    started = time.process_time()
    with threadpool_limits(1):
        model = fit()
    return {"seconds": time.process_time() - started, "loss": loss(model)}


def finished(runs: list[dict]) -> set[tuple[str, str]]:
    """Times are compared within a CPU, so CatBoost's runs on another one do not count."""
    return {(run["table"], run["method"]) for run in runs if run["method"] != "catboost" or run["cpu"] == CPU}


def arguments(purpose: str | None, methods: tuple[str, ...]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=purpose)
    parser.add_argument("list", type=Path, help="the folder that holds tables.csv; see docs/benchmarks.md")
    parser.add_argument("--tables", nargs="+")
    parser.add_argument("--methods", nargs="+", default=methods, choices=[*OURS, *PEERS])
    parser.add_argument("--validation", action="store_true", help="print scores for tuning, and keep nothing")
    return parser.parse_args()


def run_missing(
    tables: list[str], methods: list[str], cut: Callable[[str], Task], results: Path | None
) -> None:
    """Run each method on each table, unless the file of `results` already has that run."""
    warnings.simplefilter("ignore")
    done = set()
    if results and results.exists():
        done = finished([json.loads(line) for line in results.read_text().splitlines()])
    missing = [pair for pair in product(tables, methods) if pair not in done]
    if any(method in OURS for _, method in missing):  # Keeps imports and loading code out of the first times.
        for example in ("diabetes", "iris"):
            pp.fit(pp.examples.load(example), pp.examples.TARGETS[example], effort="quick", cores=1)
    for name, method in missing:
        run = measure_ours(method, cut(name)) if method in OURS else measure_peer(method, cut(name))
        rounded = {
            key: float(f"{value:.5g}") if isinstance(value, float) else value for key, value in run.items()
        }
        print(line := json.dumps({"table": name, "method": method, "cpu": CPU} | rounded), flush=True)
        if results:
            with results.open("a") as file:
                print(line, file=file)


def beside_catboost(runs: pd.DataFrame) -> pd.DataFrame:
    """The other methods' runs, with CatBoost's `loss_trees`, and `time` as a multiple of its on that CPU."""
    trees = runs[runs["method"] == "catboost"][["table", "cpu", "loss", "seconds"]]
    joined = runs[runs["method"] != "catboost"].merge(trees, on=["table", "cpu"], suffixes=("", "_trees"))
    return joined.assign(time=joined["seconds"] / joined["seconds_trees"])
