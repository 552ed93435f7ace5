"""Accumulated local effects (Apley and Zhu, 2020), which ask the model only about rows like those it saw."""

import numpy as np

from ppl_models.arrays import Array
from ppl_models.posterior.functions import FunctionDraw
from ppl_models.posterior.staged import Staged
from ppl_models.tables.columns import Number
from ppl_models.tables.encoder import Encoder

_NEAREST = 12


def local_effects(
    functions: list[FunctionDraw], encoder: Encoder, reference: Array, column: Number
) -> tuple[Array, Array]:
    """Return curves on the column's grid, (draw, response, point), and the sd that it adds, (draw, response).

    Each step of the grid is taken by the rows nearest to it. The curve's mean is the mean prediction.
    """
    grid, own = column.grid(), encoder.features_of(column)
    values = column.decode(reference[own])
    known = np.flatnonzero(~np.isnan(values))
    distance = np.abs(values[known] - (grid[1:] + grid[:-1])[:, None] / 2)
    nearest = known[distance.argsort(axis=1)[:, :_NEAREST]]
    donor = np.repeat(reference[:, :1], len(grid), axis=1)
    donor[own] = column.encode(grid)
    ends = np.array([np.arange(len(grid) - 1), np.arange(1, len(grid))])[..., None]
    by_draw = []
    for each in map(Staged, functions):
        shaped = each.shaped(reference)
        at_ends = each.per_unit(each.mixed(own, each.shaped(donor)[:, ends], shaped[:, None, nearest]))
        by_draw.append((at_ends[:, 1] - at_ends[:, 0], each.per_unit(shaped).mean(axis=1)))
    rises, means = map(np.array, zip(*by_draw, strict=True))
    at_rows = np.array([np.interp(values[known], grid, unit) for unit in np.eye(len(grid))])
    # Rows that rise by different amounts show how the column acts together with others.
    curves, joint = (_accumulated(each) for each in (rises.mean(axis=-1), rises.std(axis=-1)))
    sds = np.hypot((curves @ at_rows).std(axis=-1), (joint @ at_rows).std(axis=-1))
    return curves + (means - (curves @ at_rows).mean(axis=-1))[..., None], sds


def _accumulated(rises: Array) -> Array:
    return np.concatenate([np.zeros_like(rises[..., :1]), rises.cumsum(axis=-1)], axis=-1)
