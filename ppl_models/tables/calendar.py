"""Features of a date beyond its trend. Values are days since 1970, which began on a Thursday."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ppl_models.arrays import Array
from ppl_models.errors import InputError
from ppl_models.tables.periods import YEAR, Period, months_of

_FEWEST_SEEN = 2  # Years in which the training rows include a special day.
_ROWS_FOR_HOURS = 500
_HOLIDAY_YEARS_AHEAD = 30
# Between them, these have the days that are holidays in much of the Americas and Europe. Trees can single out
# such a day, which smooth features cannot. Those that do not matter shrink away.
_COMMON_CALENDARS = {"US": ("public",), "DK": ("public", "optional")}


def _wave(days: Array, period: float) -> list[Array]:
    angle = 2 * np.pi * (days / period % 1)
    return [np.sin(angle), np.cos(angle)]


def _parts_of_the_year(days: Array, count: int) -> list[Array]:
    return [(months_of(days) % 12 * count // 12 == part) & ~np.isnan(days) for part in range(count)]


# Models of format 1 have `week` where later ones have `weekday`.
CYCLES: dict[str, Callable[[Array], list[Array]]] = {
    "year": lambda days: _wave(days, YEAR),
    "half-year": lambda days: _wave(days, YEAR / 2),
    "week": lambda days: _wave(days, 7),
    "weekday": lambda days: [np.floor(days + 3) % 7 == day for day in range(7)],
    "day": lambda days: _wave(days, 1),
    "half-day": lambda days: _wave(days, 1 / 2),
    "hour": lambda days: [np.floor(days % 1 * 24 + 1e-6) == hour for hour in range(24)],
    "month": lambda days: _parts_of_the_year(days, 12),
    "quarter": lambda days: _parts_of_the_year(days, 4),
}


def is_weekend(days: Array) -> Array:
    """Return which days are Saturdays or Sundays."""
    return (days + 3) % 7 >= 5


def cycles_in(days: Array, period: Period | None) -> tuple[str, ...]:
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
    if period is not None and period.name in ("month", "quarter"):
        shown[period.name] = span > 1.5 * YEAR
    return tuple(cycle for cycle, holds in shown.items() if holds)


def holidays_in(
    days: Array, common: bool, country: str | None, period: Period | None
) -> tuple[tuple[int, ...], ...]:
    """Return sets of days: any holiday, the days before and after one, and each holiday that the rows have
    twice. Where a date stands for a longer period, they are the dates of the periods that hold them.

    They are kept in the model, so that no later version of the `holidays` package changes its predictions.
    """
    found = _holiday_sets(_COMMON_CALENDARS, days) if common else []
    if country is not None:
        found += _holiday_sets({str(country).strip(): None}, days)
    if period is not None and period.days > 1:
        found = [each for own in found for each in period.holding(own.astype(float))]
        if period.name != "week":  # One that keeps to its month is no more than that month.
            found = [each for each in found if _moves_between_months(each)]
    seen = np.unique(np.floor(days))
    kept = (each for each in found if _FEWEST_SEEN <= np.isin(seen, each).sum() < len(seen))
    return tuple(dict.fromkeys(tuple(each.astype(int).tolist()) for each in kept))


def _moves_between_months(days: Array) -> bool:
    months = months_of(days)
    return len(np.unique(months % 12)) * len(np.unique(months // 12)) > len(days)


def _calendar(place: str, years: range, categories: tuple[str, ...] | None = None) -> Any:
    """Return the holidays of a country, or of a region after a hyphen, named in English."""
    import holidays

    code, _, region = place.partition("-")
    try:
        regions = {each.casefold(): each for each in holidays.country_holidays(code.upper()).subdivisions}
        region = regions.get(region.casefold(), region)
        return holidays.country_holidays(
            code.upper(), region or None, years, language="en_US", categories=categories
        )
    except NotImplementedError:
        raise InputError(
            "holidays must be a country's code, such as US or DE, or a region's, such as GB-SCT; got"
            f" {place!r}."
        ) from None


def regions_with_more_holidays(place: str) -> list[str]:
    """Return the codes of a country's regions, if most of them keep holidays that the whole does not."""
    whole, years = _calendar(place.strip(), range(2024, 2025)), range(2024, 2025)
    regions = [] if whole.subdiv else [f"{whole.country}-{each}" for each in whole.subdivisions]
    further = [each for each in regions if set(_calendar(each, years)) - set(whole)]
    return further if 2 * len(further) > len(regions) else []


def _holiday_sets(calendars: Mapping[str, tuple[str, ...] | None], days: Array) -> list[Array]:
    first, last = pd.DatetimeIndex(np.array([days.min(), days.max()]).astype("datetime64[D]")).year
    years, by_name = range(first - 2, last + _HOLIDAY_YEARS_AHEAD), defaultdict(list)
    for place, categories in calendars.items():
        found = _calendar(place, years, categories)
        for day in sorted(found):
            for name in found.get_list(day):
                # A date that hangs on the moon is marked as estimated until it is settled.
                name = re.sub(r" \(estimated\)|, estimated", "", name)
                by_name[place, name].append(np.datetime64(day).astype(int))
    every = np.unique([day for each in by_name.values() for day in each]).astype(int)
    return [
        every,
        np.setdiff1d(every - 1, every),
        np.setdiff1d(every + 1, every),
        *map(np.unique, by_name.values()),
    ]
