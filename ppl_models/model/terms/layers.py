"""Layers of tanh units, then linear outputs."""

from dataclasses import dataclass, fields
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from ppl_models.arrays import CELLS_IN_CACHE, Array, row_chunks
from ppl_models.model.inputs import Inputs
from ppl_models.model.terms.base import NOISE_CLASS, Blueprint, Term, input_class, outer

ALL_INPUTS = "all_inputs"


@dataclass(frozen=True)
class Layers(Term):
    """A multilayer perceptron. Its weights are each layer's (unit, source) matrix, and then its biases."""

    columns: tuple[str, ...]
    column_of_feature: tuple[int, ...]
    hidden: tuple[int, ...]
    outputs: int
    noise_outputs: int = 0
    regularisation: str = "ard"
    flexible: bool = False
    shared_scales: bool = False

    @classmethod
    def of(cls, blueprint: Blueprint) -> Self:
        return cls(*(getattr(blueprint, field.name) for field in fields(cls)))

    @property
    def title(self) -> str:
        shape = " x ".join(map(str, self.hidden)) + " tanh" if self.hidden else "linear"
        shape = f"flexible {shape}" if self.flexible else shape
        return shape if self.regularisation == "ard" else f"{shape}, no ARD"

    @property
    def notes(self) -> list[str]:
        heavy = (
            ["first-layer weights are sd * r * sqrt(1 + r^2) / 2, r ~ Normal(0, 1)"] if self.flexible else []
        )
        return [*heavy, f"{ALL_INPUTS} multiplies each input's scale"] if self.shared_scales else heavy

    @property
    def sizes(self) -> tuple[int, ...]:
        """The number of inputs, of each layer's units, and of outputs."""
        return (len(self.column_of_feature), *self.hidden, self.outputs)

    @cached_property
    def size(self) -> int:
        return sum(units * (sources + 1) for sources, units in pairwise(self.sizes))

    @cached_property
    def _spans(self) -> list[tuple[slice, tuple[int, int], slice]]:
        """Where each layer's matrix lies, its shape, and where its biases lie."""
        spans, start = [], 0
        for sources, units in pairwise(self.sizes):
            middle = start + units * sources
            spans.append((slice(start, middle), (units, sources), slice(middle, middle + units)))
            start = middle + units
        return spans

    def split(self, weights: Array) -> list[tuple[Array, Array]]:
        """Return views of each layer's (matrix, biases). Further axes of `weights` are kept last."""
        rest = weights.shape[1:]
        return [
            (weights[matrix].reshape(shape + rest), weights[biases]) for matrix, shape, biases in self._spans
        ]

    def blocks(self, weights: Array) -> list[Array]:
        return [block for layer in self.split(weights) for block in layer]

    def matrices(self, positions: Array) -> list[Array]:
        return [np.column_stack(layer) for layer in self.split(positions)]

    def classes(self) -> Array:
        names = np.full(self.size, "weights", dtype=object)
        if self.regularisation == "shared":
            return names
        (inputs, biases), *later = layers = self.split(names)
        by_column = [input_class(self.columns[column]) for column in self.column_of_feature]
        inputs[:], biases[:] = by_column if self.regularisation == "ard" else "inputs", "biases"
        for depth, (matrix, biases) in enumerate(later, 2):
            matrix[:] = biases[:] = "output" if depth == len(layers) else f"layer_{depth}"
        for block in layers[-1]:
            block[self.outputs - self.noise_outputs :] = NOISE_CLASS
        return names

    def parents(self) -> dict[str, str]:
        return dict.fromkeys(map(input_class, self.columns), ALL_INPUTS) if self.shared_scales else {}

    def heavy(self) -> Array:
        heavy = np.zeros(self.size, bool)
        self.split(heavy)[0][0][:] = self.flexible
        return heavy

    def _by_fan_in(self) -> Array:
        """Return prior sds that shrink with fan-in, which keeps functions steady as layers widen."""
        sd = np.ones(self.size)
        for (matrix, _), fan_in in zip(self.split(sd), (len(self.columns), *self.hidden), strict=True):
            matrix /= np.sqrt(fan_in)
        return sd

    def unit(self) -> Array:
        return np.ones(self.size) if self.regularisation == "shared" else self._by_fan_in()

    def starting_sd(self, sharpness: float) -> Array:
        layers = self.split(sd := self._by_fan_in())
        for _, biases in layers:
            biases /= 2
        layers[0][0][:] *= sharpness
        for block in layers[-1]:
            block *= 0.1
        return sd

    def values(self, weights: Array, inputs: Inputs) -> list[Array]:
        values = [inputs.dense]
        for depth, (matrix, biases) in enumerate(self.split(weights)):
            summed = matrix @ values[-1]
            summed += biases[:, None]
            values.append(np.tanh(summed, out=summed) if depth < len(self.hidden) else summed)
        return values

    def many_values(self, weights: Array, inputs: Inputs) -> Array:
        rows = inputs.dense.shape[-1]
        dense = np.broadcast_to(inputs.dense, (len(weights), *inputs.dense.shape[-2:]))
        blocks = row_chunks(len(weights), CELLS_IN_CACHE // (max(self.sizes) * max(rows, 1)))
        return np.concatenate([self._outputs(weights[some], dense[some]) for some in blocks])

    def _outputs(self, weights: Array, x: Array) -> Array:
        """Return the outputs of several components, each from its own inputs.

        Sums are in double precision, or their rounding would depend on a row's place in the batch. That of
        tanh does not, so it takes the weights' own precision, and is several times as fast for draws.
        """
        for depth, (matrices, biases) in enumerate(self.split(weights.T)):
            x = matrices.transpose(2, 0, 1).astype(float) @ x
            x += biases.T[:, :, None]
            if depth < len(self.hidden):
                np.tanh(x, out=x, dtype=weights.dtype)
        return x

    def pull_back(self, weights: Array, values: list[Array], cotangent: Array, gradient: Array) -> Array:
        layers, delta = self.split(weights), cotangent
        for depth, (in_matrix, in_biases) in reversed(list(enumerate(self.split(gradient)))):
            outer(delta, values[depth], in_matrix)
            in_biases[:] = delta.sum(axis=1) if gradient.ndim == 1 else delta
            if depth:
                delta, slope = np.dot(layers[depth][0].T, delta), values[depth] * values[depth]
                delta *= np.subtract(1, slope, out=slope)
        return delta

    def to_inputs(self, weights: Array, pulled: Array) -> Array:
        return self.split(weights)[0][0].T @ pulled

    def push_forward(self, weights: Array, values: list[Array], step: Array, moved: Array | None) -> Array:
        for depth, ((matrix, _), (matrix_step, bias_step)) in enumerate(
            zip(self.split(weights), self.split(step), strict=True)
        ):
            change = (
                matrix_step @ values[depth] + bias_step[:, None] + (0 if moved is None else matrix @ moved)
            )
            moved = change * (1 - values[depth + 1] ** 2) if depth < len(self.hidden) else None
        return change
