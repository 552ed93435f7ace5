"""The PyMC model's log density and gradient, on any batch of rows, as a function of one flat vector.

The model is compiled in three pieces, which lie on either side of the kernels: the weights, the likelihood
of the network's outputs, and the prior. Each piece is small, and models that share one compile it once.
"""

import os
from collections.abc import Callable
from functools import partial
from typing import Any

import numba
import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pytensor.compile.sharedvalue import SharedVariable
from pytensor.graph.replace import graph_replace
from pytensor.graph.traversal import graph_inputs

from ppl_models.arrays import Array, row_chunks
from ppl_models.model.description import Description
from ppl_models.rows import Rows
from ppl_models.sampling import kernels
from ppl_models.sampling.compiling import compiling
from ppl_models.sampling.coordinates import Coordinates
from ppl_models.sampling.graph import build_model, double_precision
from ppl_models.sampling.graph_cache import kept_on_disk
from ppl_models.sampling.sampler import Easing, LogDensity
from ppl_models.sampling.wiring import WiredNetwork

_ROWS_AT_ONCE = 2048
_compiled: dict[object, tuple[Any, list[str]]] = {}

type Graph = tuple[list[Any], list[Any]]  # Inputs and outputs.


def compile_density(description: Description, rows: Rows, backend: str = "numba") -> LogDensity:
    """Return the PyMC model's log density and gradient on these rows, compiled."""
    coordinates = Coordinates(description)
    with double_precision():
        if backend == "jax":
            function = _through_jax(build_model(description, rows, sampled=True), coordinates.ends)
        else:
            function = _through_kernels(description, rows, coordinates.ends)
    return LogDensity(function, len(rows), coordinates.matrices)


def _through_kernels(description: Description, rows: Rows, ends: Array) -> Callable[..., Any]:
    model, size = build_model(description, rows, given_outputs=True, sampled=True), description.network.size
    wired = WiredNetwork.of(description.network, rows.x)
    wiring, encoded, every_row = wired.wiring, wired.encode(rows.x), np.arange(len(rows))
    # Under fastmath, new code rounds differently from cached code, so a seed would not repeat.
    with compiling(), pytensor.config.change_flags(numba__fastmath=False):
        forms = _forms(model, description)
        weights_at, likelihood, prior = (_piece(model, ends, build, form) for build, form in forms.items())
        (weights,), one = weights_at(origin := np.zeros(ends[-1])), every_row[:1]
        forward = _for_types_of(kernels.forward, weights, wiring, encoded, one)
        outputs, slots, lines = forward(weights, wiring, encoded, one)
        backward = _for_types_of(kernels.backward, outputs, slots, lines, wiring, encoded, one, size)
        # Numba compiles the pieces on their first call.
        prior(origin, weights, likelihood(origin, outputs, one, np.array(0.0))[2], np.array(1.0))

    def likelihood_of(point: Array, weights: Array, batch: Array, blur: float) -> tuple[Array, Array, Array]:
        outputs, slots, lines = forward(weights, wiring, encoded, batch)
        value, in_outputs, in_outcome = likelihood(point, outputs, batch, np.array(blur))
        in_outputs = np.ascontiguousarray(in_outputs)
        return value, backward(in_outputs, slots, lines, wiring, encoded, batch, size), in_outcome

    def density(point: Array, batch: Array | None, easing: Easing) -> tuple[float, Array]:
        batch = every_row if batch is None else batch
        (weights,), factor, blur = weights_at(point), easing.power * len(rows) / len(batch), easing.blur
        if len(batch) <= _ROWS_AT_ONCE:
            value, in_weights, in_outcome = likelihood_of(point, weights, batch, blur)
        else:
            each = [
                likelihood_of(point, weights, batch[part], blur)
                for part in row_chunks(len(batch), _ROWS_AT_ONCE)
            ]
            value, in_weights, in_outcome = (np.sum(own, axis=0) for own in zip(*each, strict=True))
        log_prior, gradient = prior(point, in_weights, np.ascontiguousarray(in_outcome), np.array(factor))
        return float(log_prior) + factor * float(value), gradient

    return density


def _for_types_of(kernel: Any, *arguments: Any) -> Any:
    """Return a kernel for arguments of just these types, which spares each call from finding them."""
    return kernel.compile(tuple(map(numba.typeof, arguments)))


def _forms(model: pm.Model, description: Description) -> dict[Callable[..., Graph], tuple[str, ...]]:
    """Return what decides each piece's graph: the model's variables that it reads, and their families."""
    families = [f"{each.name} {type(each.owner.op).__name__}" for each in model.free_RVs]
    names = [*families, *sorted(model.named_vars)]
    of_weights = [name for name in names if name.startswith(("weight", "scale", "heavy"))]
    of_priors = [name for name in names if "_prior_" in name]
    of_outcome = [name for name in names if name not in of_weights]
    return {
        _weights: (*families, *of_weights),
        _likelihood: (description.outcome.title, *of_outcome),
        _prior: (*families, *of_weights, *of_priors),
    }


