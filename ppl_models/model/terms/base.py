"""What the rest of the package may ask of one part of the predictor.

A term sees only its own slice of the weights, which may be complex. Its inputs are an `Inputs`.
"""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from ppl_models.arrays import Array
from ppl_models.model.inputs import Inputs
from ppl_models.timeline import Timeline

NOISE_CLASS = "noise_variation"
USUAL_RAMPS = 12


def input_class(column: str) -> str:
    """Return the name of an input's ARD scale."""
    return f"input:{column}"


@dataclass(frozen=True, kw_only=True)
class Blueprint:
    """All that terms are built from."""

    columns: tuple[str, ...]
    column_of_feature: tuple[int, ...]
    hidden: tuple[int, ...]
    outputs: int
    noise_outputs: int = 0  # The last outputs, which carry the logarithm of varying noise.
    regularisation: str = "ard"
    direct: str = "none"
    basis: Any = None
    flexible: bool = False  # Input warps, and heavy tails in the first layer.
    ramps: int = USUAL_RAMPS  # In each warp.
    channels: int = 1  # The warps of each numeric feature.
    shared_scales: bool = False  # One more scale multiplies every input's, and one every warp's.
    x: Array | None = None  # The training inputs.
    groups: tuple[int, ...] = ()  # The features that hold a level's code.
    time: int | None = None
    timeline: Timeline | None = None
    linked: Array | None = None  # The training targets on the scale of the outputs, if they have one.
    has_paths: bool = False  # Whether each series' path stands in for the trend.
    categories: tuple[tuple[int, Array], ...] = ()  # Each one's first feature, and its levels' features.
    holidays: tuple[tuple[int, ...], ...] = ()  # For each date that has any, their indicators.
    unwarped: tuple[int, ...] = ()  # The features of free text.
    monotone: tuple[int, ...] = ()  # Those that only weights with a sign may read.
    blocks: bool = True  # The Laplace method may eliminate many levels by their block structure.

    def column(self, feature: int) -> str:
        """Return the name of the column that a feature comes from."""
        return self.columns[self.column_of_feature[feature]]


class Term:
    """One part of the predictor, with its weights, their priors and its derivatives."""

    shapes_inputs: ClassVar[bool] = False  # Its value is the later terms' input, not a part of the outputs.

    @classmethod
    def of(cls, blueprint: Blueprint) -> Self | None:
        """Return the term that the blueprint calls for, or None."""
        return None

    @classmethod
    def all_of(cls, blueprint: Blueprint) -> list[Self]:
        """Return the terms of this kind, of which a model may have several."""
        return [] if (term := cls.of(blueprint)) is None else [term]

    @property
    def title(self) -> str:
        """Its name in a model's title, or nothing. The first term that has one names the model."""
        return ""

    @property
    def key(self) -> tuple[Any, ...]:
        """A key that is the same for the same part of two models."""
        return (type(self),)

    @property
    def notes(self) -> list[str]:
        """Lines that say how its prior departs from the usual one."""
        return []

    def passes_on(self, blueprint: Blueprint) -> Blueprint:
        """Return the blueprint from which the later terms are built."""
        return blueprint

    def prepare(self, inputs: Inputs) -> Inputs:
        """Return the inputs with whatever it can work out of them without weights."""
        return inputs

    @property
    def size(self) -> int:
        """The number of weights. A term with none only prepares the inputs, and needs nothing below."""
        return 0

    def blocks(self, weights: Array) -> list[Array]:
        """Return views of the weights in their natural shapes, to carry a fit into a larger model."""
        return [weights]

    def matrices(self, positions: Array) -> list[Array]:
        """Return the positions of any weights that form matrices, whose axes a sampler may rotate."""
        return []

    def classes(self) -> Array:
        """Return, for each weight, the name of the scale that it shares."""
        raise NotImplementedError

    def parents(self) -> dict[str, str]:
        """Return, for some classes, the name of a further scale that multiplies theirs."""
        return {}

    def heavy(self) -> Array:
        """Return which weights have heavy tails."""
        return np.zeros(self.size, bool)

    def unit(self) -> Array:
        """Return each weight's prior sd at scale 1."""
        return np.ones(self.size)

    def starting_sd(self, sharpness: float) -> Array:
        """Return the sd of each of the random weights from which optimisation begins."""
        return np.full(self.size, 0.1)

    def values(self, weights: Array, inputs: Inputs) -> list[Array]:
        """Return the input that it reads, whatever its derivatives will need, and last its value."""
        raise NotImplementedError

    def many_values(self, weights: Array, inputs: Inputs) -> Array:
        """Return the value for each of (component, weight). Dense inputs may have that first axis too."""
        dense = np.broadcast_to(inputs.dense, (len(weights), *inputs.dense.shape[-2:]))
        return np.array(
            [self.values(own, inputs.with_dense(x))[-1] for own, x in zip(weights, dense, strict=True)]
        )

    def pull_back(self, weights: Array, values: list[Array], cotangent: Array, gradient: Array) -> Array:
        """Fill in the gradient of sum(cotangent * value): (weight,), or (weight, row) to keep rows apart.

        Returns what `to_inputs` needs.
        """
        raise NotImplementedError

    def to_inputs(self, weights: Array, pulled: Array) -> Array:
        """Return that gradient in the dense inputs.

        It is asked for only behind a term that learns the inputs' shape.
        """
        return np.zeros(())

    def push_forward(self, weights: Array, values: list[Array], step: Array, moved: Array | None) -> Array:
        """Return the value's change, to first order, when the weights take `step` and the inputs have
        `moved`.
        """
        raise NotImplementedError


def outer(delta: Array, sources: Array, gradient: Array) -> None:
    """Fill in a matrix's gradient: (unit, source), or (unit, source, row) to keep rows apart."""
    if gradient.ndim == 2:
        gradient[:] = delta @ sources.T
    else:
        np.multiply(delta[:, None], sources, out=gradient)
