"""How far predictions miss a total: that of each numeric target, or the count of each class."""

from dataclasses import dataclass

import numpy as np

from ppl_models.arrays import Array, mean_and_error
from ppl_models.outcomes.forecast import Forecast
from ppl_models.posterior.posterior import Posterior
from ppl_models.rows import Rows

_MOST_TRAINING_ROWS = 5000


@dataclass(frozen=True)
class Total:
    """How far predictions miss one total, in shares of the sum of the absolute targets."""

    bias: float  # The predicted total less the real one.
    error: float  # Its standard error, from the misses themselves.
    # The same from the model's own sds. A tail that the model discards widens `error`, but never this.
    claimed_error: float


def _totals(
    y: Array, mean: Array, sd: Array, weights: Array | None, clusters: Array | None
) -> tuple[Total, ...]:
    """Return each response's miss, from arrays that are (response, row)."""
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


def forecast_totals(forecast: Forecast, clusters: Array | None) -> tuple[Total, ...]:
    """Return how far the forecast misses each response's total."""
    observed, sd = forecast.observed_and_sd()
    return _totals(observed, forecast.mean, sd, forecast.weights, clusters)


def training_totals(posterior: Posterior, rows: Rows) -> tuple[Total, ...]:
    """Return the final fit's misses on its own rows, which are more than were held out.

    Censored rows give none.
    """
    if rows.censoring is not None:
        return ()
    rows = rows.people(_MOST_TRAINING_ROWS).sample(_MOST_TRAINING_ROWS)
    moments = posterior.sized(rows.sizes).moments(rows.x)
    observed, sd = posterior.outcome.observed_and_sd(rows.y, moments)
    return _totals(observed, moments[0], sd, rows.weights, None)
