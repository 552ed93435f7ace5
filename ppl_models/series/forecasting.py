"""Giving a fitted network its `Outlook`, and moving that on when later rows come."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ppl_models.arrays import Array
from ppl_models.model.description import Description
from ppl_models.model.network import Network
from ppl_models.model.terms import Outlook
from ppl_models.outcomes import Continuous
from ppl_models.outcomes.forecast import Forecast
from ppl_models.posterior.ensemble import Ensemble
from ppl_models.posterior.posterior import Posterior
from ppl_models.rows import Rows
from ppl_models.series.grid import RECENT, Grid
from ppl_models.series.residuals import Residuals
from ppl_models.tables.folds import Fold
from ppl_models.timeline import Timeline
from ppl_models.tuning import TUNING

_LEAST_NOISE_SHARE = 0.01  # Of its variance, to which a forecast may narrow the network's noise.


def _without_outlook(description: Description) -> Description:
    terms = tuple(term for term in description.network.terms if not isinstance(term, Outlook))
    return replace(description, network=Network(terms))


class _Ahead(NamedTuple):
    """One output's part of an `Outlook`."""

    means: Array
    variances: Array
    seasons: Array
    log_noises: Array
    dynamics: Array
    together: float


def _together(surprises: Array) -> float:
    """Return the mean correlation between two series' recent surprises."""
    recent = surprises[:, -RECENT:]
    counts, squares = np.count_nonzero(recent, axis=0), np.sum(recent**2, axis=0)
    products = np.sum(recent.sum(axis=0) ** 2 - squares)
    return float(np.clip(products / (np.sum((counts - 1) * squares) + 1e-300), 0, 1))


def _ahead(grid: Grid, residuals: Residuals, output: int, drawn: Array | None, noise_varies: bool) -> _Ahead:
    """Forecast one output's residuals. Their dynamics are sampled, unless they have been `drawn` before."""
    from ppl_models.series import dynamics

    wild = TUNING.wild_surprise if residuals.are_plain else np.inf
    observed, noise = grid.observed(
        residuals.values[output], residuals.information[output], residuals.noise[output], wild
    )
    prior = dynamics.Prior(grid.usual_span, grid.timeline.year, bool(grid.timeline.cycle))
    drawn = dynamics.sample_dynamics(observed, prior) if drawn is None else drawn
    found = dynamics.forecast(observed, prior, drawn, grid.horizons)
    # The network's noise includes what the filter follows, and so may exceed the next step's whole doubt.
    # Where a step has several rows, the filter sees too little of that noise to say so.
    can_narrow = noise_varies & (grid.recently(grid.summed()) < 1.5)
    narrowed = np.where(can_narrow, np.clip(found.variances[:, 1] / noise, _LEAST_NOISE_SHARE, 1), 1)
    added = np.maximum.accumulate((found.variances - (narrowed * noise)[:, None]).clip(0), axis=1)
    return _Ahead(found.means, added, found.seasons, np.log(narrowed) / 2, drawn, _together(found.surprises))


def with_outlook(
    ensemble: Ensemble, timeline: Timeline | None, rows: Rows, like: Description | None = None
) -> Description:
    """Return the ensemble's description, with forecasts that start from the last of these rows.

    An ensemble that has an outlook keeps its dynamics, and is only moved on. So is one that is `like` another
    description of the same rows.
    """
    if timeline is None:
        return ensemble.description
    earlier, plain = ensemble.description.network.find(Outlook), _without_outlook(ensemble.description)
    known = earlier or (like and like.network.find(Outlook))
    if earlier:
        rows = rows.take(timeline.places(rows.x, earlier.keys) < len(earlier.keys))
    grid, noise_varies = (
        Grid.of(timeline, rows),
        isinstance(plain.outcome, Continuous) and plain.outcome.varying,
    )
    ends = earlier.ends[:-1] if earlier else timeline.rounded(grid.latest)
    residuals = Residuals.of(
        replace(ensemble, description=plain), timeline, grid.rows, ends[grid.series], earlier
    )
    each = (
        _ahead(grid, residuals, output, known.dynamics[output] if known else None, noise_varies)
        for output in range(len(residuals.values))
    )
    means, variances, seasons, log_noises, drawn, together = map(np.array, zip(*each, strict=True))

    def with_new(values: Array) -> Array:
        return np.concatenate([values, values.mean(axis=1, keepdims=True)], axis=1)

    outlook = Outlook(
        timeline,
        grid.keys,
        np.append(ends, ends.max()),
        np.append(grid.origins, grid.origins.max()),
        grid.horizons,
        with_new(means),
        with_new(variances),
        with_new(seasons),
        with_new(log_noises)[: len(means) * noise_varies],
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
