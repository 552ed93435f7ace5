"""Rows that repeat others, exactly or nearly. Held out alone, such a row would not be new to the model."""

import numpy as np

from ppl_models.arrays import Array
from ppl_models.rows import Rows

_DIMENSIONS = 6  # Of the random projection in which neighbours are sought.
_NEIGHBOURS = 12
_NEAR = 0.08  # Of the usual distance to the furthest of those.
_FEWEST_SETS, _MOST_SEARCHED = 20, 50_000
_AGREEING, _NEAR_SHARE = 0.9, 0.25


def find_copies(rows: Rows) -> Array | None:
    """Return, for each row, the number of its set of copies. None if every row may be held out by itself.

    A weighted row is a set of copies of itself, unless the table is a frequency table of people.
    """
    varied = len(np.unique(rows.y[0])) > max(_FEWEST_SETS, len(rows) / 50)
    measured = varied and rows.weights is None
    points = (
        np.vstack([rows.x, rows.y / (rows.y.std(axis=1, keepdims=True) + 1e-300)]) if measured else rows.x
    )
    sets = _near_sets(points)
    if rows.weights is None and sets.max() + 1 == len(rows):
        return None
    if rows.groups is not None:
        sets = np.unique(np.vstack([sets, rows.groups]), axis=1, return_inverse=True)[1]
    if rows.weights is not None:
        if rows.independent and rows.counted and _is_frequency_table(rows, sets):
            return None
        return sets if sets.max() + 1 >= _FEWEST_SETS else np.arange(len(rows))
    first = np.unique(sets, return_index=True)[1][sets]
    later = first != np.arange(len(rows))
    if not later.any() or sets.max() + 1 < _FEWEST_SETS:
        return None
    # Classes repeat by nature, so only those that nearly always agree are copies.
    agree = np.mean((rows.y == rows.y[:, first]).all(axis=0)[later]) > _AGREEING
    return sets if measured or agree else None


def _is_frequency_table(rows: Rows, sets: Array) -> bool:
    """Return whether most people share their inputs with someone of another class."""
    if np.any(rows.y % 1):
        return False
    first = np.unique(sets, return_index=True)[1][sets]
    mixed = np.bincount(sets, (rows.y != rows.y[:, first]).any(axis=0)) > 0
    return bool(np.average(mixed[sets], weights=rows.weights) > 0.5)


def _near_sets(points: Array) -> Array:
    from scipy import sparse, spatial

    count = len(points)
    if count > _DIMENSIONS:
        points = np.einsum(
            "df,fr->dr", np.random.default_rng(0).standard_normal((_DIMENSIONS, count)), points
        )
    points = points.round(9)
    # Rows that differ do so along any random direction, and single numbers are far quicker to sort.
    along = np.einsum("f,fr->r", np.random.default_rng(1).uniform(1, 2, len(points)), points)
    _, first, sets = np.unique(along, return_index=True, return_inverse=True)
    distinct = points[:, first]
    if count < 3 or not _FEWEST_SETS < distinct.shape[1] <= _MOST_SEARCHED:
        return sets
    distances, nearest = spatial.KDTree(distinct.T).query(distinct.T, _NEIGHBOURS + 1)
    near = distances < _NEAR * np.median(distances[:, -1])
    if near[:, 1].mean() < _NEAR_SHARE:  # A few rows lie close by chance.
        return sets
    links = sparse.coo_array((near[near], (np.nonzero(near)[0], nearest[near])), shape=(len(near),) * 2)
    return sparse.csgraph.connected_components(links, directed=False)[1][sets]
