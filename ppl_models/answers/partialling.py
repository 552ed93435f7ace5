"""The part of each input that the other inputs do not explain, by ridge regression.

One inverse of the regressors' Gram matrix serves every input: leaving an input's own regressors out is a
Schur complement. Arrays have rows along the last axis.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import sparse

from ppl_models.arrays import Array

# Pairs of ridge penalties for each row, on straight and on curved regressors, the heaviest first.
_PENALTIES = ((1.0, 1e6), (0.03, 1e6), (1e-6, 1e6), (0.03, 0.03), (1e-6, 0.01), (1e-6, 1e-3), (1e-6, 1e-4))
# What a penalty leaves of a confounder is bias, so the lightest that predicts nearly as well is taken.
_NEARLY_AS_WELL = 1.05
_CURVES, _MOST_CURVED, _MOST_PAIRED = 6, 30, 8
_LEAST_RELEVANCE, _PRODUCT_SIZE = 0.2, 0.1
_SWEEPS = 10  # Of demeaning by each of several groupings in turn.


@dataclass(frozen=True)
class Regressors:
    """The regressors that may explain an input. The encoded features come first, in their own order."""

    values: Array  # (regressor, row)
    scales: Array  # What each is divided by before it is penalised.
    sources: Array  # (regressor, 2): the features that each is made from; -1 for none.
    curved: Array  # Which ones are curves or products, and so have a penalty of their own.

    @classmethod
    def of(cls, x: Array, effects: Mapping[int, float], waves: Array) -> "Regressors":
        """Make the regressors of encoded rows, with curves and products of the relevant features.

        `effects` gives some features' effects on the target, and `waves` are slow functions of time. Only an
        input that bears on the target can confound, so its curves are penalised less.
        """
        ranked = sorted(effects, key=lambda at: -effects[at])[:_MOST_CURVED]
        relevance = {at: max(effects[at] / (effects[ranked[0]] or 1), _LEAST_RELEVANCE) for at in ranked}
        straight = [(values, 1.0, at, at) for at, values in enumerate(x)] + [
            (wave, 1.0, -1, -1) for wave in waves
        ]
        curved = []
        for at in ranked:
            angles = np.pi * (pd.Series(x[at]).rank().to_numpy() - 0.5) / x.shape[1]
            shapes = [np.minimum(x[at] ** 2, 9), *(np.cos(order * angles) for order in range(2, _CURVES + 1))]
            for order, shape in enumerate(shapes[: max(len(np.unique(x[at])) - 2, 0)], 1):
                curved.append((shape, relevance[at] / order**2, at, at))
        for first, second in combinations(ranked[:_MOST_PAIRED], 2):
            size = _PRODUCT_SIZE * np.sqrt(relevance[first] * relevance[second])
            curved.append((x[first] * x[second], size, first, second))
        values, sizes, *sources = map(np.array, zip(*straight, *curved, strict=True))
        scales = np.maximum(values.std(axis=1), 1e-9) / sizes
        return cls(values, scales, np.transpose(sources), np.arange(len(values)) >= len(straight))

    @staticmethod
    def most(features: int) -> int:
        """Return about how many regressors there can be for so many features, waves aside."""
        return features + _CURVES * min(features, _MOST_CURVED) + _MOST_PAIRED**2 // 2


def level_means(values: Array, levels: Array, weights: Array) -> Array:
    """Return the weighted mean of each level's rows, as (..., level).

    Levels are numbered from 0, with no gaps.
    """
    shares = weights / np.bincount(levels, weights)[levels]
    return values @ sparse.csr_array((shares, (np.arange(len(levels)), levels)))


def within_levels(values: Array, groupings: Sequence[Array], weights: Array) -> Array:
    """Return the values less their levels' means in each grouping: what fixed effects would leave of them."""
    for _ in range(_SWEEPS if len(groupings) > 1 else 1):
        for levels in groupings:
            values = values - level_means(values, levels, weights)[..., levels]
    return values


def unexplained(regressors: Regressors, weights: Array, inputs: Sequence[Array]) -> list[tuple[Array, Array]]:
    """Return, for each input, as its features' positions: their residuals, and each one's leave-one-out
    share.

    That share is the part of a feature's variance that the other inputs fail to predict in a new row.
    """
    weights = weights / weights.mean()
    values = regressors.values - np.average(regressors.values, axis=1, weights=weights)[:, None]
    values /= regressors.scales[:, None]
    gram, rows = (values * weights) @ values.T, len(weights)
    blocks = [np.flatnonzero(np.isin(regressors.sources, features).any(axis=1)) for features in inputs]
    least, chosen = np.full(len(inputs), np.inf), {}
    for straight, curved in _PENALTIES:
        inverse = np.linalg.inv(gram + np.diag(rows * np.where(regressors.curved, curved, straight)))
        solved = inverse @ values
        leverage = np.sum(solved * values, axis=0) + 1 / rows
        for at, (features, block) in enumerate(zip(inputs, blocks, strict=True)):
            residuals = np.linalg.solve(inverse[np.ix_(block, block)], solved[block])
            own_leverage = weights * (leverage - np.sum(residuals * solved[block], axis=0))
            residuals = residuals[: len(features)]
            errors = np.average(
                (residuals / np.maximum(1 - own_leverage, 1e-9)) ** 2, axis=1, weights=weights
            )
            least[at] = min(least[at], errors.sum())
            if errors.sum() <= _NEARLY_AS_WELL * least[at]:
                shares = np.minimum(errors * rows / (gram.diagonal()[features] + 1e-300), 1)
                chosen[at] = residuals * regressors.scales[features, None], shares
    return [chosen[at] for at in range(len(inputs))]
