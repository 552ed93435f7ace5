"""Rows that are like a table's, and are none of them.

Columns are drawn in turn, each from the rows that a regression tree finds alike in the columns before it
(Reiter, 2005). Numbers are then jittered, so that no row's exact value survives.
"""

import numpy as np

from ppl_models.arrays import Array, random_rows
from ppl_models.rounding import common_values

_MOST_DONORS, _LEAF_ROWS, _MOST_PREDICTORS, _MOST_OUTPUTS = 3000, 10, 8, 8


def donors(x: Array, column_of_feature: Array, count: int, rng: np.random.Generator) -> Array:
    """Return the position of the row from which each column's value is taken, as (column, synthetic row)."""
    from sklearn.tree import DecisionTreeRegressor

    pool = random_rows(x.shape[1], _MOST_DONORS)
    x = x[:, pool]
    scaled = (x - x.mean(axis=1, keepdims=True)) / (x.std(axis=1, keepdims=True) + 1e-12)
    likeness, drawn = np.abs(scaled @ scaled.T), np.empty((len(x), count))
    chosen = np.empty((column_of_feature[-1] + 1, count), int)
    for position in range(len(chosen)):
        own = np.flatnonzero(column_of_feature == position)
        earlier = np.flatnonzero(column_of_feature < position)
        real_leaves, leaves = np.zeros(len(pool), int), np.zeros(count, int)
        if len(earlier):
            predictors = earlier[np.argsort(-likeness[np.ix_(own, earlier)].max(axis=0))[:_MOST_PREDICTORS]]
            outputs = own[np.argsort(-x[own].var(axis=1), kind="stable")[:_MOST_OUTPUTS]]
            tree = DecisionTreeRegressor(min_samples_leaf=_LEAF_ROWS, random_state=0)
            tree.fit(x[predictors].T, x[outputs].T)
            real_leaves, leaves = tree.apply(x[predictors].T), tree.apply(drawn[predictors].T)
        by_leaf = np.argsort(real_leaves, kind="stable")
        first, end = (np.searchsorted(real_leaves[by_leaf], leaves, side) for side in ("left", "right"))
        chosen[position] = by_leaf[rng.integers(first, end)]
        drawn[own] = x[np.ix_(own, chosen[position])]
    return pool[chosen]


def jittered(values: Array, among: Array, rng: np.random.Generator) -> Array:
    """Move each value part of the way to a neighbour in `among`, unless it is common or blank."""
    among = among[~np.isnan(among)]
    levels = np.unique(among)
    if len(levels) < 2:
        return values
    last = len(levels) - 1
    places = np.searchsorted(levels, values) + rng.uniform(-1, 1, len(values))
    moved = np.interp(last - np.abs(last - np.abs(places)), np.arange(len(levels)), levels)
    return np.where(np.isnan(values) | np.isin(values, common_values(among)), values, moved)
