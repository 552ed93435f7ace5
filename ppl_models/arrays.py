"""Array conventions. Inside the package rows run along the last axis: inputs are (feature, row)."""

import hashlib
from collections.abc import Iterator, Sequence
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]

_MOST_REPEATED = 200_000
_LEVEL_STEP = 2.0**-20


CELLS_IN_CACHE = 30_000  # Arrays of this size stay in a core's cache.


def row_chunks(rows: int, size: int) -> Iterator[slice]:
    """Return slices that cover the rows; one empty slice when there are none."""
    size = max(size, 1)
    for start in range(0, max(rows, 1), size):
        yield slice(start, min(start + size, rows))


def evenly_spaced(count: int, most: int) -> Array:
    """Return at most `most` indices spread over range(count)."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def random_rows(rows: int, most: int, seed: int = 0) -> Array:
    """Return at most `most` row numbers, in order. They are random, so that periodic data cannot alias."""
    if rows <= most:
        return np.arange(rows)
    return np.sort(np.random.default_rng(seed).choice(rows, most, replace=False))


def derive_seed(seed: int, *path: int) -> int:
    """Return an independent seed for each task, whichever worker runs it."""
    return int(np.random.SeedSequence([seed, len(path), *path]).generate_state(1)[0])


def fingerprint(values: Array) -> str:
    """Return a hash that is the same for the same numbers, however a file rounded their last digits."""
    return hashlib.sha256(np.ascontiguousarray(values + 0.0, "<f4").tobytes()).hexdigest()[:16]


def repeats(weights: Array) -> Array:
    """Return each position about as often as its weight, for learning centres and scales."""
    counts = np.ceil(weights * min(1, _MOST_REPEATED / weights.sum())).astype(int)
    return np.repeat(np.arange(len(weights)), counts)


def people_of(counts: Array, most: int, seed: int = 0) -> Array:
    """Return each position as often as its whole count, or a random sample of `most` of those."""
    return np.searchsorted(np.cumsum(counts), random_rows(int(counts.sum()), most, seed), side="right")


def shared_positions(numbers: Sequence[Array]) -> list[Array]:
    """Return, in each array, the positions of the row numbers that all of them hold.

    Repeats are paired in turn.
    """
    keys = []
    for each in numbers:
        order = np.argsort(each, kind="stable")
        turn = np.empty(len(each), np.int64)
        turn[order] = np.arange(len(each)) - np.searchsorted(each[order], each[order])
        keys.append(each.astype(np.int64) * 2**32 + turn)
    shared = reduce(np.intersect1d, keys)
    return [np.intersect1d(shared, each, return_indices=True)[2] for each in keys]


def mean_and_error(
    values: Array, clusters: Array | None = None, weights: Array | None = None
) -> tuple[float, float]:
    """Return a mean over rows and its standard error. Rows of one cluster count as dependent.

    A lone cluster cannot show how clusters differ, so it is worth only as much as one of its rows.
    """
    shares = np.ones(len(values)) if weights is None else weights / weights.mean()
    if not np.isfinite(values).all():
        return float(np.mean(shares * np.nan_to_num(values).clip(-1e9, 1e9))), 0.0
    mean = np.mean(shares * values)
    centred = shares * (values - mean)
    sums = centred if clusters is None else np.bincount(np.unique(clusters, return_inverse=True)[1], centred)
    if len(sums) == 1:
        return float(mean), float(np.sqrt(centred @ centred / max(len(values) - 1, 1)))
    return float(mean), float(np.sqrt(sums @ sums * len(sums) / max(len(sums) - 1, 1)) / len(values))


def level_codes(levels: Array) -> Array:
    """Return a level's number as one feature, so small that no distance between rows feels it.

    Zero is no level.
    """
    return (np.nan_to_num(levels, nan=-1) + 1) * _LEVEL_STEP


def levels_of(codes: Array) -> Array:
    """Return the level numbers that `level_codes` encoded, with -1 for none."""
    return np.rint(codes / _LEVEL_STEP).astype(int) - 1
