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


@dataclass(frozen=True)
class Period:
    """A kind of period. Weeks run from Monday to Sunday."""

    name: str
    weekday: int = 0  # The day by which weeks are dated, from 0 for Monday.

    @classmethod
    def of(cls, days: Array) -> Self | None:
        """Return the period that these dates follow, if any."""
        distinct = np.unique(days)
        if len(distinct) < _FEWEST_DATES:
            return None
        for name, length in DAYS.items():
            period = cls(name, int(np.median((np.floor(distinct) + 3) % 7)) if name == "week" else 0)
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
        """Return the date that stands for the period of each: its start, or a week's own `weekday`."""
        if self.name == "week":
            return np.floor((days + 3 + _INSTANT) / 7) * 7 - 3 + self.weekday
        if self.name not in _MONTHS:
            return np.floor((days + _INSTANT) / self.days) / round(1 / self.days)
        whole = np.floor(np.nan_to_num(days) + _INSTANT).astype(np.int64).astype("datetime64[D]")
        months = whole.astype("datetime64[M]").astype(np.int64) // _MONTHS[self.name] * _MONTHS[self.name]
        return np.where(
            np.isnan(days), np.nan, months.astype("datetime64[M]").astype("datetime64[D]").astype(int)
        )

    def holding(self, days: Array) -> list[Array]:
        """Return the dates of the periods that hold these days.

        A week's date may be its first day or its last, so weeks get a set for each reading.
        """
        if self.name != "week":
            return [np.unique(self.dated(days))]
        starting = days - (days + 3 - self.weekday) % 7
        return [np.unique(starting), np.unique(starting + 7 * (starting < days))]
