"""One class for each role an input can have.

Each reads its cells into plain values, encodes those as (feature, row), says which are unlike the
training values, and offers a grid of values for effect curves.
"""

import hashlib
from dataclasses import dataclass, replace
from typing import ClassVar, Literal, Self

import numpy as np
import pandas as pd

from ppl_models.arrays import Array, level_codes, levels_of
from ppl_models.files import limits
from ppl_models.files.table import Table
from ppl_models.files.text import (
    MISSING_LABELS,
    MISSING_MARKERS,
    TRUTH,
    casefold,
    distinct_texts,
    listed,
    tidy,
    values_by_row,
)
from ppl_models.rounding import coarse, common_values, rounded_range, rounded_towards
from ppl_models.tables import calendar, dates
from ppl_models.tables.free_text import Text
from ppl_models.tables.markers import blanked
from ppl_models.tables.numbers import NumberFormat, read_numbers
from ppl_models.tables.periods import Period

_PLAIN = NumberFormat()
_GRID_POINTS, _FEW_STEPS = 41, 4
_SPECIAL_DAY = 2.0  # As far as the two values of an even yes-or-no input lie apart.
_MARGIN = 0.1  # Of the training range, on either side, that still counts as familiar.


def _skewness(values: Array) -> float:
    scaled = (values - values.mean()) / values.std()
    return float(np.mean(scaled * scaled * scaled))


@dataclass(frozen=True)
class Number:
    """A numeric input, with its range and the scale of its feature."""

    name: str
    low: float  # The ends of its range, rounded inwards.
    high: float
    centre: float
    scale: float
    blanks: int = 0
    knee: float | None = None  # Skewed values are taken through asinh((value - low) / knee).
    gaps: tuple[tuple[float, float], ...] = ()
    unit: str = ""
    mark: str = ""  # As in a NumberFormat.
    steps: tuple[float, ...] = ()  # Its values, if it has only a few.
    whole: bool = False
    missing: tuple[float, ...] = ()  # Values that mark a blank.
    role: ClassVar[str] = "number"

    @classmethod
    def learn(cls, name: str, values: Array, style: NumberFormat = _PLAIN, unskew: bool = False) -> "Number":
        """Return the column of these values. With `unskew`, skewed ones are taken on a log-like scale."""
        present = values[~np.isnan(values)]
        levels = np.unique(present)
        low, high = rounded_range(present)
        column = cls(name, low, high, 0.0, 1.0, len(values) - len(present), unit=style.unit, mark=style.mark)
        if unskew and len(levels) > 15 and _skewness(present) > 2:
            column = replace(column, knee=coarse(np.median(present[present > low] - low) / 2))
        transformed, steps = column._transformed(present), np.diff(column._transformed(levels))
        gaps = []
        for at in np.flatnonzero(steps > steps.sum() * max(0.2, 8 / len(levels))):
            start, end = np.interp([0.25, 0.75], [0, 1], levels[at : at + 2])
            gaps.append((rounded_towards(start, end), rounded_towards(end, start)))
        few: tuple[float, ...] = ()
        if len(levels) <= _FEW_STEPS:
            common = common_values(present)
            inner = (each if each in common else rounded_towards(each, low) for each in levels[1:-1].tolist())
            few = tuple(sorted({low, *inner, high}))
        return replace(
            column,
            centre=float(transformed.mean()),
            scale=float(transformed.std()) or 1.0,
            gaps=tuple(gaps),
            steps=few,
            whole=bool(np.all(levels == np.floor(levels))),
        )

    def _transformed(self, values: Array) -> Array:
        return values if self.knee is None else np.arcsinh((values - self.low) / self.knee)

    def read(self, table: Table) -> Array:
        """Return a table's values, with NaN for blanks."""
        strays = limits.strays_allowed(len(table.frame), training=False)
        style = NumberFormat(self.unit, self.mark, self.low, self.high)
        return blanked(read_numbers(table, table.find(self.name), style, strays)[0], self.missing)

    def encode(self, values: Array) -> Array:
        """Return the scaled feature, and an indicator of blanks if training had any."""
        scaled = np.clip((self._transformed(values) - self.centre) / self.scale, -1e6, 1e6)
        filled = np.nan_to_num(scaled)
        return np.array([filled, np.isnan(values)] if self.blanks else [filled], float)

    def decode(self, features: Array) -> Array:
        """Return the values of encoded features."""
        transformed = self.centre + self.scale * features[0]
        values = transformed if self.knee is None else self.low + self.knee * np.sinh(transformed)
        return np.where(features[1] > 0, np.nan, values) if self.blanks else values

    def is_unfamiliar(self, values: Array) -> Array:
        """Return which values lie beyond the training range, in a gap, or are unexpected blanks."""
        low, high = self._transformed(np.array([self.low, self.high]))
        outside = np.abs(self._transformed(values) - (low + high) / 2) > (0.5 + _MARGIN) * (high - low)
        for start, end in self.gaps:
            outside |= (start < values) & (values < end)
        return outside | (np.isnan(values) & (not self.blanks))

    def grid(self) -> Array:
        """Return the values at which an effect is drawn."""
        if self.steps:
            return np.array(self.steps)
        low, high = self._transformed(np.array([self.low, self.high]))
        even = np.linspace(low, high, _GRID_POINTS)
        return even if self.knee is None else self.low + self.knee * np.sinh(even)

    def exact(self, values: Array) -> "Number":
        """Return a copy with the range of these values as it is, for a summary."""
        return replace(self, low=float(np.nanmin(values)), high=float(np.nanmax(values)))

    def summary(self) -> str:
        """Return the line that `inspect` shows."""
        skewed = "" if self.knee is None else "; skewed, so taken on a log-like scale"
        comma = "; decimal comma" if self.mark == "," else ""
        return f"{self.low:.6g} to {self.high:.6g} {self.unit}".rstrip() + comma + skewed


