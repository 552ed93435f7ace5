"""Features of a date beyond its trend. Values are days since 1970, which began on a Thursday."""

from collections import defaultdict
from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from ppl_models.arrays import Array
from ppl_models.errors import InputError

_YEAR = 365.2425
_FEWEST_SEEN = 2  # Years in which the training rows include a special day.
_ROWS_FOR_HOURS = 500
_HOLIDAY_YEARS_AHEAD = 30
# Between them, these have the days that are holidays in much of the Americas and Europe. Trees can single out
# such a day, which smooth features cannot. Those that do not matter shrink away.
_COMMON_CALENDARS = {"US": ("public",), "DK": ("public", "optional")}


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


def is_weekend(days: Array) -> Array:
    """Return which days are Saturdays or Sundays."""
    return (days + 3) % 7 >= 5


def cycles_in(days: Array) -> tuple[str, ...]:
    """Return the cycles that the days span, and are fine enough to show."""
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


def holidays_in(days: Array, common: bool, country: str | None) -> tuple[tuple[int, ...], ...]:
    """Return sets of days: any holiday, the days before and after one, and each holiday that the rows have
    twice.

    They are kept in the model, so that no later version of the `holidays` package changes its predictions.
    """
    found = _holiday_sets(_COMMON_CALENDARS, days) if common else []
    if country is not None:
        found += _holiday_sets({str(country).strip().upper(): None}, days)
    return tuple(dict.fromkeys(found))


def _holiday_sets(calendars: Mapping[str, tuple[str, ...] | None], days: Array) -> list[tuple[int, ...]]:
    import holidays

    first, last = pd.DatetimeIndex(np.array([days.min(), days.max()]).astype("datetime64[D]")).year
    years, by_name = range(first - 2, last + _HOLIDAY_YEARS_AHEAD), defaultdict(list)
    for place, categories in calendars.items():
        code, _, region = place.partition("-")
        try:
            found = holidays.country_holidays(code, region or None, years, categories=categories)
        except NotImplementedError:
            raise InputError(
                f"holidays must be a country's code, such as US or DE, or a region's, such as GB-SCT; got"
                f" {place!r}."
            ) from None
        for day in sorted(found):
            for name in found.get_list(day):
                by_name[place, name].append(np.datetime64(day).astype(int))
    every = np.unique([day for each in by_name.values() for day in each]).astype(int)
    sets = [
        every,
        np.setdiff1d(every - 1, every),
        np.setdiff1d(every + 1, every),
        *map(np.array, by_name.values()),
    ]
    seen = np.unique(np.floor(days))
    return [tuple(each.tolist()) for each in sets if np.isin(each, seen).sum() >= _FEWEST_SEEN]
