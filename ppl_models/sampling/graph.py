"""The hierarchical PyMC model of a description.

Weights are non-centred, with every scale sampled. Centred ones do no better on validation rows.
"""

from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt

from ppl_models.arrays import Array
from ppl_models.model.description import Description
from ppl_models.model.terms import Outlook, Paths
from ppl_models.outcomes import Outcome
from ppl_models.rows import Rows
from ppl_models.sampling import outcomes, priors, terms
from ppl_models.sampling.distributions import Distribution
from ppl_models.sampling.outcomes import Given


def build_model(
    description: Description, rows: Rows, given_outputs: bool = False, sampled: bool = False
) -> pm.Model:
    """Return the hierarchical PyMC model of these rows.

    With `given_outputs` the kernels compute the network, from `weight_value` to the data `outputs`. A model
    that is `sampled` has the data `blur`.
    """
    network, outcome, parts = description.network, description.outcome, description.hyper_slices
    scaled, coords = description.scaled(rows), {"target": description.targets}
    twin = outcomes.twin_of(outcome)
    with double_precision(), pm.Model(coords=coords, check_bounds=False, model=None) as model:
        model.add_coord("row", length=len(rows))
        weights = priors.weights(
            network, description.priors[parts["scale"]], description.weight_power, signs=description.signs
        )
        if outcome.tail_dimension != "target":
            model.add_coord(outcome.tail_dimension, outcome.tail_labels(description.targets))
        noise, tail = (
            priors.hyperparameters(name, group, dim) if (group := description.priors[parts[name]]) else None
            for name, dim in (("noise", "target"), ("tail", outcome.tail_dimension))
        )
        y = pm.Data("y_data", scaled.y.astype(int if outcome.discrete else float), dims=("target", "row"))
        if given_outputs:
            pm.Deterministic("weight_value", weights)
            f = pm.Data("outputs", np.zeros((network.outputs, len(rows))))
        else:
            inputs = network.prepare(rows.x)
            x = pm.Data("x", inputs.stacked(), dims=("feature", "row"))
            f = terms.outputs(network, weights, x, [term.place_in(inputs) for term in network.lookups])
        blur: Any = pm.Data("blur", 0.0) if sampled else 0.0
        if network.find(Paths) or network.find(Outlook):
            inputs = network.prepare(rows.x)
            gain = np.ones((network.outputs, len(rows))) if inputs.gain is None else inputs.gain
            gain, offset = (
                pm.Data(name, each, dims=("output", "row"))
                for name, each in (("gain", gain), ("offset", inputs.offset))
            )
            f, blur = f * gain + offset, blur * gain[0]
        _observe(
            outcome,
            Given(y, f, noise, tail, blur=blur),
            scaled,
            description.target_weights,
            given_outputs,
        )
        if not given_outputs and model.observed_RVs:
            pm.Deterministic("observation", twin.in_own_units(outcome, model["y"]), dims=("target", "row"))
    return model


def double_precision() -> Any:
    """Return a context in which PyTensor makes double-precision graphs, whatever the user has set."""
    return pytensor.config.change_flags(floatX="float64")


def data_for(description: Description, rows: Rows) -> dict[str, Array]:
    """Return what `pm.set_data` needs to turn the model of the training rows into that of these."""
    return {data.name: data.get_value() for data in build_model(description, rows).data_vars}


def _observe(outcome: Outcome, at: Given, rows: Rows, target_weights: tuple[float, ...], picks: bool) -> None:
    """Add `y`: an observed variable where PyMC has the distribution, and otherwise a potential.

    If it `picks` them out, only censored rows pay for a distribution function. JAX cannot do that.
    """
    twin = outcomes.twin_of(outcome)
    if rows.sizes is not None:
        sizes = rows.sizes.astype(int if outcome.size_role == "trials" else float)
        at = at._replace(size=pm.Data(outcome.size_role, sizes, dims="row"))
    if rows.weights is None and rows.censoring is None and not target_weights:
        density = twin.density(outcome, at)
        if isinstance(density, Distribution):
            density.variable("y", observed=at.y, dims=("target", "row"))
        else:
            pm.Potential("y", density.sum())
        return
    sides = np.zeros(rows.y.shape) if rows.censoring is None else rows.censoring.astype(float)
    counts = np.outer(target_weights or [1.0], rows.counts)
    cells = ("target", "row")
    exact = pm.Data("exact_weights", counts * (sides == 0), dims=cells)
    total = pt.sum(exact * outcomes.log_density(outcome, at))
    if sides.any():
        side = pm.Data("censored_sides", sides, dims=cells)
        which = pt.any(side, axis=0).nonzero()[0] if picks else slice(None)
        there = at._replace(
            y=at.y[:, which], f=at.f[:, which], size=1.0 if rows.sizes is None else at.size[which]
        )
        assert twin.log_beyond is not None  # The request refuses censored values for other outcomes.
        censored = pm.Data("censored_weights", counts * (sides != 0), dims=cells)
        total += pt.sum(censored[:, which] * twin.log_beyond(outcome, there, side[:, which]))
    pm.Potential("y", total)