@dataclass(frozen=True)
class Date:
    """An input of dates or times, whose values are days since 1970."""

    name: str
    trend: Number
    cycles: tuple[str, ...]
    order: str | None = None
    holidays: tuple[tuple[int, ...], ...] = ()  # Sets of days, each of which gets an indicator.
    zone: str | None = None
    century: int = dates.USUAL_CENTURY  # As in a dates.DateFormat.
    period: Period | None = None  # For which each date stands.
    role: ClassVar[str] = "date"

    @classmethod
    def learn(cls, name: str, days: Array, style: dates.DateFormat, country: str | None) -> "Date":
        """Return the column of these days, with the cycles and holidays that they can show."""
        period = None if style.order == "clock" else Period.of(days[~np.isnan(days)])
        days = days if period is None else period.dated(days)
        present = days[~np.isnan(days)]
        cycles = calendar.cycles_in(present, period)
        # With under a year of rows, no holiday has been seen twice.
        common = "year" in cycles and ("weekday" in cycles or (period is not None and period.name == "week"))
        holidays = calendar.holidays_in(present, common, country, period)
        trend = Number.learn(name, days)
        return cls(name, trend, cycles, style.order, holidays, style.zone, style.century, period)

    @property
    def blanks(self) -> int:
        """The number of blank training rows."""
        return self.trend.blanks

    def read(self, table: Table) -> Array:
        """Return a table's days, with NaN for blanks."""
        strays = limits.strays_allowed(len(table.frame), training=False)
        return dates.read_days(
            table, table.find(self.name), dates.DateFormat(self.order, self.zone, self.century), strays
        )[0]

    def dated(self, values: Array) -> Array:
        """Return the date that stands for each one's period."""
        return values if self.period is None else self.period.dated(values)

    def encode(self, values: Array) -> Array:
        """Return the features of the trend, the cycles and the holidays."""
        values = self.dated(values)
        features = [*self.trend.encode(values)]
        for cycle in self.cycles:
            features += calendar.CYCLES[cycle](values)
        if {"week", "weekday"} & set(self.cycles):
            features.append(calendar.is_weekend(values))
        features += [_SPECIAL_DAY * np.isin(np.floor(values), days) for days in self.holidays]
        return np.nan_to_num(np.array(features, float))

    def decode(self, features: Array) -> Array:
        """Return the days of encoded features, to the millisecond."""
        return np.round(self.trend.decode(features) * 86_400_000) / 86_400_000

    def is_unfamiliar(self, values: Array) -> Array:
        """Return which days lie away from those of training."""
        return self.trend.is_unfamiliar(self.dated(values))

    def grid(self) -> Array:
        """Return the days at which an effect is drawn."""
        even = self.trend.grid()
        return even[0] + np.floor(even - even[0]) if np.ptp(even) > _GRID_POINTS else even

    def around(self, count: int) -> Array:
        """Return offsets in days over which a curve is averaged, so that short cycles do not alias."""
        span, turn = self.trend.high - self.trend.low, np.arange(count)
        weekly = (turn % 7 - 3) * (span > 7 * _GRID_POINTS and bool({"week", "weekday"} & set(self.cycles)))
        return weekly + (turn * 0.618 % 1 - 0.5) * (span > 10 and "day" in self.cycles)

    def exact(self, values: Array) -> "Date":
        """Return a copy with the range of these days as it is, for a summary."""
        return replace(self, trend=self.trend.exact(values))

    def summary(self) -> str:
        """Return the line that `inspect` shows."""
        first, last = dates.as_timestamps(np.array([self.trend.low, self.trend.high]))
        form = "%H:%M" if 0 <= self.trend.low <= self.trend.high < 1 else "%Y-%m-%d"
        parts = ["trend", *(f"{cycle} cycle" for cycle in self.cycles)]
        if self.holidays:
            parts.append(f"{len(self.holidays)} kinds of holiday")
        every = self.period and f"one for each {self.period.name}"
        written = [each for each in (every, self.order, self.zone and dates.zone_title(self.zone)) if each]
        return "; ".join([f"{first:{form}} to {last:{form}}", *written, ", ".join(parts)])


