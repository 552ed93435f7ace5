"""Every check of one fit, run in turn."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ppl_models.answers.explanation import relevance
from ppl_models.answers.training_table import TrainingTable
from ppl_models.arrays import mean_and_error
from ppl_models.checks import criticism
from ppl_models.checks.convergence import Convergence, chain_convergence, committee_convergence
from ppl_models.checks.cross_check import CrossCheck, cross_check
from ppl_models.checks.held_out import HeldOut, horizons, score_held_out
from ppl_models.checks.probes import make_probes
from ppl_models.checks.regions import find_regions
from ppl_models.laplace.committee import Committee
from ppl_models.outcomes.calibration import Calibration
from ppl_models.outcomes.forecast import Forecast
from ppl_models.posterior.posterior import Posterior
from ppl_models.rows import Rows
from ppl_models.runtime.workers import Workers
from ppl_models.sampling.draws import Draws
from ppl_models.tables.folds import Fold

_LEAST_WATCHED_EFFECT = 0.1  # Of the largest.
_FUNCTIONS_FOR_MEDIANS = 16
_WIDE_GAP, _ROWS_TO_SETTLE = 0.5, 200
_WATCHED_COLUMNS = 8  # Relevance is diagnosed for these at most, and not where it is next to nothing.


@dataclass(frozen=True)
class Checks:
    convergence: Convergence
    held_out: HeldOut
    calibration: Calibration
    error_over_claim: float
    replications: tuple[criticism.Replication, ...]
    cross_check: CrossCheck | None = None
    prior_sensitivity: float | None = None
    training_bias: tuple[float, float] = (0.0, 0.0)  # Of the total, with its standard error.


@dataclass(frozen=True)
class Fitted:
    training: TrainingTable
    rows: Rows
    committee: Committee
    draws: Draws | None

    @property
    def posterior(self) -> Posterior:
        return (self.draws or self.committee).posterior


def run_checks(
    fitted: Fitted,
    folds: list[Fold],
    predicted: Forecast,
    by_laplace: Callable[[list[Fold]], Forecast],
    workers: Workers,
) -> Checks:
    """`predicted` is what fits to the folds' training rows make of the rows that they held out.

    `by_laplace` gives the same of the Laplace method, and runs only if the two methods disagree.
    """
    training, committee, draws, posterior = fitted.training, fitted.committee, fitted.draws, fitted.posterior
    encoder, targets = training.encoder, training.encoder.targets
    probes = make_probes(fitted.rows.x, encoder.column_of_feature)
    ranked = relevance(posterior, encoder, training.reference, training.sd, _FUNCTIONS_FOR_MEDIANS)
    effects = np.median(ranked.effect, axis=0)
    method = "laplace-folds" if draws is None else "nuts-folds"
    held_out = score_held_out(method, predicted, fitted.rows, folds, posterior.outcome, encoder, workers)
    assert held_out.forecast is not None and held_out.rows is not None
    unseen = fitted.rows.take(held_out.rows)
    placed = unseen.x * (effects @ encoder.masks)[:, None]
    regions = find_regions(encoder, unseen.x, held_out.forecast)
    regions |= {f"from {name}": within for name, within in horizons(fitted.rows, folds, encoder)}
    shared = (
        held_out,
        held_out.forecast.calibration(targets.names, regions, placed, unseen.clusters),
        criticism.error_over_claim(posterior, probes.fresh, held_out.forecast)
        if held_out.independent
        else 1.0,
        criticism.replicate(posterior, fitted.rows, targets.labels or targets.names),
    )
    bias = criticism.bias_of_total(posterior, fitted.rows)
    if draws is None:
        return Checks(committee_convergence(committee, probes), *shared, training_bias=bias)
    watched = np.argsort(-effects)[
        : min(_WATCHED_COLUMNS, np.sum(effects >= _LEAST_WATCHED_EFFECT * effects.max()))
    ]
    both = (
        ranked,
        relevance(committee.posterior, encoder, training.reference, training.sd, _FUNCTIONS_FOR_MEDIANS),
    )
    compared = cross_check(draws, committee.posterior, probes.fresh, both)
    if (compared.sd_gap or 0) > _WIDE_GAP:
        compared = _settled(compared, predicted, by_laplace, folds, fitted.rows)
    return Checks(
        chain_convergence(draws, probes, draws.log_likelihood(unseen), encoder.masks[watched]),
        *shared,
        compared,
        criticism.prior_sensitivity(draws, probes.fresh),
        bias,
    )


def _settled(
    compared: CrossCheck,
    predicted: Forecast,
    by_laplace: Callable[[list[Fold]], Forecast],
    folds: list[Fold],
    rows: Rows,
) -> CrossCheck:
    """With both methods' scores on the last few folds."""
    last = folds[-int(np.ceil(_ROWS_TO_SETTLE / len(folds[-1].predicted))) :]
    theirs, held = (
        by_laplace(last).row_log_density,
        rows.take(np.concatenate([fold.predicted for fold in last])),
    )
    lead = predicted.row_log_density[-len(theirs) :] - theirs
    # A few ruinous rows would swell the error as much as the lead, and so hide it.
    mean, error = mean_and_error(lead.clip(-5, 5), held.clusters, held.weights)
    return replace(compared, lead=mean, lead_error=error)
