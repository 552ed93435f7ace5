"""The shape of a tanh network, and the regularisation class of each of its weights."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from ppl_models.arrays import Array

REGULARISATIONS = ("ard", "layer", "shared")
DIRECT_CONNECTIONS = ("none", "separate", "coupled")
NOISE_CLASS = "noise_variation"


def input_class(column: str) -> str:
    return f"input:{column}"


@dataclass(frozen=True)
class Network:
    """Weights are one flat vector: each layer's (unit, source) matrix, its biases, then direct weights."""

    columns: tuple[str, ...]
    column_of_feature: tuple[int, ...]
    hidden: tuple[int, ...]
    outputs: int
    noise_outputs: int = 0  # The last outputs, which carry the logarithm of varying noise.
    regularisation: str = "ard"
    direct: str = "none"

    @property
    def sizes(self) -> tuple[int, ...]:
        return (len(self.column_of_feature), *self.hidden, self.outputs)

    @property
    def has_direct(self) -> bool:
        return self.direct != "none" and bool(self.hidden)

    @cached_property
    def size(self) -> int:
        layered = sum(units * (sources + 1) for sources, units in pairwise(self.sizes))
        return layered + self.has_direct * self.outputs * self.sizes[0]

    def layers(self, weights: Array) -> list[tuple[Array, Array]]:
        """Views of each layer's (matrix, biases). Further axes of `weights` are kept last."""
        views, start, rest = [], 0, weights.shape[1:]
        for sources, units in pairwise(self.sizes):
            middle = start + units * sources
            views.append(
                (weights[start:middle].reshape(units, sources, *rest), weights[middle : middle + units])
            )
            start = middle + units
        return views

    def direct_matrix(self, weights: Array) -> Array:
        count = self.outputs * self.sizes[0]
        return weights[-count:].reshape(self.outputs, self.sizes[0], *weights.shape[1:])

    @cached_property
    def _class_of_weight(self) -> Array:
        names = np.full(self.size, "weights", dtype=object)
        if self.regularisation == "shared":
            return names
        first = [
            input_class(self.columns[column]) if self.regularisation == "ard" else "inputs"
            for column in self.column_of_feature
        ]
        layers = self.layers(names)
        for depth, (matrix, biases) in enumerate(layers):
            name = "output" if depth == len(self.hidden) else f"layer_{depth + 1}"
            matrix[:] = first if depth == 0 else name
            biases[:] = "biases" if depth == 0 else name
        into_outputs = list(layers[-1])
        if self.has_direct:
            self.direct_matrix(names)[:] = first if self.direct == "coupled" else "direct"
            into_outputs.append(self.direct_matrix(names))
        for block in into_outputs:
            block[self.outputs - self.noise_outputs :] = NOISE_CLASS
        return names

    @cached_property
    def classes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self._class_of_weight))

    @cached_property
    def weight_class(self) -> Array:
        number = {name: index for index, name in enumerate(self.classes)}
        return np.array([number[name] for name in self._class_of_weight])

    @cached_property
    def unit(self) -> Array:
        """Each weight's prior sd at scale 1. Shrinking with fan-in keeps functions steady as layers widen."""
        unit = np.ones(self.size)
        if self.regularisation != "shared":
            for (matrix, _), fan_in in zip(self.layers(unit), (len(self.columns), *self.hidden), strict=True):
                matrix /= np.sqrt(fan_in)
            if self.has_direct:
                self.direct_matrix(unit)[:] = len(self.columns) ** -0.5
        return unit

    def prior_sd(self, scale: Array) -> Array:
        return scale[..., self.weight_class] * self.unit

    def sum_by_class(self, values: Array) -> Array:
        return np.bincount(self.weight_class, values, len(self.classes))
