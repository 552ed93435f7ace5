"""Rows of a table as arrays, with all that each one carries."""

from dataclasses import dataclass, replace

import numpy as np

from ppl_models.arrays import Array, random_rows, repeats

_STRETCHES = 12


@dataclass(frozen=True)
class Rows:
    """Rows run along the last axis of every field, so a new field follows its row through folds unaided."""

    x: Array  # (feature, row), encoded
    y: Array  # (target, row)
    numbers: Array | None = None  # Each row's line in its file, or its position in its DataFrame.
    groups: Array | None = None
    times: Array | None = None
    copies: Array | None = None  # Rows that repeat each other share a number.
    weights: Array | None = None  # How many times each row counts.
    sizes: Array | None = None  # Exposure, or trials.
    censoring: Array | None = None  # (target, row): 1 where the truth is above y, -1 where it is below.

    def __len__(self) -> int:
        return self.x.shape[1]

    def take(self, indices: Array | slice) -> "Rows":
        return Rows(**{name: each[..., indices] for name, each in vars(self).items() if each is not None})

    def sample(self, most: int) -> "Rows":
        return self.take(random_rows(len(self), most))

    @property
    def counts(self) -> Array:
        return np.ones(len(self)) if self.weights is None else self.weights

    @property
    def clusters(self) -> Array | None:
        """Rows whose errors go together share a number: by group, as copies, or by stretch of time."""
        if self.groups is None and self.times is not None:
            return np.searchsorted(np.quantile(self.times, np.arange(1, _STRETCHES) / _STRETCHES), self.times)
        return self.copies if self.groups is None else self.groups

    def repeated(self) -> "Rows":
        return self if self.weights is None else replace(self.take(repeats(self.weights)), weights=None)

    def number(self, position: int | np.integer) -> int:
        """The row as the user knows it."""
        return int(position if self.numbers is None else self.numbers[position])
