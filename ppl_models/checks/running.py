"""Every check of one fit, run in turn."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ppl_models.answers.correction import Correction
from ppl_models.answers.one_step import correct
from ppl_models.answers.training_table import TrainingTable, rough_relevance
from ppl_models.checks import criticism
from ppl_models.checks.constraints import contradicted
from ppl_models.checks.convergence import Convergence, chain_convergence, committee_convergence
from ppl_models.checks.cross_check import CrossCheck, cross_check
from ppl_models.checks.held_out import HeldOut, score_held_out
from ppl_models.checks.probes import make_probes
from ppl_models.checks.regions import find_regions
from ppl_models.checks.totals import Total, training_totals
from ppl_models.comparing import lead
from ppl_models.laplace.committee import Committee
from ppl_models.model.terms import Outlook
from ppl_models.outcomes.calibration import Calibration
from ppl_models.outcomes.forecast import Forecast
from ppl_models.posterior.posterior import Posterior
from ppl_models.rows import Rows
from ppl_models.runtime.workers import Workers
from ppl_models.sampling.draws import Draws
from ppl_models.tables.folds import Fold, held_out_rows

_LEAST_WATCHED_EFFECT = 0.1  # Of the largest.
_WIDE_GAP, _ROWS_TO_SETTLE = 0.5, 200
_WATCHED_COLUMNS = 8  # Relevance is diagnosed for these at most, and not where it is next to nothing.


@dataclass(frozen=True)
class Checks:
    """Every measurement from which a fit's findings are made."""

    convergence: Convergence
    held_out: HeldOut
    calibration: Calibration
    error_over_claim: float
    replications: tuple[criticism.Replication, ...]
    cross_check: CrossCheck | None = None
    prior_sensitivity: float | None = None
    training_totals: tuple[Total, ...] = ()
    correction: Correction | None = None  # Of effects. Formats 1 and 2 had none.
    contradicted: tuple[str, ...] = ()  # Monotone inputs that move the wrong way in the rows.


@dataclass(frozen=True)
class UncheckedFit:
    """What both methods made of the training rows, before the checks."""

    training: TrainingTable
    rows: Rows
    committee: Committee
    draws: Draws | None

    @property
    def posterior(self) -> Posterior:
        """The posterior of NUTS if it ran, and otherwise the committee's."""
        return (self.draws or self.committee).posterior


def run_checks(
    fitted: UncheckedFit,
    folds: list[Fold],
    predicted: Forecast,
    by_laplace: Callable[[list[Fold]], Forecast],
    workers: Workers,
) -> Checks:
    """Run every check of a fit.

    `predicted` is what fits to the folds' training rows make of the rows that they held out. `by_laplace`
    gives the same of the Laplace method, and runs only if the two methods disagree.
    """
    training, committee, draws, posterior = fitted.training, fitted.committee, fitted.draws, fitted.posterior
    encoder, targets, rows = training.encoder, training.encoder.targets, fitted.rows
    probes = make_probes(rows.x, encoder.column_of_feature)
    method = "laplace-folds" if draws is None else "nuts-folds"
    held_out = score_held_out(method, predicted, rows, folds, posterior.outcome, encoder, workers)
    if draws is None:
        convergence, compared, sensitivity = committee_convergence(committee, probes), None, None
    else:
        ours, theirs = (rough_relevance(each, training) for each in (posterior, committee.posterior))
        # Many series are fitted for their futures, so that is where the methods should agree.
        outlook = posterior.description.network.find(Outlook) if held_out.of_series else None
        asked = outlook.in_next_season(probes.fresh) if outlook else probes.fresh
        compared = cross_check(draws, committee.posterior, asked, (ours, theirs))
        if (compared.sd_gap or 0) > _WIDE_GAP:
            compared = _settled(compared, predicted, by_laplace, folds, rows)
        effects = np.median(ours.effect, axis=0)
        count = min(_WATCHED_COLUMNS, np.sum(effects >= _LEAST_WATCHED_EFFECT * effects.max()))
        log_likelihood = draws.log_likelihood(rows.take(held_out_rows(folds)))
        convergence = chain_convergence(
            draws, probes, log_likelihood, encoder.masks[np.argsort(-effects)[:count]]
        )
        sensitivity = criticism.prior_sensitivity(draws, probes.fresh)
    replications = criticism.replicate(posterior, rows, targets.response_names)
    correction = correct(posterior if draws is None else Posterior((draws.ensemble,)), training, rows)
    checks = Checks(
        convergence, held_out, Calibration(), 1.0, replications, compared, sensitivity, (), correction
    )
    checks = replace(checks, contradicted=tuple(contradicted(committee.posterior, training)))
    return remeasured(checks, posterior, training, rows)


def remeasured(checks: Checks, posterior: Posterior, training: TrainingTable, rows: Rows) -> Checks:
    """Return the checks with all that follows from their held-out forecasts and from this posterior."""
    encoder, held_out = training.encoder, checks.held_out.scored(rows, training.encoder)
    assert held_out.forecast is not None and held_out.rows is not None
    forecast, unseen = held_out.forecast, rows.take(held_out.rows)
    effects = np.median(rough_relevance(posterior, training).effect, axis=0)
    regions = find_regions(encoder, unseen.x, forecast)
    regions |= {f"from {name}": within for name, within in held_out.horizons(encoder)}
    placed = unseen.x * (effects @ encoder.masks)[:, None]
    fresh = make_probes(rows.x, encoder.column_of_feature).fresh
    return replace(
        checks,
        held_out=held_out,
        calibration=forecast.calibration(encoder.targets.names, regions, placed, unseen.clusters),
        error_over_claim=criticism.error_over_claim(posterior, fresh, forecast)
        if held_out.independent
        else 1.0,
        training_totals=training_totals(posterior, rows),
    )


def _settled(
    compared: CrossCheck,
    predicted: Forecast,
    by_laplace: Callable[[list[Fold]], Forecast],
    folds: list[Fold],
    rows: Rows,
) -> CrossCheck:
    """Return the cross-check with both methods' scores on the last few folds."""
    last = folds[-int(np.ceil(_ROWS_TO_SETTLE / len(folds[-1].predicted))) :]
    theirs = by_laplace(last).row_log_density
    held = rows.take(np.concatenate([fold.predicted for fold in last]))
    ours, weights = predicted.row_log_density[-len(theirs) :], predicted.row_weights[-len(theirs) :]
    mean, error = lead(ours, theirs, held.clusters, weights, softened=True)
    return replace(compared, lead=mean, lead_error=error)
