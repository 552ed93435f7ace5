"""What the rest of the package may ask of a kind of target.

Outputs `f` are (..., output, row) and targets `y` are (target, row). `noise` and `tail` are (..., target).
A response is what predictions are of: a target's mean, or a class's probability.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from ppl_models.arrays import Array
from ppl_models.errors import InputError
from ppl_models.outcomes.forecast import Forecast
from ppl_models.rows import Rows

UNBOUNDED = (-np.inf, np.inf)


@dataclass(frozen=True)
class Request:
    """What the user, or `auto`, asks of the outcome."""

    family: str = "normal"
    noise: str | float = "constant"  # constant, varying, or a known sd in the target's units
    logarithmic: tuple[int, ...] = ()  # Positions of the targets that are taken on a log scale.
    floor: tuple[float, ...] = ()  # For each target, the least noise scale.
    bounds: tuple[float, float] = UNBOUNDED
    heaps: tuple[float, ...] = ()  # The bounds on which rows lie.
    hurdled: bool = False  # Each heap's chance has an output of its own. Otherwise the noise spills onto it.
    spikes: tuple[tuple[float, float], ...] = ()  # For each target, a one-sided tail's chance and reach.
    knees: tuple[
        float | None, ...
    ] = ()  # Where each target's log scale turns linear, if not the usual place.

    def inside(self, y: Array) -> list[Array]:
        """Each target's values that its family must describe."""
        return [values[~np.isin(values, self.heaps if self.hurdled else ())] for values in y]


@dataclass(frozen=True)
class Components:
    """One model's part of a posterior mixture, at a chunk of rows."""

    outcome: "Outcome"
    f: Array  # (component, output, row)
    noise: Array
    tail: Array
    share: Array  # (component, row), or one column for all rows
    covariance: Array | None = None  # (component, output, output, row), where components are Gaussians.
    # (component, output, row): the variance that new levels and times add to it.
    unknown: Array | None = None

    def of_outputs(self, outcome: "Outcome", outputs: Array) -> "Components":
        """As an outcome that reads only these outputs sees them."""
        covariance = None if self.covariance is None else self.covariance[:, outputs][:, :, outputs]
        unknown = None if self.unknown is None else self.unknown[:, outputs]
        return replace(self, outcome=outcome, f=self.f[:, outputs], covariance=covariance, unknown=unknown)

    def variance(self, output: int) -> Array:
        """(component, row)."""
        if self.covariance is None:
            return np.zeros((1, 1))
        return np.maximum(self.covariance[:, output, output], 0)


