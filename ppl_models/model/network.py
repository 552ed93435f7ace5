"""The predictor: a chain of terms over one flat vector of weights, with its derivatives in NumPy."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from ppl_models.arrays import Array, row_chunks
from ppl_models.errors import InputError
from ppl_models.model.inputs import Inputs
from ppl_models.model.terms import TERMS, Blueprint, Direct, Layers, Lookup, Term
from ppl_models.options.readers import MOST_WEIGHTS

_ROWS_AT_ONCE, _COMPONENTS_AT_ONCE = 512, 32


class Pass(NamedTuple):
    """The values of one run of the network on some rows."""

    weights: Array
    values: list[list[Array]]  # Each term's. A lookup's begin with its place.
    outputs: Array  # (output, row)
    gain: Array | None = None  # As in `Inputs`.


@dataclass(frozen=True)
class Network:
    """A chain of terms over one vector of weights, which may be complex."""

    terms: tuple[Term, ...]

    @classmethod
    def of(cls, blueprint: Blueprint) -> "Network":
        """Build each term that the blueprint calls for."""
        terms = []
        for kind in TERMS:
            for term in kind.all_of(blueprint):
                terms.append(term)
                blueprint = term.passes_on(blueprint)
        if (size := sum(term.size for term in terms if isinstance(term, Layers | Direct))) > MOST_WEIGHTS:
            raise InputError(
                f"The network would have {size:,} weights; the limit is {MOST_WEIGHTS:,}. "
                "Use narrower hidden layers or ignore some columns."
            )
        return cls(tuple(terms))

    @cached_property
    def parts(self) -> dict[Term, slice]:
        """The terms that have weights, and where those lie."""
        terms = [term for term in self.terms if term.size]
        ends = pairwise(accumulate((term.size for term in terms), initial=0))
        return {term: slice(*span) for term, span in zip(terms, ends, strict=True)}

    @cached_property
    def layers(self) -> Layers:
        """The term of hidden layers and outputs, which every network has."""
        return next(term for term in self.terms if isinstance(term, Layers))

    def find[T: Term](self, kind: type[T]) -> T | None:
        """Return its term of this kind, if it has one."""
        return next((term for term in self.terms if isinstance(term, kind)), None)

    @cached_property
    def size(self) -> int:
        """The number of weights."""
        return sum(term.size for term in self.terms)

    @cached_property
    def lookups(self) -> tuple[Lookup, ...]:
        """The terms that read a table by a row's level or time."""
        return tuple(term for term in self.terms if isinstance(term, Lookup))

    @cached_property
    def blocked(self) -> tuple[Lookup, ...]:
        """The lookups with so many levels that the Laplace method eliminates them in blocks."""
        return tuple(term for term in self.lookups if term.blocked)

    @cached_property
    def dense(self) -> Array:
        """The positions of the weights that are not in `blocked` terms."""
        spans = (part for term, part in self.parts.items() if term not in self.blocked)
        return np.concatenate([np.arange(part.start, part.stop) for part in spans])

    @cached_property
    def _row_parts(self) -> dict[Term, slice]:
        """Where each term lies in gradients by row: the dense weights, then each row's own in the blocked
        terms.
        """
        sizes = {term: term.size for term in self.parts if term not in self.blocked}
        sizes |= {term: term.width for term in self.blocked}
        ends = pairwise(accumulate(sizes.values(), initial=0))
        return {term: slice(*span) for term, span in zip(sizes, ends, strict=True)}

    def own_weights(self, inputs: Inputs) -> Array:
        """Return each row's own weights in the blocked terms, as (slot, row) positions among those terms'
        weights.
        """
        first, slots = 0, []
        for term in self.blocked:
            starts = first + np.arange(0, term.size, term.size // term.width)
            slots.append(starts[:, None] + term.cells(term.place_in(inputs))[0])
            first += term.size
        return np.vstack(slots) if slots else np.zeros((0, 0), int)

    @property
    def hidden(self) -> tuple[int, ...]:
        """The hidden layers' widths."""
        return self.layers.hidden

    @property
    def outputs(self) -> int:
        """The number of outputs."""
        return self.layers.outputs

    @property
    def title(self) -> str:
        """The network's name in a model's title."""
        return next(term.title for term in self.terms if term.title)

    @property
    def rows_per_chunk(self) -> int:
        """Rows whose gradients take about 8 MB."""
        return max(256, 1_000_000 // len(self.dense))

    @cached_property
    def _parents(self) -> dict[str, str]:
        return {name: parent for term in self.parts for name, parent in term.parents().items()}

    @cached_property
    def classes(self) -> tuple[str, ...]:
        """The names of the scales."""
        own = (
            name
            for term in sorted(self.parts, key=lambda term: term.shapes_inputs)
            for name in term.classes()
        )
        return tuple(dict.fromkeys((*own, *self._parents.values())))

    @cached_property
    def parent(self) -> Array:
        """For each class, the position of a further scale that multiplies its own, or -1."""
        return np.array(
            [
                self.classes.index(self._parents[name]) if name in self._parents else -1
                for name in self.classes
            ]
        )

    @cached_property
    def heavy(self) -> Array:
        """Which weights have heavy tails."""
        return np.concatenate([term.heavy() for term in self.parts])

    @cached_property
    def weight_class(self) -> Array:
        """Each weight's position among the `classes`."""
        number = {name: index for index, name in enumerate(self.classes)}
        return np.array([number[name] for term in self.parts for name in term.classes()])

    @cached_property
    def unit(self) -> Array:
        """Each weight's prior sd at scale 1."""
        return np.concatenate([term.unit() for term in self.parts])

    def whole_scale(self, scale: Array) -> Array:
        """Return each class's scale, times its parent's."""
        return scale * np.where(self.parent < 0, 1, scale[..., self.parent])

    def prior_sd(self, scale: Array) -> Array:
        """Return each weight's prior sd, for scales that are (..., class)."""
        return self.whole_scale(scale)[..., self.weight_class] * self.unit

    def sum_by_class(self, values: Array) -> Array:
        """Return, for each class, the sum of values over the weights that its scale multiplies."""
        own, children = np.bincount(self.weight_class, values, len(self.classes)), self.parent >= 0
        return own + np.bincount(self.parent[children], own[children], len(own))

    def prepare(self, x: Array) -> Inputs:
        """Return what the terms read of encoded rows, (feature, row).

        It needs no weights, so is done once.
        """
        inputs = Inputs(np.ascontiguousarray(x))
        for term in self.terms:
            inputs = term.prepare(inputs)
        if taken := [term.feature for term in self.lookups if term.takes_feature]:
            inputs = inputs.with_dense(inputs.dense.copy())
            inputs.dense[taken] = 0
        return inputs

    def run(self, weights: Array, inputs: Inputs) -> Pass:
        """Run the network forwards, and keep what its derivatives need."""
        values, added = [], []
        for term, part in self.parts.items():
            if isinstance(term, Lookup):
                place = term.place_in(inputs)
                values.append([place, self._looked_up(term, weights[part], place, inputs.dense)])
            else:
                values.append(term.values(weights[part], inputs))
            if term.shapes_inputs:
                inputs = inputs.with_dense(values[-1][-1])
            else:
                added.append(values[-1][-1])
        return Pass(weights, values, inputs.finished(sum(added[1:], added[0])), inputs.gain)

    def values_by_term(self, weights: Array, x: Array) -> dict[Term, list[Array]]:
        """Return each term's `values` at encoded rows."""
        return dict(zip(self.parts, self.run(weights, self.prepare(x)).values, strict=True))

    def run_many(self, weights: Array, inputs: Inputs) -> Array:
        """Return the outputs, (component, output, row), for weights that are (component, weight)."""
        added = []
        for term, part in self.parts.items():
            if isinstance(term, Lookup):
                value = self._looked_up(
                    term, weights[:, part].astype(float), term.place_in(inputs), inputs.dense
                )
            else:
                value = term.many_values(weights[:, part], inputs)
            if term.shapes_inputs:
                inputs = inputs.with_dense(value)
            else:
                added.append(value)
        return inputs.finished(sum(added[1:], added[0]))

    def run_each(self, weights: Array, inputs: Inputs) -> Iterator[Array]:
        """Yield each component's outputs, as `run_many` gives them, holding only a few at a time."""
        pieces = [inputs.take(chunk) for chunk in row_chunks(inputs.dense.shape[-1], _ROWS_AT_ONCE)]
        for some in row_chunks(len(weights), _COMPONENTS_AT_ONCE):
            yield from np.concatenate([self.run_many(weights[some], each) for each in pieces], axis=-1)

    def _looked_up(self, term: Lookup, weights: Array, place: Array, x: Array | None) -> Array:
        """Return a lookup's value as all the outputs; or, if it shapes the inputs, added to `x`."""
        count = self.layers.sizes[0] if term.shapes_inputs else self.outputs
        value = np.zeros((*weights.shape[:-1], count, len(place)), weights.dtype)
        value[..., term.first : term.first + term.width, :] = term.look_up(weights, place)
        return value + x if term.shapes_inputs and x is not None else value

    def pull_back(self, run: Pass, cotangent: Array, by_row: bool = False) -> Array:
        """Return the gradient of sum(cotangent * outputs) in the weights: (weight,), or `by_row` (weight,
        row).
        """
        parts = self._row_parts if by_row else self.parts
        size = max(part.stop for part in parts.values())
        gradient = np.empty((size, cotangent.shape[1]) if by_row else size, run.outputs.dtype)
        cotangent = (cotangent if run.gain is None else cotangent * run.gain).astype(
            gradient.dtype, copy=False
        )
        terms, in_inputs = list(self.parts.items()), np.zeros((), gradient.dtype)
        for position, (term, part) in reversed(list(enumerate(terms))):
            weights, seed = run.weights[part], in_inputs if term.shapes_inputs else cotangent
            pulled = term.pull_back(weights, run.values[position], seed, gradient[parts[term]])
            if any(earlier.shapes_inputs for earlier, _ in terms[:position]):
                in_inputs = term.to_inputs(weights, pulled) + (0 if term.shapes_inputs else in_inputs)
        return gradient

    def output_gradients(self, run: Pass, output: int) -> Array:
        """Return one output's gradient in the weights, as (weight, row)."""
        cotangent = np.zeros_like(run.outputs)
        cotangent[output] = 1
        return self.pull_back(run, cotangent, by_row=True)

    def linearised(self, run: Pass, step: Array, moved: Array | None = None) -> Array:
        """Return outputs at weights + step, and at inputs that have `moved`, to first order."""
        outputs = run.outputs
        for (term, part), values in zip(self.parts.items(), run.values, strict=True):
            if isinstance(term, Lookup):
                change = self._looked_up(term, step[part], values[0], moved)
            else:
                change = term.push_forward(run.weights[part], values, step[part], moved)
            if term.shapes_inputs:
                moved = change
            else:
                outputs = outputs + (change if run.gain is None else change * run.gain)
        return outputs
