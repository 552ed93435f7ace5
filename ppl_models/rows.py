"""Rows of a table as arrays, with all that each one carries."""

from dataclasses import dataclass, replace

import numpy as np

from ppl_models.arrays import Array, people_of, random_rows, repeats

STRETCHES = 24


@dataclass(frozen=True)
class Rows:
    """The arrays of some rows.

    Rows run along the last axis of every field, so a new field follows its row through folds unaided.
    """

    x: Array  # (feature, row), encoded
    y: Array  # (target, row)
    numbers: Array | None = None  # Each row's line in its file, or its position in its DataFrame.
    groups: Array | None = None
    times: Array | None = None
    copies: Array | None = None  # Rows that repeat each other share a number.
    blocks: Array | None = None  # Without times, each row's stretch of the table, if neighbours are alike.
    weights: Array | None = None  # How many times each row counts.
    sizes: Array | None = None  # Exposure, or trials.
    censoring: Array | None = None  # (target, row): 1 where the truth is above y, -1 where it is below.

    def __len__(self) -> int:
        return self.x.shape[1]

    def take(self, indices: Array | slice) -> "Rows":
        """Return some of the rows, by position or by mask."""
        return Rows(**{name: each[..., indices] for name, each in vars(self).items() if each is not None})

    def sample(self, most: int) -> "Rows":
        """Return at most so many rows, at random but always the same ones."""
        return self.take(random_rows(len(self), most))

    @property
    def counts(self) -> Array:
        """Each row's weight, which is 1 if there are none."""
        return np.ones(len(self)) if self.weights is None else self.weights

    @property
    def units(self) -> Array:
        """Each row's exposure or trials, which is 1 if there are none."""
        return np.ones(len(self)) if self.sizes is None else self.sizes

    @property
    def counted(self) -> bool:
        """Whether the weights are whole, and so say how many people each row stands for."""
        return self.weights is not None and not np.any(self.weights % 1)

    @property
    def clusters(self) -> Array | None:
        """A number that rows share if their errors go together: by group, stretch of time, block or set of
        copies.
        """
        if self.groups is not None:
            return self.groups
        if self.times is not None:
            return np.searchsorted(np.quantile(self.times, np.arange(1, STRETCHES) / STRETCHES), self.times)
        return self.copies if self.blocks is None else self.blocks

    @property
    def independent(self) -> bool:
        """Whether new rows are expected to be drawn as these were, one by one."""
        return self.groups is None and self.times is None and self.blocks is None

    @property
    def is_frequency_table(self) -> bool:
        """Whether each row counts people who have nothing more in common, and so may be split among folds."""
        return self.counted and self.independent and self.copies is None

    def people(self, most: int) -> "Rows":
        """Return a frequency table's rows once for each person, or for a sample of them.

        Other rows stay as they are.
        """
        return (
            replace(self.take(people_of(self.counts, most)), weights=None)
            if self.is_frequency_table
            else self
        )

    def repeated(self) -> "Rows":
        """Return each row about as often as its weight, with no weights."""
        return self if self.weights is None else replace(self.take(repeats(self.weights)), weights=None)

    def number(self, position: int | np.integer) -> int:
        """Return the row as the user knows it."""
        return int(position if self.numbers is None else self.numbers[position])
