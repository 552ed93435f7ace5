"""Test scores and times, ours beside the peers'. Each run is appended to a file, so it can be resumed."""

import argparse
import json
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import ppl_models as pp
from workflows.benchmarks import peers
from workflows.benchmarks.measuring import CLASSIFICATION, HARDWARE, REGRESSION, uci_split
from workflows.reporting import REPORTS, Report, panels

OURS = ("nuts", "laplace")
RESULTS = REPORTS / "benchmarks" / "accuracy.jsonl"


def train_and_test(folder: Path, name: str, split: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Classification tables use their customary split, or else hold out every fourth row."""
    if name in REGRESSION:
        return uci_split(folder, name, split)
    if name in ("synth", "pima"):
        return pd.read_csv(folder / f"classic/{name}_train.csv"), pd.read_csv(
            folder / f"classic/{name}_test.csv"
        )
    table = (
        pp.examples.load(name)
        if name == "breast-cancer"
        else pd.read_csv(folder / f"classic/{name}.csv").drop(columns="index", errors="ignore")
    )
    held = table.index >= 200 if name == "ionosphere" else table.index % 4 == 0
    return table[~held], table[held]


def measure(method: str, train: pd.DataFrame, test: pd.DataFrame, classes: bool) -> dict[str, object]:
    target = train.columns[-1]
    if method in OURS:
        started, result = time.perf_counter(), pp.fit(train, target, method=method)
        seconds, found, diagnostics = (
            time.perf_counter() - started,
            result.score(test),
            result.summary()["diagnostics"],
        )
        scores = {
            name: found[name] for name in ("log_density", "rmse", "coverage", "accuracy") if name in found
        }
        return scores | {
            "row_error": result.log_density(test).sem(),
            "seconds": seconds,
            "verdict": result.verdict,
            "divergent": diagnostics["divergent_share"],
        }
    inputs = pd.get_dummies(pd.concat([train, test]).drop(columns=target), drop_first=True).to_numpy(float)
    inputs = (inputs - inputs[: len(train)].mean(axis=0)) / (inputs[: len(train)].std(axis=0) + 1e-12)
    y, observed = (
        (
            rows[target].to_numpy()
            if classes
            else ((rows[target] - train[target].mean()) / train[target].std()).to_numpy()
        )
        for rows in (train, test)
    )
    started = time.perf_counter()
    log_density, predicted = (peers.CLASSIFIERS if classes else peers.REGRESSORS)[method](
        inputs[: len(train)], y, inputs[len(train) :], observed
    )
    found = {
        "log_density": log_density.mean(),
        "row_error": pd.Series(log_density).sem(),
        "seconds": time.perf_counter() - started,
    }
    if classes:
        return found | {"accuracy": np.mean(np.unique(y)[predicted.argmax(axis=1)] == observed)}
    return found | {
        "log_density": log_density.mean() - np.log(train[target].std()),
        "rmse": train[target].std() * np.sqrt(np.mean((predicted - observed) ** 2)),
    }


def write_report() -> None:
    runs = pd.read_json(RESULTS, lines=True)
    default = runs[runs["method"] == "nuts"].set_index(["table", "split"])["log_density"].rename("default")
    runs["lead of nuts"] = runs.join(default, on=["table", "split"]).eval("default - log_density")
    by_method = runs.groupby(["table", "method"])
    figures = ("log_density", "lead of nuts", "rmse", "coverage", "accuracy", "divergent", "seconds")
    table = by_method[[name for name in figures if name in runs]].mean()
    table.insert(1, "error", by_method["log_density"].sem().fillna(by_method["row_error"].mean()))
    table.insert(0, "splits", by_method.size())
    with Report("benchmarks/accuracy", "Accuracy and time, beside peers") as report:
        report.say(
            "Means over the first standard splits. `error` is the log density's standard error over splits,"
            " or over test rows where there is one split. `lead of nuts` is on the splits that both ran.",
            "`nuts` and `laplace` are default fits, and their time includes choosing and checking.",
            HARDWARE,
        )
        shown = [name for name in REGRESSION[:3] if name in table.index]
        figure, axes = panels(max(len(shown), 1))
        for axis, name in zip(axes, shown, strict=False):
            for method, row in table.loc[name].iterrows():
                axis.errorbar(
                    row["seconds"],
                    row["log_density"],
                    row["error"],
                    fmt="o",
                    color="C0" if method in OURS else "grey",
                )
                axis.annotate(
                    method,
                    (row["seconds"], row["log_density"]),
                    xytext=(4, 4),
                    textcoords="offset points",
                    fontsize=8,
                )
            axis.set(title=name, xscale="log", xlabel="seconds", ylabel="test log density")
            axis.margins(x=0.25)
        report.figure(figure, "Score against time. Up and to the left is better.")
        for title, names, other in (
            ("Regression", REGRESSION, ["accuracy"]),
            ("Classification", CLASSIFICATION, ["rmse", "coverage"]),
        ):
            report.section(title)
            report.table(
                table.loc[[name for name in names if name in table.index]].drop(
                    columns=other, errors="ignore"
                ),
                3,
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument(
        "--tables", nargs="+", choices=[*REGRESSION, *CLASSIFICATION], default=[*REGRESSION, *CLASSIFICATION]
    )
    parser.add_argument(
        "--methods", nargs="+", default=OURS, choices=[*OURS, *peers.REGRESSORS | peers.CLASSIFIERS]
    )
    parser.add_argument("--splits", type=int, default=3)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    RESULTS.parent.mkdir(parents=True, exist_ok=True)
    RESULTS.touch()
    done = {
        (run["table"], run["method"], run["split"])
        for run in map(json.loads, RESULTS.read_text().splitlines())
    }
    for split in range(options.splits):
        for name in [name for name in options.tables if name in REGRESSION or split == 0]:
            known = (*OURS, *(peers.CLASSIFIERS if name in CLASSIFICATION else peers.REGRESSORS))
            for method in [
                each for each in options.methods if each in known and (name, each, split) not in done
            ]:
                found = measure(method, *train_and_test(options.data, name, split), name in CLASSIFICATION)
                line = json.dumps(
                    {"table": name, "method": method, "split": split}
                    | {
                        key: round(value, 5) if isinstance(value, float) else value
                        for key, value in found.items()
                    }
                )
                with RESULTS.open("a") as file:
                    print(line, file=file)
                print(line, flush=True)
    write_report()


if __name__ == "__main__":
    main()
