"""One committee member: alternate optimising the weights with re-estimating the hyperparameters.

More rounds, a larger sketch or a start from Adam do not help a flexible member on noisy rows. Past its best
round it memorises them, whatever its curvature.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from ppl_models.arrays import Array
from ppl_models.laplace import reestimation
from ppl_models.laplace.curvature import curvature_by, gauss_newton
from ppl_models.laplace.evidence import Evidence, evidence_at
from ppl_models.laplace.optimiser import Position, curvature_rows, descend, minimise
from ppl_models.laplace.problem import Problem
from ppl_models.model.covariance import BlockCovariance, LowRankCovariance
from ppl_models.model.description import Description
from ppl_models.model.recipe import prior_keys
from ppl_models.model.terms.base import NOISE_CLASS
from ppl_models.model.transfer import STARTING_NOISE_VARIATION
from ppl_models.rows import Rows

_DOWNHILL_NATS = 3
_HELD_ROUNDS = 7
_CELLS_WORTH_FEW_ROUNDS, _MOST_EXTRA = 300_000, 5
_SCALES_THAT_LEARN = (0.7, 2.0)
_WORK_PER_MEMBER = 6e9  # Multiplications.


@dataclass(frozen=True)
class Initialisation:
    """Where a member's hyperparameters begin."""

    noise: float  # As a share of the target's sd.
    scale: float
    warm_up: int  # Rounds before the first re-estimation.
    logits: float  # Multiplies a classifier's scales, which have no noise to be tight against.


# Tight starts find fine structure but can memorise noise; loose ones are safe but can underfit.
STARTS = {
    "loose": Initialisation(1.0, 1.0, 2, 1.0),
    "middle": Initialisation(0.3, 1.5, 4, 2.0),
    "tight": Initialisation(0.1, 1.5, 8, 3.0),
}


@dataclass(frozen=True)
class Training:
    """How long, and how exactly, a member is trained."""

    start: str = "middle"
    rounds: int = 60
    tolerance: float = 0.05
    polish: int = 8  # Closing rounds, under the final hyperparameters.
    joint: bool = False
    curvature: str = "gauss-newton"
    initial: Mapping[str, float] = field(default_factory=dict)
    rough: bool = False  # Single precision and a sketched curvature, which suit all but precise data.
    compact: bool = False  # Keep only the posterior's strong directions.


@dataclass(frozen=True)
class Member:
    """One mode, with its Gaussian posterior and its evidence."""

    weights: Array
    hyper: Array
    covariance: LowRankCovariance | BlockCovariance
    evidence: Evidence


def affordable_rounds(description: Description, rows: int, least: int) -> int:
    """Return the number of rounds that a member may take.

    Rounds are cheap for a small network, and it then needs them to settle.
    """
    weights = len(description.network.dense)
    work = (rows * description.network.outputs + weights) * weights**2
    return int(np.clip(_WORK_PER_MEMBER / work, least, 6 * least))


class Mode(NamedTuple):
    """Where optimisation and re-estimation ended."""

    problem: Problem
    position: Position
    rounds: int
    settled: bool


def find_mode(
    description: Description,
    rows: Rows,
    training: Training,
    seed: int,
    origin: tuple[Array, Array] | None = None,
) -> Mode:
    """Optimise the weights and the hyperparameters in turn.

    `origin` holds weights and hyperparameters to go on from, in place of a random start.
    """
    start = STARTS[training.start]
    if training.rough:  # A small problem's rounds are cheap, and it needs them to leave a straight line.
        more = np.clip(_CELLS_WORTH_FEW_ROUNDS / (len(rows) * len(description.network.dense)), 1, _MOST_EXTRA)
        training = replace(training, rounds=int(training.rounds * more))
    weights, hyper = origin or (
        _starting_weights(description, start, seed),
        _starting_hyperparameters(description, training),
    )
    problem = Problem.of(description, rows, hyper, training.rough)
    noise = description.split(problem.hyper)[1]
    if noise.size:
        gain = 1.0 if problem.inputs.gain is None else problem.inputs.gain[: len(noise)]
        problem = replace(
            problem, output_variance=problem.output_variance + (gain * noise[:, None] / 10) ** 2
        )
    position = Position(weights, _starting_damping(problem))
    position = minimise(
        problem, position, start.warm_up if description.network.hidden and not origin else 1, 0.0
    )
    return Mode(*_alternate(problem, position, training))


