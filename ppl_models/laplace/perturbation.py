"""Posterior draws by optimising again with noisy targets and a prior mean drawn from the prior."""

from dataclasses import replace

import numpy as np

from ppl_models.arrays import Array
from ppl_models.errors import InputError
from ppl_models.laplace.optimiser import Position, minimise
from ppl_models.laplace.problem import Problem
from ppl_models.model.likelihoods import Continuous
from ppl_models.predictive.ensemble import Ensemble


def perturbation_draws(
    members: Ensemble, x: Array, y: Array, count: int, rng: np.random.Generator
) -> Ensemble:
    """Exact for a linear model. The members take turns to lend their start and hyperparameters."""
    description, likelihood = members.description, members.description.likelihood
    if not isinstance(likelihood, Continuous) or likelihood.family != "normal" or likelihood.varying:
        raise InputError("Draws by perturbation need normal noise that is constant or known.")
    turns, found = np.arange(count) % len(members.weights), []
    for weights, hyper in zip(members.weights[turns], members.hyper[turns], strict=True):
        problem = Problem.of(description, x, y, hyper)
        sd = np.sqrt(likelihood.noise_variance(problem.y, description.split(hyper)[1])[0])
        problem = replace(
            problem,
            y=problem.y + sd * rng.standard_normal(y.shape),
            prior_mean=description.draw_weights(hyper, rng),
        )
        damping = 1.0 if description.network.hidden else 0.0
        found.append(minimise(problem, Position(weights, damping), rounds=15, tolerance=1e-2).weights)
    return Ensemble.equal(description, np.array(found), members.hyper[turns])
