"""What is predicted: numbers, or the labels of one column."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, cast

import numpy as np
import pandas as pd

from ppl_models.arrays import Array
from ppl_models.errors import InputError
from ppl_models.files import limits
from ppl_models.files.table import Table
from ppl_models.files.text import MISSING_LABELS, distinct_texts, listed, tidy, values_by_row
from ppl_models.outcomes.forecast import ClassForecast, Forecast, prefixes
from ppl_models.spelling import spelled
from ppl_models.tables import dates
from ppl_models.tables.columns import is_ordered, match_labels, merge_spellings
from ppl_models.tables.markers import blanked
from ppl_models.tables.numbers import NumberFormat, read_numbers
from ppl_models.tables.observing import split_limits
from ppl_models.tables.roles import is_numeric

_MOST_CODES = 10  # Whole numbers with more levels than this are hardly class codes.


@dataclass(frozen=True)
class Targets:
    """Numeric targets. A response is what predictions are of: here each target's mean."""

    names: tuple[str, ...]
    units: tuple[str, ...] = ()
    missing: tuple[tuple[float, ...], ...] = ()  # For each target, values that mark a blank.
    marks: tuple[str, ...] = ()  # Of decimals.
    task, dimension = "regression", "target"
    effect_unit = "predictions, in sds of the target"
    labels: ClassVar[tuple[str, ...]] = ()
    ordered: ClassVar[bool] = False
    positive: ClassVar[int] = 0

    @property
    def responses(self) -> list[Any]:
        """The responses as users know them."""
        return list(self.names)

    @property
    def response_names(self) -> tuple[str, ...]:
        """The responses as text: the classes' labels, or the targets' names."""
        return self.labels or self.names

    @property
    def heads(self) -> list[str]:
        """What each response's columns of output begin with."""
        return prefixes(self.names)

    def columns(self, values: dict[str, Any]) -> dict[str, Array]:
        """Return the columns of output for values that are each (response, row)."""
        return {head + name: each[at] for at, head in enumerate(self.heads) for name, each in values.items()}

    def brief_frame(self, values: dict[str, Any], index: pd.Index | None = None) -> pd.DataFrame:
        """Return `columns` as a frame.

        Of two classes only the positive one is shown, and the columns are named for it.
        """
        if len(self.labels) != 2:
            return pd.DataFrame(self.columns(values), index)
        frame = pd.DataFrame({name: each[self.positive] for name, each in values.items()}, index)
        return frame.rename_axis(columns=f"p_{self.labels[self.positive]}")

    def scores(self, forecast: Forecast) -> dict[str, float]:
        """Return the forecast's scores, under these targets' names."""
        return forecast.scores(self.names)

    def position(self, response: Any) -> int:
        """Return the position of a target or a class.

        By default the first, or the positive one of two classes.
        """
        if response is None:
            return self.positive
        (found,) = match_labels([tidy(response)], self.response_names)
        if found < 0:
            raise InputError(f"{response!r} is not one of {listed(self.response_names)}.")
        return found

    def plotted(self, target: int) -> dict[int, str]:
        """Return the responses that a figure of this target shows, with their titles."""
        return {target: self.names[target]}

    def typed(self, values: Array) -> Array:
        """Return predicted values in the type that the table had."""
        return values

    def typed_labels(self) -> Array:
        """Return the labels in the type that the table had."""
        return np.array(self.labels)

    def strata(self, y: Array) -> Array:
        """Return what folds should share out evenly."""
        return y[0] == 0

    def sd(self, y: Array) -> Array:
        """Return, for each response, the unit of its effects."""
        return y.std(axis=1)

    def summary(self, values: Array) -> str:
        """Return the line that `inspect` shows of one target's values."""
        return f"{values.min():.6g} to {values.max():.6g}, mean {values.mean():.6g}"

    def read(self, table: Table) -> Array:
        """Return the targets as (target, row), with NaN where they are blank."""
        styles = map(NumberFormat, self.units, self.marks)
        named = zip(map(table.find, self.names), styles, strict=True)
        values = [read_numbers(split_limits(table, name)[0], name, style)[0] for name, style in named]
        return np.array(list(map(blanked, values, self.missing)) if self.missing else values)


