"""How far predictions miss a total: that of each numeric target, or the count of each class."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from ppl_models.arrays import Array, mean_and_error
from ppl_models.outcomes.forecast import ClassForecast, Forecast, NumberForecast
from ppl_models.posterior.posterior import Posterior
from ppl_models.rows import Rows

_MOST_TRAINING_ROWS = 5000


@dataclass(frozen=True)
class Total:
    """Figures are shares of the sum of the absolute targets."""

    bias: float  # The predicted total less the real one.
    error: float  # Its standard error, from the misses themselves.
    # The same from the model's own sds. A tail that the model discards widens `error`, but never this.
    claimed_error: float


def _totals(
    y: Array, mean: Array, sd: Array, weights: Array | None, clusters: Array | None
) -> tuple[Total, ...]:
    """Arrays are (response, row)."""
    found, shares = [], np.ones(y.shape[1]) if weights is None else weights / weights.mean()
    for real, predicted, own_sd in zip(y, mean, sd, strict=True):
        # Where the real total is zero, the predicted one gives the scale.
        size = (
            np.average(np.abs(real), weights=weights) or np.average(np.abs(predicted), weights=weights) or 1
        )
        bias, error = mean_and_error((predicted - real) / size, clusters, weights)
        independent = mean_and_error((predicted - real) / size, None, weights)[1]
        error = max(error, independent)  # A few clusters can agree by chance.
        claimed = np.linalg.norm(shares * own_sd) / len(shares) / size
        found.append(Total(bias, error, float(claimed * (error / independent if independent else 1))))
    return tuple(found)


def _of_classes(
    y: Array, probabilities: Array, weights: Array | None, clusters: Array | None
) -> tuple[Total, ...]:
    happened = 1.0 * (np.arange(len(probabilities))[:, None] == y)
    return _totals(happened, probabilities, np.sqrt(probabilities * (1 - probabilities)), weights, clusters)


def forecast_totals(forecast: Forecast, clusters: Array | None) -> tuple[Total, ...]:
    """One for each response. A censored value counts as its mean beyond the limit, were the noise normal."""
    if isinstance(forecast, ClassForecast):
        return _of_classes(forecast.y, forecast.mean, forecast.weights, clusters)
    assert isinstance(forecast, NumberForecast)
    sides, sd = forecast.sides, np.maximum(forecast.sd, 1e-150)
    hazard = np.sqrt(2 / np.pi) / special.erfcx(sides * (forecast.y - forecast.mean) / sd / np.sqrt(2))
    y = np.where(sides == 0, forecast.y, forecast.mean + sides * sd * hazard)
    return _totals(y, forecast.mean, forecast.sd, forecast.weights, clusters)


def training_totals(posterior: Posterior, rows: Rows) -> tuple[Total, ...]:
    """Of the final fit on its own rows, which are more than were held out. Censored rows give none."""
    if rows.censoring is not None:
        return ()
    rows = rows.people(_MOST_TRAINING_ROWS).sample(_MOST_TRAINING_ROWS)
    mean, sd, _ = posterior.sized(rows.sizes).moments(rows.x)
    if posterior.outcome.kind == "classes":
        return _of_classes(rows.y, mean, rows.weights, None)
    return _totals(rows.y, mean, sd, rows.weights, None)
