"""The encoder and the networks of every draw, in ONNX."""

from dataclasses import dataclass

import numpy as np

from ppl_models.arrays import Array
from ppl_models.exporting.graph import Graph, Tensor
from ppl_models.model.terms import Direct, GroupEffect, InputWarp, Layers
from ppl_models.posterior.ensemble import Ensemble
from ppl_models.tables.columns import Category, Group, Number
from ppl_models.tables.encoder import Encoder


@dataclass(frozen=True)
class Encoded:
    """The rows as a graph has encoded them."""

    x: Tensor  # (feature, row), with zeros for groups.
    levels: dict[int, tuple[Group, Tensor]]  # By a grouping's feature: each row's position among `_values`.
    poison: Tensor  # (row,): NaN for a row with a level that the model does not know, and otherwise 0.


def _values(column: Category) -> Array:
    """Return a category's plain values: each level's, a blank's, and last that of an unknown one."""
    return np.array([*range(len(column.levels + column.pooled)), np.nan, -1])


def _number(graph: Graph, column: Number) -> Tensor:
    values = graph.input(column.name)
    for marker in column.missing:
        values = values.op("Equal", marker).op("Where", np.nan, values)
    blank = values.op("IsNaN")
    if column.knee is not None:
        ratio = (values - column.low) / column.knee
        values = ratio.op("Sign") * (ratio.op("Abs") + (ratio * ratio + 1).op("Sqrt")).log()
    scaled = blank.op("Where", 0, (values - column.centre) / column.scale).clip(-1e6, 1e6).with_axis(0)
    return scaled.op("Concat", blank.as_doubles().with_axis(0), axis=0) if column.blanks else scaled


def encode(graph: Graph, encoder: Encoder) -> Encoded:
    """Give the graph an input for each column, and return their features."""
    features, levels, poison = [], {}, graph.of(0.0)
    for first, column in encoder.first_features:
        if isinstance(column, Number):
            features.append(_number(graph, column))
            continue
        assert isinstance(column, Category)
        labels, values = [*column.levels, *column.pooled, ""], _values(column)
        position = graph.input(column.name, text=True).op(
            "LabelEncoder",
            domain="ai.onnx.ml",
            keys_strings=labels,
            values_int64s=range(len(labels)),
            default_int64=len(labels),
        )
        unknown = (values < 0) | (np.isnan(values) & (not column.blanks))
        poison = poison + graph.op("Gather", np.where(unknown, np.nan, 0), position)
        features.append(
            graph.op("Gather", column.encode(values) * (not isinstance(column, Group)), position, axis=1)
        )
        if isinstance(column, Group):
            levels[first] = column, position
    return Encoded(graph.op("Concat", *features, axis=0), levels, poison)


def _warped(term: InputWarp, weights: Array, x: Tensor, features: int) -> Tensor:
    """Return the layers' inputs, as (draw, input, row)."""
    own, count = x.take(term.features, 0), len(term.features)
    ramps = ((own.with_axis(1) - term.knots[:, :-1, None]) / np.diff(term.knots)[..., None]).clip(0, 1)
    by_feature = weights.reshape(-1, count, term.ramps).swapaxes(0, 1) * term.gains[:, None, None]
    bends = (by_feature @ (ramps - term.means[..., None])).op("Transpose", perm=[1, 0, 2])
    near, inputs = own.clip(-term.reaches, term.reaches), np.eye(features + len(term.further_inputs))
    straight = inputs[:, :features] @ x + inputs[:, list(term.features)] @ (
        near + (own - near).op("Tanh") - own
    )
    return straight + inputs[:, term.added_to] @ bends.op("Reshape", [len(weights), len(term.names), -1])


def outputs(ensemble: Ensemble, encoded: Encoded, features: int) -> Tensor:
    """Return the outputs, as (draw, output, row)."""
    network, x = ensemble.description.network, encoded.x
    summed = x.graph.of(0.0)
    for term, part in network.parts.items():
        weights = ensemble.weights[:, part].astype(float)
        if isinstance(term, InputWarp):
            x = _warped(term, weights, x, features)
        elif isinstance(term, GroupEffect):
            column, position = encoded.levels[term.feature]
            every = np.repeat(column.encode(_values(column)), features, axis=0)
            read = x.graph.op("Gather", term.look_up(weights, term.place(every)), position, axis=2)
            spread = np.eye(network.layers.sizes[0] if term.shapes_inputs else network.outputs)
            value = spread[:, term.first : term.first + term.width] @ read
            x, summed = (x + value, summed) if term.shapes_inputs else (x, summed + value)
        elif isinstance(term, Direct):
            summed = summed + term.matrix(weights.T).transpose(2, 0, 1) @ x
        else:
            assert isinstance(term, Layers)
            units = x
            for depth, (matrices, biases) in enumerate(term.split(weights.T)):
                units = matrices.transpose(2, 0, 1) @ units + biases.T[..., None]
                units = units.op("Tanh") if depth < len(term.hidden) else units
            summed = summed + units
    if ensemble.widening:
        centre = (summed * ensemble.share[:, None, None]).sum(0)
        return centre + ensemble.stretch * (summed - centre)
    return summed
