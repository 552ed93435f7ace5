"""Heavy-tailed weights: w = sd * r * sqrt(1 + r**2) / 2, with r standard normal.

A unit can then attend to a few inputs. `heavy` marks such weights; for the rest, w = sd * r.
"""

import numpy as np

from ppl_models.arrays import Array


def from_raw(raw: Array, heavy: Array) -> Array:
    """Return w / sd."""
    return np.where(heavy, raw * np.sqrt(1 + raw**2) / 2, raw)


def to_raw(standard: Array, heavy: Array) -> Array:
    """Return the standard normal r for which `from_raw` gives these values of w / sd."""
    return np.where(heavy, standard * np.sqrt(8 / (1 + np.sqrt(1 + 16 * standard**2))), standard)


def stretch(raw: Array, heavy: Array) -> Array:
    """Return d from_raw / d raw."""
    return np.where(heavy, (0.5 + raw**2) / np.sqrt(1 + raw**2), 1.0)


def shares(raw: Array, heavy: Array) -> tuple[Array, Array]:
    """Return -d log |raw| / d log sd, and d log(sd * stretch) / d log sd, both at a fixed weight."""
    square = np.where(heavy, raw**2, 0)
    return (1 + square) / (1 + 2 * square), (1 + square + 2 * square**2) / (1 + 2 * square) ** 2