@dataclass(frozen=True)
class Category:
    """A column of levels.

    Values are level numbers: own levels, then pooled ones; NaN is blank and -1 never seen.
    """

    name: str
    levels: tuple[str, ...]
    pooled: tuple[str, ...]
    counts: tuple[int, ...]  # Of each level, of the pooled ones together, and of blanks.
    role: Literal["category", "boolean", "ordered"] = "category"
    # In a saved model, some labels give way to stand-ins. Each label then has the hashes of its text and
    # of its loose form, or an empty text if it is in plain sight.
    salt: str = ""
    hashes: tuple[str, ...] = ()

    @classmethod
    def learn(cls, name: str, cells: pd.Series, match_case: bool, fewest: int) -> "Category":
        """Return the column of these cells. Levels with under `fewest` rows are pooled."""
        codes, texts = distinct_texts(cells, MISSING_LABELS)
        counts = merge_spellings(codes, texts, match_case)
        if is_ordered(cells) and 2 < len(counts) <= limits.MOST_LEVELS:
            order = tuple(dict.fromkeys(text for text in map(tidy, cells.cat.categories) if text in counts))
            return cls(
                name, order, (), (*map(counts.__getitem__, order), 0, int(np.sum(codes < 0))), "ordered"
            )
        boolean = len(counts) == 2 and {TRUTH.get(casefold(text)) for text in counts} == {True, False}
        common = [text for text in sorted(counts, key=lambda text: -counts[text]) if counts[text] >= fewest]
        common = common[: limits.MOST_LEVELS]
        own = set(
            common if len(counts) > len(common) + 1 else counts
        )  # One rare level has nothing to pool with.
        levels = [text for text in counts if text in own]
        pooled = [text for text in counts if text not in own]
        row_counts = (
            *(counts[text] for text in levels),
            sum(counts[text] for text in pooled),
            int(np.sum(codes < 0)),
        )
        return cls(name, tuple(levels), tuple(pooled), row_counts, "boolean" if boolean else "category")

    @property
    def blanks(self) -> int:
        """The number of blank training rows."""
        return self.counts[-1]

    def read(self, table: Table) -> Array:
        """Return a table's level numbers."""
        codes, texts = distinct_texts(table.frame[table.find(self.name)], MISSING_LABELS)
        # A word such as "none" is a blank, unless it was a level in training.
        found = [
            np.nan if at < 0 and text.casefold() in MISSING_MARKERS else at
            for text, at in zip(texts, self._match(texts), strict=True)
        ]
        return values_by_row(codes, found, np.nan)

    def _match(self, texts: list[str]) -> list[int]:
        found = match_labels(texts, self.levels + self.pooled)
        if not self.hashes:
            return found
        pairs = {at: each.split() for at, each in enumerate(self.hashes) if each}
        exact, loose = ({pair[which]: at for at, pair in pairs.items()} for which in (0, 1))
        return [
            exact.get(
                _hash(self.salt, text), at if at >= 0 else loose.get(_hash(self.salt, _loosely(text)), -1)
            )
            for text, at in zip(texts, found, strict=True)
        ]

    def hashed(self, salt: str, every: bool) -> Self:
        """Return a copy without labels that could name someone: a group's, any of over 40, and rare ones."""
        labels, own = self.levels + self.pooled, len(self.levels)
        every = every or len(labels) > limits.MOST_LEVELS
        hide = [
            every or at >= own or (self.counts[at] == 1 and self.role != "boolean")
            for at in range(len(labels))
        ]
        if self.hashes or not any(hide):
            return self
        shown = tuple(f"hidden level {at + 1}" if hide[at] else label for at, label in enumerate(labels))
        hashes = tuple(
            f"{_hash(salt, label)} {_hash(salt, _loosely(label))}" if hidden else ""
            for label, hidden in zip(labels, hide, strict=True)
        )
        return replace(self, levels=shown[:own], pooled=shown[own:], salt=salt, hashes=hashes)

    @property
    def is_hidden(self) -> bool:
        """Whether none of its labels is known."""
        return bool(self.hashes) and all(self.hashes)

    def encode(self, values: Array) -> Array:
        """Return centred indicators of each level or, if ordered, of reaching it. A new level gets zeros."""
        slots = np.flatnonzero(self.counts)
        slot = np.where(np.isnan(values), len(self.levels) + 1, np.minimum(values, len(self.levels)))
        shares = np.array(self.counts)[slots] / sum(self.counts)
        centred = ((slot == slots[:, None]) - shares[:, None]) * np.isin(slot, slots)
        if self.role == "ordered":
            centred[: len(self.levels)] = centred[: len(self.levels)][::-1].cumsum(axis=0)[::-1]
            return centred[1:]
        return 2 * centred[1:] if len(slots) == 2 else np.sqrt(2) * centred

    def decode(self, features: Array) -> Array:
        """Return the level numbers of encoded features. Any pooled level becomes the first of them."""
        values = np.append(np.arange(len(self.levels) + 1), np.nan)[np.flatnonzero(self.counts)]
        codes = self.encode(values)
        return values[(codes.T @ features - np.square(codes).sum(axis=0)[:, None] / 2).argmax(axis=0)]

    def is_unfamiliar(self, values: Array) -> Array:
        """Return which values are new levels or unexpected blanks."""
        return (values < 0) | (np.isnan(values) & (not self.blanks))

    def grid(self) -> Array:
        """Return the levels at which an effect is drawn."""
        return np.arange(len(self.levels), dtype=float)

    def summary(self) -> str:
        """Return the line that `inspect` shows."""
        return listed(self.levels, 6) + (f"; {len(self.pooled)} rare levels pooled" if self.pooled else "")


