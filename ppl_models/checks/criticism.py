"""Checks of the model's assumptions: replicated data, the hyperpriors' pull, and collapsed noise."""

from dataclasses import dataclass

import numpy as np

from ppl_models.arrays import Array, random_rows
from ppl_models.checks.convergence import predictive_scale
from ppl_models.predictive.forecast import Forecast
from ppl_models.predictive.functions import posterior_functions, responses
from ppl_models.predictive.posterior import Posterior
from ppl_models.sampling.draws import Draws


@dataclass(frozen=True)
class Replication:
    """One statistic of the training targets, beside its 98% range in data that the model simulates."""

    statistic: str
    observed: float
    lower: float
    upper: float

    @property
    def fits(self) -> bool:
        return self.lower <= self.observed <= self.upper


def replicas(posterior: Posterior, x: Array, count: int) -> Array:
    """(replica, target, row)."""
    rng = np.random.default_rng(0)
    return np.array([function.observe(x, rng) for function in posterior_functions(posterior, count, rng)])


def replicate(posterior: Posterior, x: Array, y: Array, labels: tuple[str, ...]) -> tuple[Replication, ...]:
    rows = random_rows(x.shape[1], 1000)
    tables = np.concatenate([y[None, :, rows], replicas(posterior, x[:, rows], 200)])
    found = {
        f"share of {label!r}": np.mean(tables[:, 0] == code, axis=1) for code, label in enumerate(labels)
    }
    for target, values in zip(
        () if labels else posterior.description.targets, tables.swapaxes(0, 1), strict=False
    ):
        found |= {
            f"{name} of {target!r}": statistic(values, axis=1)
            for name, statistic in (
                ("mean", np.mean),
                ("sd", np.std),
                ("minimum", np.min),
                ("maximum", np.max),
            )
        }
    return tuple(
        Replication(name, float(values[0]), *np.quantile(values[1:], [0.01, 0.99]).tolist())
        for name, values in found.items()
    )


def prior_sensitivity(draws: Draws, x: Array) -> float:
    """How far predictions move, in predictive sds, when the hyperpriors' power is doubled or halved.

    Power scaling (Kallioinen and others, 2024) to first order: the slope is a posterior covariance. It
    is taken within chains, so that chains in different modes do not pass for sensitivity.
    """
    predictions = draws.by_chain(responses(draws.ensemble, draws.ensemble.outputs(x)))
    log_prior = draws.log_hyperprior()
    slope = (
        np.einsum("cd,cdtr->tr", log_prior - log_prior.mean(axis=1, keepdims=True), predictions)
        / log_prior.size
    )
    return float(np.log(2) * np.sqrt(np.mean((slope / predictive_scale(draws.posterior, x)) ** 2)))


def error_over_claim(posterior: Posterior, fresh: Array, held_out: Forecast) -> float:
    """Typical held-out error over what this very fit expects: refits cannot show its noise collapsing."""
    if posterior.is_classifier or posterior.is_counts:
        return 1.0
    claimed = posterior.per_target(
        fresh, lambda mixture: (mixture.quantile(0.84) - mixture.quantile(0.16)) / 2
    )
    errors = np.quantile(np.abs(held_out.y - held_out.mean), 0.68, axis=1)
    # Errors under a hundredth of the target's sd are the folds' shortage of rows, not noise.
    return float(
        np.max(errors / np.maximum(np.median(claimed, axis=1), 0.01 * held_out.y.std(axis=1) + 1e-300))
    )
