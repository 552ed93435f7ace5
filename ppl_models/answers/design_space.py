"""The rows that could be tried, in the columns' plain values."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from ppl_models.arrays import Array
from ppl_models.errors import InputError
from ppl_models.files.table import Table
from ppl_models.files.text import listed
from ppl_models.tables.columns import Category, Column, Date, Number, shown_values
from ppl_models.tables.encoder import Encoder
from ppl_models.tables.free_text import Text


@dataclass(frozen=True)
class _Range:
    """The values that one input may take: a span, or a few `choices`."""

    low: float
    high: float
    whole: bool = False
    choices: Array | None = None

    def snap(self, values: Array) -> Array:
        """Return the nearest values that are allowed."""
        if self.choices is not None:
            return self.choices[np.abs(values[:, None] - self.choices).argmin(axis=1)]
        return (
            values.round().clip(np.ceil(self.low), np.floor(self.high))
            if self.whole
            else values.clip(self.low, self.high)
        )

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """Return allowed values at random."""
        if self.choices is not None:
            return rng.choice(self.choices, count)
        margin = 0.5 if self.whole else 0.04 * (self.high - self.low)  # The best is often on an edge.
        return self.snap(rng.uniform(self.low - margin, self.high + margin, count))


def read_values(column: Column, values: Any) -> Array:
    """Return the plain values of some that the user gave for a column.

    A blank or an unknown one is refused.
    """
    found = column.read(Table(pd.DataFrame({column.name: list(values)})))
    if (unknown := np.atleast_2d(np.isnan(found))[0] | (isinstance(column, Category) and found < 0)).any():
        levels = (
            f" It is not one of its levels, {listed(column.levels)}." if isinstance(column, Category) else ""
        )
        raise InputError(
            f"{list(values)[unknown.argmax()]!r} is not a value that {column.name!r} can take.{levels}"
        )
    return found


def _range(column: Column, bounds: Any, fixed: Any) -> _Range:
    assert not isinstance(column, Text)
    if fixed is not None or (isinstance(column, Category) and bounds is not None):
        choices = read_values(column, [fixed] if fixed is not None else np.ravel(np.array(bounds, object)))
        return _Range(choices.min(), choices.max(), choices=choices)
    if isinstance(column, Category):
        return _Range(0, len(column.levels) - 1, choices=np.arange(len(column.levels), dtype=float))
    number = column.trend if isinstance(column, Date) else column
    if bounds is None:
        return _Range(
            number.low, number.high, number.whole, np.array(number.steps) if len(number.steps) == 2 else None
        )
    ends = read_values(column, bounds) if np.ndim(bounds) == 1 else np.zeros(0)
    if len(ends) != 2 or ends[0] > ends[1]:
        raise InputError(f"The bounds of {column.name!r} must be a low and a higher value; got {bounds!r}.")
    # Bounds that are not whole say that the input need not be.
    return _Range(
        ends[0],
        ends[1],
        number.whole and not np.any(ends % 1) and ends[1] - ends[0] > len(number.steps) / 2 - 1e-9,
    )


@dataclass(frozen=True)
class DesignSpace:
    """The range that each input may take. Its rows of plain values are (input, row)."""

    encoder: Encoder
    ranges: dict[str, _Range]

    @classmethod
    def of(cls, encoder: Encoder, bounds: Any, fixed: Any) -> Self:
        """Return the training rows' ranges, as the user's `bounds` and `fixed` values change them."""
        given = []
        for option, values in (("bounds", bounds), ("fixed", fixed)):
            if not isinstance(values, Mapping | None):
                raise InputError(
                    f"{option} must map inputs to values. The inputs are {listed(encoder.inputs)}."
                )
            given.append({encoder.find(name).name: value for name, value in (values or {}).items()})
        names = dict.fromkeys((*encoder.inputs, *given[0], *given[1]))
        return cls(
            encoder,
            {name: _range(encoder.find(name), given[0].get(name), given[1].get(name)) for name in names},
        )

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """Return rows drawn at random within the ranges."""
        return np.array([each.draw(count, rng) for each in self.ranges.values()])

    def near(self, values: Array, count: int, rng: np.random.Generator) -> Array:
        """Return rows around these, at every distance from a third of each range to a fiftieth."""
        chosen, reach = values[:, rng.integers(values.shape[1], size=count)], np.geomspace(0.3, 0.02, count)
        moved = []
        for own, each in zip(chosen, self.ranges.values(), strict=True):
            step = reach * (each.high - each.low) * rng.standard_normal(count)
            if each.choices is None:
                moved.append(each.snap(np.nan_to_num(own, nan=each.low) + step))
            else:
                redrawn = rng.uniform(size=count) < reach
                moved.append(np.where(redrawn, each.draw(count, rng), each.snap(np.nan_to_num(own))))
        return np.array(moved)

    def values_of(self, x: Array) -> Array:
        """Return the plain values of encoded rows."""
        columns = map(self.encoder.find, self.ranges)
        return np.array([each.decode(x[self.encoder.features_of(each)]) for each in columns])

    def frame(self, values: Array) -> pd.DataFrame:
        """Return rows of plain values as a table in the user's terms."""
        pairs = zip(self.ranges, values, strict=True)
        frame = pd.DataFrame({name: shown_values(self.encoder.find(name), own) for name, own in pairs})
        numbers = [
            name for name in frame if isinstance(column := self.encoder.find(name), Number) and column.whole
        ]
        return frame.astype({name: int for name in numbers if not np.any(frame[name] % 1)})

    def allows(self, table: Table) -> Array:
        """Return which of a table's candidates lie within the ranges."""
        allowed = np.ones(len(table.frame), bool)
        for name, each in self.ranges.items():
            values = self.encoder.find(name).read(table)
            allowed &= (
                (each.low <= values) & (values <= each.high)
                if each.choices is None
                else np.isin(values, each.choices)
            )
        return allowed
