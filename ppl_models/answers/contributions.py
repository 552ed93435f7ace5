"""Shapley contributions of the original columns to each row's prediction.

Columns are switched from a background row to the row itself, in some order and in its reverse, which is exact
for up to two-way interactions. Each posterior draw takes its own backgrounds and orders, the same for every
row, so that together they cover the reference rows. The draw's main effects then correct for its few rows.
"""

from dataclasses import replace

import numpy as np

from ppl_models.arrays import Array, row_chunks
from ppl_models.posterior.functions import FunctionDraw, posterior_functions
from ppl_models.posterior.posterior import Posterior
from ppl_models.posterior.staged import Staged
from ppl_models.tables.encoder import Encoder

_DRAWS = 48
_STEPS, _BACKGROUNDS = 240, (4, 50)  # Backgrounds times columns, for each draw.
_ANCHORS = 3
_CELLS = 12_000  # Mixed rows at a time, which then stay in the cache.


def _shapley(
    staged: Staged, masks: Array, x: Array, reference: Array, chosen: Array, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Return the baseline, (response,), and the contributions, (response, column, row)."""
    columns, owners, reference = len(masks), staged.by_value(masks.argmax(axis=0)), staged.shaped(reference)
    ranks = rng.permuted(np.tile(np.arange(columns), (len(chosen), 1)), axis=1)
    ranks, backgrounds = np.vstack([ranks, columns - 1 - ranks]), reference[:, np.tile(chosen, 2)]
    taken = ranks.T[owners, :, None] < np.arange(columns + 1)  # (value, order, step)
    own, others = taken[:, None].astype(reference.dtype), (~taken * backgrounds[:, :, None])[:, None]
    shaped, pieces = staged.shaped(x), []
    for chunk in row_chunks(x.shape[1], _CELLS // taken[0].size):
        rises = np.diff(staged.per_unit(own * shaped[:, chunk, None, None] + others))
        pieces.append(np.take_along_axis(rises, ranks[None, None], axis=3).mean(axis=2))
    correction = _correction(staged, masks, reference, chosen)
    baseline = staged.per_unit(reference[:, chosen]).mean(axis=1) - correction.sum(axis=1)
    return baseline, np.concatenate(pieces, axis=1).swapaxes(1, 2) + correction[:, :, None]


def _correction(staged: Staged, masks: Array, reference: Array, chosen: Array) -> Array:
    """Return each main effect's mean over the few rows less that over all, as (response, column)."""
    anchors, shifts = reference[:, chosen[:_ANCHORS], None], []
    for features in masks:
        effect = staged.per_unit(staged.mixed(features, reference[:, None], anchors)).mean(axis=1)
        shifts.append(effect[:, chosen].mean(axis=1) - effect.mean(axis=1))
    return np.transpose(shifts)


def _by_draw(functions: list[FunctionDraw], masks: Array, x: Array, reference: Array) -> tuple[Array, Array]:
    count, rows = min(np.clip(_STEPS // len(masks), *_BACKGROUNDS), reference.shape[1]), reference.shape[1]
    rng = np.random.default_rng(0)
    each = [
        _shapley(Staged(function), masks, x, reference, (number * count + np.arange(count)) % rows, rng)
        for number, function in enumerate(functions)
    ]
    return np.array([baseline for baseline, _ in each]), np.array([parts for _, parts in each])


def explain(
    posterior: Posterior, encoder: Encoder, x: Array, reference: Array, level: float | None
) -> dict[str, Array]:
    """Return the baseline and the contributions by name, each (response, row).

    The posterior has the rows' sizes.
    """
    names = list(dict.fromkeys(encoder.names))
    masks = np.array(encoder.names, object)[encoder.column_of_feature] == np.array(names, object)[:, None]
    drawn, size = posterior_functions(posterior, _DRAWS, np.random.default_rng(0)), posterior.outcome.size
    size = np.broadcast_to(size if posterior.sizes is None else posterior.sizes, x.shape[1])
    baselines, parts = _by_draw([replace(each, step=None) for each in drawn], masks, x, reference)
    baseline, mean = baselines.mean(axis=0)[:, None] * size, parts.mean(axis=0) * size
    # What the draws leave out of the prediction is shared by size: moderation, new levels and other draws.
    missed, sizes = posterior.moments(x)[0] - baseline - mean.sum(axis=1), np.abs(mean) + 1e-300
    shift = missed[:, None] * (sizes / sizes.sum(axis=1, keepdims=True))
    values = {"baseline": baseline} | dict(
        zip(_apart_from("baseline", names), (mean + shift).swapaxes(0, 1), strict=True)
    )
    if level is not None:
        if any(each.step is not None for each in drawn):
            parts = _by_draw(drawn, masks, x, reference)[1]
        # The ends of a new draw's range, which a few draws' plain quantiles would fall short of.
        ends = np.quantile(
            parts * size - parts.mean(axis=0) * size,
            [(1 - level) / 2, (1 + level) / 2],
            axis=0,
            method="weibull",
        )
        for at, name in enumerate(list(values)[1:]):
            values |= {
                f"{name}_{end}": values[name] + each[:, at]
                for end, each in zip(("lower", "upper"), ends, strict=True)
            }
    return values


def _apart_from(word: str, names: list[str]) -> list[str]:
    return [f"{name} (input)" if name == word else name for name in names]
