"""Weights for a mixture of models, from their held-out rows."""

import numpy as np
from scipy import special

from ppl_models.arrays import Array


def stacking_weights(log_density: Array, counts: Array | None = None) -> Array:
    """Return the mixture that best predicts held-out rows (Yao and others, 2018), by
    expectation-maximisation.
    """
    density, weights = special.softmax(log_density, axis=0), np.full(len(log_density), 1 / len(log_density))
    for _ in range(2000):
        weights = weights * np.average(density / (weights @ density), axis=1, weights=counts)
    return weights / weights.sum()
