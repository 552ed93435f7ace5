"""The posterior of each series' dynamics, pooled over the series, by Metropolis steps within Gibbs.

The Kalman filter integrates the states out, which leaves a few parameters for each series, all logarithms.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ppl_models.arrays import Array, evenly_spaced
from ppl_models.series import kalman
from ppl_models.series.kalman import Dynamics, Forecasts, Observed
from ppl_models.tuning import TUNING

_USUAL_STEPS = 30
_MOVED_SHARE = 0.3  # Of the parameters, in one proposal.
_MOVES = (0.05, 2.0)  # The range of a proposal's sd.
_FEWEST_SWEEPS, _MOST_SWEEPS = 120, 1500
_FIRST_SERIES = 24  # So many find the population's parameters, before the rest join them.
_SPREAD_FREEDOM = 4


@dataclass(frozen=True)
class Prior:
    """The prior of the dynamics of series of some length.

    The parameters are the sds of the noise, the level's steps, the two slopes, the two swings' steps, the
    season and its steps; and then the times over which the fading slope and the swings fade.
    """

    steps: float
    year: float  # In steps, or 0.
    seasonal: bool

    @cached_property
    def centres(self) -> Array:
        """The population's expected parameters. A step of a longer series is expected to move it less."""
        longer = np.log(max(self.steps / _USUAL_STEPS, 1))
        return np.array(TUNING.dynamics_centres) + longer * np.array(TUNING.dynamics_powers)

    @property
    def sds(self) -> Array:
        """The doubt about those."""
        return np.array(TUNING.dynamics_sds)

    def dynamics(self, parameters: Array) -> Dynamics:
        """Return the variances and shares that (series, parameter) values stand for."""
        noise, walk, lasting, fading, fast, slow, season, drift = np.exp(2 * parameters[:, :8].T)
        times = np.exp(parameters[:, 8:].T)
        # A swing that lasted much of the span could pass for the walk, and take its growing doubt away.
        longest = np.array([[np.inf], *[[max(self.steps * TUNING.longest_swing, 1.5)]] * 2])
        if self.steps < self.year:  # A slope may then be part of a season, and so must fade within it.
            lasting, longest[0] = 0 * lasting, self.year / (2 * np.pi)
        kept, none = np.exp(-1 / times - 1 / longest), 0 * noise
        season, drift = season * self.seasonal, drift * self.seasonal
        first = [none, lasting, fading, fast / (1 - kept[1] ** 2), slow / (1 - kept[2] ** 2), season]
        added = [walk, none, fading * (1 - kept[0] ** 2), fast, slow, drift]
        return Dynamics(noise, *map(np.column_stack, (first, added, [none + 1, none + 1, *kept])))


def _some(observed: Observed, series: Array) -> Observed:
    return observed._replace(**{name: getattr(observed, name)[series] for name in Observed._fields[:4]})


