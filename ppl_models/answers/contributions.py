"""Shapley contributions of the original columns to each row's prediction.

Columns are switched from a background row to the row itself, in some order and in its reverse, which is exact
for up to two-way interactions. Each posterior draw takes its own backgrounds and orders, the same for every
row, so that together they cover the reference rows. The draw's main effects then correct for its few rows.
"""

from dataclasses import replace
from functools import cached_property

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


class _Switching:
    """One draw's backgrounds and orders, with all that follows from them for any row."""

    def __init__(
        self, staged: Staged, masks: Array, reference: Array, chosen: Array, rng: np.random.Generator
    ) -> None:
        columns, owners, reference = (
            len(masks),
            staged.by_value(masks.argmax(axis=0)),
            staged.shaped(reference),
        )
        ranks = rng.permuted(np.tile(np.arange(columns), (len(chosen), 1)), axis=1)
        self.staged, self.owners, self.ranks = staged, owners, np.vstack([ranks, columns - 1 - ranks])
        self.backgrounds = reference[:, np.tile(chosen, 2)]
        self.correction = _correction(staged, masks, reference, chosen)
        self.baseline = staged.per_unit(reference[:, chosen]).mean(axis=1) - self.correction.sum(axis=1)

    def contributions(self, x: Array) -> Array:
        """Return the contributions, as (response, column, row)."""
        taken = self.ranks.T[self.owners, :, None] < np.arange(
            self.ranks.shape[1] + 1
        )  # (value, order, step)
        own, others = (
            taken[:, None].astype(self.backgrounds.dtype),
            (~taken * self.backgrounds[:, :, None])[:, None],
        )
        shaped, pieces = self.staged.shaped(x), []
        for chunk in row_chunks(x.shape[1], _CELLS // taken[0].size):
            rises = np.diff(self.staged.per_unit(own * shaped[:, chunk, None, None] + others))
            pieces.append(np.take_along_axis(rises, self.ranks[None, None], axis=3).mean(axis=2))
        return np.concatenate(pieces, axis=1).swapaxes(1, 2) + self.correction[:, :, None]


def _correction(staged: Staged, masks: Array, reference: Array, chosen: Array) -> Array:
    """Return each main effect's mean over the few rows less that over all, as (response, column)."""
    anchors, shifts = reference[:, chosen[:_ANCHORS], None], []
    for features in masks:
        effect = staged.per_unit(staged.mixed(features, reference[:, None], anchors)).mean(axis=1)
        shifts.append(effect[:, chosen].mean(axis=1) - effect.mean(axis=1))
    return np.transpose(shifts)


class Explainer:
    """Explains rows by one posterior. What does not depend on the rows is worked out once."""

    def __init__(self, posterior: Posterior, encoder: Encoder, reference: Array) -> None:
        self.posterior, self.reference, self.names = posterior, reference, list(dict.fromkeys(encoder.names))
        self.masks = np.array([encoder.features_named(name) for name in self.names])
        self.drawn = posterior_functions(posterior, _DRAWS, np.random.default_rng(0))

    def _switchings(self, functions: list[FunctionDraw]) -> list[_Switching]:
        rows, rng = self.reference.shape[1], np.random.default_rng(0)
        count = min(np.clip(_STEPS // len(self.masks), *_BACKGROUNDS), rows)
        return [
            _Switching(
                Staged(function), self.masks, self.reference, (number * count + np.arange(count)) % rows, rng
            )
            for number, function in enumerate(functions)
        ]

    @cached_property
    def _at_centres(self) -> list[_Switching]:
        return self._switchings([replace(each, step=None) for each in self.drawn])

    @cached_property
    def _with_steps(self) -> list[_Switching]:
        return self._switchings(self.drawn)

    def explain(self, x: Array, sizes: Array | None, level: float | None) -> dict[str, Array]:
        """Return the baseline and the contributions by name, each (response, row), at these sizes."""
        size = np.broadcast_to(self.posterior.outcome.size if sizes is None else sizes, x.shape[1])
        baselines = np.array([each.baseline for each in self._at_centres])
        parts = np.array([each.contributions(x) for each in self._at_centres])
        baseline, mean = baselines.mean(axis=0)[:, None] * size, parts.mean(axis=0) * size
        # What the draws leave out of the prediction is shared by size: moderation, new levels, other draws.
        missed, reach = (
            self.posterior.sized(sizes).moments(x)[0] - baseline - mean.sum(axis=1),
            np.abs(mean) + 1e-300,
        )
        shift = missed[:, None] * (reach / reach.sum(axis=1, keepdims=True))
        values = {"baseline": baseline} | dict(
            zip(_apart_from("baseline", self.names), (mean + shift).swapaxes(0, 1), strict=True)
        )
        if level is not None:
            if any(each.step is not None for each in self.drawn):
                parts = np.array([each.contributions(x) for each in self._with_steps])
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
