"""A compiled Kalman filter for one kind of series, whose overall scale is learned as it goes.

The state is a level, a slope that lasts, a slope that fades, two passing swings, and a season's phases.
"""

import math
from typing import NamedTuple

import numba
import numpy as np

from ppl_models.arrays import Array

LEVEL, LASTING, FADING, FAST, SLOW, SEASON = range(6)
_VAGUE = 1e6  # The first level's variance.
_FIRST_FREEDOM = 2.0  # Of the first guess at the scale.

compiled = numba.njit(cache=True, error_model="numpy", fastmath=False)


class Observed(NamedTuple):
    """Series that each end in the last column. Arrays are (series, step)."""

    values: Array
    weights: Array  # Inverse variances, up to a factor; zero where there is no value.
    phases: Array  # It goes on for as many steps as are forecast.
    scales: Array  # (series,): a first guess at the variance of one step's surprise.
    kernel: Array  # The covariance of the phases, at unit scale.
    memory: float  # The steps over which the scale is forgotten.
    wild: float  # The sds beyond which a surprise counts for less.


class Dynamics(NamedTuple):
    """Each series' variances, in units of its scale, and the shares of a state that last a step."""

    noise: Array
    first: Array  # (series, state): before any value, with one entry for all phases.
    added: Array  # (series, state): in each step.
    kept: Array  # (series, state)


class Forecasts(NamedTuple):
    """What the filter makes of each series."""

    means: Array  # (series, horizon), from 0 steps, without the season.
    variances: Array  # (series, horizon): of a new value of unit weight.
    seasons: Array  # (series, phase)
    surprises: Array  # (series, step), in sds.


@compiled
def _advance(mean: Array, covariance: Array, kept: Array, added: Array, kernel: Array) -> None:
    size = len(mean)
    mean[LEVEL] += mean[LASTING] + mean[FADING]
    for other in range(size):
        covariance[LEVEL, other] += covariance[LASTING, other] + covariance[FADING, other]
        for state in range(FADING, SEASON):
            covariance[state, other] *= kept[state]
    for other in range(size):
        covariance[other, LEVEL] += covariance[other, LASTING] + covariance[other, FADING]
        for state in range(FADING, SEASON):
            covariance[other, state] *= kept[state]
    for state in range(SEASON):
        mean[state] *= kept[state]
        covariance[state, state] += added[state]
    for row in range(size - SEASON):
        for column in range(size - SEASON):
            covariance[SEASON + row, SEASON + column] += added[SEASON] * kernel[row, column]


@compiled
def _seen(values: Array, phase: int) -> float:
    """Return the sum of the states that a value shows."""
    return values[LEVEL] + values[FAST] + values[SLOW] + values[SEASON + phase]


@compiled
def _filter(
    at: int, observed: Observed, dynamics: Dynamics, surprises: Array
) -> tuple[float, float, Array, Array]:
    """Return one series' log likelihood, up to a constant, and its last scale, mean and covariance.

    The scale is learned with a discount, as by West and Harrison, which makes each surprise a Student's t.
    """
    size, noise, added = SEASON + len(observed.kernel), dynamics.noise[at], dynamics.added[at]
    mean, covariance, moves = np.zeros(size), np.zeros((size, size)), np.zeros(size)
    for state in range(SEASON):
        covariance[state, state] = dynamics.first[at, state]
    for row in range(size - SEASON):
        for column in range(size - SEASON):
            covariance[SEASON + row, SEASON + column] = (
                dynamics.first[at, SEASON] * observed.kernel[row, column]
            )
    covariance[LEVEL, LEVEL] = _VAGUE * (noise + added.sum() + dynamics.first[at, SEASON])
    scale, freedom, total, started = observed.scales[at] / (noise + added.sum()), _FIRST_FREEDOM, 0.0, False
    for step in range(observed.values.shape[1]):
        weight, phase = observed.weights[at, step], observed.phases[at, step]
        if started:
            _advance(mean, covariance, dynamics.kept[at], added, observed.kernel)
        if weight == 0:
            continue
        for state in range(size):
            moves[state] = covariance[LEVEL, state] + covariance[FAST, state] + covariance[SLOW, state]
            moves[state] += covariance[SEASON + phase, state]
        variance = _seen(moves, phase) + noise / weight
        error = observed.values[at, step] - _seen(mean, phase)
        if started:
            square, limit = error * error / (variance * scale), observed.wild**2
            if square > limit:
                square, variance = limit, variance * square / limit
            total -= (math.log(variance * scale) + (freedom + 1) * math.log1p(square / freedom)) / 2
            surprises[step] = math.copysign(math.sqrt(square), error)
            scale *= (freedom + square) / (freedom + 1)
            freedom = (freedom + 1) * (1 - 1 / observed.memory)
        started = True
        for row in range(size):
            gain = moves[row] / variance
            mean[row] += gain * error
            for column in range(size):
                covariance[row, column] -= gain * moves[column]
    return total, scale * (freedom + 2) / freedom, mean, covariance


@compiled
def log_likelihoods(observed: Observed, dynamics: Dynamics) -> Array:
    """Return each series' log likelihood, up to a constant."""
    found, surprises = np.zeros(len(observed.values)), np.zeros(observed.values.shape[1])
    for at in range(len(found)):
        found[at] = _filter(at, observed, dynamics, surprises)[0]
    return found


@compiled
def forecast(observed: Observed, dynamics: Dynamics, horizons: Array, found: Forecasts) -> None:
    """Fill in each series' forecasts at these horizons, which begin with 0."""
    last = observed.values.shape[1] - 1
    for at in range(len(observed.values)):
        _, scale, mean, covariance = _filter(at, observed, dynamics, found.surprises[at])
        for phase in range(len(observed.kernel)):
            found.seasons[at, phase] = mean[SEASON + phase]
        for number, horizon in enumerate(horizons):
            for _ in range(horizon - horizons[max(number - 1, 0)]):
                _advance(mean, covariance, dynamics.kept[at], dynamics.added[at], observed.kernel)
            phase, variance = observed.phases[at, last + horizon], dynamics.noise[at]
            for state in (LEVEL, FAST, SLOW, SEASON + phase):
                variance += _seen(covariance[state], phase)
            found.means[at, number] = mean[LEVEL] + mean[FAST] + mean[SLOW]
            found.variances[at, number] = scale * variance
