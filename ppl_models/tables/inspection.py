"""What was made of each column, and what the user should know about it."""

from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import pandas as pd

from ppl_models.errors import warn_of_table
from ppl_models.files.table import Table
from ppl_models.files.text import distinct_texts
from ppl_models.findings.finding import Finding
from ppl_models.rows import Rows
from ppl_models.spelling import spelled
from ppl_models.tables import doubts
from ppl_models.tables.columns import Category, Column
from ppl_models.tables.encoder import Encoder
from ppl_models.tables.free_text import Text
from ppl_models.tables.hints import hints_for
from ppl_models.tables.structure import structure_doubts

_FEW_VALUES, _MOST_TWINS = 20, 3
IGNORED, GIVES = "ignored on request", "defines"


@dataclass(frozen=True)
class ColumnNote:
    """One column's line in an inspection."""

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
    warnings: tuple[str, ...]  # The doubts that are worth hearing before a fit.
    dialect: str  # Empty unless the table was a text file.
    hints: tuple[str, ...] = ()  # What only the user can settle, and in a fit what `auto` chose.
    doubts: tuple[Finding, ...] = ()

    def to_frame(self) -> pd.DataFrame:
        """Return each column's role, blanks and summary as a DataFrame."""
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
                *(f"Warning: {warning}" for warning in self.warnings if not self.doubts),
                *(f"Warning: {doubt.reason} {spelled(doubt.next_step)}" for doubt in self.doubts),
                *(f"Hint: {spelled(hint)}" for hint in self.hints),
            ]
        )


def inspect_table(
    table: Table, learned: dict[str, Column | str], encoder: Encoder, rows: Rows, holidays: str | None
) -> Inspection:
    """Return how the table was read. `learned` has each column, or the reason to leave it out."""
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
            blanks = int(np.sum(distinct_texts(table.frame[name])[0] < 0))
            notes.append(ColumnNote(name, "left out", blanks, column))
            if not column.startswith((IGNORED, GIVES)):
                remedy = "" if column == "all blank" else spelled(" Name it in `keep` to use it.")
                table.notes.append(f"Left out {name!r}: {column}.{remedy}")
        else:
            notes.append(ColumnNote(name, column.role, column.blanks, _summary(column, encoder, rows)))
    mark = "," if "," in table.decimal_marks.values() else "."
    dialect = "" if table.sep is None else f"read with separator {table.sep!r} and decimal mark {mark!r}"
    hints = hints_for(table, encoder, rows, holidays)
    reading = tuple(dict.fromkeys(table.notes))
    return with_doubts(
        Inspection(len(rows), targets.task, tuple(notes), reading, (), dialect, hints), encoder, rows
    )


def _summary(column: Column, encoder: Encoder, rows: Rows) -> str:
    """Return a column's summary with the range that the rows have, where the encoder's is rounded."""
    if isinstance(column, Category | Text):
        return column.summary()
    values = column.decode(rows.x[encoder.features_of(column)])
    return column.exact(np.round(values, 9 - int(np.log10(np.nanmax(np.abs(values)) or 1)))).summary()


def with_doubts(inspection: Inspection, encoder: Encoder, rows: Rows) -> Inspection:
    """Return the inspection with the doubts that its rows raise."""
    sample, measured = rows.sample(5000), not encoder.targets.labels and len(np.unique(rows.y)) > _FEW_VALUES
    urgent = (
        *doubts.leaks(encoder, sample),
        *doubts.missing_codes(encoder),
        *doubts.copies(rows, measured),
        *doubts.survey_weights(encoder, rows),
    )
    others = (
        *structure_doubts(encoder, rows),
        *doubts.rare_classes(encoder, rows),
        *islice(doubts.twins(encoder, sample), _MOST_TWINS),
    )
    return replace(inspection, warnings=tuple(each.reason for each in urgent), doubts=(*urgent, *others))


def reinspected(earlier: Inspection, table: Table, encoder: Encoder, rows: Rows) -> Inspection:
    """Return the inspection after an update, whose `table` holds the further rows."""
    now = {name: (each.blanks, _summary(each, encoder, rows)) for name, each in encoder.inputs.items()}
    now |= {
        name: (0, encoder.targets.summary(y)) for name, y in zip(encoder.targets.names, rows.y, strict=True)
    }
    columns = tuple(
        ColumnNote(each.column, each.role, *now.get(each.column, (each.blanks, each.summary)))
        for each in earlier.columns
    )
    notes = (*earlier.notes, f"An update added {len(table.frame):,} rows.", *dict.fromkeys(table.notes))
    return with_doubts(replace(earlier, rows=len(rows), columns=columns, notes=notes), encoder, rows)
