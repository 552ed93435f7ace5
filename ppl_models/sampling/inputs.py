"""The kernels' way in and out: blocks of rows, input warps and indexed features.

`wiring` is a plain tuple with the fields of `Wiring`. A warp's ramps are differences of min(position, k),
which takes two instructions for sixteen rows.
"""

from typing import Any

import numpy as np
from numba import njit

from ppl_models.arrays import Array
from ppl_models.model.terms.input_warp import RAMPS
from ppl_models.sampling.lanes import WIDTH, least, load, load_first, load_repeated, repeated, store, total

BLOCKS_PER_PASS = 12
ROWS_PER_PASS = BLOCKS_PER_PASS * WIDTH
inlined = njit(forceinline=True, error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)
compiled = njit(error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)


@inlined
def aligned(size: int) -> Array:
    """Return an empty single-precision array that begins on a cache line.

    Lanes that straddle two cache lines make a pass take half as long again.
    """
    room = np.empty(size + WIDTH, np.float32)
    skip = -np.int64(room.ctypes.data) // 4 % WIDTH
    return room[skip : skip + size]


@inlined
def padded(units: int) -> int:
    """Round a number of units up to whole sets of lanes."""
    return (units + WIDTH - 1) // WIDTH * WIDTH


@inlined
def blocks_in(x: Array, first: int) -> int:
    """Return the number of blocks of rows in the pass that begins at row `first`."""
    return padded(min(ROWS_PER_PASS, x.shape[1] - first)) // WIDTH


@inlined
def load_rows(table: Array, feature: int, first: int) -> Any:
    """Load one block of a feature's rows, with zeros past the last row."""
    rows = table.shape[1]
    if first + WIDTH <= rows:
        return load(table, feature * rows + first)
    return load_first(table, feature * rows + first, rows - first)


@inlined
def sums_size(wiring: Any) -> int:
    """Return the number of sums that the indexed features and the warps need."""
    return len(wiring[4]) * padded(wiring[0][1]) + len(wiring[2]) * (RAMPS + 1) * WIDTH


@compiled
def unpack(single: Array, table: int, wiring: Any) -> None:
    """Rearrange the weights for the forward pass.

    Indexed features' common values join the biases, and ramps' weights become those of minima.
    """
    sizes, _, _, ramps, levels = wiring[:5]
    biases, width = sizes[0] * sizes[1], padded(sizes[1])
    for feature in range(len(levels)):
        for unit in range(sizes[1]):
            single[np.uintp(biases + unit)] += (
                levels[feature, 0] * single[np.uintp(table + feature * width + unit)]
            )
            single[np.uintp(table + feature * width + unit)] *= levels[feature, 1]
    for warp in range(len(ramps)):
        at, constant, gain = table + len(levels) * width + warp * (RAMPS + 1), 0.0, ramps[warp, RAMPS]
        single[at + RAMPS] = 0
        for ramp in range(RAMPS):
            constant -= single[at + ramp] * ramps[warp, ramp]
            single[at + ramp] = gain * (single[at + ramp] - single[at + ramp + 1])
        single[at + RAMPS] = gain * constant


@compiled
def fill(single: Array, table: int, x: Array, wiring: Any, first: int, values: Array, stride: int) -> None:
    """Write one pass's inputs, warped, into `values`."""
    features, warped, blocks = wiring[0][0], wiring[2], blocks_in(x, first)
    for feature in range(features):
        for block in range(blocks):
            store(values, block * stride + feature * WIDTH, load_rows(x, feature, first + block * WIDTH))
    for warp in range(len(warped)):
        at = table + len(wiring[4]) * padded(wiring[0][1]) + warp * (RAMPS + 1)
        for block in range(blocks):
            position = load_rows(x, features + warp, first + block * WIDTH)
            here = block * stride + warped[warp] * WIDTH
            even, odd = load(values, here), load_repeated(single, at + RAMPS)
            for ramp in range(0, RAMPS, 2):
                even = even + load_repeated(single, at + ramp) * least(position, repeated(ramp + 1))
                odd = odd + load_repeated(single, at + ramp + 1) * least(position, repeated(ramp + 2))
            store(values, here, even + odd)


