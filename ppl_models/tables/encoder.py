"""Turn a table into centred, scaled features by the roles learned in training."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ppl_models.arrays import Array, random_rows
from ppl_models.errors import InputError, warn_of_table
from ppl_models.files import limits
from ppl_models.files.reading import as_frame, as_pandas, read_table
from ppl_models.files.table import Reading, Table
from ppl_models.files.text import casefold, distinct_texts, listed, name_key, values_by_row
from ppl_models.rows import Rows
from ppl_models.tables.columns import Category, Column, Group, Number
from ppl_models.tables.lifetimes import require_lifetimes, without_zeros
from ppl_models.tables.observing import Observing
from ppl_models.tables.targets import Targets
from ppl_models.timeline import Timeline

_RELATED = 0.8  # A correlation.
_RIDGE = 0.02  # Variance granted to every direction, so that exact collinearity is not a hair trigger.


@dataclass(frozen=True)
class Encoder:
    """The columns and targets of a training table, by which later tables are read."""

    columns: tuple[Column, ...]
    targets: Targets
    source_columns: tuple[str, ...]  # Every column but the targets, in order, for arrays without names.
    whitener: Array = field(default_factory=lambda: np.zeros((0, 0)))
    reach: float = 0.0  # Mahalanobis distance beyond which a row is unfamiliar.
    observing: Observing = field(default_factory=Observing)
    time: str | None = None
    relatives: dict[str, str] = field(default_factory=dict)  # Each closely related number's closest.
    weight_unit: float = 1.0  # What the training rows' weights were divided by.
    shortest_time: float | None = None  # For lifetimes, what one of zero is taken to fall short of.
    timeline: Timeline | None = None  # Of the `time`, if forecasts follow its series.
    monotone: dict[str, int] = field(default_factory=dict)  # By input, 1 or -1.

    @property
    def names(self) -> tuple[str, ...]:
        """Each column's name. A column that is encoded in several ways comes once for each."""
        return tuple(column.name for column in self.columns)

    @cached_property
    def column_of_feature(self) -> Array:
        """Each feature's position among the columns."""
        widths = [len(column.encode(np.zeros(0))) for column in self.columns]
        return np.repeat(np.arange(len(widths)), widths)

    @cached_property
    def first_features(self) -> list[tuple[int, Column]]:
        """Each column, with the position of its first feature."""
        firsts = np.searchsorted(self.column_of_feature, np.arange(len(self.columns)))
        return list(zip(firsts.tolist(), self.columns, strict=True))

    def features_of(self, column: Column) -> Array:
        """Return a mask over the features of one of its columns."""
        return self.column_of_feature == self.columns.index(column)

    def features_named(self, name: str) -> Array:
        """Return a mask over the features of every column of this name."""
        return np.array([each == name for each in self.names])[self.column_of_feature]

    @property
    def inputs(self) -> dict[str, Column]:
        """The columns that rows to predict must have, by name."""
        return {each.name: each for each in self.columns if not isinstance(each, Group) or each.is_input}

    @cached_property
    def features_by_name(self) -> dict[str, Array]:
        """Masks over the inputs' features. One column can be encoded in several ways."""
        return {name: self.features_named(name) for name in self.inputs}

    def find(self, name: str) -> Column:
        """Return the column of this name, whatever its letter case and spacing."""
        matching = [each for each in self.columns if each.name == name] or [
            each for each in self.columns if name_key(each.name) == name_key(name)
        ]
        if not matching:
            raise InputError(f"{name!r} is not an input. The inputs are {listed(self.inputs)}.")
        return matching[0]

    def identities(self, table: Table) -> dict[int, Array]:
        """Return, by each category's first feature, a number that rows share if they have the same text."""
        found = {}
        for feature, column in self.first_features:
            if isinstance(column, Category) and table.matches(column.name):
                codes, texts = distinct_texts(table.frame[table.find(column.name)])
                same = values_by_row(
                    codes, pd.factorize(np.array(list(map(casefold, texts)), object))[0], 0, int
                )
                found[feature] = np.where(codes < 0, -1 - np.arange(len(codes)), same)
        return found

    @cached_property
    def masks(self) -> Array:
        """Masks over each input's features, as (input, feature)."""
        return np.array(list(self.features_by_name.values()))

    def table(self, rows: Any, reading: Reading | None = None, every_row: bool = True) -> Table:
        """Return rows to predict as a table with no notes, so that the caller can pass on what reading them
        adds.
        """
        if isinstance(rows := as_pandas(rows), np.ndarray):
            rows = as_frame(rows)
            if rows.shape[1] != len(self.source_columns):
                raise InputError(
                    f"Expected an array with the columns {listed(self.source_columns)}; got {rows.shape[1]}."
                )
            rows = rows.set_axis(self.source_columns, axis=1)
        elif isinstance(rows, pd.Series) and rows.name not in self.names:
            rows = rows.to_frame().T
        table = read_table(rows, reading, self.names, every_row)
        warn_of_table(table.notes)
        return replace(table, notes=[])

    def encode(self, table: Table) -> tuple[Array, Array]:
        """Return features as (feature, row), and which rows are unlike the training data."""
        missing = [name for name in self.inputs if not table.matches(name)]
        if missing:
            raise InputError(
                f"The model needs the column {listed(missing)}. The table has {listed(table.frame.columns)}."
            )
        limits.require_table_size(len(table.frame), len(self.column_of_feature))
        x = np.empty((len(self.column_of_feature), len(table.frame)))
        unfamiliar = np.zeros(len(table.frame), bool)
        for position, column in enumerate(self.columns):
            values = column.read(table)
            x[self.column_of_feature == position] = column.encode(values)
            unfamiliar |= column.is_unfamiliar(values)
        return x, unfamiliar | (self._distance(x) > self.reach)

    def rows(self, table: Table) -> Rows:
        """Return the arrays of a table whose targets are all known."""
        x = self.encode(table)[0]
        y = self.targets.read(table)
        names = self.targets.names
        observing = self.observing
        sizes = observing.sizes(table)
        if observing.trials and sizes is not None:
            observing.require_successes(table, names, y, sizes)
        censoring = None if self.targets.labels else observing.censoring(table, names)
        if self.shortest_time is not None:
            if observing.event:
                require_lifetimes(table, names, y)
            y, censoring = without_zeros(y, censoring, self.shortest_time)
        return Rows(
            x, y, table.row_numbers, weights=observing.weights(table), sizes=sizes, censoring=censoring
        )

    def _numeric(self, x: Array) -> Array:
        numbers = [position for position, column in enumerate(self.columns) if isinstance(column, Number)]
        return x[np.searchsorted(self.column_of_feature, numbers)]

    def _distance(self, x: Array) -> Array:
        return (
            np.linalg.norm(self.whitener @ self._numeric(x), axis=0)
            if self.whitener.size
            else np.zeros(x.shape[1])
        )

    def with_familiar_region(self, x: Array) -> "Encoder":
        """Learn which combinations of numbers occur, to catch rows whose values are only singly ordinary."""
        sample = x[:, random_rows(x.shape[1], 20_000)]
        numeric = self._numeric(sample)
        count, rows = numeric.shape
        if count < 2:
            return self
        covariance = numeric @ numeric.T / rows + (_RIDGE + count / rows) * np.eye(count)
        names = [column.name for column in self.columns if isinstance(column, Number)]
        with np.errstate(all="ignore"):
            alike = np.nan_to_num(np.abs(np.corrcoef(numeric))) - np.eye(count)
        close = np.flatnonzero(alike.max(axis=1) > _RELATED + 1 / rows**0.5 / 2)
        relatives = {names[at]: names[alike[at].argmax()] for at in close if names.count(names[at]) == 1}
        learned = replace(self, relatives=relatives, whitener=np.linalg.inv(np.linalg.cholesky(covariance)))
        return replace(learned, reach=float(1.5 * np.quantile(learned._distance(sample), 0.995)))
