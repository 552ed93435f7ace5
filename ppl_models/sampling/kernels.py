"""The tuned path: tanh layers and their gradient in single precision, sixteen rows at a time.

BLAS spends more time packing matrices this small than multiplying them. Here a block of rows holds
each unit's sixteen values in turn, inputs first, so a whole pass stays in the nearest cache.
"""

from typing import Any

import numpy as np

from ppl_models.arrays import Array
from ppl_models.sampling import inputs, lookups
from ppl_models.sampling.compiling import kernel
from ppl_models.sampling.inputs import BLOCKS_PER_PASS, ROWS_PER_PASS, aligned, compiled, inlined, load_rows
from ppl_models.sampling.lanes import WIDTH, greatest, least, load, load_repeated, repeated, store, total

_ABOVE = (0.13383980375444843, 3.4989962018247196e-3, 2.0661264682609042e-5, 1.3419824949737951e-8)
_BELOW = (0.46717301857391647, 2.589020684725114e-2, 3.291038579883705e-4, 7.80473059490483e-7)


@inlined
def _quartic(s: Any, c: tuple[float, ...]) -> Any:
    inner = (repeated(c[3]) * s + repeated(c[2])) * s + repeated(c[1])
    return (inner * s + repeated(c[0])) * s + repeated(1.0)


@inlined
def _tanh(x: Any) -> Any:
    """Return a minimax rational fit on [-9, 9], with relative error 2e-8 before rounding."""
    x = least(repeated(9.0), greatest(repeated(-9.0), x))
    return x * _quartic(x * x, _ABOVE) / _quartic(x * x, _BELOW)


@inlined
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


@inlined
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
                u = load(values, offset + read + source * WIDTH)
                v = load(values, offset + read + other * WIDTH)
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


@inlined
def _layers_size(sizes: Array) -> int:
    size = 0
    for layer in range(1, len(sizes)):
        size += sizes[layer] * (sizes[layer - 1] + 1)
    return size


@compiled
def unpack(weights: Array, x: Array, wiring: Any) -> Array:
    """Return the weights in single precision, in the slots that `wiring.order` gives them."""
    sizes, order, warped = wiring[:3]
    if len(x) != sizes[0] + len(warped) or len(weights) < _layers_size(sizes):
        raise ValueError("The inputs or the weights do not have the network's shape.")
    single = aligned(lookups.slots_and_cells(wiring))
    for slot in range(len(order)):
        single[slot] = weights[np.uintp(order[slot])]
    inputs.unpack(single, _layers_size(sizes), wiring)
    lookups.fill_cells(single, wiring)
    return single


@compiled
def forward_pass(single: Array, x: Array, wiring: Any, first: int, values: Array, shifts: Array) -> None:
    """Fill `values` with every unit's value, for one pass of rows from row `first` on."""
    sizes = wiring[0]
    stride, blocks = stride_of(sizes), inputs.blocks_in(x, first)
    inputs.fill(single, _layers_size(sizes), x, wiring, first, values, stride)
    lookups.add(single, wiring, first, values, stride, np.bool_(True))
    indexed = inputs.look_up(single, _layers_size(sizes), wiring, first, shifts)
    at = corner = 0
    for layer in range(1, len(sizes)):
        sources, units = sizes[layer - 1], sizes[layer]
        above, biases = at + sources * WIDTH, corner + units * sources
        for block in range(blocks):
            _multiply(
                single,
                corner,
                sources,
                1,
                units,
                sources,
                values,
                block * stride + at,
                block * stride + above,
            )
        if layer == 1 and indexed:
            inputs.add_to_lanes(shifts, units, blocks, values, above, stride)
        for offset in range(0, blocks * stride, stride):
            for unit in range(units):
                position = offset + above + unit * WIDTH
                summed = load(values, position) + load_repeated(single, biases + unit)
                store(values, position, _tanh(summed) if layer < len(sizes) - 1 else summed)
        at, corner = above, biases + units
    lookups.add(single, wiring, first, values, stride, np.bool_(False))


