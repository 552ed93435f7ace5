"""Student-t noise of unit scale."""

import numpy as np
from scipy import special

from ppl_models.arrays import Array
from ppl_models.model.likelihoods.normal import Normal


def degrees_of_freedom(tail: Array) -> Array:
    """Normal at tail = 0, and always above 2 so that the sd is finite."""
    return 2 + 1 / tail


class Student(Normal):
    has_tail = True

    def log_density(self, square: Array, tail: Array) -> Array:
        nu = degrees_of_freedom(tail)
        return -(special.betaln(nu / 2, 0.5) + np.log(nu) / 2) - (nu + 1) / 2 * np.log1p(square / nu)

    def precision(self, square: Array, tail: Array) -> Array:
        nu = degrees_of_freedom(tail)
        return (nu + 1) / (nu + square)

    def information(self, tail: Array) -> tuple[Array, Array]:
        nu = degrees_of_freedom(tail)
        return (nu + 1) / (nu + 3), 2 * nu / (nu + 3)

    def variance(self, tail: Array) -> Array:
        return 1 + 2 * tail

    def cdf(self, z: Array, tail: Array) -> Array:
        return special.stdtr(degrees_of_freedom(tail), z)

    def quantile(self, probability: Array | float, tail: Array) -> Array:
        return special.stdtrit(degrees_of_freedom(tail), probability)

    def draw(self, tail: Array, size: tuple[int, ...], rng: np.random.Generator) -> Array:
        return rng.standard_t(degrees_of_freedom(tail), size)
