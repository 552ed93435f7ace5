"""Numba's decorators for the kernels, and keeping their compiled code on disk sound."""

import pickle
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import pytensor
from filelock import FileLock

_HERE = Path(__file__).parent
# Numba's cache watches only a function's own file, and not those of the functions that it calls.
_SOURCES = ("blocks", "kernels", "lanes", "langevin", "lookups", "metric", "wiring")
VERSION = zlib.crc32(b"".join((_HERE / f"{name}.py").read_bytes() for name in _SOURCES))

inlined = numba.njit(forceinline=True, error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)
compiled = numba.njit(error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls, and keep it on disk under the kernels' version."""
    function.__qualname__ += f"_{VERSION}"
    options = {"fastmath": {"reassoc", "contract"}, "error_model": "numpy", "no_cfunc_wrapper": True}
    return numba.njit(function, cache=True, **options)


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
    own = Path(numba.config.CACHE_DIR or _HERE / "__pycache__")
    for file in (*folder.rglob("*.nb[ic]"), *own.rglob("*.nb[ic]")):
        with suppress(OSError):
            with file.open("rb") as opened:
                opened.seek(max(file.stat().st_size - 1, 0))
                is_whole = opened.read() == pickle.STOP
            if not is_whole:
                file.unlink()
