"""Files, standard input, DataFrames of any library and arrays, as a Table."""

import io
import lzma
import os
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ppl_models.errors import InputError
from ppl_models.files import limits
from ppl_models.files.delimited import read_delimited
from ppl_models.files.grid import table_from_grid
from ppl_models.files.sheets import read_sheet
from ppl_models.files.table import Reading, Table

_SPREADSHEETS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_TYPED = {
    ".parquet": "Parquet",
    ".pq": "Parquet",
    ".feather": "Feather",
    ".arrow": "Feather",
    ".jsonl": "JSON lines",
    ".ndjson": "JSON lines",
}
_PACKING = {".gz": "gzip", ".bz2": "bz2", ".xz": "xz", ".zip": "zip"}
_BAD_PACKING = (
    EOFError,
    ValueError,
    RuntimeError,
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    tarfile.TarError,
)
_PIECE = 1 << 24


def read_table(
    source: Any, reading: Reading | None = None, wanted: Sequence[str] = (), every_row: bool = False
) -> Table:
    """`wanted` columns help to find the header. `every_row` keeps blank rows and totals."""
    reading = reading or Reading()
    if isinstance(source, Table):
        return source
    if not isinstance(source, str | os.PathLike):
        frame = as_frame(source)
        limits.require_table_size(*frame.shape)
        return Table(frame, reading)
    name = Path(source).name.lower()
    packing = _PACKING.get(Path(name).suffix)
    content, suffix = _content(source, packing), Path(Path(name).stem if packing else name).suffix
    if suffix in _TYPED:
        return Table(_read_typed(content, source, _TYPED[suffix]), reading)
    grid, sep = (
        (read_sheet(content, source, reading.sheet, wanted), None)
        if suffix in _SPREADSHEETS
        else read_delimited(content, source, reading)
    )
    return table_from_grid(grid, reading, sep, wanted, every_row)


def as_pandas(source: Any) -> Any:
    """A frame or a series of Polars, Arrow or the like. Anything else is returned as it is."""
    if isinstance(
        source, pd.DataFrame | pd.Series | np.ndarray | str | os.PathLike | list | tuple | dict | Table
    ):
        return source
    import narwhals

    found = narwhals.from_native(source, allow_series=True, pass_through=True)
    found = found.collect() if isinstance(found, narwhals.LazyFrame) else found
    return found.to_pandas() if isinstance(found, narwhals.DataFrame | narwhals.Series) else source


def as_frame(source: Any) -> pd.DataFrame:
    if isinstance(source := as_pandas(source), pd.DataFrame):
        return source
    try:
        frame = pd.DataFrame(source)
    except (ValueError, TypeError) as error:
        raise InputError(f"Expected a DataFrame, a 2-D array or a file's path: {error}") from None
    return frame.add_prefix("x") if isinstance(frame.columns, pd.RangeIndex) else frame


def _content(source: Any, packing: str | None) -> bytes:
    try:
        if source != "-":
            limits.require_bytes(Path(source).stat().st_size)
        content = (
            sys.stdin.buffer.read(limits.MOST_FILE_BYTES + 1) if source == "-" else Path(source).read_bytes()
        )
        content = _unpacked(content, packing) if packing else content
    except InputError:
        raise
    except (OSError, *_BAD_PACKING) as error:
        raise InputError(f"Cannot read {source}: {getattr(error, 'strerror', None) or error}.") from None
    limits.require_bytes(len(content))
    if not content or content.isspace():
        raise InputError(f"{'Standard input' if source == '-' else source} is empty.")
    return content


def _unpacked(packed: bytes, packing: str) -> bytes:
    """Measured before it is kept, since a small file can hold a huge one."""
    from pandas.io.common import get_handle

    with get_handle(io.BytesIO(packed), "rb", compression=packing, is_text=False) as opened:
        size = lines = 0
        while piece := opened.handle.read(_PIECE):
            size, lines = size + len(piece), lines + piece.count(b"\n")
            limits.require_bytes(size)
            limits.require_table_size(lines - limits.HEADER_WITHIN, 1)
        opened.handle.seek(0)
        return opened.handle.read()


def _read_typed(content: bytes, source: Any, kind: str) -> pd.DataFrame:
    import pyarrow

    try:
        if kind == "JSON lines":
            limits.require_table_size(content.count(b"\n") - 1, 1)
            frame = pd.read_json(
                io.BytesIO(content),
                lines=True,
                dtype=False,
                precise_float=True,
                encoding="utf-8-sig",
            )
        else:
            frame = _read_arrow(content, kind).to_pandas()
    except InputError:
        raise
    except (pyarrow.ArrowException, OSError, ValueError) as error:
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
