"""The kernels' lookups: each row adds a few cells of a table to an input or an output of the layers.

The tables end the single-precision weights: the lookups' own weights, and then the trend's cells. `wiring`
is a plain tuple with the fields of `Wiring`, whose last five are these links'.
"""

from typing import Any

import numpy as np

from ppl_models.arrays import Array
from ppl_models.sampling.inputs import ROWS_PER_PASS, compiled, inlined
from ppl_models.sampling.lanes import WIDTH


@inlined
def slots_and_cells(wiring: Any) -> int:
    """Return the number of the weights' slots and of the trend's cells together."""
    order, basis = wiring[1], wiring[10]
    width, _, cells = basis.shape
    return len(order) + width * cells


@compiled
def fill_cells(single: Array, wiring: Any) -> None:
    """Compute the trend's cells from its weights."""
    basis, slots = wiring[10], len(wiring[1])
    width, weights, cells = basis.shape
    for output in range(width):
        table = single[slots + output * cells :]
        for cell in range(cells):
            table[cell] = 0
        for weight in range(weights):
            value = single[slots - (width - output) * weights + weight]
            for cell in range(cells):
                table[cell] += value * basis[output, weight, cell]


@compiled
def add(single: Array, wiring: Any, first: int, values: Array, stride: int, to_inputs: bool) -> None:
    """Add one pass's looked-up values to the inputs, or else to the outputs."""
    units, cells, shares = wiring[7:10]
    for link in range(len(units)):
        if (units[link] < wiring[0][0]) == to_inputs:
            for row in range(min(ROWS_PER_PASS, cells.shape[1] - first)):
                at = np.uintp(row // WIDTH * stride + units[link] * WIDTH + row % WIDTH)
                values[at] += shares[link, first + row] * single[np.uintp(cells[link, first + row])]


@compiled
def accumulate(wiring: Any, first: int, deltas: Array, stride: int, sums: Array) -> None:
    """Add one pass's deltas to the sums of the cells that were read."""
    units, cells, shares = wiring[7:10]
    for link in range(len(units)):
        for row in range(min(ROWS_PER_PASS, cells.shape[1] - first)):
            at = np.uintp(row // WIDTH * stride + units[link] * WIDTH + row % WIDTH)
            sums[np.uintp(cells[link, first + row])] += shares[link, first + row] * deltas[at]


@compiled
def finish(sums: Array, wiring: Any, in_slots: Array) -> None:
    """Add the cells' sums to the gradient's slots, by the transpose of `fill_cells`."""
    transposed, slots = wiring[11], len(in_slots)
    width, cells, weights = transposed.shape
    for slot in range(slots):
        in_slots[slot] += sums[slot]
    for output in range(width):
        own = in_slots[slots - (width - output) * weights :]
        for cell in range(cells):
            value = sums[slots + output * cells + cell]
            for weight in range(weights):
                own[weight] += value * transposed[output, cell, weight]
