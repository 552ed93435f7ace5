"""Leave-one-out predictions from one set of draws, by Pareto-smoothed importance sampling."""

import warnings

import numpy as np

from ppl_models.arrays import Array


def psis_shares(log_likelihood: Array) -> tuple[Array, Array]:
    """From (chain, draw, row): each row's weights over the draws, (draw, row), and its Pareto k."""
    from arviz_stats.base import array_stats

    flat = log_likelihood.reshape(-1, log_likelihood.shape[-1]).T
    log_shares, pareto_k = np.full(flat.shape, -np.log(flat.shape[1])), np.zeros(len(flat))
    # A row that every draw predicts alike, as a saturated classifier's does, needs no reweighting.
    for row in np.flatnonzero(np.ptp(flat, axis=1) > 1e-2):
        try:
            with warnings.catch_warnings(action="ignore"):
                log_shares[row], pareto_k[row] = array_stats.psislw(flat[row], r_eff=1.0)
        except ValueError:  # Tied tail values: a stuck chain, or too few draws.
            pareto_k[row] = np.inf
    return np.exp(log_shares).T, np.nan_to_num(pareto_k, nan=np.inf, posinf=np.inf)


def pareto_limit(draws: int) -> float:
    """ArviZ's limit on k."""
    return min(1 - 1 / np.log10(max(draws, 11)), 0.7)
