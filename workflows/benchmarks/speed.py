"""Everyday jobs, as whole processes unless said otherwise."""

import json
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import pandas as pd

import ppl_models as pp
from workflows.benchmarks.measuring import HARDWARE, command
from workflows.reporting import Report, data_folder


def in_process(job: Callable[[], object]) -> dict[str, float]:
    job()
    started = time.perf_counter()
    job()
    return {"seconds": time.perf_counter() - started}


def main() -> None:
    concrete = data_folder(__doc__) / "uci" / "concrete.csv"
    power = concrete.with_name("power.csv")
    table, target, grid = pd.read_csv(concrete), "compressive_strength", pp.basis.grid()
    with tempfile.TemporaryDirectory() as name, Report("benchmarks/speed", "Speed and memory") as report:
        work = Path(name)
        for rows in (10, 200, 100_000):
            table.sample(rows, replace=rows > len(table), random_state=0).to_csv(
                work / f"{rows}.csv", index=False
            )
        fit = ("--target", target, "--quiet", "--out")
        command(
            "fit", work / "200.csv", *fit, work / "warm", "--effort", "quick"
        )  # Fills the compiler's cache.
        jobs = {
            "--help": command("--help"),
            "inspect concrete": command("inspect", concrete, "--target", target),
            "fit concrete, with checks and report": command("fit", concrete, *fit, work / "nuts"),
            "the same with --method laplace": command(
                "fit", concrete, *fit, work / "laplace", "--method", "laplace"
            ),
            "fit 200 rows with --effort quick": command(
                "fit", work / "200.csv", *fit, work / "quick", "--effort", "quick"
            ),
            "fit power, with checks and report": command(
                "fit", power, "--target", pd.read_csv(power).columns[-1], *fit[2:], work / "power"
            ),
            "report on concrete": command("report", work / "nuts"),
            "predict 10 rows": command("predict", work / "nuts", work / "10.csv"),
            "predict 100,000 rows with intervals": command("predict", work / "nuts", work / "100000.csv"),
            "committee of four 16 by 16 networks on concrete, in a warm process": in_process(
                lambda: pp.laplace.fit(table, target, hidden=(16, 16), start="loose")
            ),
            "one point on a grid of 2.8 million cubics, in a warm process": in_process(
                lambda: grid.update(0.5, 1.0)
            ),
        }
        yacht, barely = concrete.with_name("yacht.csv"), ("--chains", 2, "--tune", 1, "--draws", 4)
        command("fit", yacht, "--target", pd.read_csv(yacht).columns[-1], *fit[2:], work / "new", *barely)
        stages = {
            name: json.loads((work / name / "summary.json").read_text())["seconds"]
            for name in ("nuts", "laplace", "quick", "power", "new")
        }
        report.say("Whole processes unless said otherwise. MB counts the workers too.", HARDWARE)
        report.table(pd.DataFrame(jobs).T.rename_axis("job").round(2))
        start_up = stages.pop("new")["NUTS"]
        report.say(
            f"A new process with a new table starts sampling within {start_up:.1f} seconds of"
            " being ready to. That is the whole NUTS stage of a five-step fit of yacht, which includes"
            " importing PyMC and loading the compiled model."
        )
        report.say(
            f"The report on concrete is {(work / 'nuts/report.html').stat().st_size / 1e6:.2f} MB. Seconds in"
            " each stage:"
        )
        report.table(pd.DataFrame(stages).rename_axis("stage").round(1))


if __name__ == "__main__":
    main()
