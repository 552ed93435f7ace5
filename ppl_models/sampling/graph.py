"""The hierarchical PyMC model of a description."""

from typing import Any

import numpy as np
import pymc as pm

from ppl_models.arrays import Array
from ppl_models.model.description import Description
from ppl_models.rows import Rows
from ppl_models.sampling import outcomes, priors, terms
from ppl_models.sampling.wiring import wire, worth_indexing


def build_model(description: Description, rows: Rows, tuned: bool = True, summed: bool = False) -> pm.Model:
    """`summed` is for a sampler: it allows indexed inputs, and one potential for the observed variable."""
    network, outcome, parts = description.network, description.outcome, description.hyper_slices
    prepared, coords = description.prepare(rows), {"target": description.targets, "row": np.arange(len(rows))}
    with pm.Model(coords=coords, check_bounds=False, model=None) as model:
        weights = priors.weights(network, description.priors[parts["scale"]], description.weight_power)
        noise, tail = (
            priors.hyperparameters(name, group, "target")
            if (group := description.priors[parts[name]])
            else None
            for name in ("noise", "tail")
        )
        y = pm.Data("y_data", prepared.y.astype(int if outcome.discrete else float), dims=("target", "row"))
        x, wiring, indexed = prepared.x, None, np.zeros(0, int)
        alone = tuned and summed and terms.is_wired(network)
        if alone:
            indexed = worth_indexing(x, network.layers.sizes[0])
        if tuned:
            wiring = terms.as_data(wire(network, indexed, x[indexed]))
            x = _single_precision_data("x", np.delete(x, indexed, axis=0))
        else:
            x = pm.Data("x", x, dims=("feature", "row"))
        if wiring and alone and outcome.family in outcomes.FUSED:
            outcomes.FUSED[outcome.family](outcome, weights, noise, tail, y, x, *wiring)
        else:
            f = terms.outputs(network, weights, x, wiring)
            outcomes.TWINS[type(outcome)](outcome, f, noise, tail, observed=y, dims=("target", "row"))
    return model


def _single_precision_data(name: str, values: Array) -> Any:
    with pm.pytensorf.pytensor.config.change_flags(floatX="float32"):
        return pm.Data(name, np.ascontiguousarray(values, np.float32), dims=("feature", "row"))
