"""The evidence at one mode, taken apart."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ppl_models.arrays import Array, random_rows
from ppl_models.laplace import reestimation
from ppl_models.laplace.blocks import BlockCurvature
from ppl_models.laplace.factors import Curvature
from ppl_models.laplace.problem import Problem

_LIVE_EFFECT = 0.01  # Least sd that a live unit adds to what it feeds.


@dataclass(frozen=True)
class Hyperparameter:
    """One hyperparameter at a mode, with what the rows say of it."""

    name: str
    value: float  # An sd, in the model's scaled units.
    log_sd: float  # Error bar on its natural logarithm; zero when it is fixed.
    gamma: float  # Well-determined weights of a class; for noise, N - gamma.
    gradient: float  # d log evidence / d log value, without the hyperprior.


@dataclass(frozen=True)
class Evidence:
    """The evidence at one mode, from `LaplaceFit.evidence`: natural logarithms, in the targets' own units.

    Examples
    --------
    >>> evidence = result.laplace.evidence
    >>> evidence.log_likelihood, evidence.log_occam_factor, evidence.gamma
    """

    log_likelihood: float
    log_occam_factor: float
    log_hyperparameter_factor: float  # What integrating over the hyperparameters adds.
    log_symmetry: float
    entropy: float
    gamma: float
    live_units: tuple[int, ...]
    hyperparameters: tuple[Hyperparameter, ...]
    start: str
    rounds: int
    converged: bool
    gradient_norm: float  # sqrt(g' A^-1 g): distance from the minimum, in posterior sds.
    clipped_eigenvalues: int

    @property
    def log_evidence(self) -> float:
        """The log evidence at the fitted hyperparameters."""
        return self.log_likelihood + self.log_occam_factor

    @property
    def log_integrated_evidence(self) -> float:
        """The log evidence with the hyperparameters integrated out."""
        return self.log_evidence + self.log_hyperparameter_factor

    @property
    def description_length(self) -> float:
        """The length of the targets' code under this model, in bits."""
        return -self.log_evidence / math.log(2)

    def parts(self) -> dict[str, Any]:
        """Every figure, by name.

        Examples
        --------
        >>> evidence.parts()
        """
        derived = ("log_evidence", "log_integrated_evidence", "description_length")
        own = {name: value for name, value in vars(self).items() if name != "hyperparameters"}
        return {name: getattr(self, name) for name in derived} | own


def log_symmetry(hidden: tuple[int, ...]) -> float:
    """Return the log of the number of equal modes: each layer's units can be reordered, and their signs
    flipped.
    """
    return sum(math.lgamma(units + 1) + units * math.log(2) for units in hidden)


def evidence_at(
    problem: Problem,
    weights: Array,
    curvature: Curvature | BlockCurvature,
    start: str,
    rounds: int,
    converged: bool,
    clipped: int,
) -> Evidence:
    """Return the evidence at a mode, in its parts (MacKay, 1992)."""
    description = problem.description
    factor = curvature.factor(problem.precision(weights))
    terms = reestimation.evidence_gradient(problem, weights, factor, random_rows(len(problem.rows), 5000))
    hyperparameters, volume = [], 0.0
    for index, (name, prior) in enumerate(zip(description.hyper_names, description.priors, strict=True)):
        value, count, log_sd = float(problem.hyper[index]), float(terms.count[index]), 0.0
        if description.free[index]:
            prior_bend = (prior.slope(value * 0.99) - prior.slope(value / 0.99)) / (-2 * math.log(0.99))
            log_sd = max(2 * count + prior_bend, 0.5) ** -0.5
            volume += prior.log_density(value) + math.log(log_sd * math.sqrt(2 * math.pi))
        hyperparameters.append(Hyperparameter(name, value, log_sd, count, float(terms.gradient[index])))
    gradient = problem.objective(weights)[1]
    return Evidence(
        log_likelihood=problem.log_likelihood(weights),
        log_occam_factor=reestimation.log_occam_factor(problem, weights, factor),
        log_hyperparameter_factor=float(volume),
        log_symmetry=log_symmetry(description.network.hidden),
        entropy=(len(weights) * (1 + math.log(2 * math.pi)) - factor.log_determinant) / 2,
        gamma=terms.gamma,
        live_units=_live_units(problem, weights),
        hyperparameters=tuple(hyperparameters),
        start=start,
        rounds=rounds,
        converged=bool(converged),
        gradient_norm=math.sqrt(max(float(gradient @ factor.solve(gradient)), 0)),
        clipped_eigenvalues=clipped,
    )


def _live_units(problem: Problem, weights: Array) -> tuple[int, ...]:
    network = problem.description.network
    run = network.run(weights, problem.inputs.take(random_rows(len(problem.rows), 2000)))
    layers = network.layers
    hidden = run.values[list(network.parts).index(layers)][1:-1]
    return tuple(
        int(np.sum(values.std(axis=1) * np.linalg.norm(outgoing, axis=0) > _LIVE_EFFECT))
        for values, (outgoing, _) in zip(
            hidden, layers.split(weights[network.parts[layers]])[1:], strict=True
        )
    )
