"""The predictive distributions, in ONNX. Tensors are (draw, row) unless they say otherwise."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from ppl_models.arrays import Array
from ppl_models.errors import InputError
from ppl_models.exporting.graph import Tensor
from ppl_models.outcomes import Classes, Continuous, Counts, Gamma, Hurdle, Ordinal, Outcome, Skewed
from ppl_models.outcomes.continuous import LOG_NOISE_LIMIT
from ppl_models.outcomes.numbers import LOG_MEAN_LIMIT
from ppl_models.outcomes.standard_noise import standard_noise

MOST_COUNT = 1000
_CELLS, _BEND = 512, 2.0  # A distribution function is a table over z / (|z| + _BEND).
_HALVINGS, _WIDEST = 28, 1000.0  # Of a quantile's bracket, which begins this many scales wide.


@dataclass(frozen=True)
class Hyper:
    """The draws' hyperparameters for one target, and the rows' exposure."""

    target: int
    noise: Array  # (draw,)
    tail: Array
    size: Tensor | float


@dataclass(frozen=True)
class Part:
    """One distribution for each draw, with its chance within that draw."""

    chance: Tensor
    mean: Tensor
    square: Tensor  # The mean square.
    cdf: Callable[
        [Tensor], Tensor
    ]  # Of (level, 1, row) values on the scale of the search, as (level, draw, row).
    low: Tensor  # On that scale, beyond any quantile that is asked for.
    high: Tensor
    to_user: Callable[[Tensor], Tensor]


def _log_link(f: Tensor) -> Tensor:
    return f.clip(-LOG_MEAN_LIMIT, LOG_MEAN_LIMIT).exp()


def _read(table: Array, position: Tensor) -> Tensor:
    """Return the entries of a (draw, cell) table at whole (level, draw, row) positions."""
    starts = table.shape[1] * np.arange(len(table))[:, None]
    return position.graph.op("Gather", table.ravel(), (position + starts).as_positions())


def _located(
    location: Tensor, scale: Tensor, standard_cdf: Callable[[Array], Array]
) -> Callable[[Tensor], Tensor]:
    """Return the distribution function of standard noise at a location and a scale."""
    squeezed = np.linspace(-1, 1, _CELLS + 1)[1:-1]
    inner = standard_cdf(_BEND * squeezed / (1 - np.abs(squeezed)))
    table = np.hstack([np.zeros((len(inner), 1)), inner, np.ones((len(inner), 2))])

    def cdf(values: Tensor) -> Tensor:
        z = (values - location) / scale
        position = (z / (z.op("Abs") + _BEND) + 1) * (_CELLS / 2)
        below = position.as_positions().as_doubles()
        return _read(table[:, :-1], below) + (position - below) * _read(np.diff(table), below)

    return cdf


def _with_noise(outcome: Continuous, location: Tensor, scale: Tensor, at: Hyper) -> Part:
    warp, noise = outcome.warps[at.target], standard_noise(outcome.family, tuple(at.tail.tolist()))
    least = -np.inf if warp.knee is None else 0
    is_kinked = any(least < bound < np.inf for bound in outcome.bounds)

    def to_user(z: Tensor) -> Tensor:
        y = warp.centre + warp.scale * z
        if warp.knee is not None:
            y = warp.knee * (y.op("Max", 0) + (1 + (0 - y.op("Abs")).exp()).log())
        return y.clip(*outcome.bounds)

    if warp.knee is None and not is_kinked:
        mean = to_user(location)
        square = mean * mean + scale * scale * (warp.scale**2 * noise.shape.variance(noise.tail))
    else:
        nodes, shares = noise.nodes(is_kinked)
        values = to_user(location + scale * nodes[:, 0])
        mean, square = ((each * shares[:, None, None]).sum(0) for each in (values, values * values))
    cdf = _located(location, scale, lambda z: noise.shape.cdf(z + 0 * noise.tail, noise.tail))
    return Part(
        location * 0 + 1, mean, square, cdf, location - _WIDEST * scale, location + _WIDEST * scale, to_user
    )


def _variance(outcome: Continuous, f: Tensor, at: Hyper) -> Tensor:
    log_noise = f.take(outcome.targets + at.target, 1) if outcome.varying else f.take(0, 1) * 0
    free = (2 * log_noise.clip(-LOG_NOISE_LIMIT, LOG_NOISE_LIMIT)).exp() * at.noise[:, None] ** 2
    return free + outcome.floor[at.target] ** 2


def _skewed(outcome: Skewed, f: Tensor, at: Hyper) -> list[Part]:
    location, logit, log_reach = (f.take(block * outcome.targets + at.target, 1) for block in range(3))
    usual_chance, usual_reach = outcome.spikes[at.target]
    chance = (logit + special.logit(usual_chance)).op("Sigmoid")
    reach = usual_reach * _log_link(outcome.reach_limit * (log_reach / outcome.reach_limit).op("Tanh"))
    variance = _variance(outcome.core, f.take(outcome.core_outputs, 1), at)
    wide = variance + reach * reach * at.tail[:, None] ** 2
    return [
        replace(_with_noise(outcome.core, location, variance.sqrt(), at), chance=1 - chance),
        replace(_with_noise(outcome.core, location + reach, wide.sqrt(), at), chance=chance),
    ]


def _gamma(outcome: Gamma, f: Tensor, at: Hyper) -> Part:
    mean, shape = (
        outcome.typical[at.target] * _log_link(f.take(at.target, 1)) * at.size,
        at.noise[:, None] ** -2,
    )
    sd = np.sqrt(special.polygamma(1, shape))  # Of its logarithm, on which the search runs.
    cdf = _located(
        mean.log(), mean * 0 + sd, lambda z: special.gammainc(shape, shape * np.exp((z * sd).clip(max=50)))
    )
    return Part(
        mean * 0 + 1,
        mean,
        mean * mean * (1 + 1 / shape),
        cdf,
        mean.log() - 30 * sd,
        mean.log() + 5 * sd,
        Tensor.exp,
    )


def _counts(outcome: Counts, f: Tensor, at: Hyper, most: int) -> Part:
    """Return counts whose probabilities are summed up to `most`. A quantile beyond that is NaN."""
    mean, counts = (
        outcome.typical[at.target] * _log_link(f.take(at.target, 1)) * at.size,
        np.arange(most + 1.0),
    )
    tail = np.full((len(at.tail), 1), 1e-7) if outcome.family == "poisson" else at.tail[:, None].clip(1e-7)
    ways = (-special.betaln(1 / tail, counts + 1) - np.log(1 / tail + counts))[:, None]
    log_zero = (1 + mean * tail).log() * (-1 / tail)
    odds = (mean * tail / (1 + mean * tail)).log()
    kept = 1 - log_zero.exp() * float(outcome.truncated)
    masses = (ways + odds.with_axis(2) * counts + log_zero.with_axis(2)).exp() * (counts >= outcome.truncated)
    below = (masses / kept.with_axis(2)).op("CumSum", f.graph.of(np.array(2)))

    def cdf(values: Tensor) -> Tensor:
        positions = (values + mean * 0).op("Min", most).op("Transpose", perm=[1, 2, 0]).as_positions()
        return below.op("GatherElements", positions, axis=2).op("Transpose", perm=[2, 0, 1])

    def to_user(values: Tensor) -> Tensor:
        return (values < most + 1).op("Where", (values + 1e-3).as_positions().as_doubles(), np.nan)

    square = mean * (1 + mean * (1 + tail)) / kept
    return Part(mean * 0 + 1, mean / kept, square, cdf, mean * 0, mean * 0 + (most + 2), to_user)


def parts_of(outcome: Outcome, f: Tensor, at: Hyper, most_count: int) -> list[Part]:
    """Return one target's parts, for (draw, output, row) outputs. What their chances leave lies at zero."""
    if isinstance(outcome, Continuous):
        return [_with_noise(outcome, f.take(at.target, 1), _variance(outcome, f, at).sqrt(), at)]
    if isinstance(outcome, Skewed):
        return _skewed(outcome, f, at)
    if isinstance(outcome, Gamma):
        return [_gamma(outcome, f, at)]
    if isinstance(outcome, Counts):
        return [_counts(outcome, f, at, most_count)]
    if not isinstance(outcome, Hurdle) or outcome.value != 0 or isinstance(at.size, Tensor):
        raise InputError(f"An export cannot carry this model's outcome, which is {outcome.title}.")
    leaves = (f.take(outcome.logits.start + at.target, 1) + outcome.offsets[at.target]).op("Sigmoid")
    inner = parts_of(outcome.inner, f.take(outcome.inner_outputs, 1), at, most_count)
    return [replace(each, chance=each.chance * leaves) for each in inner]


