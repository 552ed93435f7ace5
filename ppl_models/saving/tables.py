"""A table as it was given, as bytes from which the same cells come back."""

import json
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.ipc

from ppl_models.files.table import Reading, Table
from ppl_models.files.text import Percent
from ppl_models.files.writing import plain_cells
from ppl_models.saving.codecs import ARRAY, ArrayStore, Codec, Fetch, Maybe


class StoredTable(Codec):
    """A table, stored in Arrow's stream format. A column of mixed objects has each cell as JSON."""

    def write(self, value: Table, store: ArrayStore) -> Any:
        frame = value.frame.reset_index(drop=True)
        columns = {name: _simplified(cells) for name, cells in frame.items()}
        mixed = [name for name, cells in columns.items() if not _suits_arrow(cells)]
        columns |= {
            name: pd.Series(map(_as_json, plain_cells(columns[name])), dtype=object) for name in mixed
        }
        cells, sink = pyarrow.Table.from_pandas(pd.DataFrame(columns)), pyarrow.BufferOutputStream()
        with pyarrow.ipc.new_stream(
            sink, cells.schema, options=pyarrow.ipc.IpcWriteOptions(compression="zstd")
        ) as out:
            out.write_table(cells)
        return {
            "cells": ARRAY.write(np.frombuffer(sink.getvalue(), np.uint8), store),
            "mixed": mixed,
            "lines": Maybe(ARRAY).write(value.row_numbers, store),
            "reading": asdict(value.reading),
            "sep": value.sep,
        }

    def read(self, stored: Any, fetch: Fetch) -> Table:
        frame = pyarrow.ipc.open_stream(ARRAY.read(stored["cells"], fetch).tobytes()).read_pandas()
        for name in stored["mixed"]:
            frame[name] = pd.Series(map(_from_json, frame[name]), dtype=object)
        return Table(frame, Reading(**stored["reading"]), ARRAY.read(stored["lines"], fetch), stored["sep"])


def _simplified(cells: pd.Series) -> pd.Series:
    """Return the column with levels such as intervals as the text by which a fit knows them."""
    if isinstance(cells.dtype, pd.CategoricalDtype) and cells.cat.categories.dtype.kind not in "biuf":
        texts = cells.cat.categories.astype(str)
        return cells.cat.rename_categories(texts) if texts.is_unique else cells
    return cells


def _suits_arrow(cells: pd.Series) -> bool:
    if cells.dtype == object:
        return bool(pd.api.types.infer_dtype(cells) == "string")
    try:
        pyarrow.Table.from_pandas(cells.head(1).to_frame()).to_pandas()
    except (pyarrow.ArrowException, TypeError):
        return False
    return True


def _as_json(cell: Any) -> str:
    if isinstance(cell, Percent):
        return json.dumps([cell])
    cell = cell.item() if isinstance(cell, np.number | np.bool_) else cell
    return json.dumps(cell if isinstance(cell, int | float | None) else str(cell))


def _from_json(text: str) -> Any:
    cell = json.loads(text)
    return Percent(cell[0]) if isinstance(cell, list) else cell
