"""Checks of the model's assumptions: replicated data, the hyperpriors' pull, and collapsed noise."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from ppl_models.arrays import Array
from ppl_models.checks.convergence import predictive_scale
from ppl_models.outcomes.calibration import normal_scores
from ppl_models.outcomes.forecast import Forecast, NumberForecast
from ppl_models.posterior.functions import posterior_functions
from ppl_models.posterior.posterior import Posterior
from ppl_models.rows import Rows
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
        """Whether the observed statistic lies within that range."""
        return self.lower <= self.observed <= self.upper


def replicate(posterior: Posterior, rows: Rows, responses: Sequence[str]) -> tuple[Replication, ...]:
    """Return posterior predictive checks of the targets' statistics."""
    if rows.censoring is not None:  # The real table's statistics are unknown.
        return ()
    rows, rng = rows.repeated().sample(1000), np.random.default_rng(0)
    replicas = [
        function.observe(rows.x, rng, rows.sizes) for function in posterior_functions(posterior, 100, rng)
    ]
    statistics = posterior.outcome.statistics(np.array([rows.y, *replicas]), responses)
    return tuple(
        Replication(name, float(values[0]), *np.quantile(values[1:], [0.01, 0.99]).tolist())
        for name, values in statistics.items()
    )


def prior_sensitivity(draws: Draws, x: Array) -> float:
    """Return how far predictions move, in predictive sds, when the hyperpriors' power is doubled or halved.

    Power scaling (Kallioinen and others, 2024) to first order: the slope is a posterior covariance. It is
    taken within starts, so that chains in different modes do not pass for sensitivity.
    """
    predictions, log_prior = draws.by_start(draws.responses(x)), draws.by_start(draws.log_hyperprior())
    slope = (
        np.einsum("cd,cdtr->tr", log_prior - log_prior.mean(axis=1, keepdims=True), predictions)
        / log_prior.size
    )
    return float(np.log(2) * np.sqrt(np.mean((slope / predictive_scale(draws.posterior, x)) ** 2)))


def error_over_claim(posterior: Posterior, fresh: Array, held_out: Forecast) -> float:
    """Return the typical held-out error over what this very fit expects, to show its noise collapsing."""
    if not posterior.outcome.has_noise:
        return 1.0
    outcome, held_out = posterior.outcome, cast(NumberForecast, held_out)
    if outcome.can_be_widened and not outcome.heaps and held_out.censoring is None:
        errors = np.quantile(np.abs(held_out.y - held_out.mean), 0.68, axis=1)
        claimed = posterior.per_target(fresh, lambda each: (each.quantile(0.84) - each.quantile(0.16)) / 2)
    else:  # Distances from the mean say little of lopsided noise, so errors are read from their quantiles.
        errors = np.quantile(np.abs(normal_scores(held_out.pit)), 0.68, axis=1) * np.median(
            held_out.sd, axis=1
        )
        claimed = posterior.moments(fresh)[1]
    # Errors under a hundredth of the target's sd are the folds' shortage of rows, not noise.
    least = 0.01 * held_out.y.std(axis=1) + 1e-300
    return float(np.max(errors / np.maximum(np.median(claimed, axis=1), least)))