def summary(parts: list[Part], share: Array, level: float) -> dict[str, Tensor]:
    """Return the numeric columns of `predict`, each as (row,). Quantiles are found by halving a bracket."""
    graph, shares = parts[0].mean.graph, share[:, None]

    def summed(values: list[Tensor]) -> Tensor:
        return sum(values[1:], values[0])

    by_draw = summed([each.chance * each.mean for each in parts])
    mean = (by_draw * shares).sum(0)
    square = (summed([each.chance * each.square for each in parts]) * shares).sum(0)
    at_zero = 1 - (summed([each.chance for each in parts]) * shares).sum(0)
    levels = np.array([(1 - level) / 2, 0.5, (1 + level) / 2])[:, None]
    low = graph.op("Min", *(each.low for each in parts)).op("ReduceMin", [0]) + 0 * levels
    high = graph.op("Max", *(each.high for each in parts)).op("ReduceMax", [0]) + 0 * levels
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        cdf = summed([each.chance * each.cdf(middle.with_axis(1)) for each in parts])
        is_short = at_zero + (cdf * shares).sum(1) < levels
        low, high = is_short.op("Where", middle, low), is_short.op("Where", high, middle)
    quantiles = (at_zero < levels).op("Where", parts[0].to_user(high), 0)
    lower, median, upper = (quantiles.take(at, 0) for at in range(3))
    mean_sd = ((by_draw - mean) * (by_draw - mean) * shares).sum(0).sqrt()
    sd = (square - mean * mean).sqrt()
    return {"mean": mean, "median": median, "sd": sd, "lower": lower, "upper": upper, "mean_sd": mean_sd}


def probabilities(outcome: Classes, f: Tensor, tail: Array, share: Array) -> Tensor:
    """Return the classes' probabilities, as (class, row)."""
    if isinstance(outcome, Ordinal):
        centre, basis = outcome.cut_basis
        below = ((centre + tail[:, : len(basis)] @ basis)[..., None] - f).op("Sigmoid")
        classes = np.eye(len(outcome.frequencies))
        each = (classes[:, :-1] - classes[:, 1:]) @ below + classes[:, -1:]
    else:
        each = (np.array([[0.0], [1.0]]) @ f if outcome.family == "bernoulli" else f).op("Softmax", axis=1)
    return (each * share[:, None, None]).sum(0)
