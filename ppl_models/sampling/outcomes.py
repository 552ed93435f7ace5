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
from ppl_models.sampling.distributions import Distribution, exponential_power, student_t

_LEAST_TAIL = 1e-7
_OUTER_CUT = 1e4
_GRID = 3e-4
_FARTHEST = -30.0  # Standard deviations, beyond which a normal tail is as good as its density.


class Given(NamedTuple):
    """What an outcome's density depends on."""

    y: Any  # (target, row)
    f: Any  # (output, row)
    noise: Any
    tail: Any
    size: Any = 1.0
    blur: Any = 0.0  # Further noise, in sds of the target, which an explorer adds while it warms up.


def _column(name: str, values: Any) -> Any:
    """Return a number for each target."""
    known = pm.modelcontext(None).named_vars
    return (known[name] if name in known else pm.Data(name, np.array(values, float)))[:, None]


def log_link(f: Any) -> Any:
    """Return exp(f), within the limits that the outcomes use."""
    return pt.exp(pt.clip(f, -LOG_MEAN_LIMIT, LOG_MEAN_LIMIT))


def _logit_link(f: Any) -> Any:
    return 1 / (1 + log_link(-f))


def _classes(outcome: Classes, at: Given) -> Distribution:
    return (
        Distribution(pm.Bernoulli, logit_p=at.f)
        if outcome.family == "bernoulli"
        else Distribution(pm.Categorical, logit_p=at.f.T)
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
        return Distribution(pm.Poisson, mu=mean)
    tail = pt.maximum(at.tail, _LEAST_TAIL)[:, None]
    law = Distribution(pm.NegativeBinomial, mu=mean, alpha=1 / tail)
    return law.log_density(at.y) - pt.log1mexp(-pt.log1p(tail * mean) / tail) if outcome.truncated else law


def _binomial(outcome: Binomial, at: Given) -> Distribution:
    return Distribution(pm.Binomial, n=at.size, p=_logit_link(at.f + _column("offsets", outcome.offsets)))


def _beta_binomial(outcome: BetaBinomial, at: Given) -> Distribution:
    chance = _logit_link(at.f + _column("offsets", outcome.offsets))
    precision = 1 / (at.tail[:, None] ** 2 + 1 / MOST_PRECISION)
    return Distribution(pm.BetaBinomial, n=at.size, alpha=chance * precision, beta=(1 - chance) * precision)


def _gamma(outcome: Gamma, at: Given) -> Distribution:
    shape = at.noise[:, None] ** -2
    return Distribution(pm.Gamma, shape, shape / (at.size * log_link(at.f)))


def _beta(outcome: Beta, at: Given) -> Distribution:
    mean, precision = _logit_link(at.f + _column("offsets", outcome.offsets)), at.noise[:, None] ** -2
    return Distribution(pm.Beta, mean * precision, (1 - mean) * precision)


def _hurdle(outcome: Hurdle, at: Given) -> Any:
    name, targets = f"hurdle_{len(outcome.heaps)}", at.y.shape[0]
    first = targets * len(outcome.heaps)
    chance = _logit_link(at.f[first : first + targets] + _column(f"{name}_offsets", outcome.offsets))
    size = 1.0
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
    """Return Student's degrees of freedom.

    Past the limit the noise is normal anyway, and rounding in its constant would trap an explorer.
    """
    return 2 + 1 / pt.maximum(tail, _LEAST_TAIL)


def location_and_scale(outcome: Continuous, at: Given) -> tuple[Any, Any]:
    """Return the mean and the noise's scale, each (target, row)."""
    floor, free = _column("noise_floor", outcome.floor), at.noise[:, None] ** 2
    targets = floor.shape[0]
    if outcome.varying:
        free = free * pt.exp(2 * pt.clip(at.f[-targets:], -LOG_NOISE_LIMIT, LOG_NOISE_LIMIT))
    return at.f[:targets], pt.sqrt(free + floor**2 + at.blur**2)


def _continuous(outcome: Continuous, at: Given) -> Distribution:
    mean, scale = location_and_scale(outcome, at)
    match outcome.family:
        case "normal":
            return Distribution(pm.Normal, mean, scale)
        case "student":
            return student_t(freedom_of(at.tail)[:, None], mean, scale)
        case "laplace":
            return Distribution(pm.Laplace, mean, scale)
    return exponential_power(mean, scale, 1 + 1 / (1 + at.tail[:, None]))


def _skewed(outcome: Skewed, at: Given) -> Any:
    (mean, scale), targets = location_and_scale(outcome.core, at), at.y.shape[0]
    chances, reaches = np.transpose(outcome.spikes)
    chance = _logit_link(at.f[targets : 2 * targets] + _column("step_logit", np.log(chances / (1 - chances))))
    limit = _column("step_limit", [outcome.reach_limit])
    reach = _column("step_reach", reaches) * log_link(
        limit * pt.tanh(at.f[2 * targets : 3 * targets] / limit)
    )
    stepped = Distribution(pm.Normal, mean + reach, pt.sqrt(scale**2 + (at.tail[:, None] * reach) ** 2))
    without = pt.log1p(-chance) + Distribution(pm.Normal, mean, scale).log_density(at.y)
    return without + pt.softplus(pt.log(chance) + stepped.log_density(at.y) - without)


def log_density(outcome: Outcome, at: Given) -> Any:
    """Return the log density of each value, as (target, row)."""
    density = twin_of(outcome).density(outcome, at)
    return density.log_density(at.y) if isinstance(density, Distribution) else density


def _gamma_beyond(outcome: Gamma, at: Given, side: Any) -> Any:
    ratio = at.y / (at.size * log_link(at.f))

    def chance(shape: Any) -> Any:
        return pt.switch(side > 0, pt.gammaincc(shape, shape * ratio), pt.gammainc(shape, shape * ratio))

    return _log_chance(chance, at.noise[:, None] ** -2)


def _continuous_beyond(outcome: Continuous, at: Given, side: Any) -> Any:
    mean, scale = location_and_scale(outcome, at)
    z = side * (mean - at.y) / scale
    if outcome.family == "normal":
        near = pt.maximum(z, _FARTHEST)
        return pt.log(pt.erfc(-near / np.sqrt(2)) / 2) - (z**2 - near**2) / 2
    square = z**2 + 1e-12

    def below(both_tails: Any) -> Any:
        return pt.switch(z < 0, both_tails / 2, 1 - both_tails / 2)

    if outcome.family == "student":
        freedom = pt.minimum(freedom_of(at.tail)[:, None], 1e3)
        return _log_chance(lambda nu: below(pt.betainc(nu / 2, 0.5, nu / (nu + square))), freedom)
    power = pt.ones(1) if outcome.family == "laplace" else 1 + 1 / (1 + at.tail[:, None])
    return _log_chance(lambda p: below(pt.gammaincc(1 / p, square ** (p / 2) / p)), power)


def _log_chance(chance: Callable[[Any], Any], shape: Any) -> Any:
    """Return the log of a chance, interpolated on a fine grid of its shape, whose exact gradient is a slow
    series.
    """
    position = pt.log(shape) / _GRID
    step = pt.floor(position).astype("int64")
    low, high = (pt.log(pt.maximum(chance(pt.exp(_GRID * each)), 1e-300)) for each in (step, step + 1))
    return low + (position - step) * (high - low)


def _continuous_units(outcome: Continuous, y: Any) -> Any:
    scaled = [(warp, warp.centre + warp.scale * y[at]) for at, warp in enumerate(outcome.warps)]
    values = [z if warp.knee is None else warp.knee * pt.softplus(z) for warp, z in scaled]
    return pt.clip(pt.stack(values), *outcome.bounds)


class Twin(NamedTuple):
    """An outcome's density in PyMC. Each function takes the outcome first."""

    density: Callable[..., Any]  # It gives a Distribution, or where PyMC has none, each value's log density.
    log_beyond: Callable[..., Any] | None = None  # As in `LogDensity`, if it can be censored.
    in_own_units: Callable[..., Any] = lambda outcome, y: y  # The inverse of `to_model`.


TWINS: dict[type[Outcome], Twin] = {
    Classes: Twin(_classes),
    Continuous: Twin(_continuous, _continuous_beyond, _continuous_units),
    Counts: Twin(_counts),
    Gamma: Twin(_gamma, _gamma_beyond, lambda outcome, y: y * np.array(outcome.typical)[:, None]),
    Beta: Twin(_beta, None, lambda outcome, y: outcome.low + outcome.width * y),
    Binomial: Twin(_binomial),
    BetaBinomial: Twin(_beta_binomial),
    Hurdle: Twin(_hurdle),
    Ordinal: Twin(_ordinal),
    Skewed: Twin(_skewed),
}


def twin_of(outcome: Outcome) -> Twin:
    """Return the twin of this very class. That of a class which it extends would sample another model."""
    twin, name = TWINS.get(type(outcome)), type(outcome).__name__
    if twin is None:
        raise NotImplementedError(f"The outcome {name} has no PyMC twin in TWINS.")
    if outcome.can_be_censored and twin.log_beyond is None:
        raise NotImplementedError(f"The outcome {name} can be censored, but its PyMC twin has no log_beyond.")
    return twin
