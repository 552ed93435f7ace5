"""Giving a fitted network its `Outlook`, and moving that on when later rows come."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ppl_models.arrays import Array
from ppl_models.model.description import Description
from ppl_models.model.network import Network
from ppl_models.model.terms import Outlook
from ppl_models.outcomes import Continuous
from ppl_models.outcomes.forecast import Forecast
from ppl_models.posterior.ensemble import Ensemble
from ppl_models.posterior.posterior import Posterior
from ppl_models.rows import Rows
from ppl_models.series.residuals import Residuals
from ppl_models.tables.folds import Fold
from ppl_models.timeline import Timeline
from ppl_models.tuning import TUNING

if TYPE_CHECKING:
    from ppl_models.series.kalman import Observed

_RECENT = 60  # Steps, from which the outcome's own noise and the series' correlation are read.
_LEAST_NOISE_SHARE = 0.01  # Of its variance, to which a forecast may narrow the network's noise.


def _without_outlook(description: Description) -> Description:
    terms = tuple(term for term in description.network.terms if not isinstance(term, Outlook))
    return replace(description, network=Network(terms))


def _season_kernel(phases: int) -> Array:
    """Return the covariance of a season that sums to zero, and whose near phases are alike."""
    if phases < 2:
        return np.zeros((1, 1))
    apart = np.abs(np.arange(phases) - np.arange(phases)[:, None])
    kernel = np.exp(-12 * np.minimum(apart, phases - apart) / phases)
    return (kernel - kernel.mean()) / (1 - kernel.mean())


def _horizons(length: int, timeline: Timeline) -> Array:
    """Return the steps ahead at which forecasts are kept: each of the first few, and then ever fewer."""
    return np.unique(
        np.append(np.arange(9), np.geomspace(8, 3 * max(length, timeline.phases, 8), 24).round())
    ).astype(int)


def _recent_mean(values: Array, present: Array) -> Array:
    latest = present & (present[:, ::-1].cumsum(axis=1)[:, ::-1] <= _RECENT)
    return np.where(latest, values, 0).sum(axis=1) / latest.sum(axis=1)


def _observed(
    residuals: Residuals, output: int, cells: Array, phases: Array, length: int, timeline: Timeline
) -> tuple["Observed", Array, Array]:
    """Return one output's series, with their recent steps' stated noise and numbers of rows."""
    from ppl_models.series.kalman import Observed

    def summed(values: Array | None) -> Array:
        return np.bincount(cells, values, len(phases) * length).reshape(-1, length)

    information = residuals.information[output]
    weights = summed(information)
    present, totals = weights > 0, np.maximum(weights, 1e-300)
    values = summed(information * residuals.values[output]) / totals
    noise = _recent_mean(
        summed(information**2 * residuals.noise[output]) / np.where(present, totals, 1) ** 2, present
    )
    changes = pd.DataFrame(np.where(present, values, np.nan).T).diff().pow(2).median().to_numpy()
    observed = Observed(
        values,
        weights * _recent_mean(1 / totals, present)[:, None],
        phases,
        np.where(changes > 0, changes, noise),
        _season_kernel(timeline.phases),
        max(TUNING.least_scale_memory, length / 4),
        TUNING.wild_surprise if residuals.are_plain else np.inf,
    )
    return observed, noise, _recent_mean(summed(None), present)


def _together(surprises: Array) -> float:
    """Return the mean correlation between two series' recent surprises."""
    recent = surprises[:, -_RECENT:]
    counts, squares = np.count_nonzero(recent, axis=0), np.sum(recent**2, axis=0)
    products = np.sum(recent.sum(axis=0) ** 2 - squares)
    return float(np.clip(products / (np.sum((counts - 1) * squares) + 1e-300), 0, 1))


