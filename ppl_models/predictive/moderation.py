"""Class probabilities averaged over the posterior."""

from functools import cache

import numpy as np
from scipy import special

from ppl_models.arrays import Array
from ppl_models.model.likelihoods import Classes

MODERATIONS = ("standard", "base-rate", "none")


@cache
def _standard_draws(outputs: int) -> Array:
    """The same antithetic, whitened draws for every row, so that no row depends on its batch."""
    half = np.random.default_rng(0).standard_normal((256, outputs))
    half = np.linalg.solve(np.linalg.cholesky(half.T @ half / len(half)), half.T).T
    return np.vstack([half, -half])


def moderated(likelihood: Classes, f: Array, covariance: Array | None) -> Array:
    """(component, class, row): each component's probabilities, averaged over its Gaussian if it has one."""
    if covariance is None:
        return np.exp(likelihood.log_probabilities(f))
    if likelihood.family == "bernoulli":
        return np.exp(
            likelihood.log_probabilities(f / np.sqrt(1 + np.pi * np.maximum(covariance[:, 0], 0) / 8))
        )
    found = np.empty_like(f)
    for component, matrices in enumerate(covariance.transpose(0, 3, 1, 2)):
        jitter = 1e-9 * (1 + np.trace(matrices, axis1=1, axis2=2))[:, None, None] * np.eye(f.shape[1])
        logits = (
            f[component].T[:, :, None] + np.linalg.cholesky(matrices + jitter) @ _standard_draws(f.shape[1]).T
        )
        found[component] = special.softmax(logits, axis=1).mean(axis=2).T
    return found


def without_base_rates(likelihood: Classes, f: Array) -> Array:
    """Logits as log likelihood ratios."""
    log_rates = np.log(likelihood.frequencies)
    return f - (log_rates[1] - log_rates[0] if likelihood.family == "bernoulli" else log_rates[:, None])


def reweighted(probabilities: Array, factors: Array) -> Array:
    weighted = np.maximum(probabilities, 1e-300) * factors[:, None]
    return weighted / weighted.sum(axis=0)
