"""An effect for each kind of holiday, straight on the outputs.

The layers would sooner take a few odd days for noise than bend that far. Here each has a scale of its own
under a shared one, so most shrink to nothing and a large one stays.
"""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from ppl_models.arrays import Array
from ppl_models.model.inputs import Inputs
from ppl_models.model.terms.base import Blueprint
from ppl_models.model.terms.lookup import Lookup

ALL_HOLIDAYS = "all_holidays"


@dataclass(frozen=True, eq=False)
class Holidays(Lookup):
    """Adds the effects of a row's two rarest kinds of holiday. Its place is a code for the pair."""

    features: tuple[int, ...]  # Their indicators, the rarest first.

    links: ClassVar[int] = 2

    @classmethod
    def all_of(cls, blueprint: Blueprint) -> list[Self]:
        if not (blueprint.flexible and blueprint.hidden) or blueprint.x is None:
            return []
        rows, width = np.count_nonzero(blueprint.x, axis=1), blueprint.outputs - blueprint.noise_outputs
        by_date = (tuple(sorted(each, key=rows.__getitem__)) for each in blueprint.holidays)
        return [cls(blueprint.column(each[0]), each[0], width, each) for each in by_date]

    @property
    def takes_feature(self) -> bool:
        """False: the layers see the holidays too, so that one can act otherwise at a weekend."""
        return False

    @property
    def notes(self) -> list[str]:
        return [f"each kind of holiday in {self.column} adds Normal(0, its scale * {ALL_HOLIDAYS})"]

    @property
    def size(self) -> int:
        return self.width * len(self.features)

    def classes(self) -> Array:
        names = [f"holiday:{self.column}:{at - min(self.features) + 1}" for at in self.features]
        return np.tile(np.array(names, object), self.width)

    def parents(self) -> dict[str, str]:
        return dict.fromkeys(self.classes(), ALL_HOLIDAYS)

    def starting_sd(self, sharpness: float) -> Array:
        return np.zeros(self.size)

    def place(self, x: Array) -> Array:
        holds = x[list(self.features)] != 0
        rank, numbers = holds * holds.cumsum(axis=0), np.arange(1, len(holds) + 1)
        return numbers @ (rank == 1) * (len(holds) + 1) + numbers @ (rank == 2)

    def place_in(self, inputs: Inputs) -> Array:
        return inputs.levels[self.key]

    def with_place(self, inputs: Inputs, place: Array) -> Inputs:
        return replace(inputs, levels={**inputs.levels, self.key: place.astype(int)})

    def cells(self, place: Array) -> tuple[Array, Array]:
        numbers = np.array(np.divmod(place, len(self.features) + 1))
        return np.maximum(numbers - 1, 0), numbers > 0
