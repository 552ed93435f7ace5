"""Decide what each input column is, or why it is left out."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ppl_models.arrays import Array
from ppl_models.files import limits
from ppl_models.files.table import Table
from ppl_models.files.text import MISSING_LABELS, distinct_texts, values_by_row
from ppl_models.spelling import spelled
from ppl_models.tables import dates
from ppl_models.tables.columns import Category, Column, Date, Group, Number
from ppl_models.tables.free_text import Text
from ppl_models.tables.markers import blanked, missing_markers
from ppl_models.tables.numbers import NumberFormat, numeric_share, read_numbers

_IDENTIFIER = re.compile(
    r"(?i:((.*[\W_])?(id|uid)|(row[\W_]?)?(index|idx)|key|row|rownames|record)([\W_]?(no|nr|num|number))?"
    r"|no\.|nr\.?|#|unnamed: \d+)|No|.*[a-z](ID|Id)"
)
_CODE = re.compile(r"[A-Za-z]{0,2}\d+[A-Za-z]{0,2}")
_WHOLE_OR_OPEN = re.compile(r"([<>≤≥]=? ?)?\d+|\d+ ?\+")
_VARIED = 0.5  # The share of cells that are distinct, over which their words are read.
_FEWEST_ROWS_PER_LEVEL, _FEW_LEVELS = 3, 15


def is_numeric(cells: pd.Series) -> bool:
    """Return whether a column holds numbers, as such or as text."""
    if pd.api.types.is_bool_dtype(cells) or isinstance(cells.dtype, pd.CategoricalDtype):
        return False
    if pd.api.types.is_numeric_dtype(cells) or pd.api.types.is_timedelta64_dtype(cells):
        return True
    if cells.dtype.kind == "M" or (share := numeric_share(cells)) <= 0.6:
        return False
    # Levels such as 0, 1, 2 and 3+ are few, and each is common.
    return share > 0.97 or (1 - share) * len(cells) < 3 or len(distinct_texts(cells)[1]) > _FEW_LEVELS


@dataclass(frozen=True)
class ColumnOptions:
    """What the user, and the kind of model, ask of one column."""

    categorical: bool = False
    keep: bool = False
    unskew: bool = True
    pooling: bool = True
    holidays: str | None = None


def learn_column(
    table: Table, name: str, options: ColumnOptions, repeated: Table | None = None
) -> Column | str:
    """Return the column's role, or the reason to leave it out.

    `repeated` has each row as often as its weight.
    """
    column = _learn(table, name, options)
    if repeated is None or isinstance(column, str | Text):
        return column
    weighted = _learn(replace(repeated, notes=[]), name, options)
    return weighted if type(weighted) is type(column) else column


def _learn(table: Table, name: str, options: ColumnOptions) -> Column | str:
    categorical, keep = options.categorical, options.keep
    cells = table.frame[name]
    strays = limits.strays_allowed(len(cells), training=True)
    declared = categorical or isinstance(cells.dtype, pd.CategoricalDtype)
    numeric = not declared and is_numeric(cells) and not _are_labels(table, name, strays)
    values, style = read_numbers(table, name, None, strays) if numeric else (np.zeros(1), NumberFormat())
    serials = numeric and dates.are_serials(name, values)
    if numeric and not serials:
        if (
            not keep
            and _IDENTIFIER.fullmatch(name)
            and len(np.unique(values[values % 1 == 0])) == len(values)
        ):
            return "an identifier"
        markers = () if keep else missing_markers(table, name, values)
        values = blanked(values, markers)
        return _useless(values, keep) or replace(
            Number.learn(name, values, style, options.unskew), missing=markers
        )
    if serials or (not declared and dates.looks_like_dates(cells)):
        days, written = dates.read_days(table, name, None, strays)
        return _useless(days, keep=False, blanks_count=False) or Date.learn(
            name, days, written, options.holidays
        )
    codes, texts = distinct_texts(cells, MISSING_LABELS)
    spellings, filled = set(texts), np.sum(codes >= 0)
    is_varied = len(spellings) > max(_VARIED * filled, limits.MOST_LEVELS)
    if is_varied and not categorical and options.pooling and (text := Text.learn(name, cells)):
        return text
    if not (keep or categorical) and filled > 5 and len(spellings) > 0.9 * filled:
        return "a different text in almost every row"
    column = Category.learn(name, cells, match_case=declared, fewest=1 if keep else _FEWEST_ROWS_PER_LEVEL)
    if np.count_nonzero(column.counts) < 2 <= len(spellings) <= len(cells) / 2:
        # Then letter case, as in AA, Aa and aa, or else rare levels, are all that it has to tell.
        match_case = declared or max(map(len, spellings)) <= 2
        column = Category.learn(name, cells, match_case, fewest=2)
    distinct = len(column.levels + column.pooled)
    if not distinct:
        return "all blank"
    if not keep and np.count_nonzero(column.counts) < 2:
        return "constant" if distinct == 1 else "every level is rare"
    if len(spellings) > distinct:
        table.notes.append(
            f"In {name!r}, labels that differ only in letter case or style of quote are one;"
            + spelled(" naming it in `categorical` keeps them apart.")
        )
    if not declared and numeric_share(cells) > 0.2:
        table.notes.append(f"{name!r} mixes numbers with text, and is read as categories.")
    return (
        Group.of(name, cells, declared, True) if options.pooling and distinct > limits.MOST_LEVELS else column
    )


def _are_labels(table: Table, name: str, strays: int) -> bool:
    """Return whether a column of mostly numbers has cells that mean something else, and are no slips.

    Those are open ends such as >20 or a repeated word among a few values, or many codes such as 207a.
    """
    cells = table.frame[name]
    if pd.api.types.is_numeric_dtype(cells) or pd.api.types.is_timedelta64_dtype(cells):
        return False
    sample = distinct_texts(cells.iloc[:: len(cells) // 500 + 1])[1]
    if len(sample) <= limits.MOST_LEVELS and all(map(_WHOLE_OR_OPEN.fullmatch, sample)):
        texts = distinct_texts(cells)[1]
        few = len(texts) <= min(limits.MOST_LEVELS, len(cells) / _FEWEST_ROWS_PER_LEVEL)
        if few and all(map(_WHOLE_OR_OPEN.fullmatch, texts)) and not all(map(str.isdigit, texts)):
            return True
    if len(sample) <= _FEW_LEVELS:
        codes, texts = distinct_texts(cells)
        counts = np.bincount(codes[codes >= 0], minlength=len(texts))
        words = [count for text, count in zip(texts, counts, strict=True) if not re.search(r"\d", text)]
        if len(texts) <= _FEW_LEVELS and max(words, default=0) >= _FEWEST_ROWS_PER_LEVEL:
            return True
    if not all(map(_CODE.fullmatch, sample)):
        return False
    codes, texts = distinct_texts(cells)
    lettered = values_by_row(codes, [not text.isdigit() for text in texts], False, bool).sum()
    return all(map(_CODE.fullmatch, texts)) and strays < lettered < 0.9 * np.sum(codes >= 0)


def _useless(values: Array, keep: bool, blanks_count: bool = True) -> str:
    present = values[~np.isnan(values)]
    if not len(present):
        return "all blank"
    constant = np.ptp(present) <= 1e-14 * np.abs(present).max()
    return "constant" if constant and not keep and not (blanks_count and len(present) < len(values)) else ""
