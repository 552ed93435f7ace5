"""What in the table itself should temper a verdict, whatever the fit."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ppl_models.arrays import Array
from ppl_models.findings.finding import CAUTION, EFFECTS, INTERVALS, USES, Finding, Remedy
from ppl_models.rows import Rows
from ppl_models.tables.columns import Category, Column, Number
from ppl_models.tables.encoder import Encoder

_LEAK, _TWINS = 0.9995, 0.98  # Correlations.
_FEWEST_TO_CORRELATE, _FEWEST_TO_SEPARATE, _FEWEST_IN_CLASS = 20, 100, 6
_SOME_COPIES, _MANY_COPIES = 0.02, 0.3  # Shares of the rows.
_SURVEY_WEIGHT = 100
_MOST_NAMED = 12


def doubt(code: str, serious: bool, remedy: Remedy, **figures: Any) -> Finding:
    """Return a caution about every use if it is serious, and otherwise a note."""
    return Finding(code, CAUTION, USES, figures, remedy) if serious else Finding.note(code, remedy, **figures)


def leaks(encoder: Encoder, rows: Rows) -> Iterator[Finding]:
    """Yield a doubt for each input that nearly repeats a target."""
    for column in encoder.columns:
        for name, values in zip(encoder.targets.names, rows.y, strict=True):
            if _repeats(column, rows.x[encoder.features_of(column)], values, bool(encoder.targets.labels)):
                remedy = Remedy("drop-leak", {"ignore": column.name})
                yield doubt("leak", True, remedy, column=column.name, target=name)


def _repeats(column: Column, features: Array, values: Array, classes: bool) -> bool:
    """Return whether the column is the target relabelled, or nearly a monotone function of it."""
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


def twins(encoder: Encoder, rows: Rows) -> Iterator[Finding]:
    """Yield a doubt for each set of inputs that are nearly the same but for their units or labels."""
    columns = [(at, each) for at, each in encoder.first_features if each is encoder.inputs.get(each.name)]
    if len(columns) < 2 or len(rows) < _FEWEST_TO_CORRELATE:
        return
    values = []
    for at, each in columns:
        if isinstance(each, Category):  # Its levels are numbered in the order in which they first appear.
            levels = np.unique(rows.x[encoder.features_by_name[each.name]], axis=1, return_inverse=True)[1]
            values.append(pd.factorize(levels)[0])
        else:
            values.append(rows.x[at])
    with np.errstate(all="ignore"):
        alike = np.abs(np.corrcoef(values)) > _TWINS
    named: set[int] = set()
    for own in alike:
        if len(members := [at for at in np.flatnonzero(own).tolist() if at not in named]) > 1:
            named.update(members)
            names = [columns[at][1].name for at in members]
            remedy = Remedy("drop-twins", {"ignore": names[1:] if names[2:] else names[1]})
            yield Finding("twins", CAUTION, (EFFECTS,), {"columns": names}, remedy)


def copies(rows: Rows, measured: bool) -> Iterator[Finding]:
    """Yield a doubt if many rows repeat others."""
    if rows.copies is not None and rows.weights is None:
        repeats = len(rows) - len(np.unique(rows.copies))
        if repeats > _SOME_COPIES * len(rows):
            serious = measured and repeats > _MANY_COPIES * len(rows)
            yield doubt("copies", serious, Remedy("drop-copies"), copies=repeats, count=len(rows))


def survey_weights(encoder: Encoder, rows: Rows) -> Iterator[Finding]:
    """Yield a doubt if the weights may be a survey's.

    Large whole weights count as people, though a survey's would only say whom its few rows stand for.
    """
    if rows.counted and rows.counts.mean() > _SURVEY_WEIGHT:
        figures = {"count": len(rows), "total": float(rows.counts.sum())}
        remedy = Remedy("rescale-weights", {"column": encoder.observing.row_weights})
        yield Finding("survey-weights", CAUTION, (INTERVALS, EFFECTS), figures, remedy)


def rare_classes(encoder: Encoder, rows: Rows) -> Iterator[Finding]:
    """Yield a doubt if any class has very few rows."""
    labels = encoder.targets.labels
    counts = np.bincount(rows.y[0].astype(int), rows.counts, len(labels)) if labels else np.zeros(0)
    rare = {
        label: float(count)
        for label, count in zip(labels, counts, strict=True)
        if 0 < count < _FEWEST_IN_CLASS
    }
    if rare:
        yield doubt("rare-classes", not encoder.targets.ordered, Remedy("more-of-class"), counts=rare)


def missing_codes(encoder: Encoder) -> Iterator[Finding]:
    """Yield a doubt if any values were read as markers of a blank."""
    numbers = {each.name: each.missing for each in encoder.columns if isinstance(each, Number)}
    by_column = numbers | dict(zip(encoder.targets.names, encoder.targets.missing, strict=False))
    if names := [name for name, codes in by_column.items() if codes]:
        markers = {name: list(by_column[name]) for name in names[:_MOST_NAMED]}
        serious = not set(names).isdisjoint(encoder.targets.names)
        yield doubt("markers", serious, Remedy("blank-markers", {"keep": names}), markers=markers)
