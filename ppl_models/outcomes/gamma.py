"""Positive amounts with a log link, whose sd is `noise` times their mean."""

from collections.abc import Sequence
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


def _log_density(ratio: Array, shape: Array) -> Array:
    """Return the log density of a value over its mean."""
    return shape * (np.log(shape * ratio) - ratio) - np.log(ratio) - special.gammaln(shape)


@dataclass(frozen=True)
class Gamma(Numbers):
    """The gamma likelihood."""

    typical: tuple[float, ...]  # For each target, the mean when its output is zero and its exposure 1.
    size: Any = 1.0

    family, size_role = "gamma", "exposure"
    has_noise = can_be_censored = True

    @classmethod
    def learn(cls, request: Request, rows: Rows, responses: Sequence[str]) -> Self:
        need = "Unlike hurdle, the gamma likelihood needs numbers above 0"
        require_values((rows.y > 0) | request.hurdled, need, rows, responses)
        return cls(tuple(typical_rates(request, rows).tolist()), typical_size(rows))

    def to_model(self, y: Array) -> Array:
        return y / np.array(self.typical)[:, None]

    def linked(self, rows: Rows) -> Array:
        return np.log(self.to_model(rows.y) / rows.units)

    def log_jacobian(self, scaled: Array) -> Array:
        return np.zeros(scaled.shape) - np.log(self.typical)[:, None]

    @property
    def targets(self) -> int:
        return len(self.typical)

    @property
    def notes(self) -> list[str]:
        return ["sd = noise * mean"]

    def log_density(
        self, f: Array, y: Array, noise: Array, tail: Array, output_variance: Array | float = 0.0
    ) -> Array:
        mean = self.size * log_link(f)
        return _log_density(y / mean, noise[:, None] ** -2) - np.log(mean)

    def slope(
        self, f: Array, y: Array, noise: Array, tail: Array, output_variance: Array | float = 0.0
    ) -> Array:
        return self.residuals(f, y) / noise[:, None] ** 2

    def information_roots(self, f: Array, noise: Array, tail: Array) -> Array:
        return diagonal_roots(noise[:, None] ** -2, f)

    def residuals(self, f: Array, y: Array) -> Array:
        return y / (self.size * log_link(f)) - 1

    def log_beyond(self, f: Array, y: Array, noise: Array, tail: Array, side: Array) -> Array:
        shape = noise[:, None] ** -2
        reach = shape * y / (self.size * log_link(f))
        chance = np.where(side > 0, special.gammaincc(shape, reach), special.gammainc(shape, reach))
        return np.log(np.maximum(chance, 1e-300))

    def noise_gradient_terms(
        self, f: Array, y: Array, noise: Array, tail: Array, output_variance: Array
    ) -> tuple[Array, Array]:
        """Return the deviance, against what each row would add to it less what the weights have absorbed."""
        shape, ratio = noise[:, None] ** -2, y / (self.size * log_link(f))
        count = shape * (2 * (np.log(shape) - special.digamma(shape)) - output_variance)
        return 2 * shape * (ratio - 1 - np.log(ratio)), count + np.zeros(y.shape)

    def part(self, components: Components, target: int) -> "GammaPart":
        return GammaPart(self, components, target)

    def draw(self, f: Array, noise: Array, tail: Array, rng: np.random.Generator) -> Array:
        shape = noise[:, None] ** -2
        return rng.gamma(shape, np.array(self.typical)[:, None] * self.size * log_link(f) / shape)


class GammaPart(Part):
    """One ensemble's gamma distributions."""

    def __init__(self, outcome: Gamma, components: Components, target: int) -> None:
        f, self.share = output_nodes(components, target)
        self.mean = outcome.typical[target] * outcome.size * log_link(f)
        self.shape = components.noise[:, target, None] ** -2

    def moments(self) -> tuple[Array, Array, Array]:
        return self.mean, self.mean**2 / self.shape, np.zeros((1, 1, 1))

    def log_density(self, y: Array) -> Array:
        each = _log_density(np.maximum(y / self.mean, 1e-300), self.shape) - np.log(self.mean)
        return np.where(y > 0, special.logsumexp(each, axis=(0, 1), b=self.share), -np.inf)

    def cdf_and_density(self, y: Array, rows: Array | slice = slice(None)) -> tuple[Array, Array]:
        mean, share = self.mean[..., rows], self.share_at(rows)
        ratio = np.maximum(y / mean, 1e-300)
        cdf = special.gammainc(self.shape, self.shape * ratio)
        density = np.exp(_log_density(ratio, self.shape))
        return (share * cdf).sum(axis=(0, 1)), (share * density / mean).sum(axis=(0, 1))

    def bracket(self, probability: float) -> tuple[Array, Array, Array]:
        return self.range_of(self.mean * special.gammaincinv(self.shape, probability) / self.shape)
