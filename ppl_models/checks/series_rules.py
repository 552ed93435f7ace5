"""The forecaster's simple rules, for each series by itself, and the scale by which its errors are judged."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
import pandas as pd

from ppl_models.arrays import Array
from ppl_models.rows import Rows
from ppl_models.timeline import Timeline

_MOST_STEPS = 400
_DAMPING = 0.95
# How fast the level, the slope and the season follow a surprise. With a negative last, there is no season.
_RATES = np.array(list(product((0.03, 0.15, 0.4, 0.7, 0.98), (0, 0.03, 0.2), (-1, 0, 0.2)))).T[:, :, None]


@dataclass(frozen=True)
class History:
    """One target's training rows, as series that end on the last of their steps."""

    timeline: Timeline
    rows: Rows
    target: int

    @cached_property
    def keys(self) -> Array:
        """The series."""
        return np.unique(self.timeline.keys(self.rows.x))

    @cached_property
    def steps(self) -> Array:
        """The latest steps."""
        steps = self.timeline.steps(self.rows.x)
        return np.arange(max(steps.min(), steps.max() - _MOST_STEPS), steps.max() + 1)

    @cached_property
    def values(self) -> Array:
        """Each step's mean for a unit of size, as (step, series), with NaN where there is no row."""
        rows, shape = self.rows, (len(self.steps), len(self.keys))
        step = self.timeline.steps(rows.x) - self.steps[0]
        cells = (step * shape[1] + self.timeline.places(rows.x, self.keys))[step >= 0]
        totals, sizes = (
            np.bincount(cells, (rows.counts * each)[step >= 0], shape[0] * shape[1]).reshape(shape)
            for each in (rows.y[self.target], rows.units)
        )
        return totals / np.where(sizes > 0, sizes, np.nan)

    @property
    def _lag(self) -> int:
        """The steps of a season, if there have been two, and otherwise one."""
        return self.timeline.phases if 0 < 2 * self.timeline.phases <= len(self.steps) else 1

    def _phase(self, steps: Array) -> Array:
        return self.timeline.phase(steps) if self._lag > 1 else 0 * steps

    def _at(self, by_series: Array, new: Rows, *rest: Array) -> Array:
        """Return (series, ...) values at new rows. A series that has none takes the others' median."""
        typical = (
            pd.DataFrame(by_series.reshape(len(self.keys), -1))
            .median()
            .to_numpy()
            .reshape(by_series[:1].shape)
        )
        filled = np.concatenate([np.where(np.isnan(by_series), typical, by_series), typical])
        return filled[self.timeline.places(new.x, self.keys), *rest]

    def scales(self, new: Rows) -> Array:
        """Return each new row's scale: its series' mean absolute change over a season, as in MASE."""
        changes = pd.DataFrame(self.values).diff(self._lag).abs().mean().to_numpy()
        scales = np.nan_to_num(self._at(np.where(changes > 0, changes, np.nan), new), nan=1.0)
        return scales * new.units

    def seasonal_naive(self, new: Rows) -> Array:
        """Return each series' last value at the same phase."""
        table = pd.DataFrame(self.values)
        last = (
            table.groupby(self._phase(self.steps))
            .last()
            .reindex(range(self._lag))
            .fillna(table.ffill().iloc[-1])
        )
        found = self._at(last.to_numpy().T, new, self._phase(self.timeline.steps(new.x)))
        return found * new.units

    def smoothed(self, new: Rows) -> Array:
        """Return the forecasts of damped Holt-Winters smoothing, at each series' best rates."""
        table, phases = pd.DataFrame(self.values), self._phase(self.steps)
        apart = table - table.rolling(self._lag, center=True, min_periods=self._lag // 2 + 1).mean()
        first = apart.groupby(phases).mean().reindex(range(self._lag)).fillna(0).to_numpy()
        level_rate, slope_rate, season_rate = _RATES
        season = first[:, None] * (season_rate >= 0)
        level = (table - first[phases]).bfill()[: max(self._lag, 3)].mean().to_numpy() + 0 * level_rate
        slope, squares = np.zeros((2, *level.shape))
        for values, phase in zip(self.values, phases, strict=True):
            level, slope = level + _DAMPING * slope, _DAMPING * slope
            error = np.nan_to_num(values - level - season[phase])
            level, slope = level + level_rate * error, slope + level_rate * slope_rate * error
            season[phase] += season_rate.clip(0) * (1 - level_rate) * error
            squares += error**2
        # As by Akaike's criterion, a season must pay for its phases.
        best = (squares * np.exp(2 * self._lag * (season_rate >= 0) / len(self.steps))).argmin(axis=0)
        every, steps = np.arange(len(self.keys)), self.timeline.steps(new.x)
        lasted = _DAMPING * (1 - _DAMPING ** (steps - self.steps[-1]).clip(0)) / (1 - _DAMPING)
        found = self._at(level[best, every], new) + lasted * self._at(slope[best, every], new)
        found += self._at(season[:, best, every].T, new, self._phase(steps))
        return found * new.units
