"""Terms whose value is looked up in a table, by a row's level, its time or its holidays.

The network hands over that feature as `place`. If the term takes it, the layers see zero there.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ppl_models.arrays import Array
from ppl_models.model.inputs import Inputs
from ppl_models.model.terms.base import Term


@dataclass(frozen=True, eq=False)
class Lookup(Term, ABC):
    """A term that reads a table.

    Weights are (width, each). Row `i` of the table adds to the `i`th output, or to the feature itself.
    """

    column: str
    feature: int
    width: int

    links: ClassVar[int] = 1  # The separate entries that a row reads.

    @property
    def key(self) -> tuple[Any, ...]:
        return type(self), self.column

    @property
    def takes_feature(self) -> bool:
        """Whether the layers see zero in place of its feature."""
        return True

    @property
    def blocked(self) -> bool:
        """Whether it has so many cells that gradients by row keep only each row's own, as (width, row)."""
        return False

    @property
    def basis(self) -> Array | None:
        """The matrix that turns weights into the table, as (weight, cell); None if they are the table."""
        return None

    @abstractmethod
    def place(self, x: Array) -> Array:
        """Return each encoded row's place in the table."""

    @abstractmethod
    def place_in(self, inputs: Inputs) -> Array:
        """Return the places that the inputs hold for this term."""

    @abstractmethod
    def with_place(self, inputs: Inputs, place: Array) -> Inputs:
        """Return the inputs with these places for this term."""

    def prepare(self, inputs: Inputs) -> Inputs:
        return self.with_place(inputs, self.place(inputs.dense))

    @abstractmethod
    def cells(self, place: Array) -> tuple[Array, Array]:
        """Return the cells that each row reads, and their shares in it. Both are (link, row)."""

    def named(self, kind: str) -> list[str]:
        """Return a class's name for each row of the table."""
        return [f"{kind}:{self.column}" + (f":{at}" if self.width > 1 else "") for at in range(self.width)]

    def look_up(self, weights: Array, place: Array) -> Array:
        """Return the rows' values, (..., width, row), for weights that are (..., weight)."""
        table, (cells, shares) = weights.reshape(*weights.shape[:-1], self.width, -1), self.cells(place)
        table = table if self.basis is None else table @ self.basis
        return (table[..., cells] * shares).sum(axis=-2).astype(weights.dtype, copy=False)

    def pull_back(self, weights: Array, values: list[Array], cotangent: Array, gradient: Array) -> Array:
        (cells, shares), basis = self.cells(values[0]), self.basis
        own = cotangent[[self.feature]] if self.shapes_inputs else cotangent[: self.width]
        count = self.size // self.width if basis is None else basis.shape[1]
        if gradient.ndim == 1:
            sums = np.zeros((self.width, count), np.result_type(own, shares))
            for total, each in zip(sums, own, strict=True):
                np.add.at(total, cells.ravel(), (shares * each).ravel())
            gradient[:] = (sums if basis is None else sums @ basis.T).ravel()
        elif self.blocked:
            gradient[:] = own * shares
        else:
            read = ((np.eye(count) if basis is None else basis)[:, cells] * shares).sum(axis=1)
            gradient[:] = (own[:, None] * read).reshape(gradient.shape)
        return cotangent if self.shapes_inputs else np.zeros(())

    def to_inputs(self, weights: Array, pulled: Array) -> Array:
        return pulled

    @property
    def first(self) -> int:
        """The first output, or input, that it adds to."""
        return self.feature if self.shapes_inputs else 0
