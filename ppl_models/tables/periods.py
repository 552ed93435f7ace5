"""The period for which a date stands. Values are days since 1970, which began on a Thursday."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ppl_models.arrays import Array

YEAR = 365.2425
DAYS = {"year": YEAR, "quarter": YEAR / 4, "month": YEAR / 12, "week": 7.0, "day": 1.0, "hour": 1 / 24}
_MONTHS = {"year": 12, "quarter": 3, "month": 1}
_FEWEST_DATES = 4
_SLACK = 0.15  # Of a period, by which a gap may miss a whole number of them.
_INSTANT = 1e-7  # Days. Rounding can leave a time this far short of its period.


def months_of(days: Array) -> Array:
    """Return the months since 1970 in which days lie."""
    whole = np.floor(np.nan_to_num(days) + _INSTANT).astype(np.int64).astype("datetime64[D]")
    return whole.astype("datetime64[M]").astype(np.int64)


def _first_days(months: Array) -> Array:
    return months.astype("datetime64[M]").astype("datetime64[D]").astype(np.int64)


def _usual_place(name: str, days: Array) -> tuple[int, int]:
    """Return the month and the day within their periods on which all these dates lie, or else the first."""
    if name == "week":
        return 0, int(np.median((np.floor(days) + 3) % 7))
    if name not in _MONTHS:
        return 0, 0
    months = months_of(days)
    month, day = months % _MONTHS[name], np.floor(days) - _first_days(months)
    return 0 if np.ptp(month) else int(month[0]), 0 if np.ptp(day) or day[0] > 27 else int(day[0])


@dataclass(frozen=True)
class Period:
    """A kind of period. Weeks run from Monday to Sunday."""

    name: str
    # Where in a period its date lies, if the training rows agree on that. A week's days count from Monday.
    month: int = 0
    day: int = 0

    @classmethod
    def of(cls, days: Array) -> Self | None:
        """Return the period that these dates follow, if any."""
        distinct = np.unique(days)
        if len(distinct) < _FEWEST_DATES:
            return None
        for name, length in DAYS.items():
            period = cls(name, *_usual_place(name, distinct))
            gaps = np.diff(distinct) / length
            regular = np.mean(np.abs(gaps - gaps.round()) < _SLACK) > 0.9 and round(np.median(gaps)) == 1
            if regular and len(np.unique(period.dated(distinct))) == len(distinct):
                return period
        return None

    @property
    def days(self) -> float:
        """Its mean length."""
        return DAYS[self.name]

    def dated(self, days: Array) -> Array:
        """Return the date that stands for the period of each: its own `month` and `day`."""
        if self.name == "week":
            return np.floor((days + 3 + _INSTANT) / 7) * 7 - 3 + self.day
        if self.name not in _MONTHS:
            return np.floor((days + _INSTANT) / self.days) / round(1 / self.days)
        months = months_of(days) // _MONTHS[self.name] * _MONTHS[self.name] + self.month
        return np.where(np.isnan(days), np.nan, _first_days(months) + self.day)

    def holding(self, days: Array) -> list[Array]:
        """Return the dates of the periods that hold these days.

        A week's date may be its first day or its last, so weeks get a set for each reading.
        """
        if self.name != "week":
            return [np.unique(self.dated(days))]
        starting = days - (days + 3 - self.day) % 7
        return [np.unique(starting), np.unique(starting + 7 * (starting < days))]
