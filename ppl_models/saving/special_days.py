"""The days that format 2 stored by name, where later formats store the days themselves."""

from typing import Any

import numpy as np
import pandas as pd
from dateutil.easter import easter

from ppl_models.saving.codecs import UnknownFieldError

_YEARS_AROUND = 100
_MONDAY, _THURSDAY, _FRIDAY = 0, 3, 4
# The month, the first and the last day, and any weekday.
_BY_DATE = {
    "1 January": (1, 1, 1, None),
    "2 January": (1, 2, 2, None),
    "1 May": (5, 1, 1, None),
    "last Monday of May": (5, 25, 31, _MONDAY),
    "4 July": (7, 4, 4, None),
    "first Monday of September": (9, 1, 7, _MONDAY),
    "fourth Thursday of November": (11, 22, 28, _THURSDAY),
    "the Friday after it": (11, 23, 29, _FRIDAY),
    "24 December": (12, 24, 24, None),
    "25 December": (12, 25, 25, None),
    "26 December": (12, 26, 26, None),
    "27 to 30 December": (12, 27, 30, None),
    "31 December": (12, 31, 31, None),
}
_FROM_EASTER = {"Good Friday": -2, "Easter Monday": 1}


def days_of(names: list[str], trend: dict[str, Any]) -> list[list[int]]:
    """Return, for each name, its days since 1970, over the training rows and a century on either side."""
    if not names:
        return []
    days = np.arange(int(trend["low"]) - 365 * _YEARS_AROUND, int(trend["high"]) + 365 * _YEARS_AROUND)
    dates = pd.DatetimeIndex(days.astype("datetime64[D]"))
    easters = np.array([easter(year) for year in dates.year.unique()], "datetime64[D]").astype(int)
    found = []
    for name in names:
        if name in _FROM_EASTER:
            found.append((easters + _FROM_EASTER[name]).tolist())
        elif name in _BY_DATE:
            month, first, last, weekday = _BY_DATE[name]
            within = (dates.month == month) & (first <= dates.day) & (dates.day <= last)
            found.append(
                days[within if weekday is None else within & (dates.day_of_week == weekday)].tolist()
            )
        else:
            raise UnknownFieldError(name)
    return found
