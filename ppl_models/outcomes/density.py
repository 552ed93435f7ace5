"""The part of an outcome that fitting needs: its likelihood, in the model's units.

Outputs `f` are (..., output, row) and targets `y` are (target, row). `noise` and `tail` are (..., target).
`output_variance` is the outputs' posterior variance, which the Laplace method adds to squared residuals.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np

from ppl_models.arrays import Array
from ppl_models.rows import Rows


class Density(ABC):
    """The density of the targets, given the network's outputs and the outcome's hyperparameters."""

    discrete: bool = False  # It is a probability, so it cannot be mixed with a true density.
    has_noise: bool = False  # Each target has a hyperparameter `noise`.
    heaps: tuple[float, ...] = ()  # Values that have a probability of their own.
    size_role: ClassVar[str] = ""  # exposure or trials, if rows may have a size.
    size: Any = 1.0  # That of a typical training row, until `sized` gives each row's own.
    tail_dimension: ClassVar[str] = "target"
    first_tail: ClassVar[float] = 0.03  # Where explorers start.
    saturates: ClassVar[bool] = False  # A close fit takes large outputs, not small noise.

    @abstractmethod
    def log_density(
        self, f: Array, y: Array, noise: Array, tail: Array, output_variance: Array | float = 0.0
    ) -> Array:
        """Return log p(y | f), as (target, row)."""

    @abstractmethod
    def slope(
        self, f: Array, y: Array, noise: Array, tail: Array, output_variance: Array | float = 0.0
    ) -> Array:
        """Return d log p(y | f) / df, as (output, row). It must accept complex outputs."""

    @abstractmethod
    def information_roots(self, f: Array, noise: Array, tail: Array) -> Array:
        """Return (root, output, row): vectors whose outer products sum to each row's Fisher information."""

    def noise_gradient_terms(
        self, f: Array, y: Array, noise: Array, tail: Array, output_variance: Array
    ) -> tuple[Array, Array]:
        """Return squares and counts, each (target, row), whose difference is d log evidence / d log noise."""
        raise NotImplementedError

    def log_beyond(self, f: Array, y: Array, noise: Array, tail: Array, side: Array) -> Array:
        """Return log P(Y > y) where `side` is 1, and log P(Y < y) where it is -1, if it `can_be_censored`."""
        raise NotImplementedError

    def residuals(self, f: Array, y: Array) -> Array:
        """Return (target, row) residuals in the units of `noise`, with NaN in rows that say nothing of it."""
        return np.zeros(y.shape)

    def to_model(self, y: Array) -> Array:
        """Return the targets in the model's units."""
        return y

    def log_jacobian(self, scaled: Array) -> Array:
        """Return log |d scaled / dy|, which turns a log density into one in the targets' own units."""
        return np.zeros(scaled.shape)

    def sized(self, sizes: Array | None) -> Self:
        """Return the outcome for rows with this exposure, or these numbers of trials."""
        return replace(self, size=sizes) if self.size_role and sizes is not None else self  # type: ignore[type-var]

    def censoring(self, rows: Rows) -> Array | None:
        """Return the sides on which values only limit what the density describes, as in `Rows.censoring`."""
        return rows.censoring

    @property
    @abstractmethod
    def outputs(self) -> int:
        """The number of the network's outputs that it reads."""

    @property
    def noise_outputs(self) -> int:
        """The number of the last outputs that carry the logarithm of varying noise."""
        return 0

    @property
    def is_gaussian(self) -> bool:
        """Whether the log density is quadratic in the outputs."""
        return False

    @property
    def tail_prior_scale(self) -> float | None:
        """The scale of the hyperprior on `tail`, or None if it has no such hyperparameter."""
        return None

    @property
    def tail_is_dispersion(self) -> bool:
        """Whether each target has no noise, and a tail that sets its dispersion instead."""
        return bool(self.tail_prior_scale) and not self.has_noise and self.tail_dimension == "target"

    def rising_outputs(self, targets: int) -> int:
        """Return how many of the first outputs each raise a target's mean."""
        return targets

    def linked(self, rows: Rows) -> Array | None:
        """Return targets on the scale of their outputs, as (target, row), if it has such a link."""
        return None

    def tail_labels(self, targets: Sequence[str]) -> list[str]:
        """Return a name for each of its `tail` hyperparameters."""
        return list(targets) if self.tail_prior_scale else []

    def noise_of_sd(self, sd: float) -> Array:
        """Return each target's `noise` for a known sd in its own units, where `require_noise` allows one."""
        raise NotImplementedError
