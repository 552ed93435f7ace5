"""Tables as CSV, Excel or Parquet, in which users' text stays text."""

import io
from typing import Any

import pandas as pd

from ppl_models.files import limits

_SHEET_ROWS = 1_048_575
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def _as_text(cell: Any) -> Any:
    """A leading apostrophe stops a spreadsheet from running the cell as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell


def csv_text(frame: pd.DataFrame) -> str:
    safe = frame.apply(lambda cells: cells if pd.api.types.is_numeric_dtype(cells) else cells.map(_as_text))
    return safe.rename(columns=_as_text).to_csv(index=False, lineterminator="\n")


def table_bytes(frame: pd.DataFrame, suffix: str) -> bytes:
    buffer, frame = io.BytesIO(), frame.rename(columns=str)
    if suffix.lower() in (".parquet", ".pq"):
        frame.astype(dict.fromkeys(frame.columns[frame.dtypes == "object"], str)).to_parquet(
            buffer, index=False
        )
    elif suffix.lower() == ".xlsx":
        limits.require_at_most(len(frame), _SHEET_ROWS, "rows for one sheet", "Write CSV or Parquet.")
        with pd.ExcelWriter(buffer, engine="openpyxl") as book:
            frame.replace(r"[\x00-\x08\x0b\x0c\x0e-\x1f]", "", regex=True).to_excel(book, index=False)
            for cell in (
                cell for row in book.book.active.iter_rows() for cell in row if cell.data_type in "fe"
            ):
                cell.data_type = "s"
    else:
        return csv_text(frame).encode()
    return buffer.getvalue()
