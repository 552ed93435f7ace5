"""Tables in the format that a file's suffix names. Every value stays exact, and users' text stays text."""

import datetime
import io
import json
import math
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow

from ppl_models.errors import InputError
from ppl_models.files import limits
from ppl_models.files.packing import pack, suffixes

_SHEET_ROWS, _CELL_CHARACTERS, _SHEET_DIGITS = 1_048_575, 32_767, 15
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_SIGNED_NUMBER = re.compile(r"[-+]+|[-+] ?[$€£]?[\d.,' ]+([eE][-+]?\d+)?[%€£]?")
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def writer_for(path: Path) -> Callable[[pd.DataFrame], bytes]:
    """Return the function that turns a frame into this file's bytes.

    A name with no suffix, such as a pipe's, gets CSV.
    """
    suffix, packing = suffixes(path)
    if suffix not in _WRITERS:
        raise InputError(f"Cannot write a table as {suffix}. Use one of {', '.join(filter(None, _WRITERS))}.")
    return lambda frame: pack(_WRITERS[suffix](frame.rename(columns=str)), packing, path.stem)


def csv_bytes(frame: pd.DataFrame, sep: str = ",") -> bytes:
    """Return a frame as UTF-8 text in which no cell can run as a formula."""
    safe = frame.apply(_with_guards).rename(columns=_guarded)
    return safe.to_csv(index=False, sep=sep, lineterminator="\n").encode()


def _with_guards(cells: pd.Series) -> pd.Series:
    if pd.api.types.is_numeric_dtype(cells):
        return cells
    return pd.Series(list(map(_guarded, cells)), cells.index, object)


def _guarded(cell: Any) -> Any:
    """Return a cell with a leading apostrophe if a spreadsheet would otherwise run it as a formula."""
    runs = isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) and not _SIGNED_NUMBER.fullmatch(cell)
    return f"'{cell}" if runs else cell


def plain_cells(cells: pd.Series) -> list[Any]:
    """Return the cells as Python's own objects, with None for a blank."""
    return [None if blank else cell for cell, blank in zip(cells.tolist(), cells.isna(), strict=True)]


def _as_text(cell: Any) -> str:
    return cell.isoformat() if isinstance(cell, datetime.date | datetime.time) else str(cell)


def _json_lines(frame: pd.DataFrame) -> bytes:
    columns = [
        [str(cell) if isinstance(cell, float) and math.isinf(cell) else cell for cell in plain_cells(cells)]
        for _, cells in frame.items()
    ]
    records = (dict(zip(frame.columns, row, strict=True)) for row in zip(*columns, strict=True))
    return "".join(json.dumps(each, ensure_ascii=False, default=_as_text) + "\n" for each in records).encode()


def _for_arrow(cells: pd.Series) -> pd.Series:
    """Return the column, as text if no one type of Arrow's holds it exactly."""
    if cells.dtype != object and not isinstance(cells.dtype, pd.CategoricalDtype):
        return cells
    plain = plain_cells(cells)
    try:
        if pyarrow.array(plain).to_pylist() == plain:
            return cells
    except (pyarrow.ArrowException, OverflowError):
        pass
    return pd.Series([None if cell is None else _as_text(cell) for cell in plain], cells.index, "string")


def _parquet(frame: pd.DataFrame) -> bytes:
    return frame.apply(_for_arrow).to_parquet(index=False)


def _feather(frame: pd.DataFrame) -> bytes:
    frame.apply(_for_arrow).reset_index(drop=True).to_feather(buffer := io.BytesIO())
    return buffer.getvalue()


def _fits_a_sheet(value: Any) -> bool:
    """Return whether a sheet has a type that holds it exactly."""
    if isinstance(value, datetime.datetime):
        whole_seconds = not (value.microsecond or getattr(value, "nanosecond", 0))
        return value.tzinfo is None and value.year > 1900 and whole_seconds
    if isinstance(value, datetime.date):
        return value.year > 1900
    if isinstance(value, float):
        return math.isfinite(value)
    return value is None or (isinstance(value, int) and abs(value) < 10**_SHEET_DIGITS)


def _xlsx(frame: pd.DataFrame) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    def written(value: Any) -> Any:
        if not _fits_a_sheet(value):
            text = _UNWRITABLE.sub(lambda found: f"_x{ord(found[0]):04X}_", _as_text(value))
            limits.require_at_most(len(text), _CELL_CHARACTERS, "characters in a cell", "Write Parquet.")
            cell = WriteOnlyCell(None, text)
            cell.data_type = "s"
        elif isinstance(value, float):
            cell = WriteOnlyCell(None, repr(float(value)))  # Given a float, openpyxl drops its last digit.
            cell.data_type = "n"
        else:
            return value
        return cell

    limits.require_at_most(len(frame), _SHEET_ROWS, "rows for one sheet", "Write CSV or Parquet.")
    columns = [list(map(written, [name, *plain_cells(cells)])) for name, cells in frame.items()]
    book = Workbook()
    for row in zip(*columns, strict=True):
        book.active.append(row)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


_WRITERS: dict[str, Callable[[pd.DataFrame], bytes]] = {
    **dict.fromkeys(("", ".csv", ".txt"), csv_bytes),
    ".tsv": partial(csv_bytes, sep="\t"),
    **dict.fromkeys((".parquet", ".pq"), _parquet),
    **dict.fromkeys((".feather", ".arrow"), _feather),
    **dict.fromkeys((".jsonl", ".ndjson"), _json_lines),
    ".xlsx": _xlsx,
}
