"""Every check of one fit, run in turn."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ppl_models.answers.explanation import relevance
from ppl_models.answers.predictor import TrainingTable
from ppl_models.arrays import Array, mean_and_error
from ppl_models.checks import criticism
from ppl_models.checks.baselines import Baseline, score_baselines
from ppl_models.checks.convergence import FEWEST_DRAWS, Convergence, chain_convergence, committee_convergence
from ppl_models.checks.cross_check import CrossCheck, cross_check
from ppl_models.checks.leave_one_out import pareto_limit, psis_shares
from ppl_models.checks.probes import make_probes
from ppl_models.checks.regions import find_regions
from ppl_models.laplace.committee import Committee
from ppl_models.outcomes.calibration import Calibration
from ppl_models.outcomes.forecast import Forecast
from ppl_models.posterior.posterior import Posterior
from ppl_models.rows import Rows
from ppl_models.runtime.workers import Workers
from ppl_models.sampling.draws import Draws
from ppl_models.tables.folds import Fold, held_out_rows, make_folds

_LEAST_WATCHED_EFFECT = 0.1  # Of the largest.
_FUNCTIONS_FOR_MEDIANS = 16
_MOST_BAD_K = 0.1
_WATCHED_COLUMNS = 8  # Relevance is diagnosed for these at most, and not where it is next to nothing.


@dataclass(frozen=True)
class HeldOut:
    method: str  # psis-loo, nuts-folds or laplace-folds
    scores: dict[str, float]
    error: float  # Standard error of the log density.
    baselines: tuple[Baseline, ...]
    bad_k_share: float | None  # Rows whose Pareto k is too high; None where leave-one-out does not apply.
    independent: bool  # False when folds follow groups or time.
    rows: Array | None  # Positions among the training rows. These two are dropped with the rows.
    forecast: Forecast | None


@dataclass(frozen=True)
class Checks:
    convergence: Convergence
    held_out: HeldOut
    calibration: Calibration
    error_over_claim: float
    replications: tuple[criticism.Replication, ...]
    cross_check: CrossCheck | None = None
    prior_sensitivity: float | None = None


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
    fitted: Fitted, folds: list[Fold], refit: Callable[[], Forecast], workers: Workers, seed: int
) -> Checks:
    """`refit` predicts the folds' test rows from fits to their training rows; it runs only when needed."""
    training, committee, draws, posterior = fitted.training, fitted.committee, fitted.draws, fitted.posterior
    encoder, targets = training.encoder, training.encoder.targets
    probes = make_probes(fitted.rows.x, encoder.column_of_feature)
    ranked = relevance(posterior, encoder, training.reference, training.sd, _FUNCTIONS_FOR_MEDIANS)
    effects = np.median(ranked.effect, axis=0)
    held_out = _held_out(fitted, folds, refit, workers, seed)
    assert held_out.forecast is not None and held_out.rows is not None
    unseen = fitted.rows.take(held_out.rows)
    placed = unseen.x * effects[encoder.column_of_feature, None]
    shared = (
        held_out,
        held_out.forecast.calibration(targets.names, find_regions(encoder, unseen.x), placed, unseen.groups),
        criticism.error_over_claim(posterior, probes.fresh, held_out.forecast)
        if held_out.independent
        else 1.0,
        criticism.replicate(posterior, fitted.rows, targets.labels or targets.names),
    )
    if draws is None:
        return Checks(committee_convergence(committee, probes), *shared)
    watched = np.argsort(-effects)[
        : min(_WATCHED_COLUMNS, np.sum(effects >= _LEAST_WATCHED_EFFECT * effects.max()))
    ]
    both = (
        ranked,
        relevance(committee.posterior, encoder, training.reference, training.sd, _FUNCTIONS_FOR_MEDIANS),
    )
    return Checks(
        chain_convergence(draws, probes, draws.log_likelihood(unseen), encoder.masks[watched]),
        *shared,
        cross_check(draws, committee.posterior, probes.fresh, both),
        criticism.prior_sensitivity(draws, probes.fresh),
    )


def _held_out(
    fitted: Fitted, folds: list[Fold], refit: Callable[[], Forecast], workers: Workers, seed: int
) -> HeldOut:
    rows, draws, targets = fitted.rows, fitted.draws, fitted.training.encoder.targets
    independent, bad, forecast = rows.groups is None and rows.times is None, None, None
    method, held = "laplace-folds" if draws is None else "nuts-folds", held_out_rows(folds)
    if draws is not None and independent and draws.shape[1] >= FEWEST_DRAWS and draws.sampler.adapts:
        shares, pareto_k = psis_shares(draws.log_likelihood(rows.take(held)))
        bad = float(np.mean(pareto_k > pareto_limit(len(shares))))
        if bad <= _MOST_BAD_K:
            method, forecast = (
                "psis-loo",
                Posterior((draws.ensemble,)).forecast(rows.take(held), row_shares=shares),
            )
            if len(held) == len(rows):
                # Leave-one-out trains on nearly every row, so the baselines must too.
                folds = make_folds(rows, targets.strata(rows.y), 10, seed)
                forecast, held = forecast.at(np.argsort(held)[held_out_rows(folds)]), held_out_rows(folds)
    forecast = forecast or refit()
    error = mean_and_error(forecast.row_log_density, rows.take(held).groups, forecast.weights)[1]
    baselines = score_baselines(rows, folds, forecast, fitted.posterior.outcome, workers)
    return HeldOut(method, forecast.scores(targets.names), error, baselines, bad, independent, held, forecast)
