"""Rows that come in an order of their own, as a series or repeated measurements do, with no column to say so.

A row held out at random would then have near twins among the training rows, which new rows will not have.
"""

import numpy as np
import pandas as pd

from ppl_models.arrays import Array, random_rows
from ppl_models.rows import STRETCHES, Rows
from ppl_models.tables.columns import Group
from ppl_models.tables.encoder import Encoder

_FEWEST_ROWS, _MOST_ROWS, _MOST_PAIRED, _MOST_REGRESSORS = 60, 10_000, 1000, 400
_FAR_LAGS = (11, 13, 17, 19)  # Primes, which no short cycle divides.
_ALIKE_INPUTS, _ALIKE_ERRORS = 0.5, 0.2  # Correlations of neighbours.
_FEW_SETTINGS, _REVISITS = 20, 3  # A designed experiment comes back to its few settings again and again.
_ONE_WAY = 0.9  # A column whose steps so nearly all rise, or all fall, is a key by which rows were sorted.


def find_blocks(encoder: Encoder, rows: Rows) -> Array | None:
    """Return each row's stretch of the table, if neighbours are alike in their inputs and in their errors."""
    if rows.groups is not None or rows.times is not None or len(rows) < _FEWEST_ROWS:
        return None
    first = rows.take(slice(_MOST_ROWS))
    pooled = [feature for feature, column in encoder.first_features if isinstance(column, Group)]
    x, y = np.delete(first.x, pooled, axis=0), first.y / first.units
    if any(map(_is_sorted, y)) or not any(map(_drifts, x)):
        return None
    # Errors are taken both of the values and of their ranks, since either scale may suit the model badly.
    neighbours, scales = _distant_neighbours(x), (y, pd.DataFrame(y.T).rank().to_numpy().T)
    alike = np.min(
        [_serial_excess(_errors(x, each, first.x[pooled]), *neighbours) for each in scales], axis=0
    )
    if alike.max() < _ALIKE_ERRORS + 2 / np.sqrt(len(first)):
        return None
    return np.arange(len(rows)) * STRETCHES // len(rows)


def _is_sorted(values: Array) -> bool:
    """Return whether the rows were sorted by these values, perhaps within some other key."""
    steps = np.sign(np.diff(values))
    rising, moving = np.sum(steps > 0), np.count_nonzero(steps)
    return bool(max(rising, moving - rising) >= _ONE_WAY * moving)


def _drifts(values: Array) -> bool:
    """Return whether a feature is far more alike in the next row than a few rows on.

    In a table that is sorted by something else, an input is as unlike in the next row as in the tenth.
    """
    distinct, runs = len(np.unique(values)), np.count_nonzero(np.diff(values)) + 1
    is_setting = distinct <= 2 or (distinct <= _FEW_SETTINGS and runs > _REVISITS * distinct)
    if is_setting or _is_sorted(values):
        return False
    ranks = pd.Series(values).rank().to_numpy()
    near, *far = (np.mean((ranks[lag:] - ranks[:-lag]) ** 2) for lag in (1, *_FAR_LAGS))
    return bool(near < (1 - _ALIKE_INPUTS) * np.mean(far))


def _distant_neighbours(x: Array) -> tuple[Array, Array]:
    """Return some rows, and for each the one with the nearest inputs among those that are far away in the
    table.
    """
    some = random_rows(x.shape[1], _MOST_PAIRED)
    distance = np.square(x).sum(axis=0) - 2 * x[:, some].T @ x
    distance[np.abs(some[:, None] - np.arange(x.shape[1])) <= _FAR_LAGS[-1]] = np.inf
    return some, distance.argmin(axis=1)


def _serial_excess(errors: Array, some: Array, neighbours: Array) -> Array:
    """Return, for each target, how much more alike the errors are in the next row than in a distant one like
    it.

    A pattern that the simple model misses makes both alike, and so does not count.
    """
    serial = np.mean(errors[:, 1:] * errors[:, :-1], axis=1)
    by_inputs = np.maximum(np.mean(errors[:, some] * errors[:, neighbours], axis=1), 0)
    return (serial - by_inputs) / (np.mean(errors**2, axis=1) + 1e-300)


def _errors(x: Array, y: Array, levels: Array) -> Array:
    """Return what a smooth additive model and any pooled levels' means leave of the targets, as (target,
    row).
    """
    angles = np.pi * pd.DataFrame(x.T).rank(pct=True).to_numpy().T
    design = np.vstack([np.ones(x.shape[1]), x, *(np.cos(order * angles) for order in (2, 3, 4))])
    design = design[: min(x.shape[1] // 5, _MOST_REGRESSORS)]
    errors = y - np.linalg.solve(design @ design.T + 1e-3 * np.eye(len(design)), design @ y.T).T @ design
    for codes in levels:
        errors = errors - pd.DataFrame(errors.T).groupby(codes).transform("mean").to_numpy().T
    return errors