@dataclass(frozen=True)
class Group(Category):
    """Levels with partially pooled effects, as one feature that holds a code. Blanks are one more level."""

    is_input: bool = True  # Otherwise only `groups` names it, and rows to predict may come without it.

    @classmethod
    def of(cls, name: str, cells: pd.Series, match_case: bool, is_input: bool) -> "Group":
        """Return the grouping of these cells."""
        codes, texts = distinct_texts(cells, MISSING_LABELS)
        limits.require_at_most(len(texts), limits.MOST_GROUPS, f"levels in {name!r}", "Merge the rare ones.")
        counts = merge_spellings(codes, texts, match_case)
        return cls(name, tuple(counts), (), (*counts.values(), 0, int(np.sum(codes < 0))), is_input=is_input)

    def read(self, table: Table) -> Array:
        return super().read(table) if table.matches(self.name) else np.full(len(table.frame), np.nan)

    def encode(self, values: Array) -> Array:
        return level_codes(np.where(np.isnan(values), len(self.levels) if self.blanks else -1, values))[None]

    def decode(self, features: Array) -> Array:
        levels = levels_of(features[0])
        return np.where(levels == len(self.levels), np.nan, levels)

    def is_unfamiliar(self, values: Array) -> Array:
        return super().is_unfamiliar(values) & self.is_input

    def grid(self) -> Array:
        """Return the commonest levels."""
        return np.sort(np.argsort(-np.array(self.counts[:-2]), kind="stable")[: limits.MOST_LEVELS]).astype(
            float
        )

    def summary(self) -> str:
        return f"{listed(self.levels, 4)}; partially pooled"


