"""What benchmarks share: the standard splits, and the time and memory of a whole process."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import loky
import pandas as pd
import psutil
from llvmlite.binding import get_host_cpu_name

CLASSIFICATION = ("synth", "pima", "ionosphere", "crabs", "fgl", "breast-cancer")
REGRESSION = ("yacht", "energy", "concrete", "wine", "kin8nm", "power", "naval")
OURS = {
    "nuts": {},
    "laplace": {"method": "laplace"},
    "quick": {"effort": "quick"},
    "thorough": {"effort": "thorough"},
}
CPU = f"{os.cpu_count()} x {get_host_cpu_name()}"
CORES_IN_USE = f"{loky.cpu_count()} x {get_host_cpu_name()}"  # Fewer, under taskset.
HARDWARE = f"The machine has {os.cpu_count()} cores of a `{get_host_cpu_name()}` CPU."


def uci_split(folder: Path, name: str, split: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    table, splits = (pd.read_csv(folder / "uci" / f"{name}{suffix}.csv") for suffix in ("", ".splits"))
    rows = splits.loc[splits["split"] == split, "row"]
    return table.drop(rows), table.loc[rows]


def command(*arguments: object, **environment: str) -> dict[str, float]:
    """Run `ppl-models`."""
    return python("-m", "ppl_models", *arguments, **environment)


def python(*arguments: object, **environment: str) -> dict[str, float]:
    """Run Python. Memory is the peak of the resident sizes of it and its workers together."""
    started, used, peak = time.perf_counter(), _cpu_of_children(), 0
    process = psutil.Popen(
        [sys.executable, *map(str, arguments)],
        stdout=subprocess.DEVNULL,
        # An installed package has its bytecode, so compiling it anew is no part of a command's time.
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": ""} | environment,
    )
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(
                peak, sum(each.memory_info().rss for each in (process, *process.children(recursive=True)))
            )
        with suppress(psutil.TimeoutExpired):
            process.wait(0.2)
    if process.returncode:
        raise RuntimeError(f"Python {arguments} ended with status {process.returncode}")
    seconds = time.perf_counter() - started
    return {"seconds": seconds, "CPU seconds": _cpu_of_children() - used, "MB": peak // 10**6}


def _cpu_of_children() -> float:
    return os.times().children_user + os.times().children_system
