"""One committee member: alternate optimising the weights with re-estimating the hyperparameters."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from ppl_models.arrays import Array
from ppl_models.errors import InputError
from ppl_models.laplace import reestimation
from ppl_models.laplace.curvature import curvature_by
from ppl_models.laplace.evidence import Evidence, weigh
from ppl_models.laplace.optimiser import Position, curvature_rows, descend, minimise, steering_curvature
from ppl_models.laplace.problem import Problem
from ppl_models.model.description import Description
from ppl_models.model.network import NOISE_CLASS
from ppl_models.model.recipe import prior_keys
from ppl_models.model.spread import Spread


@dataclass(frozen=True)
class Start:
    noise: float  # As a share of the target's sd.
    scale: float
    warm_up: int  # Rounds before the first re-estimation.


# Tight starts find fine structure but can memorise noise; loose ones are safe but can underfit.
STARTS = {"loose": Start(1.0, 1.0, 2), "middle": Start(0.3, 1.5, 4), "tight": Start(0.1, 1.5, 8)}


@dataclass(frozen=True)
class Training:
    start: str = "middle"
    rounds: int = 60
    tolerance: float = 0.05
    polish: int = 8  # Closing rounds, under the final hyperparameters.
    joint: bool = False
    curvature: str = "gauss-newton"
    initial: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Member:
    weights: Array
    hyper: Array
    spread: Spread
    evidence: Evidence


def train(
    description: Description,
    x: Array,
    y: Array,
    training: Training,
    seed: int,
    origin: tuple[Array, Array] | None = None,
) -> Member:
    """`origin` holds weights and hyperparameters to go on from, in place of a random start."""
    if description.weight_power != 2:
        raise InputError(
            "The Laplace method needs normal weight priors: |w|^p has no finite curvature at zero. "
            "Use method='nuts', or weight_power=2."
        )
    start = STARTS[training.start]
    weights, hyper = origin or (
        _starting_weights(description, start, seed),
        _starting_hyperparameters(description, training),
    )
    problem = Problem.of(description, x, y, hyper)
    noise = description.split(problem.hyper)[1]
    if noise.size:
        problem = replace(problem, blur=problem.blur + (noise[:, None] / 10) ** 2)
    position = Position(weights, damping=problem.rows / 10)
    if origin is None:
        position = minimise(problem, position, start.warm_up if description.network.hidden else 1, 0.0)
    problem, position, rounds, settled = _alternate(problem, position, training)
    position = minimise(
        problem, position, training.polish if description.network.hidden else 50, training.tolerance**4
    )
    curvature, clipped = curvature_by(training.curvature, problem, position.weights)
    converged = settled and position.gain < training.tolerance
    evidence = weigh(problem, position.weights, curvature, training.start, rounds, converged, clipped)
    return Member(position.weights, problem.hyper, curvature.spread(problem.precision), evidence)


def _alternate(
    problem: Problem, position: Position, training: Training
) -> tuple[Problem, Position, int, bool]:
    best = (-np.inf, problem, position)
    for number in range(1, training.rounds + 1):
        rows = curvature_rows(problem, 0)
        curvature = steering_curvature(problem, position.weights, rows)
        factor = curvature.factor(problem.precision)
        counted = reestimation.tally(problem, position.weights, None if training.joint else factor, rows)
        if max(reestimation.distance_from_optimum(problem, counted), position.gain) < training.tolerance:
            return problem, position, number, True
        score = problem.log_likelihood(position.weights) + reestimation.log_occam_factor(
            problem, position.weights, factor
        )
        if score > best[0]:
            best = (score, problem, position)
        problem = reestimation.reestimate(problem, counted)
        position = descend(problem, position, curvature)
    # Re-estimation ignores how the curvature moves, so it can walk downhill into an overfitted mode.
    if training.start == "loose" and not training.joint and best[0] > score + 3:
        _, problem, position = best
    return problem, position, training.rounds, False


def _starting_hyperparameters(description: Description, training: Training) -> Array:
    start, values = STARTS[training.start], []
    for name, prior, free in zip(description.hyper_names, description.priors, description.free, strict=True):
        keys = prior_keys(name)
        given = next((training.initial[key] for key in keys if key in training.initial), None)
        # Strong regularisation leaves every weight at zero, where no gradient leads away; so the
        # noise never starts above the target's sd, nor a scale below one half.
        if not free or "tail" in keys:
            values.append(prior.quantile(0.5))
        elif "noise" in keys:
            values.append(min(given or start.noise, 1.0))
        else:
            values.append(0.1 if name == NOISE_CLASS else max(given or start.scale, 0.5))
    return np.array(values, dtype=float)


def _starting_weights(description: Description, start: Start, seed: int) -> Array:
    network = description.network
    weights = np.random.default_rng(seed).standard_normal(network.size)
    layers = network.layers(weights)
    for (matrix, biases), fan_in in zip(layers, (len(network.columns), *network.hidden), strict=True):
        matrix /= np.sqrt(fan_in)
        biases /= 2
    layers[0][0][:] *= start.scale / 1.5
    for block in (*layers[-1], *([network.direct_matrix(weights)] if network.has_direct else [])):
        block *= 0.1
    return weights
