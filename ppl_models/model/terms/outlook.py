"""Where each series goes after its training rows. `ppl_models.series` finds that, once the network is fitted.

The network's own time stops at a series' last training row, and the outlook adds to it from there.
"""

from dataclasses import dataclass

import numpy as np

from ppl_models.arrays import Array
from ppl_models.model.inputs import Inputs
from ppl_models.model.terms.base import Term
from ppl_models.timeline import Timeline


@dataclass(frozen=True, eq=False)
class Outlook(Term):
    """Each series' forecast of the outputs.

    Arrays are (output, series, ...), without the outputs of the noise. They end with one more series, which
    stands for any new one.
    """

    timeline: Timeline
    keys: Array
    ends: Array  # (series,): the time feature of its last row that the network was trained on.
    origins: Array  # (series,): the step of its last row. After an update that is later than its end.
    horizons: Array  # In steps, from 0.
    means: Array  # At each horizon, without the season.
    variances: Array  # At each horizon, beyond that of the outcome's own noise.
    seasons: Array  # At each phase.
    log_noises: Array  # Added to the log noise. Of no outputs, unless that varies.
    together: float  # The correlation between two series' surprises.
    dynamics: Array  # (output, draw, series, parameter): posterior draws, by which an update moves it on.
    outputs: int

    @property
    def notes(self) -> list[str]:
        season = f", season of {self.timeline.phases} steps" if self.timeline.cycle else ""
        return [f"forecasts follow each series' level, slope{season} and passing swings, by a Kalman filter"]

    def held(self, x: Array) -> Array:
        """Return encoded rows whose time has stopped at their series' end."""
        held, feature = x.copy(), self.timeline.feature
        held[feature] = np.minimum(x[feature], self.ends[self.timeline.places(x, self.keys)])
        return held

    def in_next_season(self, x: Array) -> Array:
        """Return encoded rows whose time has moved by whole seasons, to just past their series' origin."""
        timeline, moved, season = self.timeline, x.copy(), max(self.timeline.cycle, 1)
        moved[timeline.feature] += np.ceil((1 - self._located(x)[2]) / season) * season * timeline.step
        return moved

    def _located(self, x: Array) -> tuple[Array, Array, Array]:
        """Return each row's series, its steps past that one's end, and those past its origin."""
        series, steps = self.timeline.places(x, self.keys), self.timeline.steps(x)
        return series, steps - self.timeline.steps(self.held(x)), steps - self.origins[series]

    def _read(self, table: Array, series: Array, ahead: Array) -> Array:
        """Interpolate a table at these horizons. Past the last, it carries on in a straight line."""
        below = (np.searchsorted(self.horizons, ahead, side="right") - 1).clip(0, len(self.horizons) - 2)
        share = (ahead - self.horizons[below]) / np.diff(self.horizons)[below]
        return (1 - share) * table[:, series, below] + share * table[:, series, below + 1]

    def mean(self, x: Array) -> Array:
        """Return what it adds to the outputs. Between an end and a later origin, the level runs straight."""
        series, past_end, ahead = self._located(x)
        along = past_end / np.maximum(past_end - ahead.clip(max=0), 1)
        season = self.seasons[:, series, self.timeline.phase(self.timeline.steps(x))]
        return np.where(past_end > 0, along * self._read(self.means, series, ahead.clip(0)) + season, 0)

    def variance(self, x: Array) -> Array:
        """Return the variance that it adds to the outputs."""
        series, past_end, ahead = self._located(x)
        distance = np.where(ahead > 0, ahead, np.minimum(past_end, 1 - ahead))
        return np.where(past_end > 0, self._read(self.variances, series, distance), 0)

    def draw(self, x: Array, rng: np.random.Generator) -> Array:
        """Return one joint draw of what that variance stands for.

        The part that grows in step with the horizon is a random walk. The rest comes from doubt about the
        slope, and so has one sign all along a series.
        """
        series, _, ahead = self._located(x)
        variance, ahead = self.variance(x), ahead.clip(1)
        first, second = (self.variances[:, series, at] for at in (1, 2))
        walk = np.minimum(first + (ahead - 1) * (second - first), variance)
        cells, row, which = np.unique(
            series * (ahead.max() + 1) + ahead, return_index=True, return_inverse=True
        )
        starts = np.append(True, np.diff(series[row]) > 0)

        def shocks(own: Array, shared: Array) -> Array:
            each = (
                rng.standard_normal((len(walk), numbers.max() + 1))[:, numbers] for numbers in (own, shared)
            )
            return np.sqrt(1 - self.together) * next(each) + np.sqrt(self.together) * next(each)

        rises = np.where(starts, walk[:, row], np.diff(walk[:, row], prepend=0)).clip(0)
        moves = np.sqrt(rises) * shocks(np.arange(len(cells)), np.unique(ahead[row], return_inverse=True)[1])
        summed = moves.cumsum(axis=1)
        walked = summed - (summed - moves)[:, starts][:, starts.cumsum() - 1]
        return (variance > 0) * (walked[:, which] + np.sqrt(variance - walk) * shocks(series, 0 * series))

    def prepare(self, inputs: Inputs) -> Inputs:
        x, width = inputs.dense, len(self.means)
        series, past_end, _ = self._located(x)
        offset = np.zeros((self.outputs, x.shape[1]))
        offset[:width] = self.mean(x)
        offset[width : width + len(self.log_noises)] = self.log_noises[:, series] * (past_end > 0)
        return inputs.shifted(offset).with_dense(self.held(x))
