"""A fit that is killed at ten moments, and each time resumed by the same command."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

import ppl_models as pp
from workflows.reporting import Report

MOMENTS = 10


def start(data: Path, out: Path) -> subprocess.Popen[bytes]:
    arguments = ["fit", data, "--target", "progression", "--effort", "quick", "--quiet", "--out", out]
    return subprocess.Popen(
        [sys.executable, "-m", "ppl_models", *map(str, arguments)], stdout=subprocess.DEVNULL
    )


def tasks_kept(out: Path) -> int:
    return len(list(out.glob(".unfinished/*/*.npz")))


def kill_after(tasks: int, data: Path, out: Path) -> None:
    process = start(data, out)
    while tasks_kept(out) < tasks:
        if process.poll() is not None:
            raise RuntimeError(f"The fit ended before it had kept {tasks} tasks.")
        time.sleep(0.005)
    process.kill()
    process.wait()


def predictions(data: Path, out: Path) -> pd.DataFrame:
    start(data, out).wait()
    return pp.load(out / "model.nc").predict(data)


def main() -> None:
    rows = []
    with tempfile.TemporaryDirectory() as name:
        pp.examples.load("diabetes").to_csv(data := Path(name) / "data.csv", index=False)
        expected = predictions(data, Path(name) / "whole")
        for tasks in range(1, MOMENTS + 1):
            kill_after(tasks, data, out := Path(name) / str(tasks))
            kept = tasks_kept(out)
            rows.append({"tasks kept": kept, "same predictions": predictions(data, out).equals(expected)})
    with Report("resuming", "Killed and resumed") as report:
        report.say(
            "A quick fit of the diabetes table gets SIGKILL once it has finished one task, then two, and so",
            "on. The resumed fit's predictions must match those of an unbroken one in every digit.",
        )
        report.table(pd.DataFrame(rows))


if __name__ == "__main__":
    main()
