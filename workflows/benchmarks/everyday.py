"""Everyday tables: loss and CPU time against default CatBoost. Runs are kept in a file, so it can resume."""

import argparse
import json
import time
import warnings
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import ppl_models as pp
from workflows.benchmarks.everyday_tables import PEERS, Task, cut, listing
from workflows.benchmarks.measuring import CPU, OURS
from workflows.reporting import REPORTS, Report

RESULTS = REPORTS / "benchmarks" / "everyday.jsonl"
FLATTERING = "meats"  # Trees are so poor on its spectra that it would flatter any mean.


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


def write_page(runs: pd.DataFrame) -> None:
    trees = runs[runs["method"] == "catboost"]
    ratios = runs.merge(
        trees[["table", "cpu", "loss", "seconds"]], on=["table", "cpu"], suffixes=("", "_trees")
    )
    ratios = ratios[ratios["method"] != "catboost"].eval(
        "time = seconds / seconds_trees\nloss = loss / loss_trees"
    )
    by_method = ratios[ratios["table"] != FLATTERING].groupby("method", sort=False)
    overall = by_method.agg(
        **{
            "tables": ("loss", "size"),
            "loss": ("loss", lambda each: np.exp(np.log(each).mean())),
            "worst loss": ("loss", "max"),
            "tables won": ("loss", lambda each: (each < 1).sum()),
            "time": ("time", lambda each: np.exp(np.log(each).mean())),
            "worst time": ("time", "max"),
            "coverage": ("coverage", "mean"),
        }
    )
    each = ratios.pivot(index="table", columns="method", values=["loss", "time"])
    each.columns = [f"{method} {figure}" for figure, method in each.columns]
    first_trees = trees.drop_duplicates("table").set_index("table")
    each = each.join(first_trees[["loss", "seconds"]].add_prefix("CatBoost's "))
    with Report(
        "benchmarks/everyday", "Everyday tables, against default CatBoost", arguments="LIST"
    ) as report:
        report.say(
            "Measured on one split of each table.",
            "Loss is test RMSE or log loss, and time is CPU time on one thread, in a process that has fitted",
            "before. Both are multiples of CatBoost's on the same CPU.",
            "Our time is the whole `pp.fit`, checks included.",
            f"Means are geometric, without `{FLATTERING}`. `nuts` is the default fit.",
            f"CPU: {', '.join(runs['cpu'].unique())}. CatBoost's own seconds are from the first.",
        )
        report.table(overall, 3)
        report.table(each.join(ratios[ratios["method"] == "nuts"].set_index("table")["verdict"]), 3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("list", type=Path, help="the folder that holds tables.csv; see docs/benchmarks.md")
    parser.add_argument("--tables", nargs="+")
    parser.add_argument(
        "--methods", nargs="+", default=("catboost", "nuts", "quick", "laplace"), choices=[*OURS, *PEERS]
    )
    parser.add_argument("--validation", action="store_true", help="print scores for tuning, and keep nothing")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    tables, done = listing(options.list), set()
    if RESULTS.exists() and not options.validation:
        done = finished([json.loads(line) for line in RESULTS.read_text().splitlines()])
    if OURS.keys() & options.methods:  # Keeps imports and loading compiled code out of the first times.
        for example in ("diabetes", "iris"):
            pp.fit(pp.examples.load(example), pp.examples.TARGETS[example], effort="quick", cores=1)
    for name, method in product(options.tables or tables.index, options.methods):
        if (name, method) in done:
            continue
        task = cut(tables.loc[name], options.validation)
        run = measure_ours(method, task) if method in OURS else measure_peer(method, task)
        rounded = {
            key: float(f"{value:.5g}") if isinstance(value, float) else value for key, value in run.items()
        }
        print(line := json.dumps({"table": name, "method": method, "cpu": CPU} | rounded), flush=True)
        if not options.validation:
            with RESULTS.open("a") as file:
                print(line, file=file)
    if not options.validation:
        write_page(pd.read_json(RESULTS, lines=True))


if __name__ == "__main__":
    main()
