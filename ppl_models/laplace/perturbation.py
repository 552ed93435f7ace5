"""Posterior draws by optimising again with noisy targets and a prior mean drawn from the prior."""

from dataclasses import replace

import numpy as np

from ppl_models.errors import InputError
from ppl_models.laplace.optimiser import Position, minimise
from ppl_models.laplace.problem import Problem
from ppl_models.outcomes import Continuous
from ppl_models.outcomes.recogniser import UNBOUNDED
from ppl_models.posterior.ensemble import Ensemble
from ppl_models.rows import Rows


def perturbation_draws(members: Ensemble, rows: Rows, count: int, rng: np.random.Generator) -> Ensemble:
    """Return posterior draws by perturbation, which are exact for a linear normal model.

    The members take turns to lend their start and hyperparameters.
    """
    description = members.description
    outcome = description.outcome
    if not isinstance(outcome, Continuous) or outcome.censoring(rows) is not None:
        raise InputError(
            "Draws by perturbation need a continuous, uncensored target, whose noise adds to its mean."
        )
    unbounded = replace(outcome, bounds=UNBOUNDED)
    turns, refits = np.arange(count) % len(members.weights), []
    for weights, hyper in zip(members.weights[turns], members.hyper[turns], strict=True):
        problem = Problem.of(description, rows, hyper)
        f = problem.outputs(weights)
        f[: len(rows.y)] = 0
        noise = outcome.to_model(unbounded.draw(f, *description.split(hyper)[1:], rng))
        noisy = replace(problem.rows, y=problem.rows.y + noise / np.sqrt(rows.counts))
        problem = replace(
            problem, rows=noisy, prior_mean=description.to_raw(description.draw_weights(hyper, rng), hyper)
        )
        damping = 1.0 if description.network.hidden else 0.0
        refits.append(minimise(problem, Position(weights, damping), rounds=15, tolerance=1e-2).weights)
    return Ensemble.equal(description, np.array(refits), members.hyper[turns])
