"""Symmetric noise of unit scale."""

import numpy as np
from scipy import special

from ppl_models.arrays import Array


class Normal:
    """Normal noise, which is also the interface of every shape.

    `square` is a squared standardised residual.
    """

    tail_prior_scale: float | None = None
    tail_meaning = ""

    def log_density(self, square: Array, tail: Array) -> Array:
        """Return the log density of a standardised residual."""
        return -(square + np.log(2 * np.pi)) / 2

    def precision(self, square: Array, tail: Array) -> Array:
        """Return -2 d log_density / d square: the weight that a residual of this size gets."""
        return np.ones_like(square)

    def information(self, tail: Array) -> tuple[Array, Array]:
        """Return the Fisher information in the location and in the log scale."""
        return np.ones_like(tail), np.full_like(tail, 2.0)

    def variance(self, tail: Array) -> Array:
        """Return the variance at unit scale."""
        return np.ones_like(tail)

    def cdf(self, z: Array, tail: Array) -> Array:
        """Return the distribution function."""
        return special.ndtr(z)

    def log_cdf(self, z: Array, tail: Array) -> Array:
        """Return the distribution function's logarithm."""
        return special.log_ndtr(z) if type(self) is Normal else np.log(np.maximum(self.cdf(z, tail), 1e-300))

    def quantile(self, probability: Array | float, tail: Array) -> Array:
        """Return the distribution function's inverse."""
        return special.ndtri(probability) * np.ones_like(tail)

    def draw(self, tail: Array, size: tuple[int, ...], rng: np.random.Generator) -> Array:
        """Return draws of unit scale."""
        return rng.standard_normal(size)


def degrees_of_freedom(tail: Array) -> Array:
    """Return Student's degrees of freedom.

    They are infinite at tail = 0, and above 2 so that the sd is finite.
    """
    return 2 + 1 / tail


class Student(Normal):
    """Student's t noise."""

    tail_prior_scale, tail_meaning = 0.25, "degrees of freedom = 2 + 1 / tail"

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


class Power(Normal):
    """Noise with density proportional to exp(-|z|**p / p): Laplace at p = 1, normal at p = 2."""

    tail_prior_scale: float | None = 1.0
    tail_meaning = "exponent = 1 + 1 / (1 + tail)"

    def exponent(self, tail: Array) -> Array:
        """Return p, which falls from 2 to 1 as the tail grows."""
        return 1 + 1 / (1 + tail)

    def log_density(self, square: Array, tail: Array) -> Array:
        p = self.exponent(tail)
        return -(np.log(2) + np.log(p) / p + special.gammaln(1 + 1 / p)) - square ** (p / 2) / p

    def precision(self, square: Array, tail: Array) -> Array:
        return (square + 1e-12) ** (self.exponent(tail) / 2 - 1)

    def information(self, tail: Array) -> tuple[Array, Array]:
        p = self.exponent(tail)
        return p ** (2 - 2 / p) * special.gamma(2 - 1 / p) / special.gamma(1 / p), p

    def variance(self, tail: Array) -> Array:
        p = self.exponent(tail)
        return p ** (2 / p) * special.gamma(3 / p) / special.gamma(1 / p)

    def cdf(self, z: Array, tail: Array) -> Array:
        p = self.exponent(tail)
        beyond = special.gammaincc(1 / p, np.abs(z) ** p / p) / 2
        return np.where(z < 0, beyond, 1 - beyond)

    def quantile(self, probability: Array | float, tail: Array) -> Array:
        p = self.exponent(tail)
        beyond = 2 * np.minimum(probability, 1 - probability)
        return np.sign(probability - 0.5) * (p * special.gammainccinv(1 / p, beyond)) ** (1 / p)

    def draw(self, tail: Array, size: tuple[int, ...], rng: np.random.Generator) -> Array:
        p = self.exponent(tail)
        return rng.choice([-1.0, 1.0], size) * (p * rng.gamma(1 / p, size=size)) ** (1 / p)


class Laplace(Power):
    """Double exponential noise."""

    tail_prior_scale, tail_meaning = None, ""

    def exponent(self, tail: Array) -> Array:
        return np.ones_like(tail)


SHAPES = {"normal": Normal(), "student": Student(), "laplace": Laplace(), "power": Power()}
