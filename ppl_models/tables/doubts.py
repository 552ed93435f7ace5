"""What in the table itself should temper a verdict, whatever the fit."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ppl_models.arrays import Array
from ppl_models.files.text import listed
from ppl_models.rows import Rows
from ppl_models.tables.columns import Category, Column, Number
from ppl_models.tables.encoder import Encoder

_LEAK, _TWINS = 0.9995, 0.98  # Correlations.
_FEWEST_TO_CORRELATE, _FEWEST_TO_SEPARATE, _FEWEST_IN_CLASS = 20, 100, 6
_SOME_COPIES, _MANY_COPIES = 0.02, 0.3  # Shares of the rows.


@dataclass(frozen=True)
class Doubt:
    reason: str
    next_step: str
    serious: bool = True
    effects_only: bool = False


def leaks(encoder: Encoder, rows: Rows) -> Iterator[Doubt]:
    for position, column in enumerate(encoder.columns):
        for name, values in zip(encoder.targets.names, rows.y, strict=True):
            if _repeats(
                column, rows.x[encoder.column_of_feature == position], values, bool(encoder.targets.labels)
            ):
                yield Doubt(
                    f"{column.name!r} merely repeats the target {name!r}.",
                    f"If it is not known at prediction, refit with `ignore={column.name!r}`.",
                )


def _repeats(column: Column, features: Array, values: Array, classes: bool) -> bool:
    """True when the column is the target relabelled, or nearly a monotone function of it."""
    if classes and isinstance(column, Number) and len(values) >= _FEWEST_TO_SEPARATE and not column.steps:
        in_order = values[np.lexsort((np.arange(len(values)) * 0.618 % 1, features[0]))]
        return bool(np.count_nonzero(np.diff(in_order)) < len(np.unique(values)))
    if classes or isinstance(column, Category):
        own, other, both = (
            len(pd.DataFrame(each.T).drop_duplicates())
            for each in (features, values, np.vstack([features, values]))
        )
        return own == other == both < len(values) / 2
    pair = pd.DataFrame({"input": features[0], "target": values})
    return len(values) >= _FEWEST_TO_CORRELATE and bool(abs(pair.rank().corr().iloc[0, 1]) > _LEAK)


def twins(encoder: Encoder, rows: Rows) -> Iterator[Doubt]:
    """Inputs that are nearly the same but for their units or labels."""
    columns = [(at, each) for at, each in encoder.first_features if each is encoder.inputs.get(each.name)]
    if len(columns) < 2 or len(rows) < _FEWEST_TO_CORRELATE:
        return
    values = [
        pd.factorize(np.unique(rows.x[encoder.features_by_name[each.name]], axis=1, return_inverse=True)[1])[
            0
        ]
        if isinstance(each, Category)
        else rows.x[at]
        for at, each in columns
    ]
    with np.errstate(all="ignore"):
        alike = np.abs(np.corrcoef(values)) > _TWINS
    named: set[int] = set()
    for own in alike:
        if len(members := [at for at in np.flatnonzero(own).tolist() if at not in named]) > 1:
            named.update(members)
            names = [columns[at][1].name for at in members]
            yield Doubt(
                f"{listed(names[:-1], 5)} and {names[-1]!r} say nearly the same thing, so their effects"
                " cannot be told apart.",
                f"To read the effect of one, refit with `ignore={names[1:] if names[2:] else names[1]!r}`.",
                effects_only=True,
            )


def copies(rows: Rows, measured: bool) -> Iterator[Doubt]:
    if rows.copies is not None and rows.weights is None:
        repeats = len(rows) - len(np.unique(rows.copies))
        if repeats > _SOME_COPIES * len(rows):
            yield Doubt(
                f"{repeats:,} of {len(rows):,} rows are copies or near copies of others. Copies were held out"
                " together, but the fit counts each as new evidence.",
                "Unless they are separate observations, remove the copies.",
                serious=measured and repeats > _MANY_COPIES * len(rows),
            )


def rare_classes(encoder: Encoder, rows: Rows) -> Iterator[Doubt]:
    labels = encoder.targets.labels
    counts = np.bincount(rows.y[0].astype(int), rows.counts, len(labels)) if labels else np.zeros(0)
    if rare := [
        f"{label!r} ({count:g})"
        for label, count in zip(labels, counts, strict=True)
        if 0 < count < _FEWEST_IN_CLASS
    ]:
        yield Doubt(
            f"There are too few rows to learn or to check the class {', '.join(rare)}.",
            "Gather more of them, or merge them with another class.",
            serious=not encoder.targets.ordered,
        )


def missing_codes(encoder: Encoder) -> Iterator[Doubt]:
    numbers = {each.name: each.missing for each in encoder.columns if isinstance(each, Number)}
    by_column = numbers | dict(zip(encoder.targets.names, encoder.targets.missing, strict=False))
    if names := [name for name, codes in by_column.items() if codes]:
        found = ", ".join(f"{code:g} in {name!r}" for name in names[:12] for code in by_column[name])
        yield Doubt(
            f"These lie far from all other values, and were read as markers of a missing value: {found}.",
            f"If they are markers, blank them. If they are real, refit with `keep={names!r}`.",
            serious=not set(names).isdisjoint(encoder.targets.names),
        )
