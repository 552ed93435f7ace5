"""A table of cells, with what is known about how they were written."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from ppl_models.errors import InputError, require_choice
from ppl_models.files.text import listed, name_key, tidy, with_types


@dataclass(frozen=True)
class Reading:
    """Options that settle an ambiguous file. Each is also a flag.

    Parameters
    ----------
    sep
        The separator, or `tab`.
    decimal
        The decimal mark, `.` or `,`.
    encoding
        Of the text, such as `cp1250`.
    sheet
        The name of a spreadsheet's sheet.
    dates
        `day-first` or `month-first`.

    Examples
    --------
    >>> table.to_csv("german.csv", sep=";", decimal=",", index=False)
    >>> result.predict("german.csv", reading=pp.Reading(decimal=","))
    """

    sep: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    dates: str | None = None

    def __post_init__(self) -> None:
        if self.decimal is not None:
            require_choice("decimal", self.decimal, (".", ","))
        if self.dates is not None:
            require_choice("dates", self.dates, ("day-first", "month-first"))


def _as_written(cells: pd.Series) -> pd.Series:
    texts = cells.tolist()
    for kind in (int, float):
        with suppress(ValueError):
            numbers = [kind(text) if text else None for text in texts]
            if all(
                not text or text == str(number) != "nan" for text, number in zip(texts, numbers, strict=True)
            ):
                return with_types(pd.Series(numbers, cells.index, object))
    return pd.Series(texts, cells.index)


@dataclass
class Table:
    """A frame of cells, with their places in the file and the notes that reading them has made."""

    frame: pd.DataFrame
    reading: Reading = field(default_factory=Reading)
    lines: np.ndarray | None = None  # Each row's number in its file.
    sep: str | None = None
    notes: list[str] = field(default_factory=list)
    decimal_marks: dict[str, str] = field(default_factory=dict)  # Those found so far, by column.

    def __post_init__(self) -> None:
        names = [tidy(name) for name in self.frame.columns.tolist()]
        # Making an index of names takes a good part of one row's prediction.
        columns = self.frame.columns
        same = columns.dtype == "str" and columns.name is None and names == columns.tolist()
        self.frame = self.frame.copy(deep=False) if same else self.frame.set_axis(names, axis=1)
        if len(set(names)) < len(names):
            repeated = self.frame.columns[self.frame.columns.duplicated()]
            raise InputError(f"Two columns are named {repeated[0]!r}. Rename one of them.")

    @property
    def row_numbers(self) -> np.ndarray:
        """Each row's line in its file, or its index if that is whole numbers, or else its position."""
        if self.lines is not None:
            return np.asarray(self.lines, np.int64)
        index = self.frame.index
        return (
            index.to_numpy(np.int64)
            if pd.api.types.is_integer_dtype(index) and not index.hasnans
            else np.arange(len(index))
        )

    def at(self, rows: np.ndarray) -> "Table":
        """Return the table of some rows, by position."""
        return replace(
            self, frame=self.frame.iloc[rows], lines=None if self.lines is None else self.lines[rows]
        )

    def passed_on(self, columns: Iterable[str]) -> pd.DataFrame:
        """Return columns for an output.

        A text file's become numbers only if they would be written back the same.
        """
        frame = self.frame[list(columns)]
        return frame if self.sep is None or frame.empty else frame.apply(_as_written)

    def row_name(self, position: int) -> str:
        """Return a row as messages name it: by its line, or its index."""
        return str(self.frame.index[position] if self.lines is None else self.lines[position])

    def fault(self, column: str, position: Any, problem: str) -> InputError:
        """Return an error that names a cell and its problem."""
        cell = tidy(self.frame[column].iloc[int(position)])[:60]
        return InputError(f"Column {column!r}, row {self.row_name(int(position))}: {cell!r} {problem}")

    def set_aside(self, column: str, stray: np.ndarray, problem: str, allowed: int) -> None:
        """Note that the `stray` cells are taken as missing, or raise an error if there are more than are
        `allowed`.
        """
        count, first = int(stray.sum()), int(stray.argmax()) if len(stray) else 0
        if count > allowed:
            raise self.fault(column, first, problem)
        if count:
            more = f", as are {count - 1:,} more" if count > 1 else ""
            self.notes.append(
                f"{self.fault(column, first, problem.partition('. ')[0].rstrip('.'))}, and is taken as"
                f" missing{more}."
            )

    def matches(self, name: Any) -> list[str]:
        """Return the columns that have this name: exactly, or else but for letter case and spacing."""
        if tidy(name) in self.frame.columns:
            return [tidy(name)]
        return [column for column in self.frame.columns if name_key(column) == name_key(name)]

    def find(self, name: Any) -> str:
        """Return the column of this name, whatever its letter case and spacing."""
        matching = self.matches(name)
        if len(matching) > 1:
            raise InputError(f"{name!r} could mean any of the columns {listed(matching)}.")
        if not matching:
            one_column = self.sep is not None and self.frame.shape[1] == 1
            hint = " If the separator was misread, give --sep." if one_column else ""
            raise InputError(
                f"There is no column {name!r}. The columns are {listed(self.frame.columns)}.{hint}"
            )
        return matching[0]
