"""What rows' weights mean. Whole ones are counts of people; any others say only how rows compare."""

import numpy as np

from ppl_models.arrays import Array


def rescaled(weights: Array | None) -> tuple[Array | None, float]:
    """Return the weights that a fit uses, and what the given ones were divided by.

    Those that are not whole come to average one. They are rounded, so that any scale gives the very same fit.
    """
    if weights is None:
        return None, 1.0
    unit = float(weights.mean()) if np.any(weights % 1) else 1.0
    if unit != 1:
        weights = (weights / unit).astype(np.float32).astype(float)
    return None if np.all(weights == 1) else weights, unit
