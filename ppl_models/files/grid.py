"""Find the table in a grid of cells: below any title, and without blank, ruled or total rows."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ppl_models.errors import InputError
from ppl_models.files import limits
from ppl_models.files.table import Reading, Table
from ppl_models.files.text import Percent, fold, name_key, tidy

_UNIT = re.compile(r"[(\[]\D+[23]?[)\]]|[$€£¥%]|°[CF]")
_TOTAL = re.compile(r"(grand )?(totals?|sum|summe|average|mean):?")


def table_from_grid(
    grid: pd.DataFrame, reading: Reading, sep: str | None, wanted: Sequence[str], every_row: bool
) -> Table:
    """The grid's index holds its rows' places in the file."""
    filled = np.array([grid[column].astype(str).str.strip().ne("") for column in grid], bool).T
    rows, lines = np.flatnonzero(filled.any(axis=1)), grid.index.to_numpy() + 1
    if not len(rows):
        raise InputError("The table is empty.")
    header = _header_row(grid, filled, rows[: limits.HEADER_WITHIN], wanted)
    notes = (
        [f"Skipped the text above the header, which is in row {lines[header]}."] if header > rows[0] else []
    )
    names, below = [tidy(cell) for cell in grid.iloc[header]], rows[rows > header]
    if _lacks_row_names(grid, filled, below, names):
        names = ["rownames", *names[:-1]]
    body = _data_rows(grid, filled, below, names, notes, every_row)
    if every_row:
        body = np.union1d(body, np.setdiff1d(np.arange(header + 1, len(grid)), rows)).astype(int)
    last_named = max(position for position, name in enumerate(names) if name)
    overflowing = body[filled[body, last_named + 1 :].any(axis=1)]
    if len(overflowing):
        raise InputError(
            f"Row {lines[overflowing[0]]} has more cells than the header has names. "
            "Name every column, quote text that holds the separator, or give --sep."
        )
    used = [position for position, name in enumerate(names) if name or filled[body, position].any()]
    frame = grid.iloc[body, used].reset_index(drop=True)
    frame.columns = pd.Index([names[position] or f"Unnamed: {position}" for position in used])
    if sep is None:
        frame = frame.where(filled[np.ix_(body, used)])
        frame = frame.apply(
            lambda cells: cells if Percent in set(map(type, cells)) else cells.infer_objects()
        )
    return Table(frame, reading, lines[body], sep, notes)


def _lacks_row_names(grid: pd.DataFrame, filled: np.ndarray, rows: np.ndarray, names: list[str]) -> bool:
    """R writes a name before each row, and none above them."""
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
    grid: pd.DataFrame,
    filled: np.ndarray,
    rows: np.ndarray,
    names: list[str],
    notes: list[str],
    every_row: bool,
) -> np.ndarray:
    if not len(rows):
        return rows
    start = next(position for position, name in enumerate(names) if name)
    lead = grid.iloc[rows, start].astype(str).str.strip()
    first = [tidy(cell) for cell in grid.iloc[rows[0]][filled[rows[0]]] if tidy(cell) != "-"]
    units = bool(first) and all(map(_UNIT.fullmatch, first))
    suspects = rows[(lead.str.match(r"#|[-=_]{3}") | lead.eq(names[start])).to_numpy(bool)]
    skipped = [rows[0]] if units else []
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
    rows = np.setdiff1d(rows, skipped)
    if len(rows) > 1 and not every_row:
        column = int(filled[rows[-1]].argmax())
        label = fold(grid.iat[rows[-1], column])
        if _TOTAL.fullmatch(label) and label not in set(map(fold, grid.iloc[rows[:-1], column].unique())):
            notes.append(f"Skipped row {grid.index[rows[-1]] + 1}, which is labelled {label!r}.")
            return rows[:-1]
    return rows
