"""The hierarchical PyMC model of a description."""

import numpy as np
import pymc as pm

from ppl_models.arrays import Array
from ppl_models.model.description import Description
from ppl_models.model.likelihoods import Continuous
from ppl_models.sampling import distributions, layers, priors


def build_model(
    description: Description, x: Array, y: Array, tuned: bool = True, summed: bool = False
) -> pm.Model:
    """`x` holds encoded inputs and `y` targets in their own units; the model sees them scaled.

    `summed` allows one faster potential in place of the observed variable, which is all that a sampler needs.
    """
    network, parts = description.network, description.hyper_slices
    features, scaled = description.features(x), description.scale_targets(y)
    coords = {"target": description.targets, "row": np.arange(x.shape[1])}
    with pm.Model(coords=coords, check_bounds=False, model=None) as model:
        weights = priors.weights(network, description.priors[parts["scale"]], description.weight_power)
        noise, tail = (
            (
                priors.hyperparameters(name, group, "target")
                if (group := description.priors[parts[name]])
                else None
            )
            for name in ("noise", "tail")
        )
        likelihood, continuous = description.likelihood, isinstance(description.likelihood, Continuous)
        observed = pm.Data("y_data", scaled if continuous else scaled.astype(int), dims=("target", "row"))
        if tuned:
            given = (
                weights,
                _single_precision_data("x", features),
                pm.Data("sizes", np.array(network.sizes)),
            )
            fusible = likelihood.family in ("normal", "student") and not network.has_direct
            if summed and fusible and isinstance(likelihood, Continuous):
                distributions.observe_summed(likelihood, given, noise, tail, observed)
                return model
            f = layers.tuned_outputs(*given, network.has_direct)
        else:
            f = layers.plain_outputs(network, weights, pm.Data("x", features, dims=("feature", "row")))
        distributions.observe(likelihood, f, noise, tail, observed)
    return model


def _single_precision_data(name: str, values: Array) -> object:
    with pm.pytensorf.pytensor.config.change_flags(floatX="float32"):
        return pm.Data(name, np.ascontiguousarray(values, np.float32), dims=("feature", "row"))
