"""Shapley contributions of the original columns to each row's prediction.

Columns are switched from a background row to the row itself, in some order and in its reverse, which is exact
for up to two-way interactions. Each posterior draw takes its own backgrounds and orders, the same for every
row, so that together they cover the reference rows. The draw's main effects then correct for its few rows.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ppl_models.arrays import Array, row_chunks
from ppl_models.model.network import Network
from ppl_models.model.terms import Basis
from ppl_models.posterior.functions import Function, posterior_functions
from ppl_models.posterior.posterior import Posterior
from ppl_models.tables.encoder import Encoder

_DRAWS = 48
_STEPS, _BACKGROUNDS = 240, (4, 50)  # Backgrounds times columns, for each draw.
_ANCHORS = 3
_CELLS = 12_000  # Mixed rows at a time, which then stay in the cache.


@dataclass(frozen=True)
class _Game:
    """One function. What acts on a single column is done before rows are mixed, where the model allows."""

    function: Function
    masks: Array  # (column, feature)

    @cached_property
    def _split(self) -> bool:
        terms = self.function.single.description.network.terms
        return self.function.step is None and not any(isinstance(term, Basis) for term in terms)

    @cached_property
    def _rest(self) -> tuple[Network, Array]:
        single = self.function.single
        parts = {
            term: part for term, part in single.description.network.parts.items() if not term.shapes_inputs
        }
        weights = np.concatenate([single.weights[0, part] for part in parts.values()], dtype=np.float32)
        return Network(tuple(parts)), weights

    @cached_property
    def owners(self) -> Array:
        """The column of each value that `shaped` gives."""
        owners = self.masks.argmax(axis=0)
        if not self._split:
            return owners
        owners = self.function.single.own(owners)
        return np.append(owners, [owners[term.feature] for term in self._rest[0].lookups]).astype(int)

    def shaped(self, x: Array) -> Array:
        if not self._split:
            return x
        single = self.function.single
        network = single.description.network
        values = dict(
            zip(network.parts, network.run(single.weights[0], single.inputs(x)).values, strict=True)
        )
        return np.vstack(
            [values[term][0] for term in (network.layers, *self._rest[0].lookups)], dtype=np.float32
        )

    def values(self, shaped: Array) -> Array:
        """(response, ...) for one unit of size, from (value, ...)."""
        if not self._split:
            return self.function.per_unit(shaped)
        (network, weights), single = self._rest, self.function.single
        components = single.components(
            network.run(weights, shaped.reshape(len(shaped), -1)).outputs[None].astype(float)
        )
        return (components.outcome.responses(components)[0] / components.outcome.size).reshape(
            -1, *shaped.shape[1:]
        )

    def shapley(
        self, x: Array, reference: Array, chosen: Array, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        """The baseline, (response,), and the contributions, (response, column, row)."""
        columns, reference = len(self.masks), self.shaped(reference)
        ranks = rng.permuted(np.tile(np.arange(columns), (len(chosen), 1)), axis=1)
        ranks, backgrounds = np.vstack([ranks, columns - 1 - ranks]), reference[:, np.tile(chosen, 2)]
        taken = ranks.T[self.owners, :, None] < np.arange(columns + 1)  # (value, order, step)
        own, others = taken[:, None].astype(reference.dtype), (~taken * backgrounds[:, :, None])[:, None]
        shaped, pieces = self.shaped(x), []
        for chunk in row_chunks(x.shape[1], _CELLS // taken[0].size):
            rises = np.diff(self.values(own * shaped[:, chunk, None, None] + others))
            pieces.append(np.take_along_axis(rises, ranks[None, None], axis=3).mean(axis=2))
        correction = self._correction(reference, chosen)
        baseline = self.values(reference[:, chosen]).mean(axis=1) - correction.sum(axis=1)
        return baseline, np.concatenate(pieces, axis=1).swapaxes(1, 2) + correction[:, :, None]

    def _correction(self, reference: Array, chosen: Array) -> Array:
        """(response, column): by how much each main effect's mean differs between the few rows and all."""
        anchors, shifts = reference[:, chosen[:_ANCHORS], None], []
        for column in range(len(self.masks)):
            effect = self.values(
                np.where((self.owners == column)[:, None, None], reference[:, None], anchors)
            ).mean(axis=1)
            shifts.append(effect[:, chosen].mean(axis=1) - effect.mean(axis=1))
        return np.transpose(shifts)


def _by_draw(functions: list[Function], masks: Array, x: Array, reference: Array) -> tuple[Array, Array]:
    count, rows = min(np.clip(_STEPS // len(masks), *_BACKGROUNDS), reference.shape[1]), reference.shape[1]
    rng = np.random.default_rng(0)
    each = [
        _Game(function, masks).shapley(x, reference, (number * count + np.arange(count)) % rows, rng)
        for number, function in enumerate(functions)
    ]
    return np.array([baseline for baseline, _ in each]), np.array([parts for _, parts in each])


def explain(
    posterior: Posterior, encoder: Encoder, x: Array, reference: Array, level: float | None
) -> dict[str, Array]:
    """Columns of output. The posterior has the rows' sizes."""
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
    return encoder.targets.brief_columns(values)


def _apart_from(word: str, names: list[str]) -> list[str]:
    return [f"{name} (input)" if name == word else name for name in names]
