"""A function in two stages, for questions that mix the columns of different rows.

Warps and groups' shifts act on one column each, and on wide tables they are most of the work. So rows are
shaped once, and what is mixed is their shaped values.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ppl_models.arrays import Array
from ppl_models.model.inputs import Inputs
from ppl_models.model.network import Network
from ppl_models.model.terms import InputWarp, Outlook, Paths
from ppl_models.posterior.functions import FunctionDraw


@dataclass(frozen=True)
class Staged:
    """A function split into the terms that shape its inputs and the rest.

    Rows may run along several axes. If no term shapes the inputs, they stay as they are.
    """

    function: FunctionDraw

    @property
    def _network(self) -> Network:
        return self.function.single.description.network

    @cached_property
    def _shapes(self) -> bool:
        if self._network.find(Paths) or self._network.find(Outlook):  # These read several columns together.
            return False
        return any(term.shapes_inputs for term in self._network.parts)

    @cached_property
    def _rest(self) -> Network:
        return Network(tuple(term for term in self._network.parts if not term.shapes_inputs))

    def _of_rest(self, weights: Array) -> Array:
        parts = self._network.parts
        return np.concatenate([weights[parts[term]] for term in self._rest.parts], dtype=np.float32)

    def by_value(self, by_feature: Array) -> Array:
        """Return, for each shaped value, the entry of the feature that it comes from."""
        if not self._shapes:
            return by_feature
        own = self.function.single.own(by_feature)
        further = [
            at for term in self._network.parts if isinstance(term, InputWarp) for at in term.further_inputs
        ]
        own = np.concatenate([own, own[further]])
        moves = [] if self.function.step is None else [own]
        return np.concatenate([*moves, own, own[[term.feature for term in self._rest.lookups]]])

    def shaped(self, x: Array) -> Array:
        """Return, stacked, any step's move of the layers' inputs, those inputs, and the lookups' places."""
        if not self._shapes:
            return x
        network, single, step = self._network, self.function.single, self.function.step
        inputs = single.inputs(x.reshape(len(x), -1))

        def seen_at(weights: Array) -> list[Array]:
            values = dict(zip(network.parts, network.run(weights, inputs).values, strict=True))
            return [values[term][0] for term in (network.layers, *self._rest.lookups)]

        seen = seen_at(single.weights[0])
        # Shaping is linear in its weights.
        moves = [] if step is None else [seen_at(single.weights[0] + step)[0] - seen[0]]
        shaped = np.vstack([*moves, *seen], dtype=np.float32)
        return shaped.reshape(len(shaped), *x.shape[1:])

    def mixed(self, features: Array, donor: Array, x: Array) -> Array:
        """Return shaped rows that take the masked `features` from `donor`, and the others from `x`."""
        taken = self.by_value(features).reshape(-1, *[1] * (x.ndim - 1))
        return np.where(taken, donor, x)

    def outputs(self, shaped: Array) -> Array:
        """Return the outputs for shaped rows, as (output, row)."""
        flat, rest, step = shaped.reshape(len(shaped), -1), self._rest, self.function.step
        if not self._shapes:
            return self.function.outputs(flat)
        width = rest.layers.sizes[0]
        moves, dense, places = np.split(flat, [0, width] if step is None else [width, 2 * width])
        inputs = Inputs(dense)
        for term, place in zip(rest.lookups, places, strict=True):
            inputs = term.with_place(inputs, place)
        run = rest.run(self._of_rest(self.function.single.weights[0]), inputs)
        outputs = run.outputs if step is None else rest.linearised(run, self._of_rest(step), moves)
        return outputs.astype(float)

    def response(self, shaped: Array) -> Array:
        """Return the responses for shaped rows, at a typical size."""
        components = self.function.single.components(self.outputs(shaped)[None])
        flat = components.outcome.responses(components)[0]
        return flat.reshape(len(flat), *shaped.shape[1:])

    def per_unit(self, shaped: Array) -> Array:
        """Return the responses for one unit of exposure or one trial."""
        return self.response(shaped) / self.function.single.description.outcome.size