class _Chain:
    """One Markov chain over each series' parameters, and the population's centre and spread."""

    def __init__(self, observed: Observed, prior: Prior, centre: Array, spread: Array, seed: int) -> None:
        self.observed, self.prior, self.centre, self.spread = observed, prior, centre, spread
        self.rng = np.random.default_rng(seed)
        self.own = np.tile(centre, (len(observed.values), 1))
        self.fits = self._fits(self.own)

    def _fits(self, own: Array) -> Array:
        return np.nan_to_num(kalman.log_likelihoods(self.observed, self.prior.dynamics(own)), nan=-np.inf)

    def _moves(self, count: int) -> Array:
        shape = count, len(self.centre)
        sizes = np.exp(self.rng.uniform(np.log(_MOVES[0]), np.log(_MOVES[1]), (count, 1)))
        return sizes * self.rng.standard_normal(shape) * (self.rng.uniform(size=shape) < _MOVED_SHARE)

    def move_each(self) -> None:
        """Propose a move for each series."""
        tried = self.own + self._moves(len(self.own))
        fits = self._fits(tried)
        before, after = (
            np.sum(((each - self.centre) / self.spread) ** 2, axis=1) / 2 for each in (self.own, tried)
        )
        taken = np.log(self.rng.uniform(size=len(fits))) < fits - self.fits + before - after
        self.own[taken], self.fits[taken] = tried[taken], fits[taken]

    def move_all(self) -> None:
        """Propose one move for the centre and every series. By Gibbs steps alone the centre would creep."""
        move = self._moves(1)[0] / len(self.own) ** 0.25
        fits, offset = self._fits(self.own + move), self.centre - self.prior.centres
        before, after = (np.sum((each / self.prior.sds) ** 2) / 2 for each in (offset, offset + move))
        if np.log(self.rng.uniform()) < np.sum(fits - self.fits) + before - after:
            self.own, self.centre, self.fits = self.own + move, self.centre + move, fits

    def draw_population(self) -> None:
        """Draw the centre and the spread, given the series' parameters."""
        precision = len(self.own) / self.spread**2 + self.prior.sds**-2
        mean = (self.own.sum(axis=0) / self.spread**2 + self.prior.centres / self.prior.sds**2) / precision
        self.centre = self.rng.normal(mean, precision**-0.5)
        squares = np.sum((self.own - self.centre) ** 2, axis=0) + _SPREAD_FREEDOM * TUNING.dynamics_spread**2
        self.spread = np.sqrt(squares / self.rng.chisquare(_SPREAD_FREEDOM + len(self.own), len(squares)))

    def run(self, work: float, pooling: bool) -> Array:
        """Sweep for about so many multiplications, and return later draws as (draw, series, parameter)."""
        size = kalman.SEASON + len(self.observed.kernel)
        cost = np.count_nonzero(self.observed.weights) * (size**2 + 100) * (1 + pooling)
        sweeps, kept = int(np.clip(work / cost, _FEWEST_SWEEPS, _MOST_SWEEPS)), []
        wanted = set(np.linspace(0.4 * sweeps, sweeps - 1, TUNING.dynamics_draws).astype(int))
        for sweep in range(sweeps):
            self.move_each()
            if pooling:
                self.move_all()
                self.draw_population()
            if sweep in wanted:
                kept.append(self.own.copy())
        return np.array(kept)


@np.errstate(all="ignore")
def sample_dynamics(observed: Observed, prior: Prior) -> Array:
    """Return posterior draws of each series' parameters, as (draw, series, parameter)."""
    count, spread = len(observed.values), np.full(len(prior.centres), TUNING.dynamics_spread)
    if count == 1:
        alone = _Chain(observed, prior, prior.centres, np.hypot(prior.sds, spread), 0)
        return alone.run(TUNING.dynamics_work, pooling=False)
    first = _Chain(_some(observed, evenly_spaced(count, _FIRST_SERIES)), prior, prior.centres, spread, 0)
    drawn = first.run(TUNING.dynamics_work, pooling=True)
    if count <= _FIRST_SERIES:
        return drawn
    rest = _Chain(observed, prior, drawn.mean(axis=(0, 1)), drawn.std(axis=(0, 1)), 1)
    return rest.run(TUNING.dynamics_work, pooling=False)


def forecast(observed: Observed, prior: Prior, drawn: Array, horizons: Array) -> Forecasts:
    """Return the moments of the mixture of the draws' forecasts."""
    count, each = len(observed.values), []
    for parameters in drawn:
        widths = len(horizons), len(horizons), len(observed.kernel), observed.values.shape[1]
        each.append(Forecasts(*(np.zeros((count, width)) for width in widths)))
        kalman.forecast(observed, prior.dynamics(parameters.astype(float)), horizons, each[-1])
    means, variances, seasons, surprises = (np.mean(own, axis=0) for own in zip(*each, strict=True))
    return Forecasts(means, variances + np.var([own.means for own in each], axis=0), seasons, surprises)
