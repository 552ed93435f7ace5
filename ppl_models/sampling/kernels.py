"""The tuned path: tanh layers and their gradient in single precision, sixteen rows at a time.

BLAS spends more time packing matrices this small than multiplying them. Here a block of rows holds
each unit's sixteen values in turn, inputs first, so a whole pass stays in the nearest cache.
"""

from typing import Any

import numpy as np
from numba import njit

from ppl_models.arrays import Array
from ppl_models.sampling.lanes import WIDTH, clamp, load, load_repeated, repeated, store, total

BLOCKS_PER_PASS = 12
_ABOVE = (0.13383980375444843, 3.4989962018247196e-3, 2.0661264682609042e-5, 1.3419824949737951e-8)
_BELOW = (0.46717301857391647, 2.589020684725114e-2, 3.291038579883705e-4, 7.80473059490483e-7)
_inlined = njit(forceinline=True, error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)
_compiled = njit(error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)


@_inlined
def aligned(size: int) -> Array:
    """Lanes that straddle two cache lines make a pass take half as long again."""
    room = np.empty(size + WIDTH, np.float32)
    skip = -np.int64(room.ctypes.data) // 4 % WIDTH
    return room[skip : skip + size]


@_inlined
def _quartic(s: Any, c: tuple[float, ...]) -> Any:
    inner = (repeated(c[3]) * s + repeated(c[2])) * s + repeated(c[1])
    return (inner * s + repeated(c[0])) * s + repeated(1.0)


@_inlined
def _tanh(x: Any) -> Any:
    """A minimax rational fit on [-9, 9], with relative error 2e-8 before rounding."""
    x = clamp(x, repeated(-9.0), repeated(9.0))
    return x * _quartic(x * x, _ABOVE) / _quartic(x * x, _BELOW)


@_inlined
def _multiply(
    weights: Array,
    corner: int,
    down: int,
    across: int,
    units: int,
    sources: int,
    values: Array,
    read: int,
    write: int,
) -> None:
    """Write a matrix times one block's values. The strides `down` and `across` allow a transpose."""
    unit = 0
    while unit + 4 <= units:
        a = b = c = d = repeated(0.0)
        for source in range(sources):
            value, at = load(values, read + source * WIDTH), corner + unit * down + source * across
            a = a + load_repeated(weights, at) * value
            b = b + load_repeated(weights, at + down) * value
            c = c + load_repeated(weights, at + 2 * down) * value
            d = d + load_repeated(weights, at + 3 * down) * value
        store(values, write + unit * WIDTH, a)
        store(values, write + (unit + 1) * WIDTH, b)
        store(values, write + (unit + 2) * WIDTH, c)
        store(values, write + (unit + 3) * WIDTH, d)
        unit += 4
    while unit < units:
        a = repeated(0.0)
        for source in range(sources):
            a = a + load_repeated(weights, corner + unit * down + source * across) * load(
                values, read + source * WIDTH
            )
        store(values, write + unit * WIDTH, a)
        unit += 1


@_inlined
def _copy_to_block(table: Array, first_row: int, values: Array, write: int) -> None:
    units, rows = table.shape
    for unit in range(units):
        if first_row + WIDTH <= rows:
            store(values, write + unit * WIDTH, load(table, unit * rows + first_row))
        else:
            store(values, write + unit * WIDTH, repeated(0.0))
            for lane in range(rows - first_row):
                values[write + unit * WIDTH + lane] = table[unit, first_row + lane]


@_inlined
def _accumulate(
    sums: Array,
    corner: int,
    units: int,
    sources: int,
    deltas: Array,
    at: int,
    values: Array,
    read: int,
    stride: int,
    blocks: int,
) -> None:
    """Add delta times source to each weight's sixteen running sums, two units by two sources at once."""
    for unit in range(0, units, 2):
        twin = min(unit + 1, units - 1)
        for source in range(0, sources, 2):
            other = min(source + 1, sources - 1)
            upper, lower = corner + unit * sources, corner + twin * sources
            a, b = load(sums, (upper + source) * WIDTH), load(sums, (upper + other) * WIDTH)
            c, d = load(sums, (lower + source) * WIDTH), load(sums, (lower + other) * WIDTH)
            for block in range(blocks):
                offset = block * stride
                p, q = load(deltas, offset + at + unit * WIDTH), load(deltas, offset + at + twin * WIDTH)
                u, v = (
                    load(values, offset + read + source * WIDTH),
                    load(values, offset + read + other * WIDTH),
                )
                a, b, c, d = a + p * u, b + p * v, c + q * u, d + q * v
            store(sums, (upper + source) * WIDTH, a)
            store(sums, (upper + other) * WIDTH, b)
            store(sums, (lower + source) * WIDTH, c)
            store(sums, (lower + other) * WIDTH, d)
    for unit in range(units):
        bias = (corner + units * sources + unit) * WIDTH
        a = load(sums, bias)
        for block in range(blocks):
            a = a + load(deltas, block * stride + at + unit * WIDTH)
        store(sums, bias, a)


