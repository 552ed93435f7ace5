"""Each outcome's PyMC twin. Every number in one is pm.Data, so that compiled code serves every table."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from ppl_models.outcomes import (
    Beta,
    BetaBinomial,
    Binomial,
    Classes,
    Continuous,
    Counts,
    Gamma,
    Hurdle,
    Ordinal,
    Outcome,
    Skewed,
)
from ppl_models.outcomes.beta_binomial import MOST_PRECISION
from ppl_models.outcomes.continuous import LOG_NOISE_LIMIT
from ppl_models.outcomes.numbers import LOG_MEAN_LIMIT
from ppl_models.sampling.distributions import Law, power_law, student_constant, student_law
from ppl_models.sampling.ops import FusedLikelihood

_LEAST_TAIL = 1e-7
_OUTER_CUT = 1e4


class Given(NamedTuple):
    """What an outcome's density depends on."""

    y: Any  # (target, row)
    f: Any  # (output, row)
    noise: Any
    tail: Any
    size: Any = 1.0


def _column(name: str, values: Any) -> Any:
    """A number for each target."""
    known = pm.modelcontext(None).named_vars
    return (known[name] if name in known else pm.Data(name, np.array(values, float)))[:, None]


def log_link(f: Any) -> Any:
    return pt.exp(pt.clip(f, -LOG_MEAN_LIMIT, LOG_MEAN_LIMIT))


def _logit_link(f: Any) -> Any:
    return 1 / (1 + log_link(-f))


def _classes(outcome: Classes, at: Given) -> Law:
    return (
        Law(pm.Bernoulli, logit_p=at.f)
        if outcome.family == "bernoulli"
        else Law(pm.Categorical, logit_p=at.f.T)
    )


def _ordinal(outcome: Ordinal, at: Given) -> Any:
    centre, basis = outcome.cut_basis
    cuts = pm.Data("cut_centre", centre) + at.tail @ pm.Data("cut_basis", basis)
    cuts = pt.concatenate([[-_OUTER_CUT], cuts, [_OUTER_CUT]])
    lower, upper, level = cuts[:-1], cuts[1:], at.y[0]
    width = pt.log1mexp(lower - upper)[level]
    return width - pt.softplus(at.f - upper[level]) - pt.softplus(lower[level] - at.f)


def _counts(outcome: Counts, at: Given) -> Any:
    mean = _column("typical_count", outcome.typical) * at.size * log_link(at.f)
    if outcome.family == "poisson":
        return Law(pm.Poisson, mu=mean)
    tail = pt.maximum(at.tail, _LEAST_TAIL)[:, None]
    law = Law(pm.NegativeBinomial, mu=mean, alpha=1 / tail)
    return law.log_density(at.y) - pt.log1mexp(-pt.log1p(tail * mean) / tail) if outcome.truncated else law


def _binomial(outcome: Binomial, at: Given) -> Law:
    return Law(pm.Binomial, n=at.size, p=_logit_link(at.f + _column("offsets", outcome.offsets)))


def _beta_binomial(outcome: BetaBinomial, at: Given) -> Law:
    chance = _logit_link(at.f + _column("offsets", outcome.offsets))
    precision = 1 / (at.tail[:, None] ** 2 + 1 / MOST_PRECISION)
    return Law(pm.BetaBinomial, n=at.size, alpha=chance * precision, beta=(1 - chance) * precision)


def _gamma(outcome: Gamma, at: Given) -> Law:
    shape = at.noise[:, None] ** -2
    return Law(pm.Gamma, shape, shape / (at.size * log_link(at.f)))


def _beta(outcome: Beta, at: Given) -> Law:
    mean, precision = _logit_link(at.f + _column("offsets", outcome.offsets)), at.noise[:, None] ** -2
    return Law(pm.Beta, mean * precision, (1 - mean) * precision)


def _hurdle(outcome: Hurdle, at: Given) -> Any:
    name, targets = f"hurdle_{len(outcome.heaps)}", at.y.shape[0]
    first = targets * len(outcome.heaps)
    chance, size = (
        _logit_link(at.f[first : first + targets] + _column(f"{name}_offsets", outcome.offsets)),
        1.0,
    )
    if not isinstance(at.size, float):
        ratio = at.size / pm.Data("usual_size", outcome.usual_size)
        size = 1 + (ratio - 1) * chance
        chance = ratio * chance / size
    on_heap = pt.eq(at.y, pm.Data(f"{name}_mark", outcome.mark))
    y = pt.switch(on_heap, outcome.stand_in, at.y).astype(at.y.dtype)
    f = pt.concatenate([at.f[:first], at.f[first + targets :]])
    beyond = log_density(outcome.inner, at._replace(y=y, f=f, size=size))
    return pt.switch(on_heap, pt.log1p(-chance), pt.log(chance) + beyond)


