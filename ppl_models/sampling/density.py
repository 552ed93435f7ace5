"""A model's log density and gradient as one fast function of a flat vector."""

import os
from contextlib import nullcontext
from typing import Any

import numba
import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pytensor.compile.mode import NUMBA, Mode
from pytensor.compile.sharedvalue import SharedVariable
from pytensor.graph.replace import graph_replace
from pytensor.graph.traversal import graph_inputs

from ppl_models.arrays import Array
from ppl_models.model.description import Description
from ppl_models.model.hyperpriors import by_family
from ppl_models.rows import Rows
from ppl_models.sampling.compile_cache import compiling
from ppl_models.sampling.compiling import UnwrappedLinker
from ppl_models.sampling.graph import build_model, double_precision
from ppl_models.sampling.sampler import LogDensity
from ppl_models.sampling.terms import is_wired

_compiled: dict[object, tuple[Any, list[str]]] = {}


class Coordinates:
    """The map between (weights, hyperparameters) and the sampler's unconstrained vector, in the model's
    order.
    """

    def __init__(self, description: Description) -> None:
        self.description = description
        groups = [
            (family, np.array(at) + part.start)
            for part in description.hyper_slices.values()
            for family, at in by_family(description.priors[part]).items()
            if family != "fixed"
        ]
        self.order = np.array([index for _, at in groups for index in at], int)
        self.exponent = np.array(
            [-2.0 if family == "gamma_precision" else 1.0 for family, at in groups for _ in at]
        )
        self.ends = np.cumsum([0, description.network.size, *(len(at) for _, at in groups)])

    def flatten(self, weights: Array, hyper: Array) -> Array:
        """Return the sampler's vector for weights and hyperparameters."""
        raw = self.description.to_raw(weights, hyper)
        return np.concatenate([raw, self.exponent * np.log(hyper[self.order])])

    def unflatten(self, points: Array) -> tuple[Array, Array]:
        """Return the weights and hyperparameters of points that are (..., coordinate)."""
        description, size = self.description, self.description.network.size
        hyper = np.tile([prior.quantile(0.5) for prior in description.priors], (*points.shape[:-1], 1))
        hyper[..., self.order] = np.exp(points[..., size:] / self.exponent)
        return description.from_raw(points[..., :size], hyper), hyper


def compile_density(description: Description, rows: Rows, backend: str = "numba") -> LogDensity:
    """Return the PyMC model's log density and gradient on these rows, compiled."""
    model = build_model(description, rows, tuned=backend == "numba", summed=True)
    ends = Coordinates(description).ends
    if backend == "jax":
        with double_precision():
            return _jax_density(model, ends)
    terms = () if is_wired(description.network) else map(type, description.network.parts)
    priors = (type(variable.owner.op).__name__ for variable in model.free_RVs)
    key = (description.outcome.title, *terms, *priors, *model.named_vars)
    # Under fastmath, new code rounds differently from cached code, so a seed would not repeat.
    with (
        nullcontext() if key in _compiled else compiling(),
        pytensor.config.change_flags(numba__fastmath=False, floatX="float64"),
    ):
        function, names = _compiled[key] = _compiled.get(key) or _compile(model)
        # In one memory layout, or Numba would compile another form.
        arguments = (ends, *(np.asarray(_shared(model, name).get_value(), order="C") for name in names))
        function(*arguments, np.zeros(ends[-1]))  # Numba compiles on the first call.
    (signature,) = function.nopython_signatures
    return LogDensity(function, arguments, numba.types.FunctionType(signature))


def _shared(model: pm.Model, name: str) -> Any:
    return model.named_vars[name] if name in model.named_vars else model.dim_lengths[name]


def _flat_log_density(model: pm.Model, point: Any, ends: Any) -> Any:
    pieces = {
        value: value.type.filter_variable(point[ends[index] : ends[index + 1]])
        for index, value in enumerate(model.value_vars)
    }
    log_density = pm.pytensorf.rewrite_pregrad(model.logp())
    return graph_replace(log_density, pieces)


def _compile(model: pm.Model) -> tuple[Any, list[str]]:
    """Return the compiled density, and the names of its data.

    Data and sizes are arguments, so that the code on disk serves every table.
    """
    point, ends = pt.dvector("point"), pt.lvector("ends")
    log_density = _flat_log_density(model, point, ends)
    shared = [variable for variable in graph_inputs([log_density]) if isinstance(variable, SharedVariable)]
    shared.sort(key=lambda variable: str(variable.name))
    arguments: dict[Any, Any] = {variable: variable.type(variable.name) for variable in shared}
    log_density = graph_replace(log_density, arguments)
    outputs = [log_density, pytensor.grad(log_density, point)]
    mode = Mode(UnwrappedLinker(), NUMBA.provided_optimizer)
    function: Any = pm.compile(
        [ends, *arguments.values(), point], outputs, mode=mode, on_unused_input="ignore"
    )
    return function.vm.jit_fn, [str(variable.name) for variable in shared]


def _jax_density(model: pm.Model, ends: Array) -> LogDensity:
    # Otherwise each worker would take most of a GPU's memory.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    import jax
    from pymc.model.transform.optimization import freeze_dims_and_data
    from pymc.sampling.jax import get_jaxified_logp

    frozen, names = freeze_dims_and_data(model), [value.name for value in model.value_vars]
    # Freezing can reorder the variables.
    log_density, order = get_jaxified_logp(frozen), [names.index(value.name) for value in frozen.value_vars]
    function = jax.jit(
        jax.value_and_grad(lambda point: log_density([point[ends[at] : ends[at + 1]] for at in order]))
    )

    def density(point: Array) -> tuple[Array, Array]:
        value, gradient = function(point)
        return np.array(value), np.array(gradient)

    density(np.zeros(ends[-1]))  # Compile here, where Ctrl-C is heard, not on the sampler's thread.
    return LogDensity(density)
