"""Test scores and times, ours beside the peers'. Each run is appended to a file, so it can be resumed."""

import argparse
import json
import time
import warnings
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

import ppl_models as pp
from workflows.benchmarks import peers
from workflows.benchmarks.accuracy_page import write_page
from workflows.benchmarks.measuring import CLASSIFICATION, CORES_IN_USE, OURS, REGRESSION, uci_split
from workflows.reporting import REPORTS

RESULTS = REPORTS / "benchmarks" / "accuracy.jsonl"
TABLES = (*REGRESSION, "robot_arm", *CLASSIFICATION)


def train_and_test(folder: Path, name: str, split: int) -> tuple[pd.DataFrame, ...]:
    """The classic tables use their customary split, or else hold out every fourth row."""
    if name in REGRESSION:
        return uci_split(folder, name, split)
    if name in ("synth", "pima", "robot_arm"):
        return tuple(pd.read_csv(folder / f"classic/{name}_{part}.csv") for part in ("train", "test"))
    table = (
        pp.examples.load(name)
        if name == "breast-cancer"
        else pd.read_csv(folder / f"classic/{name}.csv").drop(columns="index", errors="ignore")
    )
    held = table.index >= 200 if name == "ionosphere" else table.index % 4 == 0
    return table[~held], table[held]


def measure_ours(method: str, train: pd.DataFrame, test: pd.DataFrame) -> dict[str, object]:
    started, result = time.perf_counter(), pp.fit(train, train.columns[-1], **OURS[method])
    seconds, scores, summary = time.perf_counter() - started, result.score(test), result.summary()
    found = {name: scores[name] for name in ("log_density", "rmse", "coverage", "accuracy") if name in scores}
    diagnostics = summary["diagnostics"]
    found |= {
        "row_error": result.log_density(test).sem(),
        "seconds": seconds,
        "verdict": result.verdict,
        "rerun_error": diagnostics["rerun_error"],
    }
    if method == "laplace":
        return found
    return found | {
        "sampling_seconds": summary["seconds"]["NUTS"],
        "effective_draws": diagnostics["ess"]["training rows"],
        "divergent": diagnostics["divergent_share"],
    }


def measure_peer(method: str, train: pd.DataFrame, test: pd.DataFrame, classes: bool) -> dict[str, object]:
    target, rows = train.columns[-1], len(train)
    inputs = pd.get_dummies(pd.concat([train, test]).drop(columns=target), drop_first=True).to_numpy(float)
    spread = inputs[:rows].std(axis=0)
    inputs = (inputs - inputs[:rows].mean(axis=0)) / np.where(spread > 1e-9, spread, 1)
    y, observed = train[target].to_numpy(), test[target].to_numpy()
    if not classes:
        centre, scale = y.mean(), y.std()
        y, observed = (y - centre) / scale, (observed - centre) / scale
    started = time.perf_counter()
    log_density, predicted, mixing = (peers.CLASSIFIERS if classes else peers.REGRESSORS)[method](
        inputs[:rows], y, inputs[rows:], observed
    )
    if classes:
        scores = {"accuracy": np.mean(np.unique(y)[predicted.argmax(axis=1)] == observed)}
    else:
        log_density = log_density - np.log(scale)
        scores = {"rmse": scale * np.sqrt(np.mean((predicted - observed) ** 2))}
    return {
        "log_density": np.mean(log_density, dtype=float),
        **scores,
        "row_error": float(pd.Series(log_density).sem()),
        "seconds": time.perf_counter() - started,
        **mixing,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=TABLES)
    parser.add_argument(
        "--methods",
        nargs="+",
        default=("nuts", "laplace"),
        choices=[*OURS, *peers.REGRESSORS | peers.CLASSIFIERS],
    )
    parser.add_argument("--splits", type=int, default=1)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    RESULTS.parent.mkdir(parents=True, exist_ok=True)
    RESULTS.touch()
    if OURS.keys() & options.methods:  # Keeps the workers' imports out of the first time.
        pp.fit(pp.examples.load("diabetes"), "progression", effort="quick")
    done = {
        (run["split"], run["table"], run["method"])
        for run in map(json.loads, RESULTS.read_text().splitlines())
    }
    for split, name, method in product(range(options.splits), options.tables, options.methods):
        classes = name in CLASSIFICATION
        applies = method in (*OURS, *(peers.CLASSIFIERS if classes else peers.REGRESSORS))
        if (split, name, method) in done or not applies or (split and name not in REGRESSION):
            continue
        rows = train_and_test(options.data, name, split)
        found = measure_ours(method, *rows) if method in OURS else measure_peer(method, *rows, classes)
        line = json.dumps(
            {"table": name, "method": method, "split": split, "cpu": CORES_IN_USE}
            | {
                key: float(f"{value:.5g}") if isinstance(value, float) else value
                for key, value in found.items()
            }
        )
        with RESULTS.open("a") as file:
            print(line, file=file)
        print(line, flush=True)
    write_page(pd.read_json(RESULTS, lines=True))


if __name__ == "__main__":
    main()