@compiled
def look_up(single: Array, table: int, wiring: Any, first: int, shifts: Array) -> bool:
    """Fill `shifts`, (row, unit), with what any indexed features add to the first layer."""
    levels, entries, starts = wiring[4:7]
    if not len(levels):
        return False
    for position in range(0, len(shifts), WIDTH):
        store(shifts, position, repeated(0.0))
    width, number = padded(wiring[0][1]), first // ROWS_PER_PASS
    for unit in range(0, width, WIDTH):
        for entry in range(np.uintp(starts[number]), np.uintp(starts[number + 1])):
            row = entries[entry, 0] * width + unit
            store(shifts, row, load(shifts, row) + load(single, table + entries[entry, 1] * width + unit))
    return True


@compiled
def add_to_lanes(shifts: Array, units: int, blocks: int, values: Array, at: int, stride: int) -> None:
    """Add the first layer's `shifts`, which are (row, unit), to its values."""
    width = padded(units)
    for block in range(blocks):
        for unit in range(units):
            for lane in range(WIDTH):
                values[np.uintp(block * stride + at + unit * WIDTH + lane)] += shifts[
                    np.uintp((block * WIDTH + lane) * width + unit)
                ]


@compiled
def accumulate(
    x: Array, wiring: Any, first: int, deltas: Array, stride: int, shifts: Array, sums: Array
) -> None:
    """Add to the sums of the indexed features, and then of the warps."""
    sizes, _, warped, _, levels, entries, starts = wiring[:7]
    blocks, width, number = blocks_in(x, first), padded(sizes[1]), first // ROWS_PER_PASS
    if len(levels):
        for block in range(blocks):
            for unit in range(sizes[1]):
                for lane in range(WIDTH):
                    shifts[np.uintp((block * WIDTH + lane) * width + unit)] = deltas[
                        np.uintp(block * stride + (sizes[0] + unit) * WIDTH + lane)
                    ]
        for unit in range(0, width, WIDTH):
            for entry in range(np.uintp(starts[number]), np.uintp(starts[number + 1])):
                at = entries[entry, 1] * width + unit
                store(sums, at, load(sums, at) + load(shifts, entries[entry, 0] * width + unit))
    for warp in range(len(warped)):
        at = len(levels) * width + warp * (RAMPS + 1) * WIDTH
        for ramp in range(0, RAMPS, 3):
            a = b = c = plain = repeated(0.0)
            for block in range(blocks):
                delta = load(deltas, block * stride + warped[warp] * WIDTH)
                position = load_rows(x, sizes[0] + warp, first + block * WIDTH)
                a, plain = a + delta * least(position, repeated(ramp + 1)), plain + delta
                b = b + delta * least(position, repeated(ramp + 2))
                c = c + delta * least(position, repeated(ramp + 3))
            here = at + ramp * WIDTH
            store(sums, here, load(sums, here) + a)
            store(sums, here + WIDTH, load(sums, here + WIDTH) + b)
            store(sums, here + 2 * WIDTH, load(sums, here + 2 * WIDTH) + c)
        store(sums, at + RAMPS * WIDTH, load(sums, at + RAMPS * WIDTH) + plain)


@compiled
def finish(sums: Array, wiring: Any, in_slots: Array, table: int) -> None:
    """Fill in the gradient's slots from `table` on, by the transpose of `unpack`."""
    sizes, _, _, ramps, levels = wiring[:5]
    biases, width = sizes[0] * sizes[1], padded(sizes[1])
    for slot in range(table, len(in_slots)):
        in_slots[slot] = 0
    for feature in range(len(levels)):
        for unit in range(sizes[1]):
            own = levels[feature, 1] * sums[np.uintp(feature * width + unit)]
            in_slots[np.uintp(table + feature * width + unit)] = (
                own + levels[feature, 0] * in_slots[np.uintp(biases + unit)]
            )
    for warp in range(len(ramps)):
        at, below = len(levels) * width + warp * (RAMPS + 1) * WIDTH, 0.0
        plain = total(load(sums, at + RAMPS * WIDTH))
        for ramp in range(RAMPS):
            above = np.float64(total(load(sums, at + ramp * WIDTH)))
            slope = ramps[warp, RAMPS] * (above - below - ramps[warp, ramp] * plain)
            in_slots[table + len(levels) * width + warp * (RAMPS + 1) + ramp], below = slope, above
