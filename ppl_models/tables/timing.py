"""Settling the `Timeline` of a table that has a `time`."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ppl_models.arrays import Array
from ppl_models.rows import Rows
from ppl_models.tables.columns import Date, Group, Number
from ppl_models.tables.encoder import Encoder
from ppl_models.tables.periods import YEAR
from ppl_models.timeline import Timeline

_MOST_IRREGULAR_STEPS = 1000
_FEWEST_TIMES, _LEAST_FILLED = 8, 0.5  # Of the median series: its times, and their share of its steps.
_SEASONS = {"hour": 24, "day": 7, "week": YEAR / 7, "month": 12, "quarter": 4}
_NUMBERED_SEASONS, _CLEAR_SEASON = (4, 7, 12, 24, 52), 0.25


def timeline_of(encoder: Encoder, rows: Rows, grouping: list[str]) -> Timeline | None:
    """Return the steps of the rows' time. The groups are series if they have many times, and few gaps."""
    times = [(at, each) for at, each in encoder.first_features if each.name == encoder.time]
    if not times or not isinstance(column := times[0][1], Date | Number):
        return None
    feature, period = times[0][0], column.period if isinstance(column, Date) else None
    scale = column.trend.scale if isinstance(column, Date) else column.scale
    distinct = np.unique(rows.x[feature])
    if len(distinct) < _FEWEST_TIMES:
        return None
    step = period.days / scale if period else _usual_step(distinct)
    year = YEAR / scale / step if isinstance(column, Date) else 0.0
    timeline = Timeline(feature, 0.0, step, year=year)
    timeline = replace(timeline, first=float(timeline.rounded(distinct[0])))
    by_name = {each.name: at for at, each in encoder.first_features if isinstance(each, Group)}
    features = tuple(by_name[name] for name in grouping if name in by_name)
    tried = (replace(timeline, series=each) for each in (features, features[:1]) if each)
    timeline = next((each for each in tried if _are_series(each, rows.x)), timeline)
    if not isinstance(column, Date):
        return replace(timeline, cycle=_numbered_season(timeline, rows))
    # The network has rows enough to follow one series' weekdays, hours and weeks.
    is_own = period is not None and (bool(timeline.series) or period.name in ("month", "quarter"))
    return replace(timeline, cycle=_SEASONS.get(period.name, 0) if period and is_own else 0)


def _usual_step(distinct: Array) -> float:
    gaps = np.diff(distinct)
    counts = np.round(gaps / np.median(gaps))
    if np.mean(np.abs(gaps / np.median(gaps) - counts) < 0.1) > 0.9:
        return float(gaps.sum() / counts.sum())
    return float(max(np.median(gaps), gaps.sum() / _MOST_IRREGULAR_STEPS))


def _are_series(timeline: Timeline, x: Array) -> bool:
    steps = pd.Series(timeline.steps(x)).groupby(timeline.keys(x))
    times = steps.nunique()
    filled = times / (steps.max() - steps.min() + 1)
    return len(times) > 1 and times.median() >= _FEWEST_TIMES and filled.median() >= _LEAST_FILLED


def _numbered_season(timeline: Timeline, rows: Rows) -> int:
    """Return the usual season over which changes most clearly repeat, or 0, where times are plain numbers."""
    means = pd.Series(rows.y[0]).groupby([timeline.keys(rows.x), timeline.steps(rows.x)]).mean()
    changes = means.groupby(level=0).diff().groupby(level=0).rank(pct=True)
    length = changes.groupby(level=0).size().median()

    def repeating(lag: int) -> float:
        with np.errstate(all="ignore"):
            return changes.corr(changes.groupby(level=0).shift(lag))

    # Changes that merely persist repeat as well at the step before.
    found = {
        lag: repeating(lag) - max(repeating(lag - 1), 0) for lag in _NUMBERED_SEASONS if 3 * lag <= length
    }
    least = max(_CLEAR_SEASON, 3 / np.sqrt(len(changes)), 0.8 * np.nanmax([0, *found.values()]))
    return next((lag for lag, strength in found.items() if strength >= least), 0)
