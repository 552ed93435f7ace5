"""The part of an outcome that predictions and checks need, in the targets' own units.

A response is what predictions are of: a target's mean, or a class's probability.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from ppl_models.arrays import Array
from ppl_models.outcomes.forecast import Forecast
from ppl_models.rows import Rows


@dataclass(frozen=True)
class Components:
    """One model's part of a posterior mixture, at a chunk of rows."""

    outcome: "Predictive"
    f: Array  # (component, output, row)
    noise: Array
    tail: Array
    share: Array  # (component, row), or one column for all rows
    covariance: Array | None = None  # (component, output, output, row), where components are Gaussians.
    # (component, output, row): the variance that new levels and times add to it.
    unknown: Array | None = None

    def of_outputs(self, outcome: "Predictive", outputs: Array) -> "Components":
        """Return the components as an outcome that reads only these outputs sees them."""
        covariance = None if self.covariance is None else self.covariance[:, outputs][:, :, outputs]
        unknown = None if self.unknown is None else self.unknown[:, outputs]
        return replace(self, outcome=outcome, f=self.f[:, outputs], covariance=covariance, unknown=unknown)

    def variance(self, output: int) -> Array:
        """Return one output's posterior variance, as (component, row)."""
        if self.covariance is None:
            return np.zeros((1, 1))
        return np.maximum(self.covariance[:, output, output], 0)


class Predictive(ABC):
    """The predictive distribution that a mixture of `Components` gives."""

    kind: ClassVar[str]  # numbers or classes, which decides the columns and figures that users get.
    can_be_widened: ClassVar[bool] = False  # Its noise adds to its mean, so its intervals scale with that.
    gap_unit: ClassVar[str]  # The unit of `gaps`.
    close_gap: ClassVar[float]  # Under this, two methods agree.

    @abstractmethod
    def responses(self, components: Components) -> Array:
        """Return each component's responses, as (component, response, row)."""

    @abstractmethod
    def draw(self, f: Array, noise: Array, tail: Array, rng: np.random.Generator) -> Array:
        """Return new observations, as (target, row). Classes are positions among the labels."""

    @abstractmethod
    def moments(self, mixture: Sequence[Components]) -> Array:
        """Return (3, response, row): the mean, the sd of a new observation, and the sd of the function."""

    @abstractmethod
    def forecast(
        self, mixture: Sequence[Components], rows: Rows, level: float, rng: np.random.Generator
    ) -> Forecast:
        """Return the predictions for these rows, beside their targets."""

    @abstractmethod
    def observed_and_sd(self, y: Array, moments: Array) -> tuple[Array, Array]:
        """Return the values whose means are the responses, and their predicted sds, each (response, row)."""

    @abstractmethod
    def statistics(self, tables: Array, responses: Sequence[str]) -> dict[str, Array]:
        """Return summaries of each of (table, target, row), to set real targets beside simulated ones."""

    @abstractmethod
    def gaps(self, ours: Array, theirs: Array) -> Array:
        """Return how far apart two sets of `moments` are, as (response, row)."""

    def ratios(self, ours: Array, theirs: Array) -> list[float] | list[None]:
        """Return the median ratios of two sets of `moments`' sds: in all, of the function, and of noise."""
        return [None] * 3
