"""Short chains of PyMC's NUTS on all the rows, in coordinates that an explorer's metric has whitened."""

import math
import threading
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.compile.mode import Mode
from pytensor.graph.basic import Apply
from pytensor.graph.op import Op

from ppl_models.arrays import Array
from ppl_models.sampling.graph import double_precision
from ppl_models.sampling.langevin import moved, rotated
from ppl_models.sampling.metric import Rotation
from ppl_models.sampling.nuts import Nuts
from ppl_models.sampling.sampler import BUILDING, LogDensity, Sample

# The trace's name for each of PyMC's statistics.
_STATISTICS = {
    "diverging": "diverging",
    "depth": "depth",
    "reached_max_treedepth": "maxdepth_reached",
    "tree_size": "n_steps",
    "mean_tree_accept": "mean_tree_accept",
    "model_logp": "logp",
    "energy": "energy",
}
_FIRST_SHARE = 2.5  # Over the fourth root of the size: a chain's first step, as a share of the explorer's.


class _Density(Op):
    """A Python function's log density and gradient, as an Op."""

    function: Callable[[Array], tuple[float, Array]]

    def make_node(self, *inputs: Any) -> Apply:
        """Return the node that applies the Op to a tensor."""
        return Apply(self, list(inputs), [pt.dscalar(), inputs[0].type()])

    def perform(self, node: Apply, inputs: Any, output_storage: Any) -> None:
        """Compute the outputs from an array."""
        value, output_storage[1][0] = self.function(inputs[0])
        output_storage[0][0] = np.array(value)

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Any]:
        """Return the gradient. The density is the model's whole cost, so its cotangent is one."""
        return [outputs[1]]


@lru_cache(maxsize=8)
def _stepper(size: int, max_depth: int, thread: int) -> tuple[Any, _Density]:
    """Return one thread's NUTS with a unit metric and steps of one, and the Op that gives it its density."""
    op = _Density()
    with BUILDING, double_precision(), pm.Model(model=None):
        pm.Potential("density", op.make_node(pm.Flat("move", shape=size)).outputs[0])
        stepper = pm.NUTS(
            scaling=np.ones(size),
            step_scale=size**0.25,  # PyMC divides by this.
            adapt_step_size=False,
            max_treedepth=max_depth,
            initial_point={"move": np.zeros(size)},
            compile_kwargs={"mode": Mode("py", "None")},
        )
    stepper.stop_tuning()
    return stepper, op


class ShortChains:
    """Runs one chain after another. Their step is adjusted between chains, and never within one."""

    def __init__(self, nuts: Nuts, density: LogDensity, size: int, seed: int) -> None:
        self.nuts, self.density, self.share = nuts, density, min(_FIRST_SHARE / size**0.25, 1.0)
        # Each transition begins where an earlier one has already been.
        self.known: dict[bytes, tuple[float, Array]] = {}
        self.stepper, self.op = _stepper(size, nuts.max_depth, threading.get_ident())
        self.stepper.rng, momenta = np.random.default_rng(seed).spawn(2)
        self.stepper.potential.set_rng(momenta)

    def _point(self, move: Array) -> Array:
        return moved(self.origin, self.scale * move.astype(np.float32), self.rotation)

    def _whitened(self, move: Array) -> tuple[float, Array]:
        if (key := move[-8:].tobytes()) not in self.known:
            value, gradient = self.density(self._point(move))
            self.known[key] = value, (self.scale * rotated(gradient, self.rotation)).astype(float)
        return self.known[key]

    def run(self, origin: Array, rotation: Rotation, scale: Array, step: float) -> Sample:
        """Run a chain from a point, given the explorer's rotation, scales and step there."""
        self.origin, self.rotation, self.scale, self.known = origin, rotation, scale * (self.share * step), {}
        state, points, each = {"move": np.zeros(len(origin))}, [], []
        self.op.function = self._whitened
        with np.errstate(all="ignore"):
            for _ in range(self.nuts.steps):
                state, (statistics,) = self.stepper.step(state)
                points.append(self._point(state["move"]))
                each.append(statistics)
        del self.op.function  # The Op outlives the fit, and must not keep its rows.
        every = {name: np.array([own[theirs] for own in each]) for theirs, name in _STATISTICS.items()}
        every["step_size"] = np.full(len(each), self.share * step)
        self.share *= math.exp((np.mean(every["mean_tree_accept"]) - self.nuts.target_accept) / 2)
        kept = {name: values[None, self.nuts.tune :] for name, values in every.items()}
        return Sample(np.array(points)[None, self.nuts.tune :], kept, len(self.known))