@dataclass(frozen=True)
class Labels(Targets):
    """A target of classes, read as positions among the labels. Each one's probability is a response."""

    labels: tuple[str, ...] = ()  # type: ignore[misc]
    label_type: str = "text"  # text, number or boolean
    ordered: bool = False  # type: ignore[misc]
    positive: int = 0  # type: ignore[misc]  # Of two classes, the position of the one that answers speak of.

    task, dimension, effect_unit = "classification", "class", "probabilities"

    @property
    def responses(self) -> list[Any]:
        return self.typed_labels().tolist()

    @property
    def heads(self) -> list[str]:
        return [f"p_{label}_" for label in self.labels]

    def plotted(self, target: int) -> dict[int, str]:
        shown = [self.positive] if len(self.labels) == 2 else range(len(self.labels))
        return {at: f"probability of {self.labels[at]}" for at in shown}

    def scores(self, forecast: Forecast) -> dict[str, float]:
        return cast(ClassForecast, forecast).scores(self.names, self.positive)

    def typed(self, values: Array) -> Array:
        return self.typed_labels()[values]

    def typed_labels(self) -> Array:
        if self.label_type == "number":
            return pd.to_numeric(pd.Series(self.labels)).to_numpy()
        return np.array(
            [label == "True" for label in self.labels] if self.label_type == "boolean" else self.labels
        )

    def strata(self, y: Array) -> Array:
        return y[0]

    def sd(self, y: Array) -> Array:
        return np.ones(len(self.labels))

    def summary(self, values: Array) -> str:
        counts = np.bincount(values.astype(int), minlength=len(self.labels))
        shown = ", ".join(f"{label!r}: {count}" for label, count in zip(self.labels, counts, strict=True))
        return f"{shown}; answers are for {self.labels[self.positive]!r}" if len(self.labels) == 2 else shown

    def read(self, table: Table) -> Array:
        column = table.find(self.names[0])
        cells = table.frame[column]
        if self.label_type == "number" and is_numeric(cells):
            cells = pd.Series(read_numbers(table, column)[0])
        codes, texts = distinct_texts(cells, MISSING_LABELS - set(self.labels))
        positions = values_by_row(codes, match_labels(texts, self.labels), np.nan)
        if (positions < 0).any():
            raise table.fault(
                column, (positions < 0).argmax(), f"is not one of the classes {listed(self.labels)}."
            )
        return positions[None]


def learn_targets(table: Table, names: list[str], task: str, categorical: list[str]) -> Targets:
    """Decide whether the named columns hold numbers or classes, and return them."""
    limits.require_at_most(len(names), limits.MOST_TARGETS, "targets", "Fit them in smaller sets.")
    if len(set(names)) < len(names):
        raise InputError("A target is named twice.")
    learned = [
        _learn_target(table, name, "classification" if name in categorical else task) for name in names
    ]
    if len(names) == 1:
        return learned[0]
    for targets in learned:
        if targets.labels:
            raise InputError(
                f"Several targets must all be numbers, but {targets.names[0]!r} holds classes. "
                "Fit it alone, or give task='regression' if it holds numbers."
            )
    return Targets(
        tuple(names), tuple(each.units[0] for each in learned), marks=tuple(each.marks[0] for each in learned)
    )


def positive_position(labels: tuple[str, ...], counts: Array, given: Any) -> int:
    """Return the position of the positive one of two classes: the one `given`, or 1, true or yes, or the
    rarer.
    """
    if given is not None:
        if len(labels) != 2:
            held = f"has {len(labels)} classes" if labels else "holds numbers"
            raise InputError(f"positive names one of two classes, and the target {held}.")
        (position,) = match_labels([tidy(given)], labels)
        if position < 0:
            raise InputError(f"positive must be one of the classes {listed(labels)}; got {given!r}.")
        return position
    if len(labels) != 2:
        return 0
    affirmative = [at for at in match_labels(["1", "true", "yes"], labels) if at >= 0]
    return affirmative[0] if affirmative else int(counts[1] <= counts[0])


