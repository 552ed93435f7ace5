"""Hyperpriors and weight priors as PyMC variables. Every number is pm.Data, so compiled code is reused."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from ppl_models.arrays import Array
from ppl_models.model.hyperpriors import Hyperprior, by_family
from ppl_models.model.monotone import MIDDLE, SIZE, STEEPNESS
from ppl_models.model.network import Network
from ppl_models.sampling.distributions import exponential_power


def hyperparameters(name: str, priors: Sequence[Hyperprior], dim: str) -> Any:
    """Return a vector of positive values: one variable for each family of prior in it."""
    families = by_family(priors)
    if len(families) == 1 and priors[0].family != "gamma_precision":
        return _one_family(name, priors, dim)
    parts = [
        _one_family(f"{name}_{family}", [priors[i] for i in at], None) for family, at in families.items()
    ]
    order = pm.Data(f"{name}_order", np.argsort(np.concatenate(list(families.values()))))
    return pm.Deterministic(name, pt.concatenate(parts)[order], dims=dim)


def _one_family(name: str, priors: Sequence[Hyperprior], dim: str | None) -> Any:
    family, records = priors[0].family, [asdict(prior) for prior in priors]
    if family == "fixed":
        return pm.Data(name, np.array([record["value"] for record in records], float), dims=dim)
    first, second = (
        pm.Data(f"{name}_prior_{key}", np.array([record[key] for record in records], float))
        for key in list(records[0])[:2]
    )
    if family == "half_student_t":
        return pm.HalfStudentT(name, nu=first, sigma=second, dims=dim)
    if family == "log_normal":
        return pm.LogNormal(name, mu=pt.log(first), sigma=second, dims=dim)
    return pm.Gamma(name, alpha=first, beta=second) ** -0.5


def weights(
    network: Network, priors: Sequence[Hyperprior], power: float, prefix: str = "", signs: Array | None = None
) -> Any:
    """Return non-centred weights: standard draws times their class's scale."""
    model = pm.modelcontext(None)
    model.add_coords({f"{prefix}weight_class": network.classes, f"{prefix}weight": np.arange(network.size)})
    if power == 2:
        raw = pm.Normal(f"{prefix}weight_raw", dims=f"{prefix}weight")
    else:
        exponent = pm.Data(f"{prefix}weight_power", float(power))
        raw = exponential_power(0.0, 1.0, exponent).variable(f"{prefix}weight_raw", dims=f"{prefix}weight")
    scale = hyperparameters(f"{prefix}scale", priors, f"{prefix}weight_class")
    standard = raw
    if network.heavy.any():
        # With these, one expression serves heavy and normal weights, and classes with a parent or none.
        heavy = pm.Data(f"{prefix}heavy", network.heavy / 4)
        parent = pm.Data(f"{prefix}parent", network.parent)
        standard = raw * pt.sqrt(1 - 3 * heavy + heavy * raw**2)
        scale = scale * pt.switch(parent < 0, 1.0, scale[parent])
    if signs is not None:
        free, sign = (
            pm.Data("weight_free", 1.0 * np.isnan(signs)),
            pm.Data("weight_sign", np.nan_to_num(signs)),
        )
        standard = free * standard + sign * SIZE * pt.softplus(STEEPNESS * raw - MIDDLE)
    class_of_weight = pm.Data(f"{prefix}class_of_weight", network.weight_class)
    return standard * scale[class_of_weight] * pm.Data(f"{prefix}weight_unit", network.unit)