def _at_point(model: pm.Model, graph: Any, point: Any, ends: Any) -> Any:
    """Return a graph of the model's value variables as one of the flat vector."""
    pieces = {
        value: value.type.filter_variable(point[ends[index - 1] : ends[index]])
        for index, value in enumerate(model.value_vars, -len(model.value_vars))
    }
    return graph_replace(pm.pytensorf.rewrite_pregrad(graph), pieces, strict=False)


def _on_batch(model: pm.Model, graph: Any, batch: Any, blur: Any) -> Any:
    """Return a graph that reads only these rows of the model's data, under this blur."""
    dims = model.named_vars_to_dims
    by_row = {each: each[..., batch] for each in model.data_vars if dims.get(each.name, ())[-1:] == ("row",)}
    return graph_replace(
        graph, by_row | {model.dim_lengths["row"]: batch.shape[0], model["blur"]: blur}, strict=False
    )


def _weights(model: pm.Model, point: Any, ends: Any) -> Graph:
    (weights,) = model.replace_rvs_by_values([model["weight_value"]])
    return [point], [_at_point(model, weights, point, ends)]


def _likelihood(model: pm.Model, point: Any, ends: Any) -> Graph:
    """Return the batch's log likelihood, and its gradients in the outputs and the outcome's coordinates.

    Those come last, and are counted from the end, so that this piece is the same for any network.
    """
    outputs, batch, own = pt.dmatrix("outputs"), pt.lvector("batch"), point[_outcome_start(model, ends) :]
    blur = pt.dscalar("blur")
    value: Any = _at_point(model, model.datalogp, own, ends - _outcome_start(model, ends))
    value = graph_replace(_on_batch(model, value, batch, blur), {model["outputs"]: outputs})
    gradients: Any = pytensor.grad(value, [outputs, own], disconnected_inputs="ignore")
    return [point, outputs, batch, blur], [value, *gradients]


def _outcome_start(model: pm.Model, ends: Any) -> Any:
    return ends[-1 - sum(each.name.startswith(("noise", "tail")) for each in model.free_RVs)]


def _prior(model: pm.Model, point: Any, ends: Any) -> Graph:
    """Return the log prior, and the whole density's gradient, given the likelihood's."""
    in_weights, in_outcome, factor = pt.dvector("in_weights"), pt.dvector("in_outcome"), pt.dscalar("factor")
    (weights,) = model.replace_rvs_by_values([model["weight_value"]])
    value, weights = _at_point(model, [model.varlogp, weights], point, ends)
    known = {weights: factor * in_weights, point[_outcome_start(model, ends) :]: factor * in_outcome}
    return [point, in_weights, in_outcome, factor], [value, pytensor.grad(value, point, known_grads=known)]


def _piece(model: pm.Model, ends: Array, build: Callable[..., Graph], form: tuple[str, ...]) -> Any:
    """Return one piece of the model, compiled, with its data bound. Models of one `form` share its code."""
    if (key := (build.__name__, *form)) not in _compiled:
        function, names = kept_on_disk(key, partial(_compile, model, build))
        _compiled[key] = function.vm.jit_fn, names  # Unlike the function, this is safe on threads.
    function, names = _compiled[key]
    shared = model.named_vars | model.dim_lengths
    # In one memory layout, or Numba would compile another form.
    return partial(function, ends, *(np.asarray(shared[name].get_value(), order="C") for name in names))


def _compile(model: pm.Model, build: Callable[..., Graph]) -> tuple[Any, list[str]]:
    """Return the compiled piece, and the names of its data. They are arguments, so it serves every table."""
    ends = pt.lvector("ends")
    inputs, outputs = build(model, pt.dvector("point"), ends)
    shared = [variable for variable in graph_inputs(outputs) if isinstance(variable, SharedVariable)]
    shared.sort(key=lambda variable: str(variable.name))
    arguments: dict[Any, Any] = {variable: variable.type(variable.name) for variable in shared}
    function = pm.compile(
        [ends, *arguments.values(), *inputs],
        graph_replace(outputs, arguments),
        mode="NUMBA",
        on_unused_input="ignore",
    )
    return function, [str(variable.name) for variable in shared]


def _through_jax(model: pm.Model, ends: Array) -> Callable[..., Any]:
    # Otherwise each worker would take most of a GPU's memory.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    import jax
    from pymc.sampling.jax import get_jaxified_graph

    point, batch, blur = pt.dvector("point"), pt.lvector("batch"), pt.dscalar("blur")
    power, rows = pt.dscalar("power"), int(model.dim_lengths["row"].get_value())
    prior, likelihood = _at_point(model, [model.varlogp, model.datalogp], point, ends)
    value = prior + power * _on_batch(model, likelihood, batch, blur) * rows / batch.shape[0]
    graph = get_jaxified_graph([point, batch, blur, power], [value])
    function = jax.jit(jax.value_and_grad(lambda *arguments: graph(*arguments)[0]))

    def density(point: Array, batch: Array | None, easing: Easing) -> tuple[float, Array]:
        value, gradient = function(point, np.arange(rows) if batch is None else batch, *easing)
        return float(value), np.array(gradient)

    # Compile here, where Ctrl-C is heard, and not on the sampler's thread.
    density(np.zeros(ends[-1]), None, Easing())
    return density
