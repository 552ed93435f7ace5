"""What the rest of the package may ask of a kind of target.

Outputs `f` are (..., output, row) and targets `y` are (target, row). `noise` and `tail` are (..., target).
A response is what predictions are of: a target's mean, or a class's probability.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from ppl_models.arrays import Array
from ppl_models.errors import InputError
from ppl_models.outcomes.forecast import Forecast
from ppl_models.rows import Rows


@dataclass(frozen=True)
class Request:
    """What the user, or `auto`, asks of the outcome."""

    family: str = "normal"
    noise: str | float = "constant"  # constant, varying, or a known sd in the target's units
    logarithmic: tuple[int, ...] = ()  # Positions of the targets that are taken on a log scale.
    floor: tuple[float, ...] = ()  # For each target, the least noise scale.


@dataclass(frozen=True)
class Components:
    """One model's part of a posterior mixture, at a chunk of rows."""

    outcome: "Outcome"
    f: Array  # (component, output, row)
    noise: Array
    tail: Array
    share: Array  # (component, row), or one column for all rows
    covariance: Array | None = None  # (component, output, output, row), where components are Gaussians.


class Outcome(ABC):
    kind: ClassVar[str]  # numbers or classes, which decides the columns and figures that users get.
    # Its density is a probability, so it cannot be mixed with a true density.
    discrete: ClassVar[bool] = False
    has_noise: ClassVar[bool] = False  # Each target has a hyperparameter `noise`.
    noise_can_vary: ClassVar[bool] = False
    saturates: ClassVar[bool] = False  # A close fit takes large outputs, not small noise.
    gap_unit: ClassVar[str]  # Of `gaps`.
    close_gap: ClassVar[float]
    family: str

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
    @abstractmethod
    def learn(cls, request: Request, rows: Rows, responses: Sequence[str]) -> Self:
        """`responses` names the targets, or the classes."""

    def to_model(self, y: Array) -> Array:
        return y

    def log_jacobian(self, scaled: Array) -> Array:
        """For each row, what turns a log density in the model's units into one in the targets' own."""
        return np.zeros(scaled.shape[1])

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

    def noise_of_sd(self, sd: float) -> Array:
        """Each target's `noise` for a known sd, where `require_noise` allows one."""
        raise NotImplementedError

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
        """Each target's squares and count, whose difference is d log evidence / d log noise."""
        return np.zeros(0), np.zeros(0)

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
        self, mixture: Sequence[Components], y: Array, level: float, rng: np.random.Generator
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
