"""Training data: a table with its roles decided, as arrays."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ppl_models.arrays import Array
from ppl_models.errors import InputError, require_choice
from ppl_models.files import limits
from ppl_models.files.reading import as_frame, read_table
from ppl_models.files.table import Reading, Table
from ppl_models.files.text import distinct_texts, fold, spread_over_rows
from ppl_models.rows import Rows
from ppl_models.tables import dates
from ppl_models.tables.encoder import Encoder
from ppl_models.tables.inspection import Inspection, inspect_table
from ppl_models.tables.numbers import read_numbers
from ppl_models.tables.roles import is_numeric, learn_column
from ppl_models.tables.targets import learn_targets


@dataclass(frozen=True)
class Roles:
    task: str = "auto"
    ignore: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    groups: str | None = None
    time: str | None = None

    @classmethod
    def of(
        cls,
        task: str,
        ignore: Any,
        categorical: Any,
        keep: Any,
        groups: str | None = None,
        time: str | None = None,
    ) -> "Roles":
        require_choice("task", task, ("auto", "regression", "classification"))
        return cls(task, as_names(ignore), as_names(categorical), as_names(keep), groups, time)


@dataclass(frozen=True)
class Dataset:
    encoder: Encoder
    rows: Rows
    table: Table
    inspection: Inspection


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
    is_values = isinstance(target, np.ndarray | pd.Series | pd.DataFrame)
    if isinstance(target, list | tuple) and hasattr(data, "shape"):
        is_values = len(target) == data.shape[0] and not set(as_names(target)) <= set(
            map(str, as_frame(data).columns)
        )
    if not is_values:
        if not as_names(target):
            raise InputError("Name the target column.")
        table = read_table(data, reading, as_names(target))
        return table, [table.find(name) for name in as_names(target)]
    table, values = read_table(data, reading), pd.DataFrame(target)
    if len(values) != len(table.frame):
        raise InputError(f"There are {len(table.frame)} rows of inputs but {len(values)} targets.")
    if not all(isinstance(name, str) for name in values.columns):
        values.columns = pd.Index(
            ["y"] if values.shape[1] == 1 else [f"y{i}" for i in range(values.shape[1])]
        )
    table = replace(table, frame=pd.concat([table.frame, values.set_axis(table.frame.index)], axis=1))
    return table, list(table.frame.columns[-values.shape[1] :])


def load_dataset(
    data: Any, target: Any, roles: Roles, reading: Reading | None = None, unskew: bool = True
) -> Dataset:
    table, names = table_and_targets(data, target, reading)
    table = replace(table, notes=list(table.notes))
    _require_rows(len(table.frame))
    categorical, keep = ([table.find(name) for name in group] for group in (roles.categorical, roles.keep))
    targets = learn_targets(table, names, roles.task, categorical)
    known = ~np.isnan(targets.read(table)).any(axis=0)
    if not known.all():
        table.notes.append(
            f"Left out {np.sum(~known):,} rows with a blank target, the first in row"
            f" {table.row_name(int(known.argmin()))}."
        )
        table = table.at(np.flatnonzero(known))
        _require_rows(len(table.frame))
        targets = learn_targets(replace(table, notes=[]), names, targets.task, [])

    others = tuple(name for name in table.frame.columns if name not in names)
    excluded = {table.find(name): "ignored on request" for name in roles.ignore}
    if roles.groups is not None and table.find(roles.groups) not in keep:
        excluded[table.find(roles.groups)] = "defines the groups"
    learned = {
        name: excluded.get(name) or learn_column(table, name, name in categorical, name in keep, unskew)
        for name in others
    }
    columns = tuple(column for column in learned.values() if not isinstance(column, str))
    if not columns:
        reasons = "; ".join(f"{name!r}: {reason}" for name, reason in learned.items())
        raise InputError(f"No column can be an input ({reasons or 'the table has only the target'}).")
    encoder = Encoder(columns, targets, others)
    limits.require_at_most(
        len(encoder.column_of_feature), limits.MOST_FEATURES, "encoded features", "Ignore some columns."
    )
    x, y = encoder.encode(table)[0], targets.read(table)
    rows = Rows(x, y, table.row_numbers, _groups(table, roles), _times(table, roles))
    return Dataset(encoder.with_familiar_region(x), rows, table, inspect_table(table, learned, encoder, rows))


def _require_rows(rows: int) -> None:
    if rows < limits.FEWEST_ROWS:
        raise InputError(
            f"A fit needs at least {limits.FEWEST_ROWS} rows with a target; there are {rows}"
            f" (n_samples={rows})."
        )


def _groups(table: Table, roles: Roles) -> Array | None:
    if roles.groups is None:
        return None
    name = table.find(roles.groups)
    codes, texts = distinct_texts(table.frame[name])
    if (codes < 0).any():
        raise table.fault(name, codes.argmin(), "is blank, and every row needs a group.")
    groups = spread_over_rows(
        codes, np.unique([fold(text) for text in texts], return_inverse=True)[1], -1, int
    )
    if groups.max() < 1:
        raise InputError(f"{name!r} has only one group, so no group can be held out.")
    return groups


def _times(table: Table, roles: Roles) -> Array | None:
    if roles.time is None:
        return None
    name = table.find(roles.time)
    times = read_numbers(table, name)[0] if is_numeric(table.frame[name]) else dates.read_days(table, name)[0]
    if np.isnan(times).any():
        raise table.fault(name, np.isnan(times).argmax(), "is blank, and every row needs a time.")
    if np.ptp(times) == 0:
        raise InputError(f"{name!r} has only one time, so no later rows can be held out.")
    return times


def inspect(
    data: Any,
    target: Any,
    *,
    task: str = "auto",
    ignore: Any = (),
    categorical: Any = (),
    keep: Any = (),
    groups: str | None = None,
    time: str | None = None,
    reading: Reading | None = None,
) -> Inspection:
    """How each column would be read and used. Fits nothing."""
    return load_dataset(
        data, target, Roles.of(task, ignore, categorical, keep, groups, time), reading
    ).inspection
