"""Whether stated uncertainty matches the errors on rows that the fit did not see."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from ppl_models.arrays import Array, mean_and_error, random_rows

_NEARLY_RIGHT_MISSES, _NEARLY_RIGHT_SPREAD = 0.11, 1.05
_NEIGHBOURS = 3
_FEWEST_FOR_NEIGHBOURS, _MOST_FOR_NEIGHBOURS = 30, 1500


@dataclass(frozen=True)
class Coverage:
    """The coverage of one target's 90% intervals, on all held-out rows or on those of one region."""

    target: str
    region: str
    rows: int
    coverage: float
    spread: float  # Root mean square of the errors as normal scores: 1 when intervals are right.
    chance: float  # Of a result this bad from intervals that are nearly right.


@dataclass(frozen=True)
class Calibration:
    """The figures by which intervals, or a classifier's probabilities, are judged."""

    overall: tuple[Coverage, ...] = ()
    worst_region: Coverage | None = None  # Its chance allows for the number of regions searched.
    central: tuple[float, ...] = ()  # Coverage of 50% intervals, which shows the noise's shape.
    chi_squared: tuple[float, ...] = ()  # Squared standardised errors: 1 +- sqrt(2 / rows) if normal.
    neighbour_correlation: float = 0.0  # Of nearby rows' errors: signal that the model missed.
    overconfidence: float = 0.0  # Classes: the mean probability of the predicted class, less the accuracy.
    overconfidence_error: float = 0.0


def normal_scores(pit: Array) -> Array:
    """Return errors that are standard normal whenever the predictive distribution is right, whatever its
    shape.
    """
    return special.ndtri(np.clip(pit, 1e-3, 1 - 1e-3))


def coverage(
    target: str,
    region: str,
    scores: Array,
    searched: int = 1,
    weights: Array | None = None,
    clusters: Array | None = None,
) -> Coverage:
    """Return the coverage of 90% intervals, from rows' normal scores, with the chance of one so poor.

    Unequal weights, and errors that go together, leave fewer rows' worth of evidence (Kish, 1965).
    """
    missed = float(np.average(np.abs(scores) > special.ndtri(0.95), weights=weights))
    square = float(np.average(scores**2, weights=weights))
    rows = len(scores) if weights is None else round(weights.sum() ** 2 / (weights @ weights))
    if clusters is not None:
        together, apart = (mean_and_error(np.abs(scores), each)[1] for each in (clusters, None))
        rows = max(round(rows * min(apart / (together + 1e-12), 1) ** 2), min(rows, len(np.unique(clusters))))
    misses = round(missed * rows)
    by_misses = special.bdtrc(misses - 1, rows, _NEARLY_RIGHT_MISSES) if misses else 1.0
    by_size = special.chdtrc(rows, rows * square / _NEARLY_RIGHT_SPREAD**2)
    chance = float(min(1.0, 2 * searched * min(by_misses, by_size)))
    return Coverage(target, region, len(scores), 1 - missed, square**0.5, chance)


def neighbour_correlation(x: Array, scores: Array) -> float:
    """Return the largest correlation of a target's errors with those of the nearest rows."""
    if x.shape[1] < _FEWEST_FOR_NEIGHBOURS:
        return 0.0
    kept = random_rows(x.shape[1], _MOST_FOR_NEIGHBOURS)
    x, scores = x[:, kept], scores[:, kept]
    lengths = np.square(x).sum(axis=0)
    distance = lengths[:, None] - 2 * x.T @ x + lengths
    distance[distance <= 1e-9 * lengths.max()] = np.inf  # Repeated rows share their errors by nature.
    nearby = scores[:, distance.argsort(axis=1)[:, :_NEIGHBOURS]].mean(axis=2)
    with np.errstate(all="ignore"):
        correlations = [np.corrcoef(own, near)[0, 1] for own, near in zip(scores, nearby, strict=True)]
        return float(np.nan_to_num(correlations).max())
