"""CSV, Excel and Parquet files, standard input, DataFrames and arrays, as a Table."""

import csv
import io
import os
import re
import sys
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ppl_models.errors import InputError
from ppl_models.files import limits
from ppl_models.files.grid import table_from_grid
from ppl_models.files.table import Reading, Table
from ppl_models.files.text import listed, name_key

_SPREADSHEETS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_SAMPLE_LINES = 60


def read_table(source: Any, reading: Reading | None = None, wanted: Sequence[str] = ()) -> Table:
    """`wanted` names columns that are expected, which helps to find the header."""
    reading = reading or Reading()
    if isinstance(source, Table):
        return source
    if not isinstance(source, str | os.PathLike):
        frame = as_frame(source)
        limits.require_table_size(*frame.shape)
        return Table(frame, reading)
    content, suffix = _content(source), Path(source).suffix.lower()
    if suffix in (".parquet", ".pq"):
        return Table(_read_parquet(content, source), reading)
    if suffix in _SPREADSHEETS:
        return table_from_grid(_read_sheet(content, source, reading.sheet, wanted), reading, None, wanted)
    grid, sep = _read_csv(_decode(content, source, reading.encoding), source, reading.sep)
    return table_from_grid(grid, reading, sep, wanted)


def as_frame(source: Any) -> pd.DataFrame:
    if isinstance(source, pd.DataFrame):
        return source
    try:
        frame = pd.DataFrame(source)
    except (ValueError, TypeError) as error:
        raise InputError(f"Expected a DataFrame, a 2-D array or a file's path: {error}") from None
    return frame.add_prefix("x") if isinstance(frame.columns, pd.RangeIndex) else frame


def _content(source: Any) -> bytes:
    remedy = "Use a sample of the rows."
    try:
        if source == "-":
            content = sys.stdin.buffer.read(limits.MOST_FILE_BYTES + 1)
        else:
            limits.require_at_most(Path(source).stat().st_size, limits.MOST_FILE_BYTES, "bytes", remedy)
            content = Path(source).read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {source}: {error.strerror}.") from None
    limits.require_at_most(len(content), limits.MOST_FILE_BYTES, "bytes", remedy)
    if not content.strip():
        raise InputError(f"{'Standard input' if source == '-' else source} is empty.")
    return content


def _decode(content: bytes, source: Any, encoding: str | None) -> str:
    if encoding is not None:
        try:
            return content.decode(encoding)
        except (LookupError, UnicodeError) as error:
            raise InputError(f"Cannot read {source} with --encoding {encoding}: {error}.") from None
    from charset_normalizer import from_bytes

    matches = from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0)
    # Rare characters look garbled to the library, but bytes are never valid Unicode by chance.
    match = min(matches, key=lambda found: found.encoding == "cp1252", default=None)
    if match is None:
        raise InputError(
            f"{source} is not UTF-8, UTF-16 or Windows-1252 text. Name its encoding with --encoding."
        )
    return str(match)


def _read_csv(text: str, source: Any, sep: str | None) -> tuple[pd.DataFrame, str]:
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    if "\x00" in text:
        raise InputError(
            f"{source} holds NUL bytes, so it is not a text table. If it is UTF-16, give --encoding."
        )
    head = text[:2_000_000].split("\n", _SAMPLE_LINES)[:_SAMPLE_LINES]
    limits.require_table_size(text.count("\n") - _SAMPLE_LINES, 1)
    sep = {"tab": "\t", "\\t": "\t"}.get(sep or "", sep) or _separator(head)
    if len(sep) != 1:
        raise InputError(f"--sep must be one character, or 'tab'; got {sep!r}.")
    try:
        rows = csv.reader(io.StringIO(text[:2_000_000]), delimiter=sep, skipinitialspace=True)
        width = max(map(len, islice(rows, _SAMPLE_LINES)), default=1)
        limits.require_table_size(0, width)
        limits.require_table_size(text.count("\n") - _SAMPLE_LINES, width)
        grid = pd.read_csv(
            io.BytesIO(text.encode()),
            sep=sep,
            header=None,
            names=range(width + 1),  # One to spare, for a stray separator at the end of a row.
            index_col=False,
            dtype=str,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except (csv.Error, pd.errors.ParserError) as error:
        cause = re.sub(r".*C error: ", "", str(error)).strip()
        raise InputError(
            f"Cannot read {source} as a table separated by {sep!r}: {cause}. Check quotes and --sep."
        ) from None
    return grid, sep


def _separator(lines: list[str]) -> str:
    import clevercsv

    sample = "\n".join(line[:2000] for line in lines if line.strip())
    dialect = clevercsv.Detector().detect(sample, delimiters=[",", ";", "\t", "|"])
    return (dialect and dialect.delimiter) or ","


def _read_parquet(content: bytes, source: Any) -> pd.DataFrame:
    import pyarrow
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(io.BytesIO(content))
        limits.require_table_size(file.metadata.num_rows, file.metadata.num_columns)
        return file.read().to_pandas()
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"Cannot read {source} as Parquet: {error}") from None


def _read_sheet(content: bytes, source: Any, sheet: str | None, wanted: Sequence[str]) -> pd.DataFrame:
    from python_calamine import CalamineError

    try:
        book = pd.ExcelFile(io.BytesIO(content), engine="calamine")
        names = [name for name in book.sheet_names if sheet is None or name_key(name) == name_key(sheet)]
        grids = {
            name: pd.read_excel(book, name, header=None, dtype=object, na_filter=False) for name in names
        }
    except CalamineError as error:
        raise InputError(f"Cannot read {source} as a spreadsheet: {error}") from None
    keys = {name_key(name) for name in wanted}
    usable = [name for name, grid in grids.items() if grid.size]
    if len(usable) > 1:
        usable = [name for name in usable if keys <= set(map(name_key, np.ravel(grids[name].head(30))))]
    if len(usable) != 1:
        raise InputError(
            f"Choose a sheet that holds the table with --sheet. {source} has {listed(book.sheet_names)}."
        )
    limits.require_table_size(*grids[usable[0]].shape)
    return grids[usable[0]]
