"""The hierarchical PyMC model of a description."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt

from ppl_models.arrays import Array
from ppl_models.model.description import Description
from ppl_models.outcomes import Outcome
from ppl_models.rows import Rows
from ppl_models.sampling import outcomes, priors, terms
from ppl_models.sampling.distributions import Distribution
from ppl_models.sampling.outcomes import Given
from ppl_models.sampling.wiring import wire, worth_indexing


def build_model(description: Description, rows: Rows, tuned: bool = True, summed: bool = False) -> pm.Model:
    """Return the hierarchical PyMC model of these rows.

    `summed` is for a sampler: it allows indexed inputs, and one potential for the observed variable.
    """
    network, outcome, parts = description.network, description.outcome, description.hyper_slices
    scaled, coords = description.scaled(rows), {"target": description.targets}
    twin = outcomes.twin_of(outcome)
    with double_precision(), pm.Model(coords=coords, check_bounds=False, model=None) as model:
        model.add_coord("row", length=len(rows))
        weights = priors.weights(network, description.priors[parts["scale"]], description.weight_power)
        if outcome.tail_dimension != "target":
            model.add_coord(outcome.tail_dimension, outcome.tail_labels(description.targets))
        noise, tail = (
            priors.hyperparameters(name, group, dim) if (group := description.priors[parts[name]]) else None
            for name, dim in (("noise", "target"), ("tail", outcome.tail_dimension))
        )
        y = pm.Data("y_data", scaled.y.astype(int if outcome.discrete else float), dims=("target", "row"))
        inputs = network.prepare(rows.x)
        x, places = inputs.stacked(), [term.place_in(inputs) for term in network.lookups]
        wiring, indexed = None, np.zeros(0, int)
        alone = tuned and summed and terms.is_wired(network)
        if alone:
            indexed = worth_indexing(x, network.layers.sizes[0])
        if tuned:
            wired = wire(network, indexed, x[indexed], places)
            wiring = [pm.Data(name, values) for name, values in wired._asdict().items()]
        if tuned and summed:
            x = _single_precision_data("x", np.delete(x, indexed, axis=0))
        else:
            x = pm.Data("x", x, dims=("feature", "row"))
        plain = scaled.weights is None and scaled.censoring is None and not description.target_weights
        if wiring and alone and plain and outcome.family in outcomes.FUSED:
            outcomes.FUSED[outcome.family](outcome, weights, noise, tail, y, x, *wiring)
        else:
            f = terms.outputs(network, weights, x, wiring, places=places)
            _observe(outcome, Given(y, f, noise, tail), scaled, description.target_weights)
            if not summed and model.observed_RVs:
                pm.Deterministic(
                    "observation", twin.in_own_units(outcome, model["y"]), dims=("target", "row")
                )
    return model


def double_precision() -> Any:
    """Return a context in which PyTensor makes double-precision graphs, whatever the user has set."""
    return pytensor.config.change_flags(floatX="float64")


def data_for(description: Description, rows: Rows) -> dict[str, Array]:
    """Return what `pm.set_data` needs to turn the model of the training rows into that of these."""
    return {data.name: data.get_value() for data in build_model(description, rows).data_vars}


def _observe(outcome: Outcome, at: Given, rows: Rows, target_weights: tuple[float, ...]) -> None:
    """Add `y`: an observed variable where PyMC has the distribution, and otherwise a potential."""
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
    total = pt.sum(pm.Data("exact_weights", counts * (sides == 0)) * outcomes.log_density(outcome, at))
    if len(censored := np.flatnonzero(sides.any(axis=0))):
        which, sides = pm.Data("censored_rows", censored), sides[:, censored]
        there = at._replace(
            y=at.y[:, which], f=at.f[:, which], size=1.0 if rows.sizes is None else at.size[which]
        )
        assert twin.log_beyond is not None  # The request refuses censored values for other outcomes.
        beyond = twin.log_beyond(outcome, there, pm.Data("censored_sides", sides))
        total += pt.sum(pm.Data("censored_weights", counts[:, censored] * (sides != 0)) * beyond)
    pm.Potential("y", total)


def _single_precision_data(name: str, values: Array) -> Any:
    with pytensor.config.change_flags(floatX="float32"):
        return pm.Data(name, np.ascontiguousarray(values, np.float32), dims=("feature", "row"))
