"""Each input's distribution as a few shares of rows, by which later rows are compared."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from ppl_models.arrays import Array
from ppl_models.rounding import rounded_knots
from ppl_models.tables.columns import Category, Column, Date, Group

_LEVELS = (0.01, 0.05, *np.linspace(0.1, 0.9, 9), 0.95, 0.99)
_OF_DISTINCT = (0.25, 0.5, 0.75)  # So that a column that is mostly one value still has edges among the rest.
_LEAST_SHIFT = 0.25  # Cohen's h. Two shares that far apart are 50% and 62%, or none and 1.6%.
_FALSE_ALARMS = 0.02  # The chance that any input of an unchanged table seems to have moved.


class Shift(NamedTuple):
    """How far some rows' values lie from the training rows'."""

    size: float  # The largest change in a share of the rows.
    is_clear: bool  # Whether some change is both large and beyond chance.


def _marks(column: Column, edges: Array, values: Array) -> Array:
    """Return which rows are blank, unfamiliar, and at each level or up to each edge, as (mark, row)."""
    unfamiliar, values = column.is_unfamiliar(values), np.atleast_2d(values)[0]  # Of a text, its length.
    blank = np.isnan(values)
    if isinstance(column, Category):
        levels = column.grid()[: 0 if isinstance(column, Group) else None]
        return np.array([blank, values < 0, *(values == level for level in levels)])
    values = column.dated(values) if isinstance(column, Date) else values
    return np.array([blank, unfamiliar & ~blank, *(values <= edge for edge in edges)])


@dataclass(frozen=True)
class Profile:
    """The shares of one input's training rows that have each of its marks."""

    rows: int
    edges: Array
    shares: Array

    @classmethod
    def of(cls, column: Column, values: Array) -> Self:
        """Summarise a column's training values."""
        first = np.atleast_2d(values)[0]
        present, edges = first[~np.isnan(first)], np.zeros(0)
        if not isinstance(column, Category) and len(present):
            edges = np.union1d(np.quantile(present, _LEVELS), np.quantile(np.unique(present), _OF_DISTINCT))
            edges = rounded_knots(edges) if len(edges) > 1 else edges
            edges = edges + 1e-6 * np.ptp(present)  # Decoding can move a value that lies on an edge.
        shares = _marks(column, edges, values).mean(axis=1)
        if isinstance(column, Category):
            # As many new levels are to be expected as were seen just once (Good, 1953).
            shares[1] = (column.counts[:-2].count(1) + len(column.pooled)) / sum(column.counts)
        return cls(len(first), edges, shares)

    def shift(self, column: Column, values: Array, inputs: int) -> Shift:
        """Compare new values, when so many inputs are being compared."""
        shares = _marks(column, self.edges, values).mean(axis=1)
        changes = 2 * (np.arcsin(np.sqrt(shares)) - np.arcsin(np.sqrt(self.shares)))
        changes[1] = max(changes[1], 0)  # Fewer unfamiliar values do no harm.
        chance = -special.ndtri(_FALSE_ALARMS / 2 / inputs / len(shares)) * np.hypot(
            self.rows**-0.5, values.shape[-1] ** -0.5
        )
        return Shift(
            float(np.abs(shares - self.shares).max()), bool(np.abs(changes).max() > max(chance, _LEAST_SHIFT))
        )
