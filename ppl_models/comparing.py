"""The one test of whether one model predicts better than another."""

from typing import NamedTuple

import numpy as np

from ppl_models.arrays import Array, mean_and_error

_RUINOUS = 5.0  # Nats.


class Lead(NamedTuple):
    """The mean difference in log density for a row, with its standard error."""

    mean: float
    error: float

    def exceeds(self, errors: float, margin: float = 0.0) -> bool:
        """Return whether the lead is over `margin` by so many standard errors."""
        return self.mean > margin + errors * self.error


def lead(
    ours: Array,
    theirs: Array,
    clusters: Array | None = None,
    weights: Array | None = None,
    softened: bool = False,
) -> Lead:
    """Return the lead of our log densities over theirs, which are of the same rows.

    A few ruinous rows swell the error as much as the lead, and so hide it. In a `softened` lead each model is
    mixed with a little of the other, so that no row counts for over five nats.
    """
    if softened:
        ours, theirs = np.maximum(ours, -1e9), np.maximum(theirs, -1e9)
        ours, theirs = np.logaddexp(ours, theirs - _RUINOUS), np.logaddexp(theirs, ours - _RUINOUS)
    return Lead(*mean_and_error(ours - theirs, clusters, weights))
