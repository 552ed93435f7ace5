"""Files, standard input, DataFrames of any library and arrays, as a Table."""

import io
import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ppl_models.errors import InputError
from ppl_models.files import limits
from ppl_models.files.delimited import decode, read_delimited
from ppl_models.files.grid import table_from_grid
from ppl_models.files.packing import DAMAGED, suffixes, unpack
from ppl_models.files.sheets import read_sheet
from ppl_models.files.table import Reading, Table
from ppl_models.files.text import with_types

_SPREADSHEETS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_TYPED = {
    ".parquet": "Parquet",
    ".pq": "Parquet",
    ".feather": "Feather",
    ".arrow": "Feather",
    ".jsonl": "JSON lines",
    ".ndjson": "JSON lines",
}


def read_table(
    source: Any, reading: Reading | None = None, wanted: Sequence[str] = (), every_row: bool = False
) -> Table:
    """Return a file, or any kind of frame or array, as a table.

    `wanted` columns help to find the header. `every_row` keeps blank rows and totals.
    """
    reading = reading or Reading()
    if isinstance(source, Table):
        return source
    if not isinstance(source, str | os.PathLike):
        frame = as_frame(source)
        limits.require_table_size(*frame.shape)
        return Table(frame, reading)
    suffix, packing = suffixes(Path(source))
    content = _content(source, packing)
    if suffix in _TYPED:
        return Table(_read_typed(content, source, _TYPED[suffix]), reading)
    if suffix in _SPREADSHEETS:
        grid, sep = read_sheet(content, source, reading.sheet, wanted), None
        return table_from_grid(grid, reading, sep, wanted, every_row, [])
    text, notes = decode(content, source, reading.encoding)
    grid, sep = read_delimited(text, source, reading)
    return table_from_grid(grid, reading, sep, wanted, every_row, notes)


def as_pandas(source: Any) -> Any:
    """Return a frame or a series of Polars, Arrow or the like as one of pandas.

    Anything else is returned as it is.
    """
    if isinstance(
        source, pd.DataFrame | pd.Series | np.ndarray | str | os.PathLike | list | tuple | dict | Table
    ):
        return source
    import narwhals

    found = narwhals.from_native(source, allow_series=True, pass_through=True)
    found = found.collect() if isinstance(found, narwhals.LazyFrame) else found
    if not isinstance(found, narwhals.DataFrame | narwhals.Series):
        return source
    whole = found.to_frame() if isinstance(found, narwhals.Series) else found
    frame = _from_arrow(whole.to_arrow())
    for name in (name for name, kind in whole.schema.items() if kind == narwhals.Enum):
        frame[name] = frame[name].cat.as_unordered()  # Arrow calls any fixed list of levels ordered.
    return frame if whole is found else frame.iloc[:, 0]


def _from_arrow(table: Any) -> pd.DataFrame:
    """Return an Arrow table as a frame whose whole numbers stay exact, though their column has blanks."""
    import pyarrow

    frame = table.to_pandas()
    for at, name in enumerate(table.column_names):
        if pyarrow.types.is_integer((cells := table.column(at)).type) and cells.null_count and name in frame:
            unsigned = pyarrow.types.is_unsigned_integer(cells.type)
            frame[name] = pd.array(cells.to_pylist(), "UInt64" if unsigned else "Int64")
    return frame


def as_frame(source: Any) -> pd.DataFrame:
    """Return a frame of any library, an array or a dict as a DataFrame."""
    if isinstance(source := as_pandas(source), pd.DataFrame):
        return source
    is_one_row = isinstance(source, dict) and not any(map(pd.api.types.is_list_like, source.values()))
    try:
        frame = pd.DataFrame([source] if is_one_row else source)
    except (ValueError, TypeError) as error:
        raise InputError(f"Expected a DataFrame, a 2-D array or a file's path: {error}") from None
    return frame.add_prefix("x") if isinstance(frame.columns, pd.RangeIndex) else frame


def _content(source: Any, packing: str) -> bytes:
    try:
        if source != "-":
            limits.require_bytes(Path(source).stat().st_size)
        content = (
            sys.stdin.buffer.read(limits.MOST_FILE_BYTES + 1) if source == "-" else Path(source).read_bytes()
        )
        content = unpack(content, packing) if packing else content
    except InputError:
        raise
    except (OSError, *DAMAGED) as error:
        raise InputError(f"Cannot read {source}: {getattr(error, 'strerror', None) or error}.") from None
    limits.require_bytes(len(content))
    if not content or content.isspace():
        raise InputError(f"{'Standard input' if source == '-' else source} is empty.")
    return content


def _read_typed(content: bytes, source: Any, kind: str) -> pd.DataFrame:
    import pyarrow

    try:
        if kind == "JSON lines":
            limits.require_table_size(content.rstrip().count(b"\n") + 1, 1)
            records = [json.loads(line) for line in content.splitlines() if line.strip()]
            frame = pd.DataFrame(records, dtype=object).apply(with_types)
        else:
            frame = _from_arrow(_read_arrow(content, kind))
    except InputError:
        raise
    except (pyarrow.ArrowException, OSError, ValueError, TypeError, AttributeError) as error:
        raise InputError(f"Cannot read {source} as {kind}: {error}") from None
    limits.require_table_size(*frame.shape)
    # Dates or names that were saved as the index are a column like any other.
    named = any(name is not None for name in frame.index.names) or isinstance(frame.index, pd.DatetimeIndex)
    if not named or not frame.columns.intersection(frame.index.names).empty:
        return frame
    return frame.reset_index(names="date" if frame.index.names == [None] else None).set_axis(
        frame.index.set_names([None] * frame.index.nlevels)
    )


def _read_arrow(content: bytes, kind: str) -> Any:
    import pyarrow.ipc
    import pyarrow.parquet

    if kind == "Parquet":
        file = pyarrow.parquet.ParquetFile(io.BytesIO(content))
        limits.require_table_size(file.metadata.num_rows, file.metadata.num_columns)
        limits.require_bytes(
            sum(file.metadata.row_group(at).total_byte_size for at in range(file.num_row_groups))
        )
        schema, batches = file.schema_arrow, file.iter_batches(4096)
    else:
        file = pyarrow.ipc.open_file(content)
        schema, batches = file.schema, map(file.get_batch, range(file.num_record_batches))
    kept, rows, size = [], 0, 0
    for batch in batches:
        kept.append(batch)
        limits.require_table_size(rows := rows + len(batch), len(schema))
        limits.require_bytes(size := size + batch.nbytes)
    return pyarrow.Table.from_batches(kept, schema)