@_compiled
def require_shapes(weights: Array, x: Array, sizes: Array) -> None:
    if x.shape[0] != sizes[0] or len(weights) < np.sum(sizes[1:] * (sizes[:-1] + 1)):
        raise ValueError("The inputs or the weights do not have the network's shape.")


@_compiled
def forward_blocks(single: Array, x: Array, sizes: Array, first: int, blocks: int, values: Array) -> None:
    """Fill `values` with every unit's value, for `blocks` blocks of rows from block `first` on."""
    stride = sizes.sum() * WIDTH
    for block in range(blocks):
        _copy_to_block(x, (first + block) * WIDTH, values, block * stride)
    at = corner = 0
    for layer in range(1, len(sizes)):
        sources, units = sizes[layer - 1], sizes[layer]
        above, biases = at + sources * WIDTH, corner + units * sources
        for offset in range(0, blocks * stride, stride):
            _multiply(single, corner, sources, 1, units, sources, values, offset + at, offset + above)
            for unit in range(units):
                position = offset + above + unit * WIDTH
                summed = load(values, position) + load_repeated(single, biases + unit)
                store(values, position, _tanh(summed) if layer < len(sizes) - 1 else summed)
        at, corner = above, biases + units


@_compiled
def backward_blocks(
    single: Array, sizes: Array, blocks: int, values: Array, deltas: Array, sums: Array
) -> None:
    """`deltas` is laid out like `values`, with the outputs' cotangents filled in. Adds to `sums`."""
    stride = sizes.sum() * WIDTH
    at, corner = stride - sizes[-1] * WIDTH, 0
    for layer in range(1, len(sizes)):
        corner += sizes[layer] * (sizes[layer - 1] + 1)
    for layer in range(len(sizes) - 1, 0, -1):
        sources, units = sizes[layer - 1], sizes[layer]
        below, corner = at - sources * WIDTH, corner - units * (sources + 1)
        _accumulate(sums, corner, units, sources, deltas, at, values, below, stride, blocks)
        for block in range(blocks if layer > 1 else 0):
            here = block * stride + below
            _multiply(single, corner, 1, sources, sources, units, deltas, block * stride + at, here)
            for position in range(here, here + sources * WIDTH, WIDTH):
                value = load(values, position)
                store(deltas, position, load(deltas, position) * (repeated(1.0) - value * value))
        at = below


@_compiled
def empty_sums(weights: int) -> Array:
    sums = aligned(weights * WIDTH)
    for weight in range(weights):
        store(sums, weight * WIDTH, repeated(0.0))
    return sums


@_compiled
def totals(sums: Array) -> Array:
    gradient = np.empty(len(sums) // WIDTH)
    for weight in range(len(gradient)):
        gradient[weight] = total(load(sums, weight * WIDTH))
    return gradient


@njit(error_model="numpy")
def forward(weights: Array, x: Array, sizes: Array) -> tuple[Array, Array]:
    """Outputs as (output, row), and the activations that `backward` needs."""
    single, x = weights.astype(np.float32), np.ascontiguousarray(x)
    require_shapes(weights, x, sizes)
    rows, stride = x.shape[1], sizes.sum() * WIDTH
    blocks = (rows + WIDTH - 1) // WIDTH
    values, outputs = aligned(blocks * stride), np.empty((sizes[-1], rows))
    for first in range(0, blocks, BLOCKS_PER_PASS):
        forward_blocks(
            single, x, sizes, first, min(BLOCKS_PER_PASS, blocks - first), values[first * stride :]
        )
    for unit in range(sizes[-1]):
        for row in range(rows):
            outputs[unit, row] = values[
                (row // WIDTH + 1) * stride + (unit - sizes[-1]) * WIDTH + row % WIDTH
            ]
    return outputs, values


@njit(error_model="numpy")
def backward(weights: Array, values: Array, sizes: Array, cotangent: Array) -> Array:
    """Gradient in the weights of sum(cotangent * outputs)."""
    single, seeds = weights.astype(np.float32), np.ascontiguousarray(cotangent).astype(np.float32)
    stride = sizes.sum() * WIDTH
    sums, deltas = empty_sums(len(weights)), aligned(BLOCKS_PER_PASS * stride)
    for first in range(0, len(values) // stride, BLOCKS_PER_PASS):
        blocks = min(BLOCKS_PER_PASS, len(values) // stride - first)
        for block in range(blocks):
            _copy_to_block(seeds, (first + block) * WIDTH, deltas, (block + 1) * stride - sizes[-1] * WIDTH)
        backward_blocks(single, sizes, blocks, values[first * stride :], deltas, sums)
    return totals(sums)
