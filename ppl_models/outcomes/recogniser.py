"""The part of an outcome that says which targets it suits, and that sets it up from their values."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from ppl_models.arrays import Array
from ppl_models.errors import InputError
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
    # Where each target's log scale turns linear, if not at the usual place.
    knees: tuple[float | None, ...] = ()

    def with_outcome_of(self, other: "Request") -> Self:
        """Return a copy that asks for the other's kind of outcome, and keeps its own noise."""
        names = ("family", "logarithmic", "bounds", "heaps", "hurdled", "spikes", "knees")
        return replace(self, **{name: getattr(other, name) for name in names})

    def inside(self, y: Array) -> list[Array]:
        """Return each target's values that its family must describe."""
        return [values[~np.isin(values, self.heaps if self.hurdled else ())] for values in y]


class Recogniser:
    """What is asked of a kind of outcome before there is one."""

    noise_can_vary: ClassVar[bool] = False
    can_be_censored: ClassVar[bool] = False

    @classmethod
    def require_noise(cls, family: str, noise: str | float) -> None:
        """Refuse a `noise` option that does not apply."""
        if noise not in ("auto", "constant"):
            raise InputError(f"The {family} likelihood sets its own noise; leave out noise={noise!r}.")

    @classmethod
    def floor_for(cls, request: Request, y: Array, typical: Array | None) -> tuple[float, ...]:
        """Return each target's least noise scale, in the model's units, or nothing if it needs none.

        `typical` is the sd of each target's held-out residuals, where that is known.
        """
        return ()

    @classmethod
    def learn(cls, request: Request, rows: Rows, responses: Sequence[str]) -> Self:
        """Refuse values that it cannot take, and fix its units. `responses` names the targets or classes."""
        raise NotImplementedError