Column = Number | Date | Category | Text


def is_ordered(cells: pd.Series) -> bool:
    """Return whether the cells are an ordered Categorical."""
    return isinstance(cells.dtype, pd.CategoricalDtype) and bool(cells.dtype.ordered)


def merge_spellings(codes: Array, texts: list[str], match_case: bool) -> dict[str, int]:
    """Return rows for each label, in alphabetical order, under its commonest spelling."""
    counts = np.bincount(codes[codes >= 0], minlength=len(texts))
    spelling: dict[str, str] = {}
    merged: dict[str, int] = {}
    for code in sorted(range(len(texts)), key=lambda code: (-counts[code], texts[code])):
        label = spelling.setdefault(texts[code] if match_case else casefold(texts[code]), texts[code])
        merged[label] = merged.get(label, 0) + int(counts[code])
    return dict(sorted(merged.items(), key=lambda item: (casefold(item[0]), item[0])))


def _hash(salt: str, text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=10, key=salt.encode()).hexdigest()


def _loosely(text: str) -> str:
    return text.lstrip("0") or "0" if text.isdigit() else casefold(text)


def match_labels(texts: list[str], labels: tuple[str, ...]) -> list[int]:
    """Return each text's position among the labels, or -1: exactly, in any case, or as a truth value."""
    exact = {label: position for position, label in enumerate(labels)}
    loose = {casefold(label): position for label, position in exact.items()}
    truth = TRUTH | {"1": True, "0": False, "y": True, "n": False, "t": True, "f": False}
    if {truth.get(key) for key in loose} == {True, False}:
        position_of = {truth[key]: position for key, position in loose.items()}
        loose = {key: position_of[meaning] for key, meaning in truth.items()} | loose
    loose = {key.lstrip("0"): position for key, position in loose.items() if key.isdigit()} | loose
    return [
        exact.get(text, loose.get(casefold(text), loose.get(text.lstrip("0") or "0", -1))) for text in texts
    ]


def shown_values(column: Column, values: Array) -> list[object]:
    """Return a column's plain values as the user knows them."""
    if isinstance(column, Category):
        return [column.levels[int(value)] for value in values]
    return list(dates.as_timestamps(values)) if isinstance(column, Date) else values.tolist()
