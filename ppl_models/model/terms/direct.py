"""Connections straight from the inputs to the outputs."""

from dataclasses import dataclass, replace
from typing import Self

from ppl_models.arrays import Array
from ppl_models.model.inputs import Inputs
from ppl_models.model.terms.base import Blueprint, Term, outer
from ppl_models.model.terms.layers import Layers


@dataclass(frozen=True)
class Direct(Term):
    """A linear map from the inputs to the outputs, beside the hidden layers."""

    line: Layers  # The linear model whose (output, feature) matrix this is.
    coupled: bool  # Each connection shares its input's scale.

    @classmethod
    def of(cls, blueprint: Blueprint) -> Self | None:
        if blueprint.direct == "none" or not blueprint.hidden:
            return None
        return cls(replace(Layers.of(blueprint), hidden=()), blueprint.direct == "coupled")

    @property
    def size(self) -> int:
        return self.line.size - self.line.outputs

    def matrix(self, weights: Array) -> Array:
        """Return a view of the weights as (output, feature)."""
        return weights.reshape(self.line.outputs, self.line.sizes[0], *weights.shape[1:])

    def blocks(self, weights: Array) -> list[Array]:
        return [self.matrix(weights)]

    def classes(self) -> Array:
        names = self.line.classes()[: self.size]
        if not self.coupled and self.line.regularisation != "shared":
            self.matrix(names)[: self.line.outputs - self.line.noise_outputs] = "direct"
        return names

    def unit(self) -> Array:
        return self.line.unit()[: self.size]

    def values(self, weights: Array, inputs: Inputs) -> list[Array]:
        return [inputs.dense, self.matrix(weights) @ inputs.dense]

    def pull_back(self, weights: Array, values: list[Array], cotangent: Array, gradient: Array) -> Array:
        outer(cotangent, values[0], self.matrix(gradient))
        return cotangent

    def to_inputs(self, weights: Array, pulled: Array) -> Array:
        return self.matrix(weights).T @ pulled

    def push_forward(self, weights: Array, values: list[Array], step: Array, moved: Array | None) -> Array:
        return self.matrix(step) @ values[0] + (0 if moved is None else self.matrix(weights) @ moved)
