"""Microcanonical Langevin Monte Carlo (Robnik and others, 2023), with no accept step.

The velocity has length one. A step is half a turn towards the gradient, a move and half a turn, which takes
one gradient. It crosses a network's posterior far faster than NUTS does, at the price of a small bias.
"""

import math
from typing import Any

import numpy as np
from numba import njit

from ppl_models.arrays import Array

_ENERGY_VARIANCE = 5e-4  # The target, for each dimension. Ten times as much harms small, wide tables.
_WORST_COUNTED, _WORST_KEPT = 30.0, 3000.0  # Squared energy errors, over their target.
_RETREAT = 0.82
_FORGETTING = (0.0004, 0.004)  # Of the gradients' mean squares: after warm-up, and in it.
_STEP_GAIN = (0.0025, 0.01)
_RESCALE_EVERY = 4
_vectorised = njit(fastmath={"reassoc", "contract"}, error_model="numpy", cache=True)


@_vectorised
def _turn(velocity: Array, gradient: Array, scale: Array, step: float) -> float:
    """Turn the velocity towards the gradient, and return the change in kinetic energy."""
    length = along = 0.0
    for i in range(len(velocity)):
        length += (gradient[i] * scale[i]) ** 2
        along += gradient[i] * scale[i] * velocity[i]
    length = math.sqrt(length) + 1e-300
    along, angle = along / length, step * length / (len(velocity) - 1)
    decay = math.exp(-angle)
    norm = 1 + along + (1 - along) * decay**2
    pull, kept = (1 - decay) * (1 + decay + along * (1 - decay)) / length / norm, 2 * decay / norm
    for i in range(len(velocity)):
        velocity[i] = pull * gradient[i] * scale[i] + kept * velocity[i]
    return (len(velocity) - 1) * (angle + math.log(norm / 2))


@_vectorised
def _refresh_velocity(velocity: Array, sd: float, rng: np.random.Generator) -> None:
    """Add noise to the velocity.

    Random signs stand in for normal noise, since hundreds of them add up before they matter.
    """
    bits, length = 0, 0.0
    for i in range(len(velocity)):
        bits = int(rng.random() * 2.0**48) if i % 48 == 0 else bits >> 1
        velocity[i] += sd * (2 * (bits & 1) - 1)
        length += velocity[i] ** 2
    shrink = 1 / math.sqrt(length)
    for i in range(len(velocity)):
        velocity[i] *= shrink


@_vectorised
def _rescale(scale: Array, mean_square: Array, gradient: Array, rate: float) -> None:
    for i in range(len(scale)):
        mean_square[i] += rate * (gradient[i] ** 2 - mean_square[i])
        scale[i] = 1 / math.sqrt(math.sqrt(1 + mean_square[i]))


@njit(error_model="numpy", cache=True)
def walk(
    function: Any,
    arguments: Any,
    state: Array,
    step: float,
    steps: int,
    warming: int,
    memory: float,
    rng: np.random.Generator,
) -> float:
    """Take steps of microcanonical Langevin dynamics, in place.

    `state` holds the point, the velocity and the gradients' mean squares, and is moved on in place. The
    velocity is forgotten over `memory` steps. Returns the new step size.
    """
    point, velocity, mean_square = state[0], state[1], state[2]
    size, scale, moved = len(point), np.empty(len(point)), point.copy()
    whole = (*arguments, moved)
    value, gradient = function(*whole)
    _rescale(scale, mean_square, gradient, 0.0)
    _refresh_velocity(velocity, math.sqrt(2 / (memory * size)), rng)
    for number in range(steps):
        error = _turn(velocity, gradient, scale, step / 2)
        for i in range(size):
            moved[i] = point[i] + step * scale[i] * velocity[i]
        new_value, new_gradient = function(*whole)
        error += _turn(velocity, new_gradient, scale, step / 2) - (new_value.item() - value.item())
        ratio = error**2 / (size * _ENERGY_VARIANCE)
        if not ratio < _WORST_KEPT:
            for i in range(size):
                velocity[i] = 0.0
            _refresh_velocity(velocity, 1.0, rng)
            step *= _RETREAT
            continue
        for i in range(size):
            point[i] = moved[i]
        value, gradient = new_value, new_gradient
        step *= math.exp(_STEP_GAIN[warming] * (1 - min(ratio, _WORST_COUNTED)))
        if number % _RESCALE_EVERY == 0:
            _rescale(scale, mean_square, gradient, _RESCALE_EVERY * _FORGETTING[warming])
        _refresh_velocity(velocity, math.sqrt(2 / (memory * size)), rng)
    return step
