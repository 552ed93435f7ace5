"""What was made of each column, and what the user should know about it."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ppl_models.arrays import Array
from ppl_models.errors import warn_of_table
from ppl_models.files.table import Table
from ppl_models.files.text import distinct_texts
from ppl_models.rows import Rows
from ppl_models.spelling import spelled
from ppl_models.tables.columns import Category, Column
from ppl_models.tables.doubts import Doubt
from ppl_models.tables.encoder import Encoder
from ppl_models.tables.hints import hints_for
from ppl_models.tables.structure import structure_doubts

IGNORED, GIVES = "ignored on request", "defines"


@dataclass(frozen=True)
class ColumnNote:
    column: str
    role: str
    blanks: int
    summary: str


@dataclass(frozen=True, repr=False)
class Inspection:
    """How a table was read."""

    rows: int
    task: str
    columns: tuple[ColumnNote, ...]
    notes: tuple[str, ...]
    warnings: tuple[str, ...]
    dialect: str  # Empty unless the table was a text file.
    hints: tuple[str, ...] = ()  # What only the user can settle, and in a fit what `auto` chose.
    doubts: tuple[Doubt, ...] = ()

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame([vars(note) for note in self.columns]).set_index("column")

    def warn(self) -> None:
        """Tell the user of whatever was left out or is in doubt."""
        warn_of_table((*self.notes, *self.warnings))

    def __repr__(self) -> str:
        width = max(len(note.column) for note in self.columns)
        lines = [
            f"{self.rows:,} rows, {self.task}" + (f"; {self.dialect}" if self.dialect else ""),
            f"{'column':<{width}}  {'role':<9} {'blanks':>6}  summary",
        ]
        lines += [
            f"{note.column:<{width}}  {note.role:<9} {note.blanks:>6}  {note.summary}"
            for note in self.columns
        ]
        return "\n".join(
            [
                *lines,
                *self.notes,
                *(f"Warning: {warning}" for warning in self.warnings),
                *(f"Warning: {doubt.reason} {spelled(doubt.next_step)}" for doubt in self.doubts),
                *(f"Hint: {spelled(hint)}" for hint in self.hints),
            ]
        )


def inspect_table(table: Table, learned: dict[str, Column | str], encoder: Encoder, rows: Rows) -> Inspection:
    targets = encoder.targets
    notes = [
        ColumnNote(name, "target", 0, targets.summary(values))
        for name, values in zip(targets.names, rows.y, strict=True)
    ]
    if rows.censoring is not None:
        notes = [
            replace(note, summary=f"{note.summary}; {np.count_nonzero(sides):,} censored")
            for note, sides in zip(notes, rows.censoring, strict=True)
        ]
    for name, column in learned.items():
        if isinstance(column, str):
            notes.append(
                ColumnNote(
                    name,
                    "left out",
                    len(table.frame) - int(np.sum(distinct_texts(table.frame[name])[0] >= 0)),
                    column,
                )
            )
            if not column.startswith((IGNORED, GIVES)):
                table.notes.append(
                    f"Left out {name!r}: {column}." + ("" if column == "all blank" else " --keep uses it.")
                )
        else:
            notes.append(ColumnNote(name, column.role, column.blanks, column.summary()))
    mark = "," if "," in table.decimal_marks.values() else "."
    dialect = "" if table.sep is None else f"read with separator {table.sep!r} and decimal mark {mark!r}"
    sample = rows.sample(5000)
    repeats = [
        f"{column.name!r} merely repeats the target {name!r}. If it is not known at prediction, name it in"
        " --ignore."
        for position, column in enumerate(encoder.columns)
        for name, values in zip(targets.names, sample.y, strict=True)
        if _repeats(column, sample.x[encoder.column_of_feature == position], values, bool(targets.labels))
    ]
    return Inspection(
        len(rows),
        targets.task,
        tuple(notes),
        tuple(dict.fromkeys(table.notes)),
        tuple(repeats),
        dialect,
        hints_for(table, encoder, rows),
        tuple(structure_doubts(encoder, rows)),
    )


def _repeats(column: Column, features: Array, values: Array, classes: bool) -> bool:
    """True when the column is the target relabelled, or a monotone function of it."""
    if classes or isinstance(column, Category):
        pairs = pd.DataFrame(features.T).drop_duplicates().shape[0], len(np.unique(values))
        return (
            pairs[0]
            == pairs[1]
            == pd.DataFrame(np.vstack([features, values]).T).drop_duplicates().shape[0]
            < len(values) / 2
        )
    ranks = pd.DataFrame({"input": features[0], "target": values}).rank()
    return len(values) >= 20 and bool(abs(ranks.corr().iloc[0, 1]) > 0.9999)
