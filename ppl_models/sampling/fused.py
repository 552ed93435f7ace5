"""Layers, normal or Student-t noise and their gradient in one sweep over the rows.

Left to PyTensor, each row's exp and two logs cost as much as the layers. Here the exp is a polynomial that
vectorises, and one log serves eight rows. All of it but the layers is in double precision.
"""

import math

import numpy as np
from numba import njit

from ppl_models.arrays import Array
from ppl_models.outcomes.continuous import LOG_NOISE_LIMIT
from ppl_models.sampling import kernels
from ppl_models.sampling.kernels import BLOCKS_PER_PASS, aligned
from ppl_models.sampling.lanes import WIDTH

_PASS = BLOCKS_PER_PASS * WIDTH
_PER_LOG = 8
_TAYLOR = tuple(1 / math.factorial(power) for power in range(11, -1, -1))
_inlined = njit(forceinline=True, error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)


@_inlined
def _exp_twice(x: float) -> float:
    """exp(2 x) as exp(x / 32) ** 64, with relative error under 2e-12 up to the limit on log noise."""
    value, small = 0.0, x / 32
    for coefficient in _TAYLOR:
        value = value * small + coefficient
    for _ in range(6):
        value *= value
    return value


@_inlined
def _sum_of_logs(values: Array) -> float:
    found, groups = 0.0, _PASS // _PER_LOG
    for group in range(groups):
        product = 1.0
        for member in range(_PER_LOG):
            product *= values[group + member * groups]
        found += math.log(product)
    return found


@_inlined
def _gather(values: Array, at: int, stride: int, blocks: int, rows: Array) -> None:
    for block in range(blocks):
        for lane in range(WIDTH):
            rows[block * WIDTH + lane] = values[np.uintp(at + block * stride + lane)]


@_inlined
def _scatter(rows: Array, values: Array, at: int, stride: int, blocks: int) -> None:
    for block in range(blocks):
        for lane in range(WIDTH):
            values[np.uintp(at + block * stride + lane)] = rows[block * WIDTH + lane]


@njit(error_model="numpy")
def log_likelihood(
    weights: Array, x: Array, sizes: Array, y: Array, noise: Array, floor: Array, inverse_freedom: Array
) -> tuple[Array, Array, Array, Array]:
    """The log likelihood less its constant, and its gradients in `weights`, `noise` and `inverse_freedom`.

    An inverse freedom of zero is normal noise. Outputs beyond the targets' are logs of noise factors.
    """
    single, x, y = weights.astype(np.float32), np.ascontiguousarray(x), np.ascontiguousarray(y)
    kernels.require_shapes(weights, x, sizes)
    targets, rows = y.shape
    stride, varying = sizes.sum() * WIDTH, sizes[-1] > targets
    values, deltas = aligned(BLOCKS_PER_PASS * stride), aligned(BLOCKS_PER_PASS * stride)
    sums, value = kernels.empty_sums(len(weights)), 0.0
    in_noise, in_inverse = np.zeros(targets), np.zeros(targets)
    mean, log_factor, factor = np.empty(_PASS), np.zeros(_PASS), np.ones(_PASS)
    variance, excess, pull, in_log_scale = np.empty(_PASS), np.empty(_PASS), np.empty(_PASS), np.empty(_PASS)
    for first in range(0, rows, _PASS):
        count = min(_PASS, rows - first)
        blocks = (count + WIDTH - 1) // WIDTH
        kernels.forward_blocks(single, x, sizes, first // WIDTH, blocks, values)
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
        kernels.backward_blocks(single, sizes, blocks, values, deltas, sums)
    return np.array(value), kernels.totals(sums), in_noise, in_inverse
