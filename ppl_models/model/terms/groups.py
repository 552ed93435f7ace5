"""Partially pooled effects of a column's levels, on the outputs and on the first layer."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ppl_models.arrays import Array, levels_of
from ppl_models.model.inputs import Inputs
from ppl_models.model.terms.base import Blueprint
from ppl_models.model.terms.lookup import Lookup

MOST_DENSE_WEIGHTS = 150
_ROWS_FOR_A_CURVE = 4  # In the average level.


@dataclass(frozen=True, eq=False)
class GroupEffect(Lookup):
    """A random intercept for each level of a column."""

    seen: Array  # The levels that have training rows, in order. Only they have weights.
    in_blocks: bool

    @classmethod
    def all_of(cls, blueprint: Blueprint) -> list[Self]:
        terms = []
        for feature in blueprint.groups:
            assert blueprint.x is not None
            seen = np.setdiff1d(levels_of(blueprint.x[feature]), [-1])
            width = 1 if cls.shapes_inputs else blueprint.outputs - blueprint.noise_outputs
            blocked = blueprint.blocks and width * len(seen) > MOST_DENSE_WEIGHTS
            terms.append(cls(blueprint.column(feature), feature, width, seen, blocked))
        return terms

    @property
    def notes(self) -> list[str]:
        return [f"each of the {len(self.seen):,} levels of {self.column} adds Normal(0, group:{self.column})"]

    @property
    def size(self) -> int:
        return self.width * len(self.seen)

    @property
    def blocked(self) -> bool:
        return self.in_blocks

    def blocks(self, weights: Array) -> list[Array]:
        return [weights.reshape(self.width, -1)]

    def classes(self) -> Array:
        return np.repeat(np.array(self.named("group"), object), len(self.seen))

    def starting_sd(self, sharpness: float) -> Array:
        return np.zeros(self.size)

    def place(self, x: Array) -> Array:
        """Return each row's position among the seen levels, or -1."""
        levels = levels_of(x[self.feature])
        position = np.searchsorted(self.seen, levels).clip(max=len(self.seen) - 1)
        return np.where(self.seen[position] == levels, position, -1)

    def place_in(self, inputs: Inputs) -> Array:
        return inputs.levels[self.key]

    def with_place(self, inputs: Inputs, place: Array) -> Inputs:
        return replace(inputs, levels={**inputs.levels, self.key: place.astype(int)})

    def cells(self, place: Array) -> tuple[Array, Array]:
        return np.maximum(place, 0)[None], (place >= 0)[None]


@dataclass(frozen=True, eq=False)
class GroupShift(GroupEffect):
    """A learned input for each level, so that its curve can differ. Its ARD scale can switch it off."""

    shapes_inputs = True

    @classmethod
    def all_of(cls, blueprint: Blueprint) -> list[Self]:
        if not (blueprint.flexible and blueprint.hidden) or blueprint.x is None:
            return []
        rows = blueprint.x.shape[1]
        return [term for term in super().all_of(blueprint) if rows >= _ROWS_FOR_A_CURVE * len(term.seen)]

    @property
    def notes(self) -> list[str]:
        return [f"and enters the first layer as an input that is Normal(0, shift:{self.column})"]

    def classes(self) -> Array:
        return np.repeat(np.array(self.named("shift"), object), len(self.seen))
