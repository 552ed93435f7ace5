"""Features of a date beyond its trend. Values are days since 1970, which began on a Thursday."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from dateutil.easter import easter

from ppl_models.arrays import Array
from ppl_models.errors import InputError

_YEAR = 365.2425
_FEWEST_SEEN = 2  # Years in which the training rows include a special day.
_ROWS_FOR_HOURS = 500
_HOLIDAY_YEARS_AHEAD = 30
_MONDAY, _THURSDAY, _FRIDAY = 0, 3, 4


def _wave(days: Array, period: float) -> list[Array]:
    angle = 2 * np.pi * (days / period % 1)
    return [np.sin(angle), np.cos(angle)]


# Models of format 1 have `week` where later ones have `weekday`.
CYCLES: dict[str, Callable[[Array], list[Array]]] = {
    "year": lambda days: _wave(days, _YEAR),
    "half-year": lambda days: _wave(days, _YEAR / 2),
    "week": lambda days: _wave(days, 7),
    "weekday": lambda days: [np.floor(days + 3) % 7 == day for day in range(7)],
    "day": lambda days: _wave(days, 1),
    "half-day": lambda days: _wave(days, 1 / 2),
    "hour": lambda days: [np.floor(days % 1 * 24 + 1e-6) == hour for hour in range(24)],
}

# Days that are holidays in much of Europe and the Americas: month, first and last day, and weekday.
# Trees can single out such a day, which smooth features cannot. Those that do not matter shrink away.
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
SPECIAL_DAYS = (*_BY_DATE, *_FROM_EASTER)


def is_weekend(days: Array) -> Array:
    return (days + 3) % 7 >= 5


def special(names: tuple[str, ...], days: Array) -> list[Array]:
    """For each name, which of the days it is."""
    whole = np.floor(np.nan_to_num(days, nan=20.0))  # A blank is an ordinary day.
    dates = pd.DatetimeIndex(whole.astype("datetime64[D]"))
    years, which = np.unique(dates.year, return_inverse=True)
    easters = np.array([easter(year) for year in years], "datetime64[D]").astype(float)[which]

    def matches(name: str) -> Array:
        if name in _FROM_EASTER:
            return whole == easters + _FROM_EASTER[name]
        month, first, last, weekday = _BY_DATE[name]
        within = (dates.month == month) & (first <= dates.day) & (dates.day <= last)
        return within if weekday is None else within & (dates.day_of_week == weekday)

    return [matches(name) for name in names]


def cycles_in(days: Array) -> tuple[str, ...]:
    """Those that the days are fine enough to show, and span."""
    steps = np.diff(np.unique(days))
    finest, span = steps.min(), steps.sum()
    shown = {
        "year": finest < 180 and span > 0.95 * 365,
        "half-year": finest < 45 and span > 0.95 * 365,
        "weekday": finest < 6 and span > 14,
        "day": np.ptp(np.round(days * 1440) % 1440) > 0,
        "half-day": finest < 1 / 6 and len(days) > _ROWS_FOR_HOURS / 2,
        "hour": finest < 1 / 23 and len(days) > _ROWS_FOR_HOURS and np.median(steps) < 1 / 23,
    }
    return tuple(cycle for cycle, holds in shown.items() if holds)


def special_days_in(days: Array) -> tuple[str, ...]:
    distinct = np.unique(np.floor(days))
    seen = zip(SPECIAL_DAYS, special(SPECIAL_DAYS, distinct), strict=True)
    return tuple(name for name, which in seen if which.sum() >= _FEWEST_SEEN)


def public_holidays(country: str, days: Array) -> tuple[tuple[int, ...], ...]:
    """Sets of days: any holiday, the days before and after one, and each holiday that the rows have twice.

    They are kept in the model, so that no later version of the `holidays` package changes its predictions.
    """
    import holidays

    first, last = pd.DatetimeIndex(np.array([days.min(), days.max()]).astype("datetime64[D]")).year
    code, _, region = str(country).strip().upper().partition("-")
    try:
        found = holidays.country_holidays(code, region or None, range(first - 2, last + _HOLIDAY_YEARS_AHEAD))
    except NotImplementedError:
        raise InputError(
            "holidays must be a country's code, such as US or DE, or a region's, such as GB-SCT; got"
            f" {country!r}."
        ) from None
    every = pd.Series(
        list(found.values()), np.array(list(found), "datetime64[D]").astype(int), str
    ).sort_index()
    sets = [every.index, (every.index - 1).difference(every.index), (every.index + 1).difference(every.index)]
    named = (each.index for _, each in every.groupby(every))
    sets += [each for each in named if np.isin(each, np.floor(days)).sum() >= _FEWEST_SEEN]
    return tuple(tuple(each.tolist()) for each in sets)
