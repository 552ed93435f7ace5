"""Array conventions. Inside the package rows run along the last axis: inputs are (feature, row)."""

import hashlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]


def row_chunks(rows: int, size: int) -> Iterator[slice]:
    """Slices that cover the rows; one empty slice when there are none."""
    size = max(size, 1)
    for start in range(0, max(rows, 1), size):
        yield slice(start, min(start + size, rows))


def evenly_spaced(count: int, most: int) -> Array:
    """At most `most` indices spread over range(count)."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def random_rows(rows: int, most: int, seed: int = 0) -> Array:
    """At most `most` row numbers, in order. Random, so that periodic data cannot alias."""
    if rows <= most:
        return np.arange(rows)
    return np.sort(np.random.default_rng(seed).choice(rows, most, replace=False))


def derive_seed(seed: int, *path: int) -> int:
    """An independent seed for each task, whichever worker runs it."""
    return int(np.random.SeedSequence([seed, len(path), *path]).generate_state(1)[0])


def fingerprint(values: Array) -> str:
    """The same for the same numbers, however a file rounded their last digits."""
    return hashlib.sha256(np.ascontiguousarray(values + 0.0, "<f4").tobytes()).hexdigest()[:16]
