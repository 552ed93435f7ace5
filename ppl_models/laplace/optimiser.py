"""Second-order optimisation of the weights.

One factorisation of the damped curvature gives a Levenberg-Marquardt step, and then preconditions
several L-BFGS steps. These cost only gradients, and learn the curvature that Gauss-Newton leaves out.
"""

from dataclasses import dataclass

import numpy as np

from ppl_models.arrays import Array, random_rows
from ppl_models.laplace.blocks import BlockCurvature
from ppl_models.laplace.curvature import gauss_newton
from ppl_models.laplace.factors import Curvature, Factor
from ppl_models.laplace.problem import Problem

_LONGEST_STEP = 2.0  # In any one weight; longer steps throw units into saturation.


@dataclass(frozen=True)
class Position:
    """The optimiser's weights and damping."""

    weights: Array
    damping: float
    gain: float = np.inf  # Nats that the last descent won.


def curvature_rows(problem: Problem, seed: int) -> Array:
    """Return the rows from which to take the curvature.

    On long tables a sample of rows shows the curvature well enough to steer by.
    """
    network = problem.description.network
    return random_rows(
        len(problem.rows), max(3000, 3 * len(network.dense)) if network.hidden else 50_000, seed
    )


def descend(problem: Problem, position: Position, curvature: Curvature | BlockCurvature) -> Position:
    """Take several preconditioned steps on one factorisation of the curvature."""
    factor = curvature.factor(problem.precision(position.weights) + position.damping)
    weights = position.weights
    value, gradient = problem.objective(weights)
    start, damping = value, position.damping
    history: list[tuple[Array, Array]] = []
    for attempt in range(6 + len(problem.description.network.dense) // 100):
        step = -_apply_inverse(factor, history, gradient)
        promised = -gradient @ step
        if not promised > 1e-13 * (1 + abs(value)):
            break
        length = min(1.0, _LONGEST_STEP / np.abs(step).max()) if problem.description.network.hidden else 1.0
        for _ in range(12):
            with np.errstate(all="ignore"):
                new_value, new_gradient = problem.objective(weights + length * step, value + 1e-6)
            if new_value <= value - 1e-4 * length * promised:
                break
            length /= 3
        else:
            damping = damping * 10 + 1e-3
            break
        if attempt == 0:
            trusted = length == 1 and value - new_value > promised / 4
            damping = damping / 3 if trusted else damping * 3 + 1e-3
        moved, turned = length * step, new_gradient - gradient
        if moved @ turned > 1e-12 * promised:
            history.append((moved, turned))
        weights, value, gradient = weights + moved, new_value, new_gradient
    return Position(weights, min(damping, 1e12), start - value)


def _apply_inverse(factor: Factor, history: list[tuple[Array, Array]], gradient: Array) -> Array:
    shares = []
    for moved, turned in reversed(history):
        shares.append(moved @ gradient / (moved @ turned))
        gradient = gradient - shares[-1] * turned
    step = factor.solve(gradient)
    for (moved, turned), share in zip(history, reversed(shares), strict=True):
        step += (share - turned @ step / (moved @ turned)) * moved
    return step


def minimise(problem: Problem, position: Position, rounds: int, tolerance: float) -> Position:
    """Optimise under fixed hyperparameters until a round gains under `tolerance` nats."""
    for number in range(rounds):
        curvature = gauss_newton(problem, position.weights, curvature_rows(problem, number))
        position = descend(problem, position, curvature)
        if position.gain < tolerance:
            break
    return position
