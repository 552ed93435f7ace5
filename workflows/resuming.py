"""A fit that is killed at ten moments, and each time resumed by the same command."""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

import ppl_models as pp
from workflows.reporting import Report

MOMENTS = 10


def main() -> None:
    table, rows = pp.examples.load("diabetes"), []
    with tempfile.TemporaryDirectory() as name:
        table.to_csv(data := Path(name) / "data.csv", index=False)

        def fit(out: Path, killed_after: float | None = None) -> None:
            arguments = ["fit", data, "--target", "progression", "--effort", "quick", "--quiet", "--out", out]
            with suppress(subprocess.TimeoutExpired):
                command = [sys.executable, "-m", "ppl_models", *map(str, arguments)]
                subprocess.run(command, stdout=subprocess.DEVNULL, check=True, timeout=killed_after)

        started = time.perf_counter()
        fit(whole := Path(name) / "whole")
        seconds, expected = time.perf_counter() - started, pp.load(whole / "model.nc").predict(table)
        for share in np.linspace(0.15, 0.75, MOMENTS):
            fit(out := Path(name) / f"{share:.2f}", share * seconds)
            kept = len(list(out.glob(".unfinished/*/*.npz")))
            fit(out)
            same = pp.load(out / "model.nc").predict(table).equals(expected)
            rows.append(
                {"killed at this share of the run": share, "tasks kept": kept, "same predictions": same}
            )
    with Report("resuming", "Killed and resumed") as report:
        report.say(
            "A quick fit of the diabetes table gets SIGKILL. Its predictions must match in every digit."
        )
        report.table(pd.DataFrame(rows), 2)


if __name__ == "__main__":
    main()
