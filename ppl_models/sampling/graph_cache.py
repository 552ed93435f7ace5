"""Rewritten graphs on disk, beside PyTensor's compiled code. Rewriting takes longer than loading that."""

import hashlib
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
import pymc as pm
import pytensor

from ppl_models.runtime.files import write_atomically

_PACKAGE = Path(__file__).parents[1]
_SOURCES = (
    "model/monotone",
    "sampling/density",
    "sampling/distributions",
    "sampling/graph",
    "sampling/outcomes",
    "sampling/priors",
)


@cache
def _version() -> bytes:
    """Return all that a graph could depend on: the libraries, and our models with the outcomes' constants."""
    files = [*(_PACKAGE / f"{name}.py" for name in _SOURCES), *sorted(_PACKAGE.glob("outcomes/*.py"))]
    libraries = sys.version, np.__version__, pm.__version__, pytensor.__version__
    return repr(libraries).encode() + b"".join(file.read_bytes() for file in files)


def kept_on_disk[T](key: tuple[str, ...], make: Callable[[], T]) -> T:
    """Return what `make` gave for this key, in any process. A damaged file is made again."""
    name = hashlib.sha256(_version() + repr(key).encode()).hexdigest()[:32]
    path = Path(pytensor.config.base_compiledir) / "ppl-models" / f"{name}.pickle"
    with suppress(OSError, EOFError, pickle.UnpicklingError):
        return pickle.loads(path.read_bytes())
    # It is read back at once, since PyTensor finds compiled code by a key that pickling changes.
    write_atomically(path, kept := pickle.dumps(make()))
    return pickle.loads(kept)
