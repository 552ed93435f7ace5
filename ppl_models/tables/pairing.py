"""A table with its targets, whether those are named or given apart."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ppl_models.errors import InputError
from ppl_models.files.reading import as_frame, as_pandas, read_table
from ppl_models.files.table import Reading, Table
from ppl_models.options.readers import as_names


def table_and_targets(data: Any, target: Any, reading: Reading | None) -> tuple[Table, list[str]]:
    """Return the table and its targets' names.

    `target` names columns of the table, or holds the values themselves.
    """
    data, target = as_pandas(data), as_pandas(target)
    is_values = isinstance(target, np.ndarray | pd.Series | pd.DataFrame)
    if isinstance(target, list | tuple) and hasattr(data, "shape"):
        is_values = len(target) == data.shape[0] and not set(as_names(target)) <= set(
            map(str, as_frame(data).columns)
        )
    if not is_values:
        if not as_names(target):
            raise InputError("Name the target column.")
        table = read_table(data, reading, as_names(target))
        return replace(table, notes=list(table.notes)), [table.find(name) for name in as_names(target)]
    table, values = read_table(data, reading), pd.DataFrame(target)
    if len(values) != len(table.frame):
        raise InputError(f"There are {len(table.frame)} rows of inputs but {len(values)} targets.")
    if not all(isinstance(name, str) for name in values.columns):
        values.columns = pd.Index(
            ["y"] if values.shape[1] == 1 else [f"y{i}" for i in range(values.shape[1])]
        )
    notes, index = list(table.notes), table.frame.index
    if isinstance(data, pd.DataFrame | pd.Series) and isinstance(target, pd.DataFrame | pd.Series):
        values = _paired(index, values, notes)
    table = replace(table, frame=pd.concat([table.frame, values.set_axis(index)], axis=1), notes=notes)
    return table, list(table.frame.columns[-values.shape[1] :])


def _paired(index: pd.Index, values: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Return the targets in the rows' order. An index of 0, 1, 2 may hold labels, or may have been reset."""
    if index.equals(values.index):
        return values
    plain = any(each.equals(pd.RangeIndex(len(index))) for each in (index, values.index))
    reordered = index.is_unique and index.isin(values.index).all()
    if reordered and not plain:
        notes.append(
            "The inputs and the target have one index in different orders, and were paired by label."
        )
        return values.loc[index]
    if plain and not reordered:
        return values
    fault = "one index in different orders" if reordered else "different indexes"
    raise InputError(
        f"The inputs and the target have {fault}, so it is not clear which rows belong together. To pair them"
        " by label give target.loc[data.index], and by position target.to_numpy()."
    )
