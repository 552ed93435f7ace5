"""What is predicted: numbers, or the labels of one column."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ppl_models.arrays import Array
from ppl_models.errors import InputError
from ppl_models.tables import dates, limits
from ppl_models.tables.columns import match_labels, merge_spellings
from ppl_models.tables.numbers import read_numbers
from ppl_models.tables.roles import is_numeric
from ppl_models.tables.table import Table
from ppl_models.tables.text import MISSING_MARKERS, distinct_texts, listed, spread_over_rows, tidy

# As a class, "none" is an answer and "-" is the opposite of "+".
_MISSING_LABELS = MISSING_MARKERS - {"none", "nil"}


@dataclass(frozen=True)
class Targets:
    names: tuple[str, ...]
    units: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()  # Empty for regression.
    label_type: str = "text"  # text, number or boolean

    def typed_labels(self) -> Array:
        if self.label_type == "number":
            return pd.to_numeric(pd.Series(self.labels)).to_numpy()
        return np.array(
            [label == "True" for label in self.labels] if self.label_type == "boolean" else self.labels
        )

    def read(self, table: Table) -> Array:
        """(target, row), NaN where blank. Classes are positions among the labels."""
        columns = [table.find(name) for name in self.names]
        if not self.labels:
            return np.array(
                [read_numbers(table, name, unit)[0] for name, unit in zip(columns, self.units, strict=True)]
            )
        cells = table.frame[columns[0]]
        if self.label_type == "number" and is_numeric(cells):
            cells = pd.Series(read_numbers(table, columns[0])[0])
        codes, texts = distinct_texts(cells, _MISSING_LABELS - set(self.labels))
        positions = spread_over_rows(codes, match_labels(texts, self.labels), np.nan)
        if (positions < 0).any():
            raise table.fault(
                columns[0], (positions < 0).argmax(), f"is not one of the classes {listed(self.labels)}."
            )
        return positions[None]


def learn_targets(table: Table, names: list[str], task: str, categorical: list[str]) -> Targets:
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
    return Targets(tuple(names), tuple(targets.units[0] for targets in learned))


def _learn_target(table: Table, name: str, task: str) -> Targets:
    cells = table.frame[name]
    if task == "regression" or is_numeric(cells):
        values, unit = read_numbers(table, name)
        levels = np.unique(values[~np.isnan(values)])
        _require_variety(
            name,
            [tidy(level) for level in levels[:2]],
            "only one class" if task == "classification" else "constant",
        )
        if task == "regression" or (task == "auto" and len(levels) > 2):
            if (
                task == "auto"
                and len(levels) <= 10
                and np.all(levels % 1 == 0)
                and len(values) > 3 * len(levels)
            ):
                table.notes.append(
                    f"{name!r} has only {len(levels)} whole-number values and is fitted as a number. "
                    "If they are class codes, give --task classification."
                )
            return Targets((name,), (unit,))
        return _classes(name, [tidy(level) for level in levels], "number")
    if task == "auto" and dates.looks_like_dates(cells):
        raise InputError(f"The target {name!r} holds dates. Turn them into a number, such as days elapsed.")
    markers = _MISSING_LABELS - {"-"} if cells.isin(["+"]).any() else _MISSING_LABELS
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
    return Targets((name,), labels=tuple(labels), label_type=label_type)


def _require_variety(name: str, values: list[Any], fault: str) -> None:
    if not values:
        raise InputError(f"The target {name!r} is blank in every row.")
    if len(values) == 1:
        raise InputError(f"The target {name!r} has nothing to learn: {fault}, {values[0]!r}.")
