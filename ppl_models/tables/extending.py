"""An encoder that has also met further rows. Old values keep their features, as far as they can."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ppl_models.arrays import Array, levels_of
from ppl_models.files.table import Table
from ppl_models.files.text import MISSING_LABELS, distinct_texts
from ppl_models.rows import Rows
from ppl_models.tables import dataset
from ppl_models.tables.columns import Category, Column, Date, Group, Number, merge_spellings
from ppl_models.tables.encoder import Encoder
from ppl_models.tables.free_text import Text
from ppl_models.tables.weights import rescaled


def _wider(column: Number, values: Array) -> Number:
    present = values[~np.isnan(values)]
    low, high = present.min(initial=column.low), present.max(initial=column.high)
    return replace(
        column,
        low=float(low) if column.knee is None else column.low,  # A skewed column's bend begins there.
        high=float(high),
        blanks=column.blanks + len(values) - len(present),
        gaps=tuple(
            (start, end) for start, end in column.gaps if not np.any((start < present) & (present < end))
        ),
        steps=column.steps if np.isin(present, column.steps).all() else (),
        whole=column.whole and not np.any(present % 1),
    )


def _extended(column: Column, old: Array, table: Table) -> tuple[Column, Array]:
    """Return the column once it has met further rows, and the old rows' values as it numbers them."""
    assert not isinstance(column, Text)  # Formats 1 and 2 had none.
    values = column.read(table)
    if isinstance(column, Number):
        return _wider(column, values), old
    if isinstance(column, Date):
        return replace(column, trend=_wider(column.trend, values)), old
    cells = table.frame[table.find(column.name)][values < 0] if table.matches(column.name) else pd.Series([])
    added, own = merge_spellings(*distinct_texts(cells, MISSING_LABELS), match_case=False), len(column.levels)
    blanks = int(np.isnan(values).sum()) * (not isinstance(column, Group) or column.is_input)
    met = (
        np.bincount(np.minimum(values[values >= 0], own).astype(int), minlength=own + 1) + column.counts[:-1]
    )
    counts = (*met[:-1].tolist(), *added.values(), int(met[-1]), column.blanks + blanks)
    role = "category" if added else column.role
    wider: Category = replace(column, levels=(*column.levels, *added), counts=counts, role=role)
    return wider, np.where(old == own, own + len(added), old)


def _filled(rows: Rows, name: str, neutral: int) -> Array:
    """Return a field of the rows, or else its neutral value for each of them."""
    values = getattr(rows, name)
    return np.full(rows.y.shape if name == "censoring" else len(rows), neutral) if values is None else values


def extended(encoder: Encoder, old: Rows, table: Table, groups: str | None) -> tuple[Encoder, Rows]:
    """Return the encoder once it has met further rows, and all the rows.

    The old rows come first. `groups` names the column that folds respect.
    """
    encoder.encode(table)  # It names any column that is missing.
    decoded = (each.decode(old.x[encoder.features_of(each)]) for each in encoder.columns)
    pairs = [
        _extended(column, values, table) for column, values in zip(encoder.columns, decoded, strict=True)
    ]
    wider = replace(encoder, columns=tuple(column for column, _ in pairs), whitener=np.zeros((0, 0)))
    new = wider.rows(table)
    fields: dict[str, Any] = {}
    old = replace(old, weights=old.counts * encoder.weight_unit)
    if new.weights is None:
        new = replace(new, weights=np.full(len(new), encoder.weight_unit))
    x = np.hstack([np.vstack([column.encode(values) for column, values in pairs]), new.x])
    for name, neutral in (("y", 0), ("numbers", 0), ("weights", 1), ("sizes", 1), ("censoring", 0)):
        if getattr(old, name) is not None or getattr(new, name) is not None:
            fields[name] = np.hstack([_filled(each, name, neutral) for each in (old, new)])
    fields["weights"], weight_unit = rescaled(fields["weights"])
    rows, wider = Rows(x, **fields), replace(wider, weight_unit=weight_unit)
    for feature, column in wider.first_features:
        if isinstance(column, Group) and column.name == groups:
            dataset.read_groups(table, table.find(column.name), fewest=1)
            rows = replace(rows, groups=np.unique(levels_of(x[feature]), return_inverse=True)[1])
        if not isinstance(column, Category) and column.name == encoder.time:
            dataset.require_times(table, table.find(column.name), column.read(table))
            rows = replace(rows, times=column.decode(x[wider.features_by_name[column.name]]))
    return wider.with_familiar_region(x), dataset.with_dependence(wider, rows)
