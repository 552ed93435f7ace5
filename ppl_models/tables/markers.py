"""Numbers such as -9999 that stand for a missing value."""

import re

import numpy as np

from ppl_models.arrays import Array
from ppl_models.files.table import Table

_SURE = re.compile(r"-9{3,}(\.9+)?|-32768")
_POSSIBLE = re.compile(r"-?(9{2,}[89]?|8{3,}|7{3,})(\.9+)?|-[1-9]0+|32767|65535")
_FEWEST_OTHERS = 5
_FAR, _FAR_IF_ONLY_NEGATIVE = 1.5, 0.05  # Gaps, in ranges of the other values.


def missing_markers(table: Table, name: str, values: Array) -> tuple[float, ...]:
    """Return the markers, which are negative nines far below every other value.

    An end that only might be a marker stays, with a note.
    """
    levels = np.unique(values[~np.isnan(values)])
    if len(levels) <= _FEWEST_OTHERS:
        return ()
    found, rest = [], levels[1:-1]
    for value in (levels[0], levels[-1]):
        gap, text = np.abs(rest - value).min() / np.ptp(rest), f"{value:.12g}"
        if gap <= (_FAR_IF_ONLY_NEGATIVE if value < 0 <= rest[0] else _FAR):
            continue
        if _SURE.fullmatch(text) and value < rest[0]:
            found.append(float(value))
        elif _POSSIBLE.fullmatch(text):
            table.notes.append(
                f"In {name!r}, {text} lies far from the other values, and is kept. If it marks a"
                " missing value, leave those cells blank."
            )
    return tuple(found)


def blanked(values: Array, markers: tuple[float, ...]) -> Array:
    """Return the values with NaN in place of the markers."""
    return np.where(np.isin(values, markers), np.nan, values) if markers else values
