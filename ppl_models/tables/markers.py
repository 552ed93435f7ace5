"""Numbers such as -9999 that stand for a missing value."""

import re

import numpy as np

from ppl_models.arrays import Array

_NINES, _ROUND = re.compile(r"-?(9{2,}[89]?|8{3,}|7{3,})(\.9+)?|-32768|32767|65535"), re.compile(r"-?[1-9]0+")
_FEWEST_OTHERS = 5
_FAR, _FAR_IF_NINES, _FAR_IF_NEGATIVE = 3.0, 1.5, 0.05  # Gaps, in ranges of the other values.


def missing_markers(values: Array, in_target: bool = False) -> tuple[float, ...]:
    """In an input a wrong guess costs little, since blanks get an indicator. A target must be surer."""
    levels, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if len(levels) <= _FEWEST_OTHERS:
        return ()
    found = []
    for end, rest in ((0, levels[1:]), (-1, levels[:-1])):
        value, text = float(levels[end]), f"{levels[end]:.12g}"
        # The other end may hold a marker too.
        gap = np.abs(rest - value).min() / np.ptp(rest[1:] if end else rest[:-1])
        nines, repeated = bool(_NINES.fullmatch(text)), bool(_ROUND.fullmatch(text)) and counts[end] > 1
        lone_negative = value < 0 <= rest.min() and (nines or (repeated and not in_target))
        if (
            (nines and gap > _FAR_IF_NINES)
            or (repeated and gap > _FAR and (value < 0 or not in_target))
            or (lone_negative and gap > _FAR_IF_NEGATIVE)
        ):
            found.append(value)
    return tuple(found)


def blanked(values: Array, markers: tuple[float, ...]) -> Array:
    return np.where(np.isin(values, markers), np.nan, values) if markers else values