class Outcome(ABC):
    kind: ClassVar[str]  # numbers or classes, which decides the columns and figures that users get.
    # Its density is a probability, so it cannot be mixed with a true density.
    discrete: bool = False
    has_noise: bool = False  # Each target has a hyperparameter `noise`.
    noise_can_vary: ClassVar[bool] = False
    can_be_censored: ClassVar[bool] = False
    can_be_widened: ClassVar[bool] = False  # Its intervals scale with its noise.
    size_role: ClassVar[str] = ""  # exposure or trials, if rows may have a size.
    tail_dimension: ClassVar[str] = "target"
    first_tail: ClassVar[float] = 0.03  # Where explorers start.
    saturates: ClassVar[bool] = False  # A close fit takes large outputs, not small noise.
    gap_unit: ClassVar[str]  # Of `gaps`.
    close_gap: ClassVar[float]
    family: str
    size: Any = 1.0  # That of a typical training row, until `sized` gives each row's own.
    heaps: tuple[float, ...] = ()

    # Recognising it, and its transform.

    @classmethod
    def require_noise(cls, family: str, noise: str | float) -> None:
        """Refuse a `noise` option that does not apply."""
        if noise not in ("auto", "constant"):
            raise InputError(f"The {family} likelihood sets its own noise; leave out noise={noise!r}.")

    @classmethod
    def floor_for(cls, request: Request, y: Array, typical: Array | None) -> tuple[float, ...]:
        """`typical` is the sd of each target's held-out residuals in the model's units, where known."""
        return ()

    @classmethod
    def learn(cls, request: Request, rows: Rows, responses: Sequence[str]) -> Self:
        """`responses` names the targets, or the classes."""
        raise NotImplementedError

    def to_model(self, y: Array) -> Array:
        return y

    def log_jacobian(self, scaled: Array) -> Array:
        """(target, row): what turns a log density in the model's units into one in the targets' own."""
        return np.zeros(scaled.shape)

    def sized(self, sizes: Array | None) -> Self:
        return replace(self, size=sizes) if self.size_role and sizes is not None else self  # type: ignore[type-var]

    def censoring(self, rows: Rows) -> Array | None:
        """Which values only limit what the density describes, and on which side."""
        return rows.censoring

    # Its outputs and hyperparameters.

    @property
    @abstractmethod
    def outputs(self) -> int: ...

    @property
    def noise_outputs(self) -> int:
        """How many of the last outputs carry the logarithm of varying noise."""
        return 0

    @property
    def tail_prior_scale(self) -> float | None:
        """None unless each target has a hyperparameter `tail`."""
        return None

    @property
    def tail_is_spread(self) -> bool:
        """True when each target has no noise, and a tail that sets its spread instead."""
        return bool(self.tail_prior_scale) and not self.has_noise and self.tail_dimension == "target"

    def tail_labels(self, targets: Sequence[str]) -> list[str]:
        return list(targets) if self.tail_prior_scale else []

    def noise_of_sd(self, sd: float) -> Array:
        """Each target's `noise` for a known sd, where `require_noise` allows one."""
        raise NotImplementedError

    @property
    def is_logarithmic(self) -> bool:
        """True when its outputs multiply the mean."""
        return self.size_role == "exposure"

    @property
    def is_gaussian(self) -> bool:
        """True when the log density is quadratic in the outputs."""
        return False

    @property
    def output_scales(self) -> Array | None:
        """Where the first outputs mean something to users as they are, each one's size in their units."""
        return None

    @property
    def title(self) -> str:
        return self.family

    @property
    def notes(self) -> list[str]:
        """What its hyperparameters mean."""
        return []

    # Its density, in the model's units. `blur` is the outputs' posterior variance.

    @abstractmethod
    def log_density(
        self, f: Array, y: Array, noise: Array, tail: Array, blur: Array | float = 0.0
    ) -> Array: ...

    @abstractmethod
    def slope(self, f: Array, y: Array, noise: Array, tail: Array, blur: Array | float = 0.0) -> Array:
        """Of the log density, in the outputs. It must accept complex outputs."""

    @abstractmethod
    def information_roots(self, f: Array, noise: Array, tail: Array) -> Array:
        """(root, output, row): the roots' outer products sum to each row's Fisher information."""

    def noise_tally(self, f: Array, y: Array, noise: Array, tail: Array, blur: Array) -> tuple[Array, Array]:
        """Squares and counts, (target, row), whose difference is d log evidence / d log noise."""
        raise NotImplementedError

    def log_beyond(self, f: Array, y: Array, noise: Array, tail: Array, side: Array) -> Array:
        """If it `can_be_censored`: the log chance of passing y, upwards where `side` is 1."""
        raise NotImplementedError

    def residuals(self, f: Array, y: Array) -> Array:
        """(target, row), in the units of `noise`; NaN in rows that say nothing of it."""
        return np.zeros(y.shape)

    # Its predictions, in the targets' own units.

    @abstractmethod
    def responses(self, components: Components) -> Array:
        """(component, response, row)."""

    @abstractmethod
    def draw(self, f: Array, noise: Array, tail: Array, rng: np.random.Generator) -> Array:
        """(target, row): new observations. Classes are positions among the labels."""

    @abstractmethod
    def moments(self, mixture: Sequence[Components]) -> Array:
        """(3, response, row): the mean, the sd of a new observation, and the sd of the function alone."""

    @abstractmethod
    def forecast(
        self, mixture: Sequence[Components], rows: Rows, level: float, rng: np.random.Generator
    ) -> Forecast: ...

    # What the checks watch.

    def locations(self, f: Array) -> Array:
        """The outputs that place predictions, before any link, where they cannot saturate."""
        return f[..., : self.outputs - self.noise_outputs, :]

    def dispersion(self, f: Array, noise: Array, tail: Array) -> Array:
        """(component, target): how widely observations scatter."""
        return noise if self.has_noise else tail

    @abstractmethod
    def statistics(self, tables: Array, responses: Sequence[str]) -> dict[str, Array]:
        """Summaries of each of (table, target, row), to set real targets beside simulated ones."""

    @abstractmethod
    def gaps(self, ours: Array, theirs: Array) -> Array:
        """(response, row): how far apart two sets of `moments` are."""

    def ratios(self, ours: Array, theirs: Array) -> list[float] | list[None]:
        """Of two sets of `moments`: their error bars, their doubt about the function, and their noise."""
        return [None] * 3