def train(
    description: Description,
    rows: Rows,
    training: Training,
    seed: int,
    origin: tuple[Array, Array] | None = None,
) -> Member:
    """Find a mode, polish it, and return it with its covariance and evidence."""
    problem, position, rounds, settled = find_mode(description, rows, training, seed, origin)
    position = minimise(
        problem, position, training.polish if description.network.hidden else 50, training.tolerance**4
    )
    curvature, clipped = curvature_by(training.curvature, problem, position.weights)
    converged = settled and position.gain < training.tolerance
    evidence = evidence_at(problem, position.weights, curvature, training.start, rounds, converged, clipped)
    covariance = curvature.covariance(problem.precision(position.weights), training.compact)
    return Member(position.weights, problem.hyper, covariance, evidence)


def _alternate(
    problem: Problem, position: Position, training: Training
) -> tuple[Problem, Position, int, bool]:
    best, settled = (-np.inf, problem, position), False
    # A gain in one layer trades against a loss in another. On noisy data re-estimation drifts that way, so a
    # rough member frees the later layers' scales only after the rest, and stops when the evidence falls.
    later_layers = np.array(
        [name == "output" or name.startswith("layer_") for name in problem.description.hyper_names]
    )
    number = 0
    while number < training.rounds:
        number += 1
        held = problem.rough and number <= _HELD_ROUNDS
        estimated = problem.description.free & ~later_layers if held else problem.description.free
        rows = curvature_rows(problem, 0)
        curvature = gauss_newton(problem, position.weights, rows)
        factor = curvature.factor(problem.precision(position.weights))
        terms = reestimation.evidence_gradient(
            problem, position.weights, None if training.joint else factor, rows
        )
        score = problem.log_likelihood(position.weights) + reestimation.log_occam_factor(
            problem, position.weights, factor
        )
        if score > best[0]:
            best = (score, problem, position)
        elif problem.rough and not held and score < best[0] - _DOWNHILL_NATS:
            break
        distance = reestimation.distance_from_optimum(problem, terms)
        if settled := max(distance, position.gain) < training.tolerance:
            break
        problem = reestimation.reestimate(problem, terms, estimated)
        position = descend(problem, position, curvature)
    # Re-estimation ignores how the curvature moves, so it can walk downhill into an overfitted mode.
    guarded = training.start == "loose" or problem.description.outcome.saturates
    has_fallen = best[0] > score + _DOWNHILL_NATS
    if guarded and has_fallen and problem.description.network.hidden and not training.joint:
        return best[1], best[2], number, False
    return problem, position, number, settled


def _starting_hyperparameters(description: Description, training: Training) -> Array:
    start, values = STARTS[training.start], []
    sharpness = start.logits if description.outcome.saturates and description.network.hidden else 1.0
    least, most = _SCALES_THAT_LEARN
    for name, prior, free in zip(description.hyper_names, description.priors, description.free, strict=True):
        keys = prior_keys(name)
        initial = next((training.initial[key] for key in keys if key in training.initial), None)
        # Strong regularisation leaves every weight at zero, and none leaves units saturated; no gradient
        # leads away from either. So starting values are held to the range in which learning begins.
        if not free or "tail" in keys:
            values.append(prior.quantile(0.5))
        elif "noise" in keys:
            values.append(np.clip(initial or start.noise, start.noise / 2, 1.0))
        elif name == NOISE_CLASS:
            values.append(STARTING_NOISE_VARIATION)
        else:
            values.append(np.clip(initial or start.scale * sharpness, least, most * sharpness))
    return np.array(values, dtype=float)


def _starting_damping(problem: Problem) -> float:
    outcome = problem.description.outcome
    if outcome.is_gaussian and not problem.description.network.hidden:
        return 0.0  # One Newton step is exact.
    return problem.rows.counts.sum() / (1000 if outcome.saturates else 10)


def _starting_weights(description: Description, start: Initialisation, seed: int) -> Array:
    sd = np.concatenate([term.starting_sd(start.scale / 1.5) for term in description.network.parts])
    return sd * np.random.default_rng(seed).standard_normal(len(sd))
