"""Each outcome's PyMC twin, which adds the observed variable `y`. Every number in one is pm.Data."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from ppl_models.outcomes import Classes, Continuous, Counts, Outcome
from ppl_models.outcomes.continuous import LOG_NOISE_LIMIT
from ppl_models.outcomes.gamma import Gamma
from ppl_models.outcomes.numbers import LOG_MEAN_LIMIT
from ppl_models.sampling.distributions import power_distribution, student_constant, student_distribution
from ppl_models.sampling.ops import FusedLikelihood

_LEAST_TAIL = 1e-7


def _classes(outcome: Classes, f: Any, noise: Any, tail: Any, **observed: Any) -> Any:
    if outcome.family == "bernoulli":
        return pm.Bernoulli("y", logit_p=f, **observed)
    return pm.Categorical("y", logit_p=f.T, **observed)


def _log_link(f: Any) -> Any:
    return pt.exp(pt.clip(f, -LOG_MEAN_LIMIT, LOG_MEAN_LIMIT))


def _counts(outcome: Counts, f: Any, noise: Any, tail: Any, **observed: Any) -> Any:
    mean = pm.Data("typical_count", np.array(outcome.typical))[:, None] * _log_link(f)
    if outcome.family == "poisson":
        return pm.Poisson("y", mu=mean, **observed)
    return pm.NegativeBinomial("y", mu=mean, alpha=1 / pt.maximum(tail, _LEAST_TAIL)[:, None], **observed)


def _gamma(outcome: Gamma, f: Any, noise: Any, tail: Any, **observed: Any) -> Any:
    shape = noise[:, None] ** -2
    return pm.Gamma("y", shape, shape / _log_link(f), **observed)


def _freedom(tail: Any) -> Any:
    """Past the limit the noise is normal anyway, and rounding in its constant would trap an explorer."""
    return 2 + 1 / pt.maximum(tail, _LEAST_TAIL)


def _continuous(outcome: Continuous, f: Any, noise: Any, tail: Any, **observed: Any) -> Any:
    floor = pm.Data("noise_floor", np.array(outcome.floor))
    mean, free = f, noise[:, None] ** 2
    if outcome.varying:
        mean, log_factor = f[: floor.shape[0]], f[floor.shape[0] :]
        free = free * pt.exp(2 * pt.clip(log_factor, -LOG_NOISE_LIMIT, LOG_NOISE_LIMIT))
    scale = pt.sqrt(free + floor[:, None] ** 2)
    match outcome.family:
        case "normal":
            return pm.Normal("y", mean, scale, **observed)
        case "student":
            return student_distribution("y", _freedom(tail)[:, None], mean, scale, **observed)
        case "laplace":
            return pm.Laplace("y", mean, scale, **observed)
    return power_distribution("y", mean, scale, 1 + 1 / (1 + tail[:, None]), **observed)


def _fused_continuous(outcome: Continuous, weights: Any, noise: Any, tail: Any, y: Any, *layers: Any) -> Any:
    floor = pm.Data("noise_floor", np.array(outcome.floor))
    if outcome.family == "normal":
        inverse = pt.zeros_like(floor)
        constant = inverse - np.log(2 * np.pi) / 2
    else:
        freedom = _freedom(tail)
        inverse, constant = 1 / freedom, student_constant(freedom) - pt.log(freedom) / 2
    summed = FusedLikelihood("noise")(weights, noise, inverse, floor, y, *layers)[0]  # type: ignore[index]
    return pm.Potential("y", summed + y.shape[1] * constant.sum())


def _fused_classes(outcome: Classes, weights: Any, noise: Any, tail: Any, y: Any, *layers: Any) -> Any:
    return pm.Potential("y", FusedLikelihood("classes")(weights, y, *layers)[0])  # type: ignore[index]


TWINS: dict[type[Outcome], Callable[..., Any]] = {
    Classes: _classes,
    Continuous: _continuous,
    Counts: _counts,
    Gamma: _gamma,
}
# By family: one potential that also does the layers, given their inputs and wiring.
FUSED: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("normal", "student"), _fused_continuous),
    **dict.fromkeys(("bernoulli", "categorical"), _fused_classes),
}
