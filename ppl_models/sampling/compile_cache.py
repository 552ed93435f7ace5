"""Keeping the compiled code on disk sound."""

import pickle
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import numba
import pytensor
from filelock import FileLock


@contextmanager
def compiling() -> Iterator[None]:
    """Hold the lock under which one process compiles at a time.

    Two could otherwise give one file's number to different code.
    """
    folder = Path(pytensor.config.base_compiledir)
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "ppl-models.lock"):
        _drop_damaged_files(folder / "numba")
        yield


@cache
def _drop_damaged_files(folder: Path) -> None:
    """Delete damaged files from the cache.

    Numba compiles again what is missing, but fails for good on a file that was emptied or cut short.
    """
    own = Path(numba.config.CACHE_DIR or Path(__file__).with_name("__pycache__"))
    for file in (*folder.rglob("*.nb[ic]"), *own.rglob("explorer.*.nb[ic]")):
        with suppress(OSError):
            with file.open("rb") as opened:
                opened.seek(max(file.stat().st_size - 1, 0))
                is_whole = opened.read() == pickle.STOP
            if not is_whole:
                file.unlink()
