"""Ordered classes: one output and logistic noise, cut into levels (the proportional odds model).

The cuts are those that give the training frequencies, with each gap between two stretched by its `tail`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import special

from ppl_models.arrays import Array
from ppl_models.outcomes.classes import Classes
from ppl_models.outcomes.predictive import Components
from ppl_models.outcomes.recogniser import Request
from ppl_models.rows import Rows


@dataclass(frozen=True)
class Ordinal(Classes):
    """The cumulative logit likelihood (McCullagh, 1980)."""

    tail_dimension, first_tail = "gap", 1.0

    @classmethod
    def learn(cls, request: Request, rows: Rows, responses: Sequence[str]) -> Self:
        """Return the outcome with the levels' shares.

        Half a row is added to each level, so that one which no row has keeps a width.
        """
        counts = np.bincount(rows.y[0].astype(int), rows.weights, len(responses)) + 0.5
        return cls("ordinal", tuple((counts / counts.sum()).tolist()))

    @property
    def outputs(self) -> int:
        return 1

    @property
    def tail_prior_scale(self) -> float:
        return 2.0

    def tail_labels(self, targets: Sequence[str]) -> list[str]:
        return [f"level_{number}" for number in range(2, len(self.frequencies))]

    @property
    def notes(self) -> list[str]:
        return ["each inner level's width in logits is tail times what its frequency alone would give"]

    @cached_property
    def cut_basis(self) -> tuple[float, Array]:
        """The centre and the basis from which the cuts are centre + tail @ basis.

        The centre stays apart from the bias.
        """
        below = np.cumsum(self.frequencies)[:-1]
        cuts, shares = special.logit(below), below * (1 - below) / np.sum(below * (1 - below))
        rises = np.diff(cuts)[:, None] * (np.arange(len(cuts)) > np.arange(len(cuts) - 1)[:, None])
        return float(shares @ cuts), rises - (rises @ shares)[:, None]

    def _margins(self, f: Array, tail: Array) -> Array:
        """Return the logit of lying below each cut, as (..., cut, row)."""
        centre, basis = self.cut_basis
        return (centre + tail @ basis)[..., None] - f

    def _below(self, margins: Array) -> Array:
        """Return the chance of lying below each cut, with 0 and 1 at the ends."""
        ends = np.zeros_like(margins[..., :1, :])
        return np.concatenate([ends, (1 + np.tanh(margins / 2)) / 2, ends + 1], axis=-2)

    def _log_chances(self, margins: Array) -> Array:
        ends = np.full_like(margins[..., :1, :], np.inf)
        lower, upper = np.concatenate([-ends, margins], axis=-2), np.concatenate([margins, ends], axis=-2)
        width = np.log(np.maximum(-np.expm1(lower - upper), 1e-300))
        return special.log_expit(upper) + special.log_expit(-lower) + width

    def _slopes(self, f: Array, tail: Array) -> Array:
        below = self._below(self._margins(f, tail))
        return below[1:] + below[:-1] - 1

    def log_density(
        self, f: Array, y: Array, noise: Array, tail: Array, output_variance: Array | float = 0.0
    ) -> Array:
        return np.take_along_axis(self._log_chances(self._margins(f, tail)), y.astype(int), axis=0)

    def slope(
        self, f: Array, y: Array, noise: Array, tail: Array, output_variance: Array | float = 0.0
    ) -> Array:
        return np.take_along_axis(self._slopes(f, tail), y.astype(int), axis=0)

    def information_roots(self, f: Array, noise: Array, tail: Array) -> Array:
        chances = np.diff(self._below(self._margins(f, tail)), axis=0)
        return np.sqrt(np.maximum((chances * self._slopes(f, tail) ** 2).sum(axis=0), 0))[None, None]

    def averaged(self, components: Components, as_ratios: bool = False) -> Array:
        shrink = 1 / np.sqrt(1 + np.pi * components.variance(0) / 8)
        chances = np.exp(self._log_chances(self._margins(components.f, components.tail) * shrink[:, None]))
        return chances / np.array(self.frequencies)[:, None] if as_ratios else chances

    def draw(self, f: Array, noise: Array, tail: Array, rng: np.random.Generator) -> Array:
        return np.sum(self._margins(f, tail) < rng.logistic(size=f.shape), axis=0, keepdims=True)

    def locations(self, f: Array) -> Array:
        return f