def put_in_order(table: Table, targets: Targets, order: tuple[Any, ...] | None) -> Labels:
    """Return the classes in `order`, or else as an ordered Categorical has them, or else as numbers."""
    name, cells = targets.names[0], table.frame[targets.names[0]]
    assert isinstance(targets, Labels)
    if order is None and is_ordered(cells):
        order = tuple(cells.cat.remove_unused_categories().cat.categories)
    if order is None:
        if targets.label_type == "text":
            raise InputError(
                f"Give order: the levels of {name!r}, lowest first. They are {listed(targets.labels)}."
            )
        return replace(targets, ordered=True)
    texts = [tidy(level) for level in order]
    found = match_labels(texts, targets.labels)
    labels = tuple(text if at < 0 else targets.labels[at] for text, at in zip(texts, found, strict=True))
    if len(set(labels)) < len(labels):
        raise InputError(f"order names a level twice: {listed(texts)}.")
    if left_out := set(range(len(targets.labels))) - set(found):
        raise table.fault(
            name,
            np.argmax(targets.read(table)[0] == min(left_out)),
            f"is not in order, which has {listed(texts)}.",
        )
    if (
        targets.label_type != "text"
        and -1 in found
        and pd.to_numeric(pd.Series(labels), errors="coerce").hasnans
    ):
        raise InputError(f"order names {texts[found.index(-1)]!r}, which {name!r} cannot hold.")
    return replace(targets, labels=labels, ordered=True)


def _learn_target(table: Table, name: str, task: str) -> Targets:
    stripped, sides = split_limits(table, name)
    exact = table.frame[name][sides == 0]
    # Labels such as <50 and >=50 are classes; limits come among measured values.
    if sides.any() and task != "classification":
        are_limits = task == "regression" or (is_numeric(exact) and len(distinct_texts(exact)[1]) > 1)
        table, task = (stripped, "regression") if are_limits else (table, task)
    cells = table.frame[name]
    if task == "regression" or is_numeric(cells):
        values, style = read_numbers(table, name)
        levels = np.unique(values[~np.isnan(values)])
        _require_variety(
            name,
            [tidy(level) for level in levels[:2]],
            "only one class" if task == "classification" else "constant",
        )
        if task == "regression" or (task == "auto" and len(levels) > 2):
            if (
                task == "auto"
                and len(levels) <= min(_MOST_CODES, (len(values) - 1) // 3)
                and np.all(levels % 1 == 0)
            ):
                table.notes.append(
                    f"{name!r} has only {len(levels)} whole-number values and is fitted as a number. "
                    + spelled("If they are class codes, give `task='classification'`.")
                )
            return Targets((name,), (style.unit,), marks=(style.mark,))
        return _classes(name, [tidy(level) for level in levels], "number")
    if task == "auto" and dates.looks_like_dates(cells):
        raise InputError(f"The target {name!r} holds dates. Turn them into a number, such as days elapsed.")
    # As a class, "-" is the opposite of "+".
    markers = MISSING_LABELS - {"-"} if cells.isin(["+"]).any() else MISSING_LABELS
    labels = list(
        merge_spellings(*distinct_texts(cells, markers), isinstance(cells.dtype, pd.CategoricalDtype))
    )
    _require_variety(name, labels, "only one class")
    kind = pd.api.types.infer_dtype(cells.astype(object).dropna())
    if kind in ("integer", "floating"):
        return _classes(name, sorted(labels, key=float), "number")
    return _classes(name, labels, "boolean" if kind == "boolean" else "text")


def _classes(name: str, labels: list[str], label_type: str) -> Targets:
    limits.require_at_most(len(labels), limits.MOST_CLASSES, f"classes in {name!r}", "Merge the rare ones.")
    return Labels((name,), labels=tuple(labels), label_type=label_type)


def _require_variety(name: str, values: list[Any], fault: str) -> None:
    if not values:
        raise InputError(f"The target {name!r} is blank in every row.")
    if len(values) == 1:
        raise InputError(f"The target {name!r} has nothing to learn: {fault}, {values[0]!r}.")
