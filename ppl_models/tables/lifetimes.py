"""Lifetimes, which are never negative, and are recorded as zero when they are too short to measure."""

import numpy as np

from ppl_models.arrays import Array
from ppl_models.files.table import Table

_MOST_NEGATIVE = (
    0.1  # With a larger share of negative values, the target is not a time but, say, its logarithm.
)


def shortest_time(y: Array) -> float | None:
    """The least positive value of a target that has an `event`; None if its values are not lifetimes."""
    if np.mean(y < 0) > _MOST_NEGATIVE or not np.any(y > 0):
        return None
    return float(y[y > 0].min())


def as_lifetimes(
    table: Table, names: tuple[str, ...], y: Array, censoring: Array | None, shortest: float
) -> tuple[Array, Array | None]:
    """The targets and their censoring, with no zero left to rule out a logarithmic scale.

    A life that ended at zero is known to be under the `shortest` that was measured. One that was last seen at
    zero lasted at least a moment.
    """
    for target, row in np.argwhere(y < 0)[:1]:
        problem = (
            "is negative, which a lifetime cannot be. If the target is no time, give censored, not event."
        )
        raise table.fault(table.find(names[target]), row, problem)
    if y.all():
        return y, censoring
    sides = np.zeros(y.shape, int) if censoring is None else censoring
    return np.where(y > 0, y, np.where(sides > 0, shortest / 2, shortest)), np.where(
        (y == 0) & (sides == 0), -1, sides
    )
