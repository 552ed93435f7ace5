"""The hierarchical PyMC model of a description."""

import numpy as np
import pymc as pm

from ppl_models.arrays import Array
from ppl_models.model.description import Description
from ppl_models.rows import Rows
from ppl_models.sampling import outcomes, priors, terms


def build_model(description: Description, rows: Rows, tuned: bool = True, summed: bool = False) -> pm.Model:
    """`summed` allows one faster potential in place of the observed variable; a sampler needs no more."""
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
        x = (
            _single_precision_data("x", prepared.x)
            if tuned
            else pm.Data("x", prepared.x, dims=("feature", "row"))
        )
        if tuned and summed and outcome.family in outcomes.FUSED and list(network.parts) == [network.layers]:
            layers = (weights, x, pm.Data("sizes", np.array(network.layers.sizes)))
            outcomes.FUSED[outcome.family](outcome, layers, noise, tail, y)
        else:
            f = terms.outputs(network, weights, x, tuned)
            outcomes.TWINS[type(outcome)](outcome, f, noise, tail, observed=y, dims=("target", "row"))
    return model


def _single_precision_data(name: str, values: Array) -> object:
    with pm.pytensorf.pytensor.config.change_flags(floatX="float32"):
        return pm.Data(name, np.ascontiguousarray(values, np.float32), dims=("feature", "row"))
