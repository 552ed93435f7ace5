"""How well predictions put rows in order."""

import numpy as np

from ppl_models.arrays import Array, random_rows

_MOST_PAIRED = 3000


def above_thresholds(stated: Array, happened: Array, weights: Array) -> tuple[Array, Array, Array]:
    """Return each distinct probability, highest first, with the weight of true and of false cases at or above
    it.
    """
    thresholds, which = np.unique(-stated, return_inverse=True)
    true, false = (np.bincount(which, weights * each).cumsum() for each in (happened, ~happened))
    return -thresholds, true, false


def ranking_scores(stated: Array, happened: Array, weights: Array) -> tuple[float, float]:
    """Return ROC AUC and average precision. scikit-learn's would add a second to every `score` command."""
    _, true, false = above_thresholds(stated, happened, weights)
    if not (true[-1] and false[-1]):
        return np.nan, np.nan
    area = np.trapezoid(np.r_[0, true], np.r_[0, false]) / (true[-1] * false[-1])
    return float(area), float(np.diff(true, prepend=0) @ (true / (true + false)) / true[-1])


def concordance(y: Array, side: Array, predicted: Array, weights: Array) -> float:
    """Return Harrell's C: the share predicted in the right order, of the pairs whose order is known."""
    y, side, predicted, weights = (
        each[random_rows(len(y), _MOST_PAIRED)] for each in (y, side, predicted, weights)
    )
    lower = (y[:, None] < y) | ((y[:, None] == y) & (side[:, None] < side))
    known = (lower & (side[:, None] <= 0) & (side >= 0)) * np.outer(weights, weights)
    agreement = (1 + np.sign(predicted - predicted[:, None])) / 2
    return float((known * agreement).sum() / known.sum()) if known.any() else np.nan


def share_above(y: Array, side: Array, grid: Array) -> Array:
    """Return Kaplan and Meier's share above each grid value, run from the less censored side."""
    sign = -1 if np.sum(side < 0) > np.sum(side > 0) else 1
    values, which = np.unique(sign * y, return_inverse=True)
    at_risk = np.bincount(which)[::-1].cumsum()[::-1]
    left = np.r_[1, np.cumprod(1 - np.bincount(which, sign * side <= 0) / at_risk)]
    return (
        left[np.searchsorted(values, grid, "right")] if sign > 0 else 1 - left[np.searchsorted(values, -grid)]
    )
