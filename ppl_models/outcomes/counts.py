"""Counts with a log link: Poisson, or negative binomial with variance mean + tail * mean**2."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from ppl_models.arrays import Array
from ppl_models.outcomes.base import Components, Request
from ppl_models.outcomes.count_mixture import CountMixture
from ppl_models.outcomes.numbers import Numbers, log_link, log_link_nodes, require_values
from ppl_models.rows import Rows

_LEAST_TYPICAL = 1e-3


def is_count(values: Array) -> Array:
    return (values >= 0) & (values % 1 == 0)


@dataclass(frozen=True)
class Counts(Numbers):
    family: str
    typical: tuple[float, ...]  # For each target, the mean count when its output is zero.

    discrete, mixture = True, CountMixture

    @classmethod
    def learn(cls, request: Request, rows: Rows, responses: Sequence[str]) -> Self:
        need = f"The {request.family} likelihood needs whole numbers from 0 up"
        require_values(is_count(rows.y), need, rows, responses)
        return cls(request.family, tuple(np.maximum(rows.y.mean(axis=1), _LEAST_TYPICAL).tolist()))

    @property
    def targets(self) -> int:
        return len(self.typical)

    @property
    def tail_prior_scale(self) -> float | None:
        return None if self.family == "poisson" else 1.0

    @property
    def notes(self) -> list[str]:
        return [] if self.family == "poisson" else ["variance = mean + tail * mean^2"]

    def mean(self, f: Array) -> Array:
        return np.array(self.typical)[:, None] * log_link(f)

    def log_mass(self, y: Array, mean: Array, tail: Array) -> Array:
        if self.family == "poisson":
            return y * np.log(mean) - mean - special.gammaln(y + 1)
        size = 1 / tail
        ways = -special.betaln(size, y + 1) - np.log(size + y)
        return ways + y * np.log(tail * mean) - (y + size) * np.log1p(tail * mean)

    def cdf(self, y: Array, mean: Array, tail: Array) -> Array:
        if self.family != "poisson":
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

    def part(self, components: Components, target: int) -> "CountPart":
        return CountPart(self, components, target)

    def draw(self, f: Array, noise: Array, tail: Array, rng: np.random.Generator) -> Array:
        if self.family == "poisson":
            return rng.poisson(self.mean(f))
        return rng.poisson(rng.gamma(1 / tail[:, None], tail[:, None] * self.mean(f)))


class CountPart:
    def __init__(self, outcome: Counts, components: Components, target: int) -> None:
        factor, self.share = log_link_nodes(components, target)
        self.outcome, self.mean = outcome, outcome.typical[target] * factor
        self.tail = components.tail[:, target, None]

    def moments(self) -> tuple[Array, Array, Array]:
        return self.mean, self.mean * (1 + self.tail * self.mean), np.zeros((1, 1, 1))

    def log_density(self, y: Array) -> Array:
        each = self.outcome.log_mass(np.maximum(y, 0), self.mean, self.tail)
        return np.where(is_count(y), special.logsumexp(each, axis=(0, 1), b=self.share), -np.inf)

    def cdf(self, y: Array) -> Array:
        return (self.share * self.outcome.cdf(np.floor(y), self.mean, self.tail)).sum(axis=(0, 1))