def with_outlook(
    ensemble: Ensemble, timeline: Timeline | None, rows: Rows, like: Description | None = None
) -> Description:
    """Return the ensemble's description, with forecasts that start from the last of these rows.

    An ensemble that has an outlook keeps its dynamics, and is only moved on. So is one that is `like` another
    description of the same rows.
    """
    if timeline is None:
        return ensemble.description
    from ppl_models.series import dynamics

    earlier, plain = ensemble.description.network.find(Outlook), _without_outlook(ensemble.description)
    known = earlier or (like and like.network.find(Outlook))
    if earlier:
        rows = rows.take(timeline.places(rows.x, earlier.keys) < len(earlier.keys))
    keys, series = np.unique(timeline.keys(rows.x), return_inverse=True)
    steps, latest = (
        timeline.steps(rows.x),
        pd.Series(rows.x[timeline.feature]).groupby(series).max().to_numpy(),
    )
    ends, origins = (
        earlier.ends[:-1] if earlier else timeline.rounded(latest),
        pd.Series(steps).groupby(series).max().to_numpy(),
    )
    length = min(np.max(origins[series] - steps) + 1, TUNING.filtered_steps[bool(timeline.series)])
    column = steps - origins[series] + length - 1
    rows, series, column = rows.take(column >= 0), series[column >= 0], column[column >= 0]
    residuals = Residuals.of(replace(ensemble, description=plain), timeline, rows, ends[series], earlier)
    horizons = _horizons(length, timeline)
    phases = timeline.phase(origins[:, None] + np.arange(1 - length, horizons[-1] + 1))
    spans = length - pd.Series(column).groupby(series).min()
    prior = dynamics.Prior(float(spans.median()), timeline.year, bool(timeline.cycle))
    varies, found = isinstance(plain.outcome, Continuous) and plain.outcome.varying, []
    for output in range(len(residuals.values)):
        observed, noise, rows_each = _observed(
            residuals, output, series * length + column, phases, length, timeline
        )
        drawn = known.dynamics[output] if known else dynamics.sample_dynamics(observed, prior)
        forecasts = dynamics.forecast(observed, prior, drawn, horizons)
        # The network's noise includes what the filter follows, and so may exceed the next step's whole doubt.
        narrowed = np.clip(forecasts.variances[:, 1] / noise, _LEAST_NOISE_SHARE, 1)
        narrowed = np.where(varies & (rows_each < 1.5), narrowed, 1)
        added = np.maximum.accumulate((forecasts.variances - (narrowed * noise)[:, None]).clip(0), axis=1)
        found.append(
            (
                forecasts.means,
                added,
                forecasts.seasons,
                np.log(narrowed) / 2,
                drawn,
                _together(forecasts.surprises),
            )
        )
    means, variances, seasons, log_noises, drawn, together = map(np.array, zip(*found, strict=True))

    def with_new(values: Array) -> Array:
        return np.concatenate([values, values.mean(axis=1, keepdims=True)], axis=1)

    outlook = Outlook(
        timeline,
        keys,
        np.append(ends, ends.max()),
        np.append(origins, origins.max()),
        horizons,
        with_new(means),
        with_new(variances),
        with_new(seasons),
        with_new(log_noises)[: len(means) * varies],
        float(together.mean()),
        drawn.astype(np.float32),
        plain.network.outputs,
    )
    return replace(plain, network=Network((outlook, *plain.network.terms)))


def forecast_fold(posterior: Posterior, timeline: Timeline | None, fold: Fold, rows: Rows) -> Forecast:
    """Return what a fit to a fold's training rows makes of the rows that it predicts.

    From each later origin the outlook is moved on, as an update would move it.
    """
    (ensemble,), pieces = posterior.ensembles, []
    for each in fold.by_origin(rows):
        ensemble = replace(ensemble, description=with_outlook(ensemble, timeline, each.training_rows(rows)))
        pieces.append(Posterior((ensemble,)).forecast(each.test_rows(rows)))
        if len(pieces) == 1:
            first = Posterior((ensemble,))
    if len(fold.known):
        others = rows.take(fold.known)
        if fold.origins and timeline:  # These rows stand for new series, so their labels are hidden.
            others.x[list(timeline.series)] = 0
        pieces.append(first.forecast(others))
    return Forecast.joined(pieces)
