"""Each term's PyMC twin: its value from its weights and its inputs, which are (feature, row)."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from ppl_models.model.network import Network
from ppl_models.model.terms import Direct, InputWarp, Layers, Term
from ppl_models.model.terms.input_warp import RAMPS
from ppl_models.sampling.ops import TanhLayers
from ppl_models.sampling.wiring import Wiring


def _layers(term: Layers, weights: Any, x: Any) -> Any:
    start = 0
    for depth, (sources, units) in enumerate(pairwise(term.sizes)):
        middle = start + units * sources
        x = weights[start:middle].reshape((units, sources)) @ x + weights[middle : middle + units, None]
        x, start = pt.tanh(x) if depth < len(term.hidden) else x, middle + units
    return x


def _direct(term: Direct, weights: Any, x: Any) -> Any:
    return weights.reshape((-1, x.shape[0])) @ x


def _input_warp(term: InputWarp, weights: Any, x: Any) -> Any:
    warps = len(term.features)
    ramps = pt.clip(x[-warps:, None] - np.arange(RAMPS)[:, None], 0, 1) - term.means[:, :, None]
    bends = ((weights.reshape((warps, RAMPS)) * term.gains[:, None])[:, :, None] * ramps).sum(axis=1)
    return x[:-warps].astype(bends.dtype)[list(term.features)].inc(bends)


TWINS: dict[type[Term], Callable[..., Any]] = {InputWarp: _input_warp, Layers: _layers, Direct: _direct}


def prepare(network: Network, x: Any) -> Any:
    """`Network.prepare` for inputs that are a tensor."""
    for term in network.terms:
        if isinstance(term, InputWarp):
            across = (x[list(term.features), None] - term.knots[:, :-1, None]) / np.diff(term.knots)[
                :, :, None
            ]
            x = pt.concatenate([x, pt.clip(across, 0, 1).sum(axis=1)])
    return x


def outputs(network: Network, weights: Any, x: Any, wiring: list[Any] | None = None) -> Any:
    """(output, row). With `wiring`, which needs Numba, the kernels do the layers and their input warps."""
    shaped = x
    added: list[Any] = []
    for term, part in network.parts.items():
        if wiring is not None and term is network.layers:
            added.append(TanhLayers()(weights, x, *wiring)[0])  # type: ignore[index]
        elif term.shapes_inputs:
            shaped = TWINS[type(term)](term, weights[part], shaped)
        else:
            added.append(TWINS[type(term)](term, weights[part], shaped))
    return sum(added[1:], added[0])


def is_wired(network: Network) -> bool:
    """True when the kernels do every term, and so one compiled graph serves every table."""
    return all(isinstance(term, InputWarp | Layers) for term in network.parts)


def as_data(wiring: Wiring, prefix: str = "") -> list[Any]:
    return [pm.Data(prefix + name, values) for name, values in wiring._asdict().items()]
