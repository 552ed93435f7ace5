"""Rows at which chains and methods are compared."""

from dataclasses import dataclass

import numpy as np

from ppl_models.arrays import Array, random_rows

_COUNT = 100
_NEIGHBOURS = 5
_BEYOND = 1.1  # Edges are the outermost rows, moved this much further from the centre.


@dataclass(frozen=True)
class Probes:
    """The encoded rows at which fits are compared, each as (feature, row)."""

    training: Array
    fresh: Array  # Blends of near neighbours, which stand in for new rows.
    gaps: Array
    edges: Array


def make_probes(x: Array, column_of_feature: Array) -> Probes:
    """Return probes among, between and just beyond these encoded rows."""
    rng = np.random.default_rng(0)
    pool = x[:, random_rows(x.shape[1], 2000)]
    rows = pool[:, rng.integers(pool.shape[1], size=3 * _COUNT)]
    distance = np.square(rows).sum(axis=0)[:, None] - 2 * rows.T @ pool + np.square(pool).sum(axis=0)
    ranks = rng.integers(1, min(_NEIGHBOURS, pool.shape[1] - 1) + 1, len(distance))
    neighbours = pool[:, distance.argsort(axis=1)[np.arange(len(distance)), ranks]]
    share = rng.uniform(size=(column_of_feature.max() + 1, rows.shape[1]))[column_of_feature]
    # New rows of a stepped column lie on its steps, so there the blend takes one value or the other.
    stepped = np.array([len(np.unique(values)) <= max(2, len(values) / 10) for values in pool])
    share[stepped] = share[stepped].round()

    first, second = rows[:, :_COUNT], rows[:, _COUNT : 2 * _COUNT]
    pushed = pool[rng.integers(len(x), size=_COUNT)] * rng.choice([-1, 1], (_COUNT, 1))
    edges = _BEYOND * pool[:, (pushed + 0.1 * rng.standard_normal(pushed.shape)).argmax(axis=1)]
    return Probes(
        x[:, random_rows(x.shape[1], _COUNT)], rows + share * (neighbours - rows), (first + second) / 2, edges
    )
