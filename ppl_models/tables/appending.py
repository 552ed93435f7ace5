"""The table of a fit with further rows below it, as though all had been saved together."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ppl_models.errors import InputError
from ppl_models.files.table import Table
from ppl_models.files.text import MISSING_LABELS, casefold, distinct_texts, listed, values_by_row
from ppl_models.tables.columns import Category, Date, Number, match_labels
from ppl_models.tables.dates import as_timestamps
from ppl_models.tables.encoder import Encoder
from ppl_models.tables.numbers import NumberFormat, read_numbers


def require_columns(encoder: Encoder, table: Table, others: tuple[str, ...] = ()) -> None:
    """Refuse further rows that lack a column which the fit used."""
    needed = (*encoder.inputs, *encoder.targets.names, *encoder.observing.roles, *others)
    if missing := [name for name in dict.fromkeys(needed) if not table.matches(name)]:
        raise InputError(f"The further rows need the column {listed(missing)}, as the first rows had it.")


def appended(old: Table, new: Table, encoder: Encoder) -> Table:
    """Return the old table with the further rows below it. Any that the further rows lack are blank there."""
    columns = {}
    for name, cells in old.frame.items():
        further = pd.Series([None] * len(new.frame), dtype=object)
        if new.matches(name):
            further = _respelled(cells, new, new.find(name), encoder)
        if isinstance(cells.dtype, pd.CategoricalDtype):
            extra = pd.Index(further.dropna().unique().tolist()).difference(cells.cat.categories, sort=False)
            cells = cells.cat.add_categories(extra).cat.as_unordered() if len(extra) else cells
            further = further.astype(object).astype(cells.dtype)
        elif cells.dtype != further.dtype and {cells.dtype.kind, further.dtype.kind} - set("iuf"):
            cells, further = cells.astype(object), further.astype(object)
        columns[name] = pd.concat([cells, further], ignore_index=True)
    lines = np.concatenate([old.row_numbers, new.row_numbers])
    return Table(pd.DataFrame(columns), old.reading, lines, old.sep or new.sep, list(new.notes))


def _respelled(old: pd.Series, new: Table, name: str, encoder: Encoder) -> pd.Series:
    """Return further cells as they are, unless they write a number, a date or a level unlike the old ones."""
    cells, column = new.frame[name].reset_index(drop=True), encoder.inputs.get(str(old.name))
    if isinstance(column, Date):
        days = column.read(replace(new, notes=[]))  # It names a date whose order contradicts the old ones'.
        if not new.reading.dates and (cells.dtype == old.dtype or old.dtype.kind != "M"):
            return cells
        moments, zone = as_timestamps(days), old.dt.tz if old.dtype.kind == "M" else None
        moments = moments.tz_localize(zone, np.zeros(len(days), bool), "shift_forward")
        return pd.Series(moments, dtype=old.dtype if old.dtype.kind == "M" else None)
    if isinstance(column, Category) or (encoder.targets.labels and old.name in encoder.targets.names):
        return _as_old_levels(old, cells)
    numeric = isinstance(column, Number) or old.name in (*encoder.targets.names, *encoder.observing.roles)
    if not numeric or pd.api.types.is_numeric_dtype(cells):
        return cells
    style = (
        NumberFormat(column.unit, column.mark, column.low, column.high)
        if isinstance(column, Number)
        else None
    )
    values, found = read_numbers(replace(new, notes=[]), name, style, len(cells))
    if found.mark and (style is None or found.mark != style.mark or new.reading.decimal) and not found.unit:
        return cells.astype(object).where(np.isnan(values), values)
    return cells


def _as_old_levels(old: pd.Series, cells: pd.Series) -> pd.Series:
    """Return the cells as the old rows spell their levels.

    `yes` becomes True if that is what the old rows have, and `007` becomes 7.
    """
    old_codes, labels = distinct_texts(old, MISSING_LABELS)
    codes, texts = distinct_texts(cells, MISSING_LABELS)
    found, spellings = match_labels(texts, tuple(labels)), set(map(casefold, labels))
    if cells.dtype == old.dtype:
        found = [-1 if casefold(text) in spellings else at for text, at in zip(texts, found, strict=True)]
    positions = values_by_row(codes, found, -1, int)
    if not np.any(positions >= 0):
        return cells
    firsts = np.unique(old_codes, return_index=True)[1][-len(labels) :]
    known = old.iloc[firsts[positions]].reset_index(drop=True)
    return (
        known
        if np.all(positions >= 0)
        else known.astype(object).where(positions >= 0, cells.astype(object).where(codes >= 0))
    )
