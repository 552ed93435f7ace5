"""Rows as the network's terms read them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ppl_models.arrays import Array


@dataclass(frozen=True)
class Inputs:
    """What `Network.prepare` makes of encoded rows. Rows run along the last axis of every field."""

    dense: Array  # (feature, row): what the layers see. It is zero where a feature held a group's level.
    positions: Array | None = None  # (warp, row): where each warped feature lies among its knots.
    # By each grouping term's key, a row's position among the levels that have weights, or -1.
    levels: Mapping[Any, Array] = field(default_factory=dict)
    time: Array | None = None  # (row,): from 0 to 1 over the training rows.
    # (output, row): the outputs are the terms' sum, times the gain, plus the offset.
    gain: Array | None = None
    offset: Array | None = None

    def take(self, indices: Array | slice) -> "Inputs":
        """Return some of the rows."""
        return self._map(lambda values: values[..., indices], lambda levels: levels[indices])

    def astype(self, dtype: Any) -> "Inputs":
        """Return the inputs in another floating-point precision."""
        return self._map(lambda values: values.astype(dtype, copy=False), lambda levels: levels)

    def with_dense(self, dense: Array) -> "Inputs":
        """Return the inputs with other dense features."""
        return Inputs(dense, self.positions, self.levels, self.time, self.gain, self.offset)

    def shifted(self, offset: Array) -> "Inputs":
        """Return the inputs with a further offset."""
        return replace(self, offset=offset if self.offset is None else self.offset + offset)

    def finished(self, summed: Array) -> Array:
        """Return the outputs, given the terms' sum."""
        summed = summed if self.gain is None else summed * self.gain
        return summed if self.offset is None else summed + self.offset

    def stacked(self) -> Array:
        """Return the dense features above the warps' positions, which is the matrix that PyMC is given."""
        return self.dense if self.positions is None else np.vstack([self.dense, self.positions])

    def _map(self, of_numbers: Callable[[Array], Array], of_levels: Callable[[Array], Array]) -> "Inputs":
        return Inputs(
            of_numbers(self.dense),
            None if self.positions is None else of_numbers(self.positions),
            {key: of_levels(each) for key, each in self.levels.items()},
            *(None if each is None else of_numbers(each) for each in (self.time, self.gain, self.offset)),
        )
