"""How encoded rows lie in time: on steps of one length, in one series or in many."""

from dataclasses import dataclass

import numpy as np

from ppl_models.arrays import Array, levels_of

_PARTS = 97
_KEY_BASE = 1_000_003  # More than a grouping can have levels.


@dataclass(frozen=True)
class Timeline:
    """The steps of a table's time, and the groupings that tell its series apart."""

    feature: int  # That of the time. The next two are in its units.
    first: float
    step: float
    cycle: float = 0.0  # The steps of a season that each series may have of its own, or 0.
    year: float = 0.0  # In steps; 0 if times are plain numbers.
    series: tuple[int, ...] = ()  # The features of the groupings. With none, all the rows are one series.

    def rounded(self, times: Array) -> Array:
        """Return times rounded up by a small part of a step, so that a model keeps no row's own."""
        return (np.floor(times / self.step * _PARTS) + 1) * self.step / _PARTS

    def steps(self, x: Array) -> Array:
        """Return the step on which each encoded row lies."""
        return np.round((x[self.feature] - self.first) / self.step).astype(int)

    def keys(self, x: Array) -> Array:
        """Return a number that the rows of one series share."""
        keys = np.zeros(x.shape[1], np.int64)
        for feature in self.series:
            keys = keys * _KEY_BASE + levels_of(x[feature])
        return keys

    def places(self, x: Array, known: Array) -> Array:
        """Return each row's position among the sorted keys of `known` series; for a new one, their number."""
        keys = self.keys(x)
        places = np.searchsorted(known, keys).clip(max=len(known) - 1)
        return np.where(known[places] == keys, places, len(known))

    @property
    def phases(self) -> int:
        """The number of parts of a season."""
        return int(self.cycle)

    def phase(self, steps: Array) -> Array:
        """Return the part of the season in which each step lies."""
        return (
            ((steps + 0.5) % self.cycle * self.phases / self.cycle).astype(int) if self.cycle else 0 * steps
        )
