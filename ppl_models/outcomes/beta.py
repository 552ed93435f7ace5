"""Shares strictly between two bounds, with a logit link and a precision of 1 / noise**2."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from ppl_models.arrays import Array
from ppl_models.outcomes.numbers import Numbers, diagonal_roots, logit_link, output_nodes
from ppl_models.outcomes.parts import Part
from ppl_models.outcomes.predictive import Components
from ppl_models.outcomes.recogniser import Request
from ppl_models.rows import Rows

_MARGIN = 1e-15  # So that a value on an end which training never saw has a finite score.


def _log_density(share: Array, a: Array, b: Array) -> Array:
    return (a - 1) * np.log(share) + (b - 1) * np.log1p(-share) - special.betaln(a, b)


@dataclass(frozen=True)
class Beta(Numbers):
    """The beta likelihood."""

    offsets: tuple[float, ...]  # For each target, the mean share's logit when its output is zero.
    low: float = 0.0
    high: float = 1.0

    family, has_noise = "beta", True

    @classmethod
    def learn(cls, request: Request, rows: Rows, responses: Sequence[str]) -> Self:
        low, high = request.bounds
        shares = [(values.mean() - low) / (high - low) for values in request.inside(rows.y)]
        return cls(tuple(special.logit(shares).tolist()), low, high)

    @property
    def width(self) -> float:
        """The distance between the bounds."""
        return self.high - self.low

    def to_model(self, y: Array) -> Array:
        return np.clip((y - self.low) / self.width, _MARGIN, 1 - _MARGIN)

    def log_jacobian(self, scaled: Array) -> Array:
        return np.full(scaled.shape, -np.log(self.width))

    @property
    def targets(self) -> int:
        return len(self.offsets)

    @property
    def notes(self) -> list[str]:
        return [f"a share of the way from {self.low:g} to {self.high:g}, with precision 1 / noise^2"]

    def _mean(self, f: Array) -> Array:
        return logit_link(f + np.array(self.offsets)[:, None])

    def _shapes(self, f: Array, noise: Array) -> tuple[Array, Array]:
        mean, precision = self._mean(f), noise[:, None] ** -2
        return mean * precision, (1 - mean) * precision

    def _information(self, f: Array, noise: Array) -> Array:
        a, b = self._shapes(f, noise)
        return (a * b / (a + b)) ** 2 * (special.zeta(2, a) + special.zeta(2, b))

    def log_density(
        self, f: Array, y: Array, noise: Array, tail: Array, output_variance: Array | float = 0.0
    ) -> Array:
        return _log_density(y, *self._shapes(f, noise))

    def slope(
        self, f: Array, y: Array, noise: Array, tail: Array, output_variance: Array | float = 0.0
    ) -> Array:
        a, b = self._shapes(f, noise)
        return a * b / (a + b) * (special.logit(y) - special.digamma(a) + special.digamma(b))

    def information_roots(self, f: Array, noise: Array, tail: Array) -> Array:
        return diagonal_roots(self._information(f, noise), f)

    def noise_gradient_terms(
        self, f: Array, y: Array, noise: Array, tail: Array, output_variance: Array
    ) -> tuple[Array, Array]:
        a, b = self._shapes(f, noise)
        deviance = 2 * (a * np.log(a / (a + b) / y) + b * np.log(b / (a + b) / (1 - y)))
        first, second, both = (2 * each * (np.log(each) - special.digamma(each)) for each in (a, b, a + b))
        return deviance, first + second - both - self._information(f, noise) * output_variance

    def residuals(self, f: Array, y: Array) -> Array:
        mean = self._mean(f)
        return (y - mean) / np.sqrt(mean * (1 - mean))

    def part(self, components: Components, target: int) -> "BetaPart":
        return BetaPart(self, components, target)

    def draw(self, f: Array, noise: Array, tail: Array, rng: np.random.Generator) -> Array:
        return self.low + self.width * rng.beta(*self._shapes(f, noise))


class BetaPart(Part):
    """One ensemble's beta distributions."""

    def __init__(self, outcome: Beta, components: Components, target: int) -> None:
        f, self.share = output_nodes(components, target)
        self.outcome, self.mean = outcome, logit_link(f + outcome.offsets[target])
        self.precision = components.noise[:, target, None] ** -2
        self.a, self.b = self.mean * self.precision, (1 - self.mean) * self.precision

    def moments(self) -> tuple[Array, Array, Array]:
        low, width = self.outcome.low, self.outcome.width
        variance = width**2 * self.mean * (1 - self.mean) / (1 + self.precision)
        return low + width * self.mean, variance, np.zeros((1, 1, 1))

    def log_density(self, y: Array) -> Array:
        each = _log_density(self.outcome.to_model(y), self.a, self.b) - np.log(self.outcome.width)
        possible = (self.outcome.low <= y) & (y <= self.outcome.high)
        return np.where(possible, special.logsumexp(each, axis=(0, 1), b=self.share), -np.inf)

    def cdf_and_density(self, y: Array, rows: Array | slice = slice(None)) -> tuple[Array, Array]:
        a, b, share, outcome = self.a[..., rows], self.b[..., rows], self.share_at(rows), self.outcome
        cdf = special.betainc(a, b, np.clip((y - outcome.low) / outcome.width, 0, 1))
        density = np.exp(_log_density(outcome.to_model(y), a, b)) / outcome.width
        return (share * cdf).sum(axis=(0, 1)), (share * density).sum(axis=(0, 1))

    def bracket(self, probability: float) -> tuple[Array, Array, Array]:
        """Return the bounds, with the quantile of a beta of the same moments between.

        Every component's would cost more than it saves.
        """
        mean = self.average(self.mean)
        variance = self.average((self.mean - mean) ** 2 + self.mean * (1 - self.mean) / (1 + self.precision))
        precision = np.maximum(mean * (1 - mean) / variance - 1, 1e-6)
        guess = special.betaincinv(mean * precision, (1 - mean) * precision, probability)
        low, middle, high = self.outcome.low + self.outcome.width * np.array(
            [0 * guess, guess, 0 * guess + 1]
        )
        return low, middle, high
