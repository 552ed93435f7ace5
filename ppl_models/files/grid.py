"""Find the table in a grid of cells: below any title, and without blank or ruled rows."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ppl_models.errors import InputError
from ppl_models.files import limits
from ppl_models.files.table import Reading, Table
from ppl_models.files.text import MISSING_MARKERS, name_key, tidy, with_types

_UNIT = re.compile(r"[(\[]\D+[23]?[)\]]|[$€£¥%]|°[CF]")
_NUMBER = re.compile(r"[-+]?[\d.,]+")


def table_from_grid(
    grid: pd.DataFrame,
    reading: Reading,
    sep: str | None,
    wanted: Sequence[str],
    every_row: bool,
    notes: list[str],
) -> Table:
    """Return the table below the grid's header. The grid's index holds its rows' places in the file."""
    texts = grid if sep else grid.astype(str)
    filled = np.array([cells.str.strip().ne("").to_numpy(bool) for _, cells in texts.items()]).T
    rows, lines = np.flatnonzero(filled.any(axis=1)), grid.index.to_numpy() + 1
    if not len(rows):
        raise InputError("The table is empty.")
    header = _header_row(grid, filled, rows[: limits.HEADER_WITHIN], wanted)
    if header > rows[0]:
        notes.append(f"Skipped the text above the header, which is in row {lines[header]}.")
    names, below = [tidy(cell) for cell in grid.iloc[header]], rows[rows > header]
    if _lacks_row_names(grid, filled, below, names):
        names = ["rownames", *names[:-1]]
    body = _data_rows(grid, filled, below, names, notes)
    if every_row:
        body = np.sort(np.append(body, header + 1 + np.flatnonzero(~filled[header + 1 :].any(axis=1))))
    limits.require_table_size(len(body), sum(map(bool, names)))
    last_named = max(position for position, name in enumerate(names) if name)
    if (too_long := filled[body, last_named + 1 :].any(axis=1)).any():
        row = body[too_long.argmax()]
        extra = tidy(grid.iat[row, last_named + 1 + filled[row, last_named + 1 :].argmax()])
        raise InputError(
            f"Row {lines[row]} has more cells than the header has names: {extra[:60]!r} is left over. "
            "Name every column, quote text that holds the separator, or give --sep."
        )
    if sep == " " and (short := filled[body].any(axis=1) & ~filled[body, last_named]).any():
        raise InputError(
            f"Row {lines[body[short.argmax()]]} has fewer cells than the header has names. Where spaces"
            " separate the columns, write NA for each blank."
        )
    used = [position for position, name in enumerate(names) if name or filled[body, position].any()]
    unbroken = len(body) and body[-1] - body[0] == len(body) - 1  # A slice needs no copy.
    frame = grid.iloc[slice(body[0], body[-1] + 1) if unbroken else body, used].reset_index(drop=True)
    frame.columns = pd.Index([names[position] or f"Unnamed: {position}" for position in used])
    if sep is None:
        frame = frame.where(filled[np.ix_(body, used)]).apply(with_types)
    return Table(frame, reading, lines[body], sep, notes)


def _lacks_row_names(grid: pd.DataFrame, filled: np.ndarray, rows: np.ndarray, names: list[str]) -> bool:
    """Return whether the header lacks a name for the first column, as R writes its row names."""
    count = sum(map(bool, names))
    if not (len(rows) and all(names[:count]) and count < len(names)):
        return False
    first = grid.iloc[rows, 0].astype(str)
    numbered = first.str.fullmatch(r"\d+").all() or first.str.contains(r"[^\W\d]").all()
    return bool(filled[rows, count].all() and first.is_unique and numbered)


def _header_row(grid: pd.DataFrame, filled: np.ndarray, rows: np.ndarray, wanted: Sequence[str]) -> int:
    widths = filled[rows].sum(axis=1)
    keys = {name_key(name) for name in wanted}
    usual = np.median(widths[len(widths) // 2 :])

    def merit(candidate: int) -> tuple[int, bool]:
        cells = list(grid.iloc[rows[candidate]])
        # A header may lack one name, above an index or above R's row names.
        lacking = usual > 2 and (
            not filled[rows[candidate], 0] or candidate == 0 < widths[1:].min(initial=usual) - usual + 1
        )
        wide = widths[candidate] >= usual - lacking and not str(cells[0]).startswith("# ")
        return len(keys & set(map(name_key, cells))), bool(wide)

    return int(rows[max(range(len(rows)), key=merit)])


def _data_rows(
    grid: pd.DataFrame, filled: np.ndarray, rows: np.ndarray, names: list[str], notes: list[str]
) -> np.ndarray:
    if not len(rows):
        return rows
    start = next(position for position, name in enumerate(names) if name)
    lead = grid.iloc[:, start].astype("string[pyarrow]").str.lstrip()
    suspects = rows[
        (lead.str.startswith(("#", "---", "===", "___")) | lead.str.rstrip().eq(names[start])).to_numpy(bool)[
            rows
        ]
    ]
    skipped = [rows[0]] if _begins_with_units(grid.iloc[rows[:20]].map(tidy)) else []
    for row in suspects:
        cells = [tidy(cell) for cell in grid.iloc[row]]
        comment = re.match(r"#(\s|$)", cells[start]) and filled[row].sum() < sum(map(bool, names))
        if comment or cells == names or not "".join(cells).strip("-=_"):
            skipped.append(row)
    if skipped:
        notes.append(
            f"Skipped {len(skipped)} rows of units, comments, rules or repeated headers, the first in row"
            f" {grid.index[skipped[0]] + 1}."
        )
    return rows[~np.isin(rows, skipped)]


def _begins_with_units(texts: pd.DataFrame) -> bool:
    """Return whether all that the first row holds is signs of units, or several words above columns of
    numbers.
    """
    texts = texts.mask(texts.map(str.casefold).isin(MISSING_MARKERS))
    first = texts.iloc[0].dropna()
    below = pd.Series(texts.iloc[1:][first.index].to_numpy().ravel()).dropna()
    if len(first) and all(map(_UNIT.fullmatch, first)):
        return True
    words = len(first) > 1 and not any(re.match(r"\W*\d", cell) for cell in first)
    return words and len(below) > 5 and all(map(_NUMBER.fullmatch, below))
