"""Layers, a common likelihood and their gradient in one sweep over the rows.

Left to PyTensor, each row's exp and two logs cost as much as the layers. Here the exp is a polynomial that
vectorises, and one log serves eight rows. All of it but the layers is in double precision.
"""

import math

import numpy as np

from ppl_models.arrays import Array
from ppl_models.outcomes.continuous import LOG_NOISE_LIMIT
from ppl_models.sampling import kernels
from ppl_models.sampling.compiling import kernel
from ppl_models.sampling.inputs import BLOCKS_PER_PASS, ROWS_PER_PASS, aligned, blocks_in, inlined
from ppl_models.sampling.lanes import WIDTH

_PASS = ROWS_PER_PASS
_PER_LOG = 8
_TAYLOR = tuple(1 / math.factorial(power) for power in range(11, -1, -1))


@inlined
def _exp_twice(x: float) -> float:
    """Return exp(2 x) as exp(x / 32) ** 64, with relative error under 2e-12 up to the limit on log noise."""
    value, small = 0.0, x / 32
    for coefficient in _TAYLOR:
        value = value * small + coefficient
    for _ in range(6):
        value *= value
    return value


@inlined
def _sum_of_logs(values: Array) -> float:
    summed, groups = 0.0, _PASS // _PER_LOG
    for group in range(groups):
        product = 1.0
        for member in range(_PER_LOG):
            product *= values[group + member * groups]
        summed += math.log(product)
    return summed


@inlined
def _gather(values: Array, at: int, stride: int, blocks: int, rows: Array) -> None:
    for block in range(blocks):
        for lane in range(WIDTH):
            rows[block * WIDTH + lane] = values[np.uintp(at + block * stride + lane)]


@inlined
def _scatter(rows: Array, values: Array, at: int, stride: int, blocks: int) -> None:
    for block in range(blocks):
        for lane in range(WIDTH):
            values[np.uintp(at + block * stride + lane)] = rows[block * WIDTH + lane]


@kernel
def noise_log_likelihood(
    weights: Array, noise: Array, inverse_freedom: Array, floor: Array, y: Array, x: Array, *wiring: Array
) -> tuple[Array, Array, Array, Array]:
    """Return the log likelihood less its constant, and its gradients in `weights`, `noise` and
    `inverse_freedom`.

    An inverse freedom of zero is normal noise. Outputs beyond the targets' are logs of noise factors.
    """
    x, y, sizes = np.ascontiguousarray(x), np.ascontiguousarray(y), wiring[0]
    single = kernels.unpack(weights, x, wiring)
    room = kernels.make_room(wiring)
    stride = kernels.stride_of(sizes)
    (targets, rows), values, deltas = y.shape, aligned(BLOCKS_PER_PASS * stride), room[0]
    value, varying = 0.0, sizes[-1] > targets
    in_noise, in_inverse = np.zeros(targets), np.zeros(targets)
    mean, log_factor, factor = np.empty(_PASS), np.zeros(_PASS), np.ones(_PASS)
    variance, excess, pull, in_log_scale = np.empty(_PASS), np.empty(_PASS), np.empty(_PASS), np.empty(_PASS)
    for first in range(0, rows, _PASS):
        count, blocks = min(_PASS, rows - first), blocks_in(x, first)
        kernels.forward_pass(single, x, wiring, first, values, room[1])
        for target in range(targets):
            at, observed = stride - (sizes[-1] - target) * WIDTH, y[target, first:]
            inverse, noise_square, least = inverse_freedom[target], noise[target] ** 2, floor[target] ** 2
            _gather(values, at, stride, blocks, mean)
            if varying:
                _gather(values, at + targets * WIDTH, stride, blocks, log_factor)
                for row in range(count):
                    factor[row] = _exp_twice(min(max(log_factor[row], -LOG_NOISE_LIMIT), LOG_NOISE_LIMIT))
            for row in range(count):
                free, residual = noise_square * factor[row], observed[row] - mean[row]
                variance[row] = free + least
                precision = 1 / (free + least)
                widened = 1 + inverse * residual * residual * precision
                slope = (1 + inverse) / widened * residual * precision
                excess[row], mean[row], pull[row] = widened, slope, slope * residual
                in_log_scale[row] = (slope * residual - 1) * free * precision
            pulls = in_scale = 0.0
            for row in range(count):
                pulls, in_scale = pulls + pull[row], in_scale + in_log_scale[row]
            for row in range(count, _PASS):
                variance[row], excess[row], mean[row], in_log_scale[row] = 1.0, 1.0, 0.0, 0.0
            _scatter(mean, deltas, at, stride, blocks)
            if varying:
                for row in range(count):
                    in_log_scale[row] *= abs(log_factor[row]) < LOG_NOISE_LIMIT
                _scatter(in_log_scale, deltas, at + targets * WIDTH, stride, blocks)
            in_noise[target] += in_scale / noise[target]
            value -= _sum_of_logs(variance) / 2
            if inverse == 0:
                value -= pulls / 2
            else:
                logs = _sum_of_logs(excess)
                value -= (1 + inverse) / (2 * inverse) * logs
                in_inverse[target] += (logs / inverse - pulls) / (2 * inverse)
        kernels.backward_pass(single, x, wiring, first, values, room)
    return np.array(value), kernels.gradient_of(room[2], wiring, len(weights)), in_noise, in_inverse


@kernel
def class_log_likelihood(weights: Array, y: Array, x: Array, *wiring: Array) -> tuple[Array, Array]:
    """Return the classes' log likelihood and its gradient.

    A single output is the logit of class 1, against zero for class 0.
    """
    x, sizes = np.ascontiguousarray(x), wiring[0]
    single = kernels.unpack(weights, x, wiring)
    room = kernels.make_room(wiring)
    stride = kernels.stride_of(sizes)
    classes, values, value = max(sizes[-1], 2), aligned(BLOCKS_PER_PASS * stride), 0.0
    logits = np.zeros((classes, _PASS))
    odds = np.empty((classes, _PASS))
    highest = np.empty(_PASS)
    norm = np.empty(_PASS)
    for first in range(0, x.shape[1], _PASS):
        count, blocks = min(_PASS, x.shape[1] - first), blocks_in(x, first)
        kernels.forward_pass(single, x, wiring, first, values, room[1])
        for label in range(classes - sizes[-1], classes):
            _gather(values, stride - (classes - label) * WIDTH, stride, blocks, logits[label])
        for row in range(_PASS):
            highest[row], norm[row] = logits[0, row], 0.0 if row < count else 1.0
        for label in range(1, classes):
            for row in range(count):
                highest[row] = max(highest[row], logits[label, row])
        for label in range(classes):
            for row in range(count):
                odds[label, row] = _exp_twice(max((logits[label, row] - highest[row]) / 2, -LOG_NOISE_LIMIT))
                norm[row] += odds[label, row]
        value -= _sum_of_logs(norm)
        for label in range(classes - sizes[-1], classes):
            for row in range(_PASS):
                odds[label, row] = -odds[label, row] / norm[row] if row < count else 0.0
        for row in range(count):
            value += logits[y[0, first + row], row] - highest[row]
            odds[y[0, first + row], row] += 1
        for label in range(classes - sizes[-1], classes):
            _scatter(odds[label], room[0], stride - (classes - label) * WIDTH, stride, blocks)
        kernels.backward_pass(single, x, wiring, first, values, room)
    return np.array(value), kernels.gradient_of(room[2], wiring, len(weights))
