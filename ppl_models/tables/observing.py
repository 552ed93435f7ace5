"""Columns that say how each row's target was observed: over what, how often, and whether exactly."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ppl_models.arrays import Array
from ppl_models.errors import InputError
from ppl_models.files.table import Table
from ppl_models.files.text import TRUTH, casefold, distinct_texts, listed, values_by_row
from ppl_models.options import Options
from ppl_models.tables.numbers import read_numbers

_SIDES = {"<": -1, "≤": -1, ">": 1, "≥": 1}
_EVENTS = {word: int(not seen) for word, seen in (TRUTH | {"1": True, "0": False}).items()}
_CODED = re.compile(r"^([01]) ?[:=] ?\D.*")  # As in 0:CENSORED.
ROLES = ("trials", "exposure", "row_weights", "event", "censored")
_CENSORED = {"left": -1, "right": 1}


def split_limits(table: Table, name: str) -> tuple[Table, Array]:
    """Return the table without the signs of cells such as `<0.5`, and each row's side: -1, 0 or 1."""
    cells = table.frame[name]
    if not (cells.dtype == object or isinstance(cells.dtype, pd.StringDtype)):
        return table, np.zeros(len(cells), int)
    texts = cells.astype("string[pyarrow]").fillna("").str.lstrip()
    sides = np.sum([side * texts.str.startswith(sign).to_numpy(int) for sign, side in _SIDES.items()], axis=0)
    if sides.any():
        frame = table.frame.copy()
        frame[name] = cells.where(sides == 0, texts.str[1:].str.lstrip("= ").to_numpy(object))
        table = replace(table, frame=frame)
    return table, sides


@dataclass(frozen=True)
class Observing:
    """The names of the columns that say how each row's target was observed."""

    trials: str | None = None
    exposure: str | None = None
    row_weights: str | None = None
    event: str | None = None
    censored: str | None = None
    seen: str | None = None  # The value in the event column that means seen, if it is not true or 1.

    @classmethod
    def of(cls, options: Options, table: Table, targets: list[str]) -> "Observing":
        """Find the columns that the options name."""
        given, seen = {role: getattr(options, role) for role in ROLES}, None
        if isinstance(options.event, tuple):
            given["event"], seen = options.event
        elif isinstance(options.event, str) and "=" in options.event and not table.matches(options.event):
            given["event"], seen = options.event.split("=", 1)
        found = {role: table.find(name) for role, name in given.items() if name is not None}
        for role, name in found.items():
            if name in targets:
                raise InputError(f"{name!r} is a target, so it cannot also give the {role}.")
        if seen is not None:
            values = distinct_texts(table.frame[found["event"]])[1]
            if casefold(seen) not in map(casefold, values):
                raise InputError(f"{found['event']!r} never holds {seen!r}. Its values are {listed(values)}.")
        return cls(**found, seen=seen)

    @property
    def roles(self) -> dict[str, str]:
        """Each of those columns' roles, by its name."""
        return {column: role for role in ROLES if (column := getattr(self, role)) is not None}

    @property
    def training_only(self) -> set[str]:
        """The columns that rows to predict need not have."""
        return {name for name in (self.row_weights, self.event, self.censored) if name is not None}

    @property
    def size_role(self) -> str:
        """The role of the rows' sizes: `trials`, `exposure`, or empty."""
        return "trials" if self.trials else "exposure" if self.exposure else ""

    @property
    def needs_numbers(self) -> bool:
        """Whether any of the roles rules out a target of classes."""
        return bool(self.size_role or self.event or self.censored)

    def _find(self, table: Table, role: str) -> str:
        name = getattr(self, role)
        if not table.matches(name):
            raise InputError(f"The model needs the column {name!r}, which gives each row's {role}.")
        return table.find(name)

    def _amounts(self, table: Table, role: str, noun: str) -> Array:
        name = self._find(table, role)
        values = read_numbers(table, name)[0]
        for wrong, problem in (
            (np.isnan(values), f"is blank, and every row needs {noun}."),
            (values < 0, f"is negative, which {noun} cannot be."),
            ((values % 1 > 0) & (role == "trials"), "is not a whole number of trials."),
        ):
            if wrong.any():
                raise table.fault(name, wrong.argmax(), problem)
        return values

    def sizes(self, table: Table, zero_allowed: bool = False) -> Array | None:
        """Return each row's trials or exposure, if the model has them."""
        if not self.size_role:
            return None
        sizes = self._amounts(table, self.size_role, "a number of trials" if self.trials else "an exposure")
        if not (zero_allowed or sizes.all()):
            problem = f"is zero, and a row's {self.size_role} must be above 0."
            raise table.fault(self._find(table, self.size_role), sizes.argmin(), problem)
        return sizes

    def weights(self, table: Table) -> Array | None:
        """Return the rows' weights, or None, since rows to be scored may come without them."""
        if self.row_weights is None or not table.matches(self.row_weights):
            return None
        return self._amounts(table, "row_weights", "a weight")

    def censoring(self, table: Table, targets: tuple[str, ...]) -> Array | None:
        """Return the side on which each value is censored, as (target, row), or None if all are exact."""
        names = [table.find(name) for name in targets]
        sides = np.array([split_limits(table, name)[1] for name in names])
        for role in (role for role in ("event", "censored") if getattr(self, role)):
            name, stated = self._find(table, role), self._sides(table, role)
            if (opposed := (sides * stated < 0).any(axis=0)).any():
                raise table.fault(
                    name, opposed.argmax(), "contradicts the side on which the target is censored."
                )
            sides = np.where(sides == 0, stated, sides)
        return sides if sides.any() else None

    def _sides(self, table: Table, role: str) -> Array:
        name = self._find(table, role)
        codes, texts = distinct_texts(table.frame[name])
        blank = np.nan
        if role == "censored":
            found, blank = [_CENSORED.get(casefold(text), np.nan) for text in texts], 0.0
            problem = "is not left, right or blank."
        elif self.seen is None:
            found = [_EVENTS.get(_CODED.sub(r"\1", casefold(text)), np.nan) for text in texts]
            problem = (
                f"is not true or 1, nor false or 0. Of {listed(sorted(texts))}, name the one that means"
                f" that the end was seen, as in event=({name!r}, VALUE) or --event {name}=VALUE."
            )
        else:
            found = [casefold(text) != casefold(self.seen) for text in texts]
            problem = "is blank, and every row needs one."
        sides = values_by_row(codes, found, blank)
        if np.isnan(sides).any():
            raise table.fault(name, np.isnan(sides).argmax(), problem)
        return sides.astype(int)

    def require_successes(self, table: Table, targets: tuple[str, ...], y: Array, trials: Array) -> None:
        """Refuse targets that cannot be counts of successes in their trials."""
        for name, values in zip(targets, y, strict=True):
            if (wrong := (values < 0) | (values % 1 > 0)).any():
                raise table.fault(
                    table.find(name), wrong.argmax(), "is not a whole number of successes from 0 up."
                )
            if (wrong := values > trials).any():
                problem = f"is more successes than the row's {trials[wrong.argmax()]:g} trials."
                raise table.fault(table.find(name), wrong.argmax(), problem)
