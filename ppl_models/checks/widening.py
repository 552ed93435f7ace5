"""Scaling intervals to cover 90% of the held-out rows, and what those rows would then have been told.

The folds' own posteriors are not kept. So each row's distribution is taken to have the shape of the fit's
noise, and is scaled about the middle of its interval.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import numpy as np

from ppl_models.arrays import Array
from ppl_models.outcomes import Continuous
from ppl_models.outcomes.forecast import NumberForecast
from ppl_models.posterior.posterior import Posterior
from ppl_models.rows import Rows

_MOST = 20.0
_PARTS = 5
_FAR = 0.001  # Beyond this quantile, a row's distance is read from its interval and not from its PIT.


@dataclass(frozen=True)
class Widening:
    """The scaling of a fit's intervals to its held-out rows.

    Arrays are (target, row), in the model's units.
    """

    posterior: Posterior  # The final fit's, as yet unscaled.
    forecast: NumberForecast

    @property
    def _outcome(self) -> Continuous:
        return cast(Continuous, self.posterior.outcome)  # No other `can_be_widened`.

    @cached_property
    def _tail(self) -> Array:
        (ensemble,) = self.posterior.ensembles
        return ensemble.description.split(ensemble.hyper)[2].mean(axis=0)[:, None]

    def _standard(self, probability: Array | float) -> Array:
        """Return the noise's quantile at a scale of one."""
        return self._outcome.shape.quantile(np.clip(probability, 1e-9, 1 - 1e-9), self._tail)

    @cached_property
    def _middle_and_half_width(self) -> tuple[Array, Array]:
        lower, upper = map(self._outcome.to_model, (self.forecast.lower, self.forecast.upper))
        return (upper + lower) / 2, (upper - lower) / 2 + 1e-300

    @cached_property
    def _hidden(self) -> Array:
        """Where a limit or a bound hides a row's distance from the middle."""
        ends = [self.forecast.lower, self.forecast.upper]
        return (self.forecast.sides != 0) | np.isin(ends, self._outcome.bounds).any(axis=0)

    @cached_property
    def _reach(self) -> Array:
        """Each row's signed distance from the middle, in half widths of its interval."""
        middle, half_width = self._middle_and_half_width
        seen = (self._outcome.to_model(self.forecast.y) - middle) / half_width
        return np.where(self._hidden, self._standard(self.forecast.pit) / self._standard(0.95), seen)

    def factors(self, rows: Array | slice = slice(None)) -> Array:
        """Return each target's factor that makes the intervals cover 90% of these rows."""
        reach, weights = np.abs(self._reach[:, rows]), self.forecast.row_weights[rows]
        return np.quantile(reach, 0.9, axis=1, weights=weights, method="inverted_cdf").clip(1 / _MOST, _MOST)

    def factors_by_others(self, clusters: Array | None) -> Array:
        """Return, for each row, the factors that other rows set, so that its own coverage is still a test."""
        units = np.arange(self.forecast.y.shape[1]) if clusters is None else clusters
        units = np.unique(units, return_inverse=True)[1]
        if not units.any():
            units = np.arange(len(units))
        part = units * _PARTS // (units.max() + 1) if clusters is not None else units % _PARTS
        by_part = {number: self.factors(part != number) for number in np.unique(part)}
        return np.transpose([by_part[number] for number in part])

    def applied(self, factors: Array, widened: Posterior, rows: Rows) -> NumberForecast:
        """Return the forecast of these rows at other widths.

        `widened` tells how that moves their means and sds.
        """
        forecast, outcome, shape = self.forecast, self._outcome, self._outcome.shape
        middle, half_width = self._middle_and_half_width
        far = (np.abs(forecast.pit - 0.5) > 0.5 - _FAR) & ~self._hidden
        z = np.where(far, self._reach * self._standard(0.95), self._standard(forecast.pit))
        by_shape = forecast.log_density - shape.log_density(z**2, self._tail)
        by_interval = outcome.log_jacobian(outcome.to_model(forecast.y)) - np.log(
            half_width / self._standard(0.95)
        )
        density = shape.log_density((z / factors) ** 2, self._tail) - np.log(factors)
        density = density + np.where(far, by_interval, by_shape)
        mass = shape.log_cdf(
            self._standard(np.exp(np.minimum(forecast.log_density, 0))) / factors, self._tail
        )
        lower, upper = (
            np.where(np.isin(end, outcome.bounds), end, outcome.to_user(middle + side * factors * half_width))
            for side, end in ((-1, forecast.lower), (1, forecast.upper))
        )
        before, after = self.posterior.moments(rows.x), widened.moments(rows.x)
        return replace(
            forecast,
            log_density=np.where((forecast.sides != 0) | np.isin(forecast.y, outcome.bounds), mass, density),
            mean=forecast.mean + after[0] - before[0],
            sd=forecast.sd * after[1] / np.maximum(before[1], 1e-300),
            lower=lower,
            upper=upper,
            pit=shape.cdf(z / factors, self._tail),
        )
