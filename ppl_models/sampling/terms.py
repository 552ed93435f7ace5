"""Each term's PyMC twin: its value from its weights and its inputs, which are (feature, row)."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from ppl_models.arrays import Array
from ppl_models.model.network import Network
from ppl_models.model.terms import Direct, InputWarp, Layers, Lookup, Term
from ppl_models.model.terms.input_warp import RAMPS
from ppl_models.sampling.ops import TanhLayers

# Makes a named array pm.Data, so that compiled code serves every table.
type Data = Callable[[str, Any], Any]


def _layers(term: Layers, weights: Any, x: Any, data: Data) -> Any:
    start = 0
    for depth, (sources, units) in enumerate(pairwise(term.sizes)):
        middle = start + units * sources
        x = weights[start:middle].reshape((units, sources)) @ x + weights[middle : middle + units, None]
        x, start = pt.tanh(x) if depth < len(term.hidden) else x, middle + units
    return x


def _direct(term: Direct, weights: Any, x: Any, data: Data) -> Any:
    return weights.reshape((-1, x.shape[0])) @ x


def _input_warp(term: InputWarp, weights: Any, x: Any, data: Data) -> Any:
    features, means = data("warp_features", np.array(term.features)), data("warp_means", term.means)
    warps, weights = features.shape[0], weights.reshape((-1, RAMPS)) * data("warp_gains", term.gains)[:, None]
    ramps = pt.clip(x[-warps:, None] - np.arange(RAMPS)[:, None], 0, 1) - means[:, :, None]
    return x[:-warps].astype("float64")[features].inc((weights[:, :, None] * ramps).sum(axis=1))


def _lookup(term: Lookup, weights: Any, around: Any, place: Array, data: Data) -> Any:
    (cells, shares), table = term.cells(place), weights.reshape((data("width", np.array(term.width)), -1))
    table = table if term.basis is None else table @ data("basis", term.basis)
    value = (table[:, data("cells", cells)] * data("shares", shares.astype(float))).sum(axis=1)
    return around[data("added_to", term.first + np.arange(term.width))].inc(value)


TWINS: dict[type[Term], Callable[..., Any]] = {InputWarp: _input_warp, Layers: _layers, Direct: _direct}


def prepare(network: Network, x: Any) -> Any:
    """Return what `Network.prepare` would stack, for inputs that are a tensor."""
    for term in network.terms:
        if isinstance(term, InputWarp):
            across = (x[list(term.features), None] - term.knots[:, :-1, None]) / np.diff(term.knots)[
                :, :, None
            ]
            x = pt.concatenate([x, pt.clip(across, 0, 1).sum(axis=1)])
    return x


def outputs(
    network: Network,
    weights: Any,
    x: Any,
    wiring: list[Any] | None = None,
    prefix: str = "",
    places: Any = (),
) -> Any:
    """Return the network's outputs, as (output, row).

    With `wiring`, which needs Numba, the kernels do the layers, warps and lookups.
    """
    layers: Any = wiring and TanhLayers()(weights, x, *wiring)[0]  # type: ignore[index]
    if wiring and is_wired(network):
        return layers

    def data(name: str, values: Any, suffix: str = "") -> Any:
        return pm.Data(prefix + name + suffix, values) if wiring else values

    ends = data("term_ends", np.array([0, *(part.stop for part in network.parts.values())]))
    added: list[Any] = []
    for number, term in enumerate(network.parts):
        own = weights[ends[number] : ends[number + 1]]
        if isinstance(term, Lookup):
            if wiring and not term.shapes_inputs:
                continue
            place = places[network.lookups.index(term)]
            around = x.astype("float64") if term.shapes_inputs else pt.zeros_like(added[0])
            value = _lookup(term, own, around, place, partial(data, suffix=f"_{number}"))
        else:
            value = layers if wiring and term is network.layers else TWINS[type(term)](term, own, x, data)
        if term.shapes_inputs:
            x = value
        else:
            added.append(value)
    return sum(added[1:], added[0])


def is_wired(network: Network) -> bool:
    """Return whether the kernels do every term."""
    return all(isinstance(term, InputWarp | Layers | Lookup) for term in network.parts)
