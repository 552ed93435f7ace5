"""Last rows that hold the sums or the means of those above, as a spreadsheet's often do."""

import re
from dataclasses import replace
from functools import cache

import numpy as np

from ppl_models.arrays import Array
from ppl_models.errors import InputError
from ppl_models.files.table import Table
from ppl_models.files.text import casefold
from ppl_models.tables.numbers import read_numbers
from ppl_models.tables.roles import is_numeric

_MOST_SUMMARIES, _FEWEST_SUMMED = 3, 8
_LABEL = re.compile(r"\W*(. |grand |overall )?(totals?|sum|summe|gesamt|average|avg|mean|mittelwert)\W*")


def without_totals(table: Table, targets: list[str]) -> Table:
    """Return the table without last rows whose label and numbers say that they are summaries, or that are all
    sums.

    Unlabelled means stay, since the centre point of a designed experiment has them too.
    """
    rows = len(table.frame)
    numeric = [name for name, cells in table.frame.items() if is_numeric(cells)]
    numeric.sort(key=lambda name: name not in targets)

    @cache
    def numbers(name: str) -> Array:
        try:
            return read_numbers(replace(table, notes=[]), name, None, rows)[0]
        except InputError:  # It is named when the column is read in earnest.
            return np.full(rows, np.nan)

    def is_labelled(row: int, above: int) -> bool:
        """A word such as Average that the rows above also have is a level, and no label."""
        columns = (cells for _, cells in table.frame.items() if _LABEL.fullmatch(casefold(cells.iloc[row])))
        return any(not cells.iloc[:above].isin([cells.iloc[row]]).any() for cells in columns)

    def is_summary(row: int, above: int) -> bool:
        labelled, sums, means, others = is_labelled(row, above), 0, 0, 0
        for values in map(numbers, numeric):
            if np.any(np.abs(values[:above] - values[row]) > 0):
                is_sum, is_mean = _summarises(values[:above], values[row])
                sums = sums + (is_sum and not is_mean)
                means = means + is_mean
                others = others + (not (is_sum or is_mean))
            if others and not labelled:
                return False
        if labelled:  # One of many numbers can be near its mean by chance.
            return sums > 0 or means > others / 2
        return above >= _FEWEST_SUMMED and sums >= min(len(numeric), 2) > 0

    for first in range(max(rows - _MOST_SUMMARIES, 2), rows):
        if all(is_summary(row, first) for row in range(first, rows)):
            below = " and those below" if first < rows - 1 else ""
            table.notes.append(
                f"Left out row {table.row_name(first)}{below}: sums or means of the rows above."
            )
            return table.at(np.arange(first))
    if rows > _FEWEST_SUMMED and len(numeric) > 1:
        means = (_summarises(values[:-1], values[-1])[1] for values in map(numbers, numeric))
        if all(means):
            table.notes.append(
                f"Row {table.row_name(rows - 1)} is kept, though it has the means of those above."
            )
    return table


def _summarises(above: Array, value: float) -> tuple[bool, bool]:
    """Return whether the value is their sum, and whether it is their mean, as far as it was rounded."""
    above = above[~np.isnan(above)]
    if len(above) < 2:
        return False, False
    rounding = 0.51 * 10.0 ** -len(f"{value:.12g}".partition(".")[2]) + 1e-9 * abs(value)
    # A figure that is rounded as coarsely as the values vary would match by chance.
    is_sum = abs(value - above.sum()) <= min(rounding * len(above) ** 0.5, 0.1 * above.std() + 1e-9)
    return bool(is_sum), bool(abs(value - above.mean()) <= min(rounding, 0.02 * above.std()))
