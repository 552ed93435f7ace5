"""Counts with a log link: Poisson, or negative binomial with variance mean + tail * mean**2."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import special

from ppl_models.arrays import Array

LOG_MEAN_LIMIT = 15.0


@dataclass(frozen=True)
class Counts:
    family: Literal["poisson", "negative-binomial"]
    typical: tuple[float, ...]  # For each target, the mean count when its output is zero.

    @property
    def targets(self) -> int:
        return len(self.typical)

    @property
    def outputs(self) -> int:
        return self.targets

    @property
    def has_tail(self) -> bool:
        return self.family == "negative-binomial"

    def mean(self, f: Array) -> Array:
        return np.array(self.typical)[:, None] * np.exp(np.clip(f, -LOG_MEAN_LIMIT, LOG_MEAN_LIMIT))

    def log_mass(self, y: Array, mean: Array, tail: Array) -> Array:
        if not self.has_tail:
            return y * np.log(mean) - mean - special.gammaln(y + 1)
        size = 1 / tail
        ways = -special.betaln(size, y + 1) - np.log(size + y)
        return ways + y * np.log(tail * mean) - (y + size) * np.log1p(tail * mean)

    def cdf(self, y: Array, mean: Array, tail: Array) -> Array:
        if self.has_tail:
            below = special.betainc(1 / tail, np.maximum(y, 0) + 1, 1 / (1 + tail * mean))
        else:
            below = special.pdtr(np.maximum(y, 0), mean)
        return np.where(y < 0, 0.0, below)

    def log_density(self, f: Array, y: Array, noise: Array, tail: Array, blur: Array | float = 0.0) -> Array:
        return self.log_mass(y, self.mean(f), tail[:, None])

    def slope(self, f: Array, y: Array, noise: Array, tail: Array, blur: Array | float = 0.0) -> Array:
        mean = self.mean(f)
        return (y - mean) / (1 + tail[:, None] * mean)

    def information_roots(self, f: Array, noise: Array, tail: Array) -> Array:
        mean = self.mean(f)
        return np.eye(self.outputs)[:, :, None] * np.sqrt(mean / (1 + tail[:, None] * mean))
