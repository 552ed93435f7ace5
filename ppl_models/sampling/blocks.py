"""Arithmetic on blocks of a flat single-precision array, whose rows are whole sets of lanes."""

from typing import Any

import numpy as np

from ppl_models.arrays import Array
from ppl_models.sampling.compiling import compiled, inlined
from ppl_models.sampling.lanes import WIDTH, greatest, least, load, load_repeated, repeated, store

TILE = 4  # Rows of a product that are worked on at once.
_ABOVE = (0.13383980375444843, 3.4989962018247196e-3, 2.0661264682609042e-5, 1.3419824949737951e-8)
_BELOW = (0.46717301857391647, 2.589020684725114e-2, 3.291038579883705e-4, 7.80473059490483e-7)


@compiled
def zeros(size: int) -> Array:
    """Return zeros that begin on a cache line. Lanes that straddle two lines take half as long again."""
    room = np.zeros(size + WIDTH, np.float32)
    skip = -np.int64(room.ctypes.data) // 4 % WIDTH
    return room[skip : skip + size]


@compiled
def add_product(
    result: Array, left: Array, right: Array, shape: tuple[int, int, int], strides: tuple[int, int, int, int]
) -> None:
    """Add `left` times `right` to `result`. BLAS would spend longer packing matrices as small as these.

    `shape` is the result's rows and columns, and the inner length. Rows are rounded up to whole tiles, and
    columns to whole lanes. `strides` are of the result's rows, the left's rows and columns, and the right's
    rows.
    """
    (rows, columns, inner), (result_down, down, across, right_down) = shape, strides
    for row in range(0, rows, TILE):
        for column in range(0, columns, WIDTH):
            at = row * result_down + column
            a, b = load(result, at), load(result, at + result_down)
            c, d = load(result, at + 2 * result_down), load(result, at + 3 * result_down)
            for k in range(inner):
                lanes, source = load(right, k * right_down + column), row * down + k * across
                a = a + load_repeated(left, source) * lanes
                b = b + load_repeated(left, source + down) * lanes
                c = c + load_repeated(left, source + 2 * down) * lanes
                d = d + load_repeated(left, source + 3 * down) * lanes
            store(result, at, a)
            store(result, at + result_down, b)
            store(result, at + 2 * result_down, c)
            store(result, at + 3 * result_down, d)


@inlined
def _quartic(s: Any, c: tuple[float, ...]) -> Any:
    inner = (repeated(c[3]) * s + repeated(c[2])) * s + repeated(c[1])
    return (inner * s + repeated(c[0])) * s + repeated(1.0)


@inlined
def tanh(x: Any) -> Any:
    """Return a minimax rational fit on [-9, 9], with relative error 2e-8 before rounding."""
    x = least(repeated(9.0), greatest(repeated(-9.0), x))
    return x * _quartic(x * x, _ABOVE) / _quartic(x * x, _BELOW)
