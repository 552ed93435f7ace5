"""Everyday jobs, as whole processes."""

import json
import tempfile
from pathlib import Path

import pandas as pd

import ppl_models as pp
from workflows.benchmarks.measuring import HARDWARE, command, python
from workflows.reporting import Report, data_folder

CATBOOST_SCRIPT = """
import sys
import pandas as pd
from catboost import CatBoostRegressor

inputs = pd.read_csv(sys.argv[1])
target = inputs.pop(inputs.columns[-1])
text = list(inputs.select_dtypes(exclude="number"))
model = CatBoostRegressor(cat_features=text, verbose=False, allow_writing_files=False)
model.fit(inputs, target).save_model(sys.argv[2])
"""


def main() -> None:
    folder = data_folder(__doc__) / "uci"
    with (
        tempfile.TemporaryDirectory() as name,
        Report("benchmarks/speed", "Speed and memory", arguments="DATA") as report,
    ):
        work, concrete, power = Path(name), folder / "concrete.csv", folder / "power.csv"
        for rows in (10, 300, 100_000):
            sample = pd.read_csv(concrete).sample(rows, replace=rows > 300, random_state=0)
            sample.to_csv(work / f"{rows}.csv", index=False)

        def fit(table: Path, out: str, *options: object, **environment: str) -> dict[str, float]:
            target = pd.read_csv(table).columns[-1]
            job = command(
                "fit", table, "--target", target, "--quiet", "--out", work / out, *options, **environment
            )
            return job | {"model's MB": (work / out / "model.nc").stat().st_size / 1e6}

        small, quick = work / "300.csv", ("--effort", "quick")
        cache = {
            "PYTENSOR_FLAGS": f"base_compiledir={work / 'cache'}",
            "NUMBA_CACHE_DIR": str(work / "cache"),
        }
        pp.examples.load("diabetes").to_csv(diabetes := work / "diabetes.csv", index=False)
        for table in (small, diabetes):
            fit(table, "warm", *quick)
        jobs = {
            "--help": command("--help"),
            "inspect concrete": command("inspect", concrete, "--target", "compressive_strength"),
            "demo": command("demo", "--out", work / "demo"),
            "fit diabetes": fit(diabetes, "diabetes"),
            "a script that fits CatBoost to it": python("-c", CATBOOST_SCRIPT, diabetes, work / "trees"),
            "fit 300 rows": fit(small, "small"),
            "the same with --effort quick": fit(small, "quick", *quick),
            "the same, with nothing yet compiled": fit(small, "first", *quick, **cache),
            "fit concrete": fit(concrete, "concrete"),
            "the same with --method laplace": fit(concrete, "laplace", "--method", "laplace"),
            "fit power": fit(power, "power"),
            "the same with --cores 1": fit(power, "power, one core", "--cores", 1),
            "report on concrete": command("report", work / "concrete"),
            "predict 10 rows": command("predict", work / "concrete", work / "10.csv"),
            "predict 100,000 rows with intervals": command("predict", work / "concrete", work / "100000.csv"),
        }
        report.say(
            "Whole processes. A fit includes its checks, saving and report. MB counts its workers.", HARDWARE
        )
        report.table(pd.DataFrame(jobs).T.drop(columns="CPU seconds").rename_axis("job").round(1))
        stages = {
            name: json.loads((work / name / "summary.json").read_text())["seconds"]
            for name in ("quick", "concrete", "laplace", "power", "power, one core")
        }
        report.say("Seconds in each stage:")
        report.table(pd.DataFrame(stages).rename_axis("stage").round(1))


if __name__ == "__main__":
    main()