@compiled
def backward_pass(single: Array, x: Array, wiring: Any, first: int, values: Array, room: Any) -> None:
    """Add one pass's gradient to the room's sums.

    The room's `deltas` are laid out like `values`, with the outputs' filled in. Adds to its sums.
    """
    sizes, (deltas, shifts, sums) = wiring[0], room
    stride, blocks = stride_of(sizes), inputs.blocks_in(x, first)
    at, corner = stride - sizes[-1] * WIDTH, _layers_size(sizes)
    for layer in range(len(sizes) - 1, 0, -1):
        sources, units = sizes[layer - 1], sizes[layer]
        below, corner = at - sources * WIDTH, corner - units * (sources + 1)
        _accumulate(sums, corner, units, sources, deltas, at, values, below, stride, blocks)
        for block in range(blocks if layer > 1 or len(wiring[2]) or len(wiring[7]) else 0):
            here = block * stride + below
            _multiply(single, corner, 1, sources, sources, units, deltas, block * stride + at, here)
            for position in range(here, here + sources * WIDTH if layer > 1 else here, WIDTH):
                value = load(values, position)
                store(deltas, position, load(deltas, position) * (repeated(1.0) - value * value))
        at = below
    inputs.accumulate(x, wiring, first, deltas, stride, shifts, sums[_layers_size(sizes) * WIDTH :])
    lookups.accumulate(wiring, first, deltas, stride, sums[_links_start(wiring) :])


@inlined
def _links_start(wiring: Any) -> int:
    return _layers_size(wiring[0]) * WIDTH + inputs.sums_size(wiring)


@inlined
def stride_of(sizes: Array) -> int:
    """Return the distance from one block's values to the next's."""
    units = 0
    for size in sizes:
        units += size
    return units * WIDTH


@compiled
def make_room(wiring: Any) -> tuple[Array, Array, Array]:
    """Return deltas, the first layer's shifts by indexed features, and zeroed sums."""
    sizes = wiring[0]
    sums = aligned(_links_start(wiring) + inputs.padded(lookups.slots_and_cells(wiring)))
    for position in range(0, len(sums), WIDTH):
        store(sums, position, repeated(0.0))
    return aligned(BLOCKS_PER_PASS * stride_of(sizes)), aligned(ROWS_PER_PASS * inputs.padded(sizes[1])), sums


@compiled
def gradient_of(sums: Array, wiring: Any, weights: int) -> Array:
    """Return the gradient in the weights, from the sums of every pass."""
    order, size = wiring[1], _layers_size(wiring[0])
    in_slots, gradient = np.empty(len(order)), np.zeros(weights)
    for slot in range(size):
        in_slots[slot] = total(load(sums, slot * WIDTH))
    inputs.finish(sums[size * WIDTH :], wiring, in_slots, size)
    lookups.finish(sums[_links_start(wiring) :], wiring, in_slots)
    for slot in range(len(order)):
        gradient[np.uintp(order[slot])] += in_slots[slot]
    return gradient


@kernel
def forward(weights: Array, x: Array, *wiring: Array) -> tuple[Array, Array]:
    """Return outputs as (output, row), and the activations that `backward` needs."""
    x, sizes = np.ascontiguousarray(x), wiring[0]
    single, rows, stride = unpack(weights, x, wiring), x.shape[1], stride_of(sizes)
    values, outputs = aligned((rows + WIDTH - 1) // WIDTH * stride), np.empty((sizes[-1], rows))
    shifts = aligned(ROWS_PER_PASS * inputs.padded(sizes[1]))
    for first in range(0, rows, ROWS_PER_PASS):
        forward_pass(single, x, wiring, first, values[first // WIDTH * stride :], shifts)
    for unit in range(sizes[-1]):
        for row in range(rows):
            outputs[unit, row] = values[
                (row // WIDTH + 1) * stride + (unit - sizes[-1]) * WIDTH + row % WIDTH
            ]
    return outputs, values


@kernel
def backward(weights: Array, x: Array, values: Array, cotangent: Array, *wiring: Array) -> Array:
    """Return gradient in the weights of sum(cotangent * outputs)."""
    x, sizes, seeds = np.ascontiguousarray(x), wiring[0], np.ascontiguousarray(cotangent).astype(np.float32)
    single, room, stride = unpack(weights, x, wiring), make_room(wiring), stride_of(sizes)
    for first in range(0, x.shape[1], ROWS_PER_PASS):
        for block in range(inputs.blocks_in(x, first)):
            for unit in range(sizes[-1]):
                at = (block + 1) * stride + (unit - sizes[-1]) * WIDTH
                store(room[0], at, load_rows(seeds, unit, first + block * WIDTH))
        backward_pass(single, x, wiring, first, values[first // WIDTH * stride :], room)
    return gradient_of(room[2], wiring, len(weights))