def freedom_of(tail: Any) -> Any:
    """Past the limit the noise is normal anyway, and rounding in its constant would trap an explorer."""
    return 2 + 1 / pt.maximum(tail, _LEAST_TAIL)


def location_and_scale(outcome: Continuous, at: Given) -> tuple[Any, Any]:
    floor, free = _column("noise_floor", outcome.floor), at.noise[:, None] ** 2
    targets = floor.shape[0]
    if outcome.varying:
        free = free * pt.exp(2 * pt.clip(at.f[-targets:], -LOG_NOISE_LIMIT, LOG_NOISE_LIMIT))
    return at.f[:targets], pt.sqrt(free + floor**2)


def _continuous(outcome: Continuous, at: Given) -> Law:
    mean, scale = location_and_scale(outcome, at)
    match outcome.family:
        case "normal":
            return Law(pm.Normal, mean, scale)
        case "student":
            return student_law(freedom_of(at.tail)[:, None], mean, scale)
        case "laplace":
            return Law(pm.Laplace, mean, scale)
    return power_law(mean, scale, 1 + 1 / (1 + at.tail[:, None]))


def _skewed(outcome: Skewed, at: Given) -> Any:
    (mean, scale), targets = location_and_scale(outcome.core, at), at.y.shape[0]
    chances, reaches = np.transpose(outcome.spikes)
    chance = _logit_link(at.f[targets : 2 * targets] + _column("step_logit", np.log(chances / (1 - chances))))
    reach = _column("step_reach", reaches) * log_link(at.f[2 * targets : 3 * targets])
    stepped = Law(pm.Normal, mean + reach, pt.sqrt(scale**2 + (at.tail[:, None] * reach) ** 2))
    without = pt.log1p(-chance) + Law(pm.Normal, mean, scale).log_density(at.y)
    return without + pt.softplus(pt.log(chance) + stepped.log_density(at.y) - without)


def log_density(outcome: Outcome, at: Given) -> Any:
    twin = TWINS[type(outcome)](outcome, at)
    return twin.log_density(at.y) if isinstance(twin, Law) else twin


def _fused_continuous(outcome: Continuous, weights: Any, noise: Any, tail: Any, y: Any, *layers: Any) -> Any:
    floor = pm.Data("noise_floor", np.array(outcome.floor))
    if outcome.family == "normal":
        inverse = pt.zeros_like(floor)
        constant = inverse - np.log(2 * np.pi) / 2
    else:
        freedom = freedom_of(tail)
        inverse, constant = 1 / freedom, student_constant(freedom) - pt.log(freedom) / 2
    summed = FusedLikelihood("noise")(weights, noise, inverse, floor, y, *layers)[0]  # type: ignore[index]
    return pm.Potential("y", summed + y.shape[1] * constant.sum())


def _fused_classes(outcome: Classes, weights: Any, noise: Any, tail: Any, y: Any, *layers: Any) -> Any:
    return pm.Potential("y", FusedLikelihood("classes")(weights, y, *layers)[0])  # type: ignore[index]


# Each gives a Law, or where PyMC has none, the log density of each value.
TWINS: dict[type[Outcome], Callable[..., Any]] = {
    Classes: _classes,
    Continuous: _continuous,
    Counts: _counts,
    Gamma: _gamma,
    Beta: _beta,
    Binomial: _binomial,
    BetaBinomial: _beta_binomial,
    Hurdle: _hurdle,
    Ordinal: _ordinal,
    Skewed: _skewed,
}
# By family: one potential that also does the layers, given their inputs and wiring.
FUSED: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("normal", "student"), _fused_continuous),
    **dict.fromkeys(("bernoulli", "categorical"), _fused_classes),
}


def in_own_units(outcome: Outcome, y: Any) -> Any:
    """The twin of undoing `Outcome.to_model`."""
    if isinstance(outcome, Gamma):
        return y * np.array(outcome.typical)[:, None]
    if isinstance(outcome, Beta):
        return outcome.low + outcome.width * y
    if not isinstance(outcome, Continuous):
        return y
    scaled = [(warp, warp.centre + warp.scale * y[at]) for at, warp in enumerate(outcome.warps)]
    return pt.clip(
        pt.stack([z if warp.knee is None else warp.knee * pt.softplus(z) for warp, z in scaled]),
        *outcome.bounds,
    )
