"""Rows laid out for the filter: each series' latest steps, ending in the last column."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from ppl_models.arrays import Array
from ppl_models.rows import Rows
from ppl_models.timeline import Timeline
from ppl_models.tuning import TUNING

if TYPE_CHECKING:
    from ppl_models.series.kalman import Observed

RECENT = 60  # Steps, from which the outcome's own noise and the series' correlation are read.


def _season_kernel(phases: int) -> Array:
    """Return the covariance of a season that sums to zero, and whose near phases are alike."""
    if phases < 2:
        return np.zeros((1, 1))
    apart = np.abs(np.arange(phases) - np.arange(phases)[:, None])
    kernel = np.exp(-12 * np.minimum(apart, phases - apart) / phases)
    return (kernel - kernel.mean()) / (1 - kernel.mean())


@dataclass(frozen=True)
class Grid:
    """The rows that the filter reads, with each one's series and column."""

    timeline: Timeline
    keys: Array
    origins: Array  # Each series' last step.
    rows: Rows
    series: Array
    columns: Array

    @classmethod
    def of(cls, timeline: Timeline, rows: Rows) -> Self:
        """Lay out the latest of these rows."""
        keys, series = np.unique(timeline.keys(rows.x), return_inverse=True)
        steps = timeline.steps(rows.x)
        origins = pd.Series(steps).groupby(series).max().to_numpy()
        back = origins[series] - steps
        kept = back < TUNING.filtered_steps[bool(timeline.series)]
        return cls(timeline, keys, origins, rows.take(kept), series[kept], back[kept].max() - back[kept])

    @property
    def length(self) -> int:
        """The number of columns."""
        return int(self.columns.max()) + 1

    @property
    def usual_span(self) -> float:
        """The steps that the median series spans."""
        return float(self.length - pd.Series(self.columns).groupby(self.series).min().median())

    @property
    def latest(self) -> Array:
        """Each series' last value of the time's feature."""
        return pd.Series(self.rows.x[self.timeline.feature]).groupby(self.series).max().to_numpy()

    @property
    def horizons(self) -> Array:
        """The steps ahead at which forecasts are kept: each of the first few, and then ever fewer."""
        further = np.geomspace(8, 3 * max(self.length, self.timeline.phases, 8), 24).round()
        return np.union1d(np.arange(9), further).astype(int)

    def summed(self, values: Array | None = None) -> Array:
        """Return the sums of the rows' values, or else their numbers, as (series, column)."""
        cells = self.series * self.length + self.columns
        return np.bincount(cells, values, len(self.keys) * self.length).reshape(-1, self.length)

    def recently(self, table: Array) -> Array:
        """Return each series' mean of a (series, column) table, over its recent steps that have rows."""
        present = self.summed() > 0
        latest = present & (present[:, ::-1].cumsum(axis=1)[:, ::-1] <= RECENT)
        return np.where(latest, table, 0).sum(axis=1) / latest.sum(axis=1)

    def observed(
        self, values: Array, information: Array, noise: Array, wild: float
    ) -> tuple["Observed", Array]:
        """Return the series of each step's weighted mean, and the recent variance that `noise` gives that."""
        from ppl_models.series.kalman import Observed

        weights = self.summed(information)
        totals = np.where(weights > 0, weights, 1)
        means, stated = (
            self.summed(information * values) / totals,
            self.recently(self.summed(information**2 * noise) / totals**2),
        )
        changes = pd.DataFrame(np.where(weights > 0, means, np.nan).T).diff().pow(2).median().to_numpy()
        observed = Observed(
            means,
            weights * self.recently(1 / totals)[:, None],
            self.timeline.phase(self.origins[:, None] + np.arange(1 - self.length, self.horizons[-1] + 1)),
            np.where(changes > 0, changes, stated),
            _season_kernel(self.timeline.phases),
            max(TUNING.least_scale_memory, self.length / 4),
            wild,
        )
        return observed, stated
