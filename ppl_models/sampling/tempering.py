"""Any PyMC model with continuous parameters, split into prior and likelihood for annealing."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pymc.initial_point import make_initial_point_fn

from ppl_models.arrays import Array
from ppl_models.errors import InputError
from ppl_models.sampling.annealing import Tempered

MOST_UNKNOWNS = 300


def tempered(model: pm.Model) -> Tempered:
    """Return a PyMC model's prior and likelihood apart. Potentials count as likelihood."""
    if not isinstance(model, pm.Model):
        raise InputError(f"sampled_evidence takes a pm.Model or a fit; got {type(model).__name__}.")
    if model.discrete_value_vars or not model.free_RVs:
        raise InputError(
            "Sampled evidence needs a model whose unknowns are all continuous, and at least one."
        )
    values = model.value_vars
    first = make_initial_point_fn(model=model, default_strategy="prior", return_transformed=True)
    try:
        example = first(0)
    except NotImplementedError:
        raise InputError(
            "The evidence needs proper priors that can be drawn from; the model has a flat one."
        ) from None
    unknowns = sum(np.size(value) for value in example.values())
    if unknowns > MOST_UNKNOWNS:
        raise InputError(
            f"The model has {unknowns:,} unknowns; evidence by sampling is limited to {MOST_UNKNOWNS}. Use a"
            " smaller network."
        )
    logs = pm.pytensorf.rewrite_pregrad([model.varlogp, model.datalogp])
    logs, point = pm.pytensorf.join_nonshared_inputs(example, logs, values)
    slopes = [pytensor.grad(log, point, disconnected_inputs="ignore") for log in logs]
    terms: Any = pm.compile([point], pt.concatenate([pt.stack(logs), *slopes]), mode="NUMBA")
    terms.trust_input = True

    def draw_prior(rng: np.random.Generator) -> Array:
        drawn = first(int(rng.integers(2**31)))
        return np.concatenate([np.ravel(drawn[value.name]) for value in values])

    return Tempered(terms, draw_prior)
