"""Positive amounts with a log link, whose sd is `noise` times their mean."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from ppl_models.arrays import Array
from ppl_models.outcomes.base import Components, Request
from ppl_models.outcomes.numbers import Numbers, log_link, log_link_nodes, require_values
from ppl_models.rows import Rows


def _log_density(ratio: Array, shape: Array) -> Array:
    """Of a value over its mean."""
    return shape * (np.log(shape * ratio) - ratio) - np.log(ratio) - special.gammaln(shape)


@dataclass(frozen=True)
class Gamma(Numbers):
    typical: tuple[float, ...]  # For each target, the mean when its output is zero.

    family, has_noise = "gamma", True

    @classmethod
    def learn(cls, request: Request, rows: Rows, responses: Sequence[str]) -> Self:
        require_values(rows.y > 0, "The gamma likelihood needs numbers above 0", rows, responses)
        return cls(tuple(rows.y.mean(axis=1).tolist()))

    def to_model(self, y: Array) -> Array:
        return y / np.array(self.typical)[:, None]

    def log_jacobian(self, scaled: Array) -> Array:
        return np.full(scaled.shape[1], -np.log(self.typical).sum())

    @property
    def targets(self) -> int:
        return len(self.typical)

    @property
    def notes(self) -> list[str]:
        return ["sd = noise * mean"]

    def log_density(self, f: Array, y: Array, noise: Array, tail: Array, blur: Array | float = 0.0) -> Array:
        mean = log_link(f)
        return _log_density(y / mean, noise[:, None] ** -2) - np.log(mean)

    def slope(self, f: Array, y: Array, noise: Array, tail: Array, blur: Array | float = 0.0) -> Array:
        return (y / log_link(f) - 1) / noise[:, None] ** 2

    def information_roots(self, f: Array, noise: Array, tail: Array) -> Array:
        return np.eye(self.outputs)[:, :, None] * np.broadcast_to(1 / noise[:, None], f.shape)

    def noise_tally(self, f: Array, y: Array, noise: Array, tail: Array, blur: Array) -> tuple[Array, Array]:
        """The deviance, against what each row would add to it less what the weights have absorbed."""
        shape, ratio = noise[:, None] ** -2, y / log_link(f)
        count = shape * (2 * (np.log(shape) - special.digamma(shape)) - blur)
        return (2 * shape * (ratio - 1 - np.log(ratio))).sum(axis=1), np.maximum(count.sum(axis=1), 0)

    def part(self, components: Components, target: int) -> "GammaPart":
        return GammaPart(self, components, target)

    def draw(self, f: Array, noise: Array, tail: Array, rng: np.random.Generator) -> Array:
        shape = noise[:, None] ** -2
        return rng.gamma(shape, np.array(self.typical)[:, None] * log_link(f) / shape)


class GammaPart:
    def __init__(self, outcome: Gamma, components: Components, target: int) -> None:
        factor, self.share = log_link_nodes(components, target)
        self.mean, self.shape = outcome.typical[target] * factor, components.noise[:, target, None] ** -2

    def moments(self) -> tuple[Array, Array, Array]:
        return self.mean, self.mean**2 / self.shape, np.zeros((1, 1, 1))

    def log_density(self, y: Array) -> Array:
        each = _log_density(np.maximum(y / self.mean, 1e-300), self.shape) - np.log(self.mean)
        return np.where(y > 0, special.logsumexp(each, axis=(0, 1), b=self.share), -np.inf)

    def cdf_and_density(self, y: Array, rows: Array | slice = slice(None)) -> tuple[Array, Array]:
        mean, share = self.mean[..., rows], np.broadcast_to(self.share, self.mean.shape)[..., rows]
        ratio = np.maximum(y / mean, 1e-300)
        cdf, density = (
            special.gammainc(self.shape, self.shape * ratio),
            np.exp(_log_density(ratio, self.shape)),
        )
        return (share * cdf).sum(axis=(0, 1)), (share * density / mean).sum(axis=(0, 1))

    def bracket(self, probability: float) -> tuple[Array, Array, Array]:
        each = self.mean * special.gammaincinv(self.shape, probability) / self.shape
        typical = (self.share * each).sum(axis=(0, 1)) / self.share.sum(axis=(0, 1))
        return each.min(axis=(0, 1)), typical, each.max(axis=(0, 1))
