"""Counts with a log link: Poisson, or negative binomial with variance mean + tail * mean**2."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import special

from ppl_models.arrays import Array
from ppl_models.outcomes.numbers import (
    Numbers,
    diagonal_roots,
    log_link,
    output_nodes,
    require_values,
    typical_rates,
    typical_size,
)
from ppl_models.outcomes.parts import Part
from ppl_models.outcomes.predictive import Components
from ppl_models.outcomes.recogniser import Request
from ppl_models.rows import Rows

_LEAST_TYPICAL = 1e-3
_MOST_SUMMED = 256  # Under this count, adding up masses is faster than the distribution function.


def is_count(values: Array) -> Array:
    """Return which values are whole numbers from zero up."""
    return (values >= 0) & (values % 1 == 0)


@dataclass(frozen=True)
class Counts(Numbers):
    """The Poisson or the negative binomial likelihood."""

    family: str
    typical: tuple[float, ...]  # For each target, the mean count when its output is zero and its exposure 1.
    size: Any = 1.0
    truncated: bool = False  # Behind a hurdle, a negative binomial count is never zero.

    discrete, size_role = True, "exposure"

    @classmethod
    def learn(cls, request: Request, rows: Rows, responses: Sequence[str]) -> Self:
        need = f"The {request.family} likelihood needs whole numbers from 0 up"
        require_values(is_count(rows.y), need, rows, responses)
        size = typical_size(rows)
        typical = np.maximum(typical_rates(request, rows), _LEAST_TYPICAL / size)
        return cls(request.family, tuple(typical.tolist()), size, request.hurdled)

    @property
    def targets(self) -> int:
        return len(self.typical)

    @property
    def tail_prior_scale(self) -> float | None:
        return None if self.family == "poisson" else 1.0

    @property
    def notes(self) -> list[str]:
        return [] if self.family == "poisson" else ["variance = mean + tail * mean^2"]

    def linked(self, rows: Rows) -> Array:
        # Half a count would swamp rare events, so their series borrow no more than their own mean.
        added = np.minimum(rows.y.mean(axis=1, keepdims=True) + _LEAST_TYPICAL, 0.5)
        return np.log((rows.y + added) / rows.units / np.array(self.typical)[:, None])

    def mean(self, f: Array) -> Array:
        """Return the mean count before any truncation."""
        return np.array(self.typical)[:, None] * self.size * log_link(f)

    def kept(self, mean: Array, tail: Array) -> Array | float:
        """Return the probability that truncation leaves."""
        return -np.expm1(-np.log1p(tail * mean) / tail) if self.truncated else 1.0

    def mean_and_variance(self, mean: Array, tail: Array) -> tuple[Array, Array]:
        """Return the moments after any truncation."""
        kept = self.kept(mean, tail)
        return mean / kept, np.maximum(mean * (1 + mean * (tail + 1 - 1 / kept)) / kept, 0)

    def log_mass(self, y: Array, mean: Array, tail: Array) -> Array:
        """Return the log probability of each count."""
        if self.family == "poisson":
            return y * np.log(mean) - mean - special.gammaln(y + 1)
        size = 1 / tail
        ways = -special.betaln(size, y + 1) - np.log((size + y) * self.kept(mean, tail))
        return ways + y * np.log(tail * mean) - (y + size) * np.log1p(tail * mean)

    def cdf(self, y: Array, mean: Array, tail: Array) -> Array:
        """Return the probability of at most each count."""
        if self.family != "poisson":
            below = special.betainc(1 / tail, np.maximum(y, 0) + 1, 1 / (1 + tail * mean))
        else:
            below = special.pdtr(np.maximum(y, 0), mean)
        below = 1 - (1 - below) / self.kept(mean, tail) if self.truncated else below
        return np.where(y < self.truncated, 0.0, below)

    def log_density(
        self, f: Array, y: Array, noise: Array, tail: Array, output_variance: Array | float = 0.0
    ) -> Array:
        return self.log_mass(y, self.mean(f), tail[:, None])

    def slope(
        self, f: Array, y: Array, noise: Array, tail: Array, output_variance: Array | float = 0.0
    ) -> Array:
        mean = self.mean(f)
        return (y - mean / self.kept(mean, tail[:, None])) / (1 + tail[:, None] * mean)

    def information_roots(self, f: Array, noise: Array, tail: Array) -> Array:
        mean = self.mean(f)
        return diagonal_roots(
            self.mean_and_variance(mean, tail[:, None])[1] / (1 + tail[:, None] * mean) ** 2, f
        )

    def part(self, components: Components, target: int) -> "CountPart":
        return CountPart(self, components, target)

    def draw(self, f: Array, noise: Array, tail: Array, rng: np.random.Generator) -> Array:
        mean, tail = self.mean(f), tail[:, None]
        if self.family == "poisson":
            return rng.poisson(mean)
        if not self.truncated:
            return rng.poisson(rng.gamma(1 / tail, tail * mean))
        from scipy.stats import nbinom

        beyond = rng.uniform(1e-12, 1, f.shape) * self.kept(mean, tail)
        return np.maximum(nbinom.isf(beyond, 1 / tail, 1 / (1 + tail * mean)), 1).astype(int)


def _running_sums(outcome: Counts, mean: Array, tail: Array, share: Array) -> Iterator[Array]:
    """Yield the share-weighted chance of at most 0, 1, 2 and so on. Each mass follows from the one before."""
    mass, total = share * np.exp(outcome.log_mass(np.zeros(1), mean, tail)), np.zeros(mean.shape[-1])
    tail = np.zeros(1) if outcome.family == "poisson" else tail
    ratio = mean / (1 + tail * mean)
    for count in range(_MOST_SUMMED):
        if count >= outcome.truncated:
            total = total + mass.sum(axis=(0, 1))
        yield total
        mass *= ratio
        mass *= (1 + count * tail) / (count + 1)


class CountPart(Part):
    """One ensemble's distributions of counts."""

    def __init__(self, outcome: Counts, components: Components, target: int) -> None:
        f, self.share = output_nodes(components, target)
        self.outcome, self.mean = outcome, outcome.typical[target] * outcome.size * log_link(f)
        self.tail = components.tail[:, target, None]
        self._sums, self._summed = (
            _running_sums(outcome, self.mean, self.tail, self.share),
            [np.zeros(f.shape[-1])],
        )

    def moments(self) -> tuple[Array, Array, Array]:
        return *self.outcome.mean_and_variance(self.mean, self.tail), np.zeros((1, 1, 1))

    def log_density(self, y: Array) -> Array:
        each = self.outcome.log_mass(np.maximum(y, 0), self.mean, self.tail)
        possible = is_count(y - self.outcome.truncated)
        return np.where(possible, special.logsumexp(each, axis=(0, 1), b=self.share), -np.inf)

    def cdf(self, y: Array, rows: Array | slice = slice(None)) -> Array:
        rows, y = np.broadcast_arrays(np.arange(self.mean.shape[-1])[rows], y)
        small = y < _MOST_SUMMED
        above = np.floor(y[small]).clip(-1).astype(int) + 1
        while len(self._summed) <= above.max(initial=0):
            self._summed.append(next(self._sums))
        cdf, large = np.empty(len(y)), rows[~small]
        cdf[small] = np.array(self._summed)[above, rows[small]]
        each = self.outcome.cdf(np.floor(y[~small]), self.mean[..., large], self.tail)
        cdf[~small] = (self.share_at(large) * each).sum(axis=(0, 1))
        return cdf
