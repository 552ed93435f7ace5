"""One compiled step of Langevin dynamics along a metric's rotated axes, in single precision."""

from functools import cache

import numpy as np

from ppl_models.arrays import Array
from ppl_models.sampling.compiling import compiled, compiling, kernel
from ppl_models.sampling.metric import Metric, Rotation


@compiled
def _turn(values: Array, rotation: Rotation, back: bool) -> None:
    """Turn each matrix among ordered values, in place."""
    first = at = 0
    for number in range(len(rotation.shapes)):
        rows, columns = rotation.shapes[number, 0], rotation.shapes[number, 1]
        left_size, right_size = rotation.shapes[number, 2], rotation.shapes[number, 3]
        own = values[first : first + rows * columns]
        left = rotation.axes[at : at + left_size**2].reshape(left_size, left_size)
        at += left_size**2
        right = rotation.axes[at : at + right_size**2].reshape(right_size, right_size)
        at, first, matrix = at + right_size**2, first + rows * columns, own.reshape(rows, columns)
        if left_size:
            matrix = np.dot(left, matrix) if back else np.dot(left.T, matrix)
        if right_size:
            matrix = np.dot(matrix, right.T) if back else np.dot(matrix, right)
        turned = matrix.reshape(len(own))
        for position in range(len(own)):
            own[position] = turned[position]


@kernel
def rotated(vector: Array, rotation: Rotation) -> Array:
    """Return a vector along the rotated axes."""
    values = np.empty(len(vector), np.float32)
    for position in range(len(values)):
        values[position] = vector[np.uintp(rotation.order[position])]
    _turn(values, rotation, np.bool_(False))
    return values


@kernel
def moved(point: Array, move: Array, rotation: Rotation) -> Array:
    """Return the point after a move along the rotated axes. The move is overwritten."""
    result = np.empty(len(point))
    _turn(move, rotation, np.bool_(True))
    for position in range(len(move)):
        coordinate = np.uintp(rotation.order[position])
        result[coordinate] = point[coordinate] + move[position]
    return result


@kernel
def arrive(
    velocity: Array, force: Array, scale: Array, mean_square: Array, step: float, clip: float, rate: float
) -> float:
    """End a step with half a kick, and return the kinetic energy.

    `force` comes as the rotated gradient, and is clipped and scaled in place. The mean squares learn from it.
    """
    half, most, learned, energy = np.float32(step / 2), np.float32(clip), np.float32(rate), np.float32(0)
    for i in range(len(velocity)):
        limit = most * np.sqrt(np.float32(1) + mean_square[i])
        clipped = min(max(force[i], -limit), limit)
        mean_square[i] += learned * (clipped * clipped - mean_square[i])
        force[i] = clipped * scale[i]
        velocity[i] += half * force[i]
        energy += velocity[i] * velocity[i]
    return float(energy) / 2


@kernel
def depart(
    velocity: Array, force: Array, scale: Array, friction: Array, noise: Array, step: float, cooling: float
) -> float:
    """Refresh the velocity, return its kinetic energy, and begin a step with half a kick.

    `force` is overwritten with the step's move.
    """
    half, cooled, energy = np.float32(step / 2), np.float32(cooling), np.float32(0)
    for i in range(len(velocity)):
        kept = np.float32(1) - friction[i]
        refreshed = kept * cooled * velocity[i] + np.sqrt(np.float32(1) - kept * kept) * noise[i]
        energy += refreshed * refreshed
        velocity[i] = refreshed + half * force[i]
        force[i] = (half + half) * scale[i] * velocity[i]
    return float(energy) / 2


@cache
def compile_steps() -> None:
    """Compile these kernels, or load them from disk, under the lock that compiling needs."""
    point, single = np.zeros(1), np.zeros(1, np.float32)
    rotation = Metric.of([], point).rotation
    with compiling():
        moved(point, rotated(point, rotation), rotation)
        arrive(single, single, single, single, 0.0, 0.0, 0.0)
        depart(single, single, single, single, single, 0.0, 0.0)
