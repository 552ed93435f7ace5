"""Every check of one fit, run in turn."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ppl_models.arrays import Array
from ppl_models.checks import criticism
from ppl_models.checks.baselines import Baseline, score_baselines
from ppl_models.checks.calibration import Calibration, calibrate
from ppl_models.checks.convergence import Convergence, chain_convergence, committee_convergence
from ppl_models.checks.cross_check import CrossCheck, cross_check
from ppl_models.checks.leave_one_out import pareto_limit, psis_shares
from ppl_models.checks.probes import make_probes
from ppl_models.laplace.committee import Committee
from ppl_models.predictive.explanation import relevance
from ppl_models.predictive.forecast import Forecast, forecast, mean_and_error, scores
from ppl_models.predictive.posterior import Posterior
from ppl_models.predictive.predictor import Setting
from ppl_models.runtime.workers import Workers
from ppl_models.sampling.draws import Draws
from ppl_models.tables.dataset import Dataset
from ppl_models.tables.folds import Fold, make_folds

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


def run_checks(
    dataset: Dataset,
    setting: Setting,
    committee: Committee,
    draws: Draws | None,
    folds: list[Fold],
    refit: Callable[[], Forecast],
    workers: Workers,
    seed: int,
) -> Checks:
    """`refit` predicts the folds' test rows from fits to their training rows; it runs only when needed."""
    encoder, x, y = dataset.encoder, dataset.x, dataset.y
    posterior = (draws or committee).posterior
    probes = make_probes(x, encoder.column_of_feature)
    ranked = relevance(posterior, encoder, setting.reference, setting.sd)
    effects = np.median(ranked.effect, axis=0)
    held_out = _held_out(dataset, draws, posterior, folds, refit, workers, seed)
    assert held_out.forecast is not None and held_out.rows is not None
    clusters = None if dataset.groups is None else dataset.groups[held_out.rows]
    shared = (
        held_out,
        calibrate(
            held_out.forecast, x[:, held_out.rows], encoder, effects[encoder.column_of_feature], clusters
        ),
        (
            criticism.error_over_claim(posterior, probes.fresh, held_out.forecast)
            if held_out.independent
            else 1.0
        ),
        criticism.replicate(posterior, x, y, encoder.targets.labels),
    )
    if draws is None:
        return Checks(
            committee_convergence(
                committee.ensemble, [evidence.converged for evidence in committee.evidences], probes
            ),
            *shared,
        )
    log_likelihood = draws.log_likelihood(x[:, held_out.rows], y[:, held_out.rows])
    watched = np.argsort(-effects)[: min(_WATCHED_COLUMNS, np.sum(effects >= 0.1 * effects.max()))]
    masks = encoder.masks[watched]
    both = ranked, relevance(committee.posterior, encoder, setting.reference, setting.sd)
    return Checks(
        chain_convergence(draws, probes, log_likelihood, masks),
        *shared,
        cross_check(draws, committee.posterior, probes.fresh, both),
        criticism.prior_sensitivity(draws, probes.fresh),
    )


def _held_out(
    dataset: Dataset,
    draws: Draws | None,
    posterior: Posterior,
    folds: list[Fold],
    refit: Callable[[], Forecast],
    workers: Workers,
    seed: int,
) -> HeldOut:
    x, y = dataset.x, dataset.y
    independent, bad, found = dataset.groups is None and dataset.times is None, None, None
    method, rows = (
        "laplace-folds" if draws is None else "nuts-folds",
        np.concatenate([fold.test for fold in folds]),
    )
    if draws is not None and independent:
        shares, pareto_k = psis_shares(draws.log_likelihood(x[:, rows], y[:, rows]))
        bad = float(np.mean(pareto_k > pareto_limit(len(shares))))
        if bad <= _MOST_BAD_K:
            method, found = (
                "psis-loo",
                forecast(Posterior((draws.ensemble,)), x[:, rows], y[:, rows], row_shares=shares),
            )
            if len(rows) == x.shape[1]:
                # Leave-one-out trains on nearly every row, so the baselines must too.
                folds = make_folds(dataset.strata, None, None, 10, seed)
                order = np.concatenate([fold.test for fold in folds])
                found, rows = found.at(np.argsort(rows)[order]), order
    found = found or refit()
    clusters = None if dataset.groups is None else dataset.groups[rows]
    baselines = score_baselines(x, y, folds, found, posterior.is_counts, clusters, workers)
    return HeldOut(
        method,
        scores(found, dataset.encoder.targets.names),
        mean_and_error(found.row_log_density, clusters)[1],
        baselines,
        bad,
        independent,
        rows,
        found,
    )
