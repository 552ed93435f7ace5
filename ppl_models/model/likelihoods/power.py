"""Noise with density proportional to exp(-|z|**p / p): Laplace at p = 1, normal at p = 2."""

import numpy as np
from scipy import special

from ppl_models.arrays import Array
from ppl_models.model.likelihoods.normal import Normal


class Power(Normal):
    has_tail = True

    def exponent(self, tail: Array) -> Array:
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
    has_tail = False

    def exponent(self, tail: Array) -> Array:
        return np.ones_like(tail)
