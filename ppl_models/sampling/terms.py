"""Each term's PyMC twin: its value from its weights and its inputs, which are (feature, row)."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from ppl_models.arrays import Array
from ppl_models.model.network import Network
from ppl_models.model.terms import Direct, InputWarp, Layers, Lookup, Term


def _layers(term: Layers, weights: Any, x: Any) -> Any:
    start = 0
    for depth, (sources, units) in enumerate(pairwise(term.sizes)):
        middle = start + units * sources
        x = weights[start:middle].reshape((units, sources)) @ x + weights[middle : middle + units, None]
        x, start = pt.tanh(x) if depth < len(term.hidden) else x, middle + units
    return x


def _direct(term: Direct, weights: Any, x: Any) -> Any:
    return weights.reshape((term.line.outputs, -1)) @ x


def _input_warp(term: InputWarp, weights: Any, x: Any) -> Any:
    dense, positions = x[: -len(term.features)], x[-len(term.features) :]
    ramps = pt.clip(positions[:, None] - np.arange(term.ramps)[:, None], 0, 1) - term.means[:, :, None]
    weights = weights.reshape((term.channels, *term.means.shape)) * term.gains[:, None]
    bends = (weights[..., None] * ramps).sum(axis=2).reshape((len(term.names), -1))
    return dense.astype("float64")[term.added_to].inc(bends)


def _lookup(term: Lookup, weights: Any, around: Any, place: Array, number: int) -> Any:
    (cells, shares), table = term.cells(place), weights.reshape((term.width, -1))
    dims = (f"link_{number}", "row")
    read = (table if term.basis is None else table @ term.basis)[
        :, pm.Data(f"cells_{number}", cells, dims=dims)
    ]
    value = (read * pm.Data(f"shares_{number}", shares.astype(float), dims=dims)).sum(axis=1)
    return around[term.first : term.first + term.width].inc(value)


TWINS: dict[type[Term], Callable[..., Any]] = {InputWarp: _input_warp, Layers: _layers, Direct: _direct}


def prepare(network: Network, x: Any) -> Any:
    """Return what `Network.prepare` would stack, for inputs that are a tensor."""
    for term in network.terms:
        if isinstance(term, InputWarp):
            across = (x[list(term.features), None] - term.knots[:, :-1, None]) / np.diff(term.knots)[
                :, :, None
            ]
            own = x[list(term.features)]
            near = pt.clip(own, -term.reaches, term.reaches)
            x = pt.concatenate([own.set(near + pt.tanh(own - near)), pt.clip(across, 0, 1).sum(axis=1)])
    return x


def outputs(network: Network, weights: Any, x: Any, places: Any = ()) -> Any:
    """Return the network's outputs, as (output, row). `places` holds each lookup's."""
    added: list[Any] = []
    for term, part in network.parts.items():
        if isinstance(term, Lookup):
            number = network.lookups.index(term)
            around = x.astype("float64") if term.shapes_inputs else pt.zeros_like(added[0])
            value = _lookup(term, weights[part], around, places[number], number)
        else:
            value = TWINS[type(term)](term, weights[part], x)
        if term.shapes_inputs:
            x = value
        else:
            added.append(value)
    return sum(added[1:], added[0])
