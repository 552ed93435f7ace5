"""The PyMC distribution that matches each likelihood."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from ppl_models.model.likelihoods import Classes, Continuous, Counts, Likelihood
from ppl_models.model.likelihoods.continuous import LOG_NOISE_LIMIT
from ppl_models.model.likelihoods.counts import LOG_MEAN_LIMIT
from ppl_models.sampling.layers import LayersAndNoise


def _power_log_density(value: Any, mean: Any, scale: Any, p: Any) -> Any:
    constant = np.log(2) + pt.log(p) / p + pt.gammaln(1 + 1 / p)
    return -constant - pt.log(scale) - (((value - mean) / scale) ** 2 + 1e-100) ** (p / 2) / p


def _power_draw(mean: Any, scale: Any, p: Any, rng: Any = None, size: Any = None) -> Any:
    size = np.broadcast(mean, scale, p).shape if size is None else size
    return mean + scale * rng.choice([-1.0, 1.0], size) * (p * rng.gamma(1 / p, size=size)) ** (1 / p)


def power_distribution(name: str, mean: Any, scale: Any, p: Any, **options: Any) -> Any:
    return pm.CustomDist(name, mean, scale, p, logp=_power_log_density, random=_power_draw, **options)


def _student_constant(freedom: Any) -> Any:
    return pt.gammaln((freedom + 1) / 2) - pt.gammaln(freedom / 2) - np.log(np.pi) / 2


def _student_log_density(value: Any, freedom: Any, mean: Any, scale: Any) -> Any:
    """pm.StudentT's density without log1p, which alone would take a third of a gradient's time."""
    constant, width = _student_constant(freedom), freedom * scale**2
    return constant + freedom / 2 * pt.log(width) - (freedom + 1) / 2 * pt.log(width + (value - mean) ** 2)


def _student(freedom: Any, mean: Any, scale: Any, size: Any) -> Any:
    return pm.StudentT.dist(freedom, mu=mean, sigma=scale, size=size)


def observe(likelihood: Likelihood, f: Any, noise: Any, tail: Any, y: Any) -> Any:
    """Add the observed variable `y`, with dimensions (target, row)."""
    given = {"observed": y, "dims": ("target", "row")}
    match likelihood:
        case Classes(family="bernoulli"):
            return pm.Bernoulli("y", logit_p=f, **given)
        case Classes():
            return pm.Categorical("y", logit_p=f.T, **given)
        case Counts():
            typical = pm.Data("typical_count", np.array(likelihood.typical))
            mean = typical[:, None] * pt.exp(pt.clip(f, -LOG_MEAN_LIMIT, LOG_MEAN_LIMIT))
            if likelihood.has_tail:
                return pm.NegativeBinomial("y", mu=mean, alpha=1 / tail[:, None], **given)
            return pm.Poisson("y", mu=mean, **given)
    return _observe_continuous(likelihood, f, noise, tail, given)


def _observe_continuous(likelihood: Continuous, f: Any, noise: Any, tail: Any, given: dict[str, Any]) -> Any:
    floor = pm.Data("noise_floor", np.array(likelihood.floor))
    mean, free = f, noise[:, None] ** 2
    if likelihood.varying:
        mean, log_factor = f[: floor.shape[0]], f[floor.shape[0] :]
        free = free * pt.exp(2 * pt.clip(log_factor, -LOG_NOISE_LIMIT, LOG_NOISE_LIMIT))
    scale = pt.sqrt(free + floor[:, None] ** 2)
    match likelihood.family:
        case "normal":
            return pm.Normal("y", mean, scale, **given)
        case "student":
            return pm.CustomDist(
                "y",
                2 + 1 / tail[:, None],
                mean,
                scale,
                logp=_student_log_density,
                dist=_student,
                **given,
            )
        case "laplace":
            return pm.Laplace("y", mean, scale, **given)
    return power_distribution("y", mean, scale, 1 + 1 / (1 + tail[:, None]), **given)


def observe_summed(likelihood: Continuous, network: tuple[Any, ...], noise: Any, tail: Any, y: Any) -> Any:
    """Normal or Student-t noise as one potential. `network` holds the weights, inputs and layer sizes."""
    floor = pm.Data("noise_floor", np.array(likelihood.floor))
    if likelihood.family == "normal":
        inverse = pt.zeros_like(floor)
        constant = inverse - np.log(2 * np.pi) / 2
    else:
        freedom = 2 + 1 / tail
        inverse, constant = 1 / freedom, _student_constant(freedom) - pt.log(freedom) / 2
    summed = LayersAndNoise()(*network, y, noise, floor, inverse)[0]  # type: ignore[index]
    return pm.Potential("y", summed + y.shape[1] * constant.sum())
