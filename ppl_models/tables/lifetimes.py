"""Lifetimes, which are never negative, and are recorded as zero when they are too short to measure."""

import numpy as np

from ppl_models.arrays import Array
from ppl_models.files.table import Table
from ppl_models.rounding import rounded_towards

# With more of the values below zero, the target is no time but, say, a logarithm. With more at zero, and no
# `event`, it is an amount that can be nothing.
_MOST_NEGATIVE, _MOST_ZEROS = 0.1, 0.05


def shortest_time(y: Array, censored: bool, has_event: bool) -> float | None:
    """Return about the least positive value, if the targets are lifetimes or censored amounts with a stray
    zero.
    """
    if has_event:
        is_time = bool(np.mean(y < 0) <= _MOST_NEGATIVE)
    else:
        is_time = censored and y.min() == 0 and np.mean(y == 0) <= _MOST_ZEROS
    return rounded_towards(y[y > 0].min(), 0) if is_time and np.any(y > 0) else None


def require_lifetimes(table: Table, names: tuple[str, ...], y: Array) -> None:
    """Refuse a negative lifetime."""
    if np.any(y < 0):
        target, row = np.argwhere(y < 0)[0]
        problem = "is negative, which a lifetime cannot be. For other targets give censored, not event."
        raise table.fault(table.find(names[target]), row, problem)


def without_zeros(y: Array, censoring: Array | None, shortest: float) -> tuple[Array, Array | None]:
    """Return the targets and their censoring, with no zero left to rule out a logarithmic scale.

    A life that ended at zero is known to be under the `shortest` that was measured. One that was last seen at
    zero lasted at least a moment.
    """
    zero = y == 0
    if not zero.any():
        return y, censoring
    sides = np.zeros(y.shape, int) if censoring is None else censoring
    limits = np.where(sides > 0, shortest / 2, shortest)
    return np.where(zero, limits, y), np.where(zero & (sides == 0), -1, sides)
