"""Each term's PyMC twin: its value from its weights and its inputs, which are (feature, row)."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from ppl_models.model.network import Network
from ppl_models.model.terms import Direct, Layers, Term
from ppl_models.sampling.ops import TanhLayers


def _layers(term: Layers, weights: Any, x: Any, tuned: bool, prefix: str) -> Any:
    if tuned:
        return TanhLayers()(weights, x, pm.Data(f"{prefix}sizes", np.array(term.sizes)))[0]  # type: ignore[index]
    start = 0
    for depth, (sources, units) in enumerate(pairwise(term.sizes)):
        middle = start + units * sources
        x = weights[start:middle].reshape((units, sources)) @ x + weights[middle : middle + units, None]
        x, start = pt.tanh(x) if depth < len(term.hidden) else x, middle + units
    return x


def _direct(term: Direct, weights: Any, x: Any, tuned: bool, prefix: str) -> Any:
    return weights.reshape((-1, x.shape[0])) @ x


TWINS: dict[type[Term], Callable[..., Any]] = {Layers: _layers, Direct: _direct}


def outputs(network: Network, weights: Any, x: Any, tuned: bool, prefix: str = "") -> Any:
    """(output, row). `tuned` code needs Numba; its sizes are pm.Data, so that it serves every table."""
    ends: Any = np.array([0, *(part.stop for part in network.parts.values())])
    ends, added = pm.Data(f"{prefix}term_ends", ends) if tuned else ends, []
    for number, term in enumerate(network.parts):
        value = TWINS[type(term)](term, weights[ends[number] : ends[number + 1]], x, tuned, prefix)
        if term.shapes_inputs:
            x = value
        else:
            added.append(value)
    return sum(added[1:], added[0])
