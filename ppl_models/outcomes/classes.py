"""Class labels: one logit for two classes, a softmax for more."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Self, cast

import numpy as np
from scipy import special

from ppl_models.arrays import Array
from ppl_models.outcomes.base import Outcome
from ppl_models.outcomes.forecast import ClassForecast
from ppl_models.outcomes.predictive import Components
from ppl_models.outcomes.recogniser import Request
from ppl_models.rows import Rows

MODERATIONS = ("standard", "base-rate", "none")
_LEAST_VARIANCE = 0.01  # Or the slightest shift in a sure probability would count as large.


@dataclass(frozen=True)
class Classes(Outcome):
    """The Bernoulli or the categorical likelihood."""

    family: str  # bernoulli or categorical
    frequencies: tuple[float, ...]  # Each class's share of the training rows.

    kind = "classes"
    discrete = saturates = is_logistic = True
    gap_unit, close_gap = "in probability", 0.1

    @classmethod
    def learn(cls, request: Request, rows: Rows, responses: Sequence[str]) -> Self:
        counts = np.bincount(rows.y[0].astype(int), rows.weights, len(responses))
        return cls(
            "bernoulli" if len(counts) == 2 else "categorical", tuple((counts / counts.sum()).tolist())
        )

    @property
    def outputs(self) -> int:
        return 1 if self.family == "bernoulli" else len(self.frequencies)

    @property
    def class_shares(self) -> tuple[float, ...]:
        return self.frequencies

    @property
    def output_scales(self) -> Array:
        return np.ones(self.outputs)

    def log_probabilities(self, f: Array) -> Array:
        """Return the log probabilities, (..., class, row), for outputs that are (..., output, row)."""
        logits = np.concatenate([np.zeros_like(f), f], axis=-2) if self.family == "bernoulli" else f
        shifted = logits - logits.real.max(axis=-2, keepdims=True)
        return shifted - np.log(np.exp(shifted).sum(axis=-2, keepdims=True))

    def log_density(
        self, f: Array, y: Array, noise: Array, tail: Array, output_variance: Array | float = 0.0
    ) -> Array:
        return np.take_along_axis(self.log_probabilities(f), y.astype(int), axis=0)

    def slope(
        self, f: Array, y: Array, noise: Array, tail: Array, output_variance: Array | float = 0.0
    ) -> Array:
        observed = np.arange(len(self.frequencies))[:, None] == y
        return (observed - np.exp(self.log_probabilities(f)))[-self.outputs :]

    def information_roots(self, f: Array, noise: Array, tail: Array) -> Array:
        probability = np.exp(self.log_probabilities(f))
        if self.family == "bernoulli":
            return np.sqrt(probability[0] * probability[1])[None, None]
        return np.sqrt(probability)[:, None] * (np.eye(self.outputs)[:, :, None] - probability)

    def responses(self, components: Components) -> Array:
        return self.averaged(replace(components, covariance=None))

    def draw(self, f: Array, noise: Array, tail: Array, rng: np.random.Generator) -> Array:
        logs = self.log_probabilities(f)
        return (logs + rng.gumbel(size=logs.shape)).argmax(axis=0)[None]

    def averaged(self, components: Components, as_ratios: bool = False) -> Array:
        """Return each component's probabilities, as (component, class, row).

        `as_ratios` moderates likelihood ratios, which gives equal base rates.
        """
        trained, offset = np.maximum(self.frequencies, 1e-300), np.zeros((1, 1))
        if as_ratios:
            offset = np.log(trained[1] / trained[0] if self.family == "bernoulli" else trained[:, None])
        return self.moderated(components.f - offset, components.covariance)

    def moderated(self, f: Array, covariance: Array | None) -> Array:
        """Return each one's probabilities, averaged over its Gaussian if it has one, as (component, class,
        row).
        """
        if covariance is None:
            return np.exp(self.log_probabilities(f))
        if self.family == "bernoulli":
            return self.moderated(f / np.sqrt(1 + np.pi * np.maximum(covariance[:, 0], 0) / 8), None)
        averaged = np.empty_like(f)
        for component, matrices in enumerate(covariance.transpose(0, 3, 1, 2)):
            jitter = 1e-9 * (1 + np.trace(matrices, axis1=1, axis2=2))[:, None, None] * np.eye(self.outputs)
            steps = np.linalg.cholesky(matrices + jitter) @ _standard_draws(self.outputs).T
            averaged[component] = special.softmax(f[component].T[:, :, None] + steps, axis=1).mean(axis=2).T
        return averaged

    def probabilities(
        self, mixture: Sequence[Components], moderation: str = "standard", base_rates: Array | None = None
    ) -> Array:
        """Return the mixture's probabilities, as (class, row).

        Without moderation, Gaussian members are taken at their most probable weights.
        """
        trained, as_ratios = np.maximum(self.frequencies, 1e-300), moderation == "base-rate"
        factors = (trained if base_rates is None else base_rates) / (1 if as_ratios else trained)
        if moderation == "none":
            mixture = [replace(each, covariance=None) for each in mixture]
        total = sum(
            (each.share[:, None] * cast(Classes, each.outcome).averaged(each, as_ratios)).sum(axis=0)
            for each in mixture
        )
        weighted = np.maximum(total, 1e-300) * factors[:, None]
        return weighted / weighted.sum(axis=0)

    def moments(self, mixture: Sequence[Components]) -> Array:
        p = self.probabilities(mixture)
        return np.array([p, np.sqrt(np.maximum(p * (1 - p), _LEAST_VARIANCE)), np.zeros_like(p)])

    def forecast(
        self, mixture: Sequence[Components], rows: Rows, level: float, rng: np.random.Generator
    ) -> ClassForecast:
        return ClassForecast.of(rows.y, self.probabilities(mixture), rows.weights)

    def observed_and_sd(self, y: Array, moments: Array) -> tuple[Array, Array]:
        return ClassForecast.of(y, moments[0]).observed_and_sd()

    def locations(self, f: Array) -> Array:
        return f if self.family == "bernoulli" else f - f.mean(axis=-2, keepdims=True)

    def statistics(self, tables: Array, responses: Sequence[str]) -> dict[str, Array]:
        return {
            f"share of {label!r}": np.mean(tables[:, 0] == code, axis=1)
            for code, label in enumerate(responses)
        }

    def gaps(self, ours: Array, theirs: Array) -> Array:
        return ours[0] - theirs[0]


@cache
def _standard_draws(outputs: int) -> Array:
    """Return the same antithetic, whitened draws for every row, so that no row depends on its batch."""
    half = np.random.default_rng(0).standard_normal((256, outputs))
    half = np.linalg.solve(np.linalg.cholesky(half.T @ half / len(half)), half.T).T
    return np.vstack([half, -half])
