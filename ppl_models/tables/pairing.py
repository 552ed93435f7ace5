"""A table with its targets, whether those are named or given apart, and without any row of totals."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from ppl_models.arrays import Array
from ppl_models.errors import InputError
from ppl_models.files.reading import as_frame, as_pandas, read_table
from ppl_models.files.table import Reading, Table
from ppl_models.tables.numbers import read_numbers
from ppl_models.tables.roles import is_numeric

_MOST_SUMMARIES, _FEWEST_SUMMED = 3, 8


def as_names(names: Any) -> tuple[str, ...]:
    if names is None:
        return ()
    return (
        tuple(map(str, names))
        if isinstance(names, Iterable) and not isinstance(names, str)
        else (str(names),)
    )


def table_and_targets(data: Any, target: Any, reading: Reading | None) -> tuple[Table, list[str]]:
    """`target` names columns of the table, or holds the values themselves."""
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
    if index.equals(values.index) or not (index.is_unique and index.isin(values.index).all()):
        return values
    said = "The inputs and the target have the same index in different orders"
    if any(each.equals(pd.RangeIndex(len(index))) for each in (index, values.index)):
        notes.append(
            f"{said}, and were paired by position. To pair them by label, give target.loc[data.index]."
        )
        return values
    notes.append(f"{said}, and were paired by label.")
    return values.loc[index]


def without_totals(table: Table, targets: list[str]) -> Table:
    """Last rows whose every number is the sum or the mean of those above, whatever their labels."""
    rows = len(table.frame)
    if rows < _FEWEST_SUMMED + _MOST_SUMMARIES:
        return table
    numeric = [name for name, cells in table.frame.items() if is_numeric(cells)]

    @cache
    def numbers(name: str) -> Array:
        try:
            return read_numbers(replace(table, notes=[]), name, None, rows)[0]
        except InputError:  # It is named when the column is read in earnest.
            return np.full(rows, np.nan)

    for first in range(rows - _MOST_SUMMARIES, rows):
        matched = np.zeros(rows - first, int)
        for name in sorted(numeric, key=lambda name: name not in targets):
            values = numbers(name)
            sums, blank = _summarises(values[:first], values[first:]), np.isnan(values[first:])
            if not (sums | blank).all():
                break
            matched += sums
        else:
            if np.all(matched > (len(numeric) > 1)):
                table.notes.append(
                    f"Left out row {table.row_name(first)}{' and those below' * (first < rows - 1)}: sums"
                    " or means of the rows above."
                )
                return table.at(np.arange(first))
    return table


def _summarises(above: Array, last: Array) -> Array:
    if np.sum(~np.isnan(above)) < 2:
        return np.zeros(len(last), bool)
    decimals = np.array([len(f"{value:.12g}".partition(".")[2]) for value in last])
    rounding = 0.51 * 10.0**-decimals + 1e-9 * np.abs(last)
    # A mean that is rounded as coarsely as the values vary would match by chance.
    mean = np.abs(last - np.nanmean(above)) <= np.minimum(rounding, 0.02 * np.nanstd(above))
    return mean | (
        np.abs(last - np.nansum(above))
        <= np.minimum(rounding * len(above) ** 0.5, 0.1 * np.nanstd(above) + 1e-9)
    )
