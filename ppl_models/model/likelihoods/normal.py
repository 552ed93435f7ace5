"""Normal noise of unit scale."""

import numpy as np
from scipy import special

from ppl_models.arrays import Array


class Normal:
    """Also the interface of every noise shape. `square` is a squared standardised residual."""

    has_tail = False

    def log_density(self, square: Array, tail: Array) -> Array:
        return -(square + np.log(2 * np.pi)) / 2

    def precision(self, square: Array, tail: Array) -> Array:
        """-2 d log_density / d square: the weight that a residual of this size gets."""
        return np.ones_like(square)

    def information(self, tail: Array) -> tuple[Array, Array]:
        """Fisher information in the location and in the log scale."""
        return np.ones_like(tail), np.full_like(tail, 2.0)

    def variance(self, tail: Array) -> Array:
        return np.ones_like(tail)

    def cdf(self, z: Array, tail: Array) -> Array:
        return special.ndtr(z)

    def quantile(self, probability: Array | float, tail: Array) -> Array:
        return special.ndtri(probability) * np.ones_like(tail)

    def draw(self, tail: Array, size: tuple[int, ...], rng: np.random.Generator) -> Array:
        return rng.standard_normal(size)
