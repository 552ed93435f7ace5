"""Rounding that keeps any one row's exact value out of a model."""

import math

import numpy as np

from ppl_models.arrays import Array

_PARTS = 12  # A value moves by at most a twelfth of its distance from a reference point.
_COMMON_SHARE = 0.1


def rounded_towards(value: float, other: float, away: bool = False) -> float:
    """Round a value in the direction of `other`, or away from it, by a small part of their distance."""
    if value == other or not math.isfinite(value - other):
        return float(value)
    most = abs(value - other) / _PARTS
    power = 10.0 ** math.floor(math.log10(most))
    step = power * max(multiple for multiple in (1, 2, 5) if multiple == 1 or multiple * power <= most)
    steps = round(value / step, 9)  # A value that is round already stays so.
    whole = math.floor(steps) if (other < value) != away else math.ceil(steps)
    return float(f"{whole * step:.15g}")


def coarse(value: float) -> float:
    """Round a value to two significant digits."""
    return float(f"{value:.2g}")


def common_values(values: Array) -> Array:
    """Return the values that so many rows share that they tell nothing of any one."""
    levels, counts = np.unique(values, return_counts=True)
    return levels[counts >= max(2, _COMMON_SHARE * len(values))]


def rounded_range(values: Array) -> tuple[float, float]:
    """Return the least and the greatest value, each rounded inwards unless it is common."""
    middle = float(np.median(values))
    low, high = (
        float(end)
        if np.sum(values == end) >= max(2, _COMMON_SHARE * len(values))
        else rounded_towards(end, middle)
        for end in (values.min(), values.max())
    )
    return low, high


def rounded_knots(knots: Array) -> Array:
    """Return rising values, each moved by a small part of the gap to its nearer neighbour, and the ends
    inwards.
    """
    gaps = np.diff(knots)
    nearest = np.minimum(np.append(gaps[0], gaps), np.append(gaps, gaps[-1]))
    nearest[-1] *= -1
    return np.array([rounded_towards(knot, knot + gap) for knot, gap in zip(knots, nearest, strict=True)])
