"""Evidence by sequential Monte Carlo with Hamiltonian moves (Del Moral, Doucet and Jasra, 2006).

A pilot run chooses the temperatures and step sizes. Independent runs then follow that fixed path, so
each one's estimate of the evidence is unbiased and their spread gives the error.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from ppl_models.arrays import Array

_KEPT_SHARE = 0.9  # Effective sample size after one step of temperature.
_MOST_STAGES = 400
_MOVES, _LEAPFROGS = 2, 10


@dataclass(frozen=True)
class Tempered:
    """A model whose likelihood can be raised to a power.

    `terms(point)` gives log prior, log likelihood, and the gradient of each, as one vector.
    """

    terms: Callable[[Array], Array]
    draw_prior: Callable[[np.random.Generator], Array]

    def evaluate(self, points: Array) -> Array:
        """Return the terms at each point."""
        logs = np.array([self.terms(point) for point in points])
        logs[~np.isfinite(logs).all(axis=1)] = np.concatenate([[0, -1e300], np.zeros(logs.shape[1] - 2)])
        return logs


@dataclass(frozen=True)
class SampledEvidence:
    """A log evidence from independent runs of annealing, with its standard error."""

    log_evidence: float
    error: float  # Standard error, from independent runs.
    runs: tuple[float, ...]
    doubts: tuple[str, ...]  # Why the estimate is unreliable; empty when it is not.

    @property
    def reliable(self) -> bool:
        """Whether the runs leave no doubts."""
        return not self.doubts


def _move(
    target: Tempered, points: Array, terms: Array, heat: float, step: Array, rng: np.random.Generator
) -> float:
    """Make one Hamiltonian move of every particle, in place, and return how many were accepted."""
    size = points.shape[1]

    def slope(logs: Array) -> Array:
        return logs[:, 2 : 2 + size] + heat * logs[:, 2 + size :]

    step = step * np.exp(rng.uniform(-1, 0.5, (len(points), 1)))
    momentum, moved, logs = rng.standard_normal(points.shape), points, terms
    energy = (momentum**2).sum(axis=1) / 2 - terms[:, 0] - heat * terms[:, 1]
    with np.errstate(all="ignore"):
        for _ in range(_LEAPFROGS):
            momentum = momentum + step / 2 * slope(logs)
            moved = moved + step * momentum
            logs = target.evaluate(moved)
            momentum = momentum + step / 2 * slope(logs)
        accepted = (
            np.log(rng.uniform(size=len(points)))
            < energy - (momentum**2).sum(axis=1) / 2 + logs[:, 0] + heat * logs[:, 1]
        )
    points[accepted], terms[accepted] = moved[accepted], logs[accepted]
    return float(accepted.mean())


def _next_heat(log_likelihood: Array, heat: float) -> float:
    def excess(log_rise: float) -> float:
        shares = special.softmax(np.exp(log_rise) * log_likelihood)
        return 1 / (shares @ shares) - _KEPT_SHARE * np.sum(log_likelihood > -1e300)

    most = np.log(1 - heat)
    if excess(most) >= 0:
        return 1.0
    return heat + float(np.exp(-60 if excess(-60) <= 0 else optimize.brentq(excess, -60, most, xtol=1e-3)))


def _run(
    target: Tempered, particles: int, path: list[tuple[float, Array]], rng: np.random.Generator
) -> tuple[float, float]:
    """Return log evidence, and the lowest acceptance on the way.

    An empty path is filled in: that is the pilot.
    """
    points = np.array([target.draw_prior(rng) for _ in range(particles)])
    terms, pilot = target.evaluate(points), not path
    heat, total, pace, acceptances = 0.0, 0.0, 0.3, []
    for stage in range(_MOST_STAGES):
        if pilot:
            hotter = _next_heat(terms[:, 1], heat) if stage < _MOST_STAGES - 1 else 1.0
        else:
            hotter = path[stage][0]
        log_weights, heat = (hotter - heat) * terms[:, 1], hotter
        total += special.logsumexp(log_weights) - np.log(particles)
        if pilot:
            path.append((heat, pace * (points.std(axis=0) + 1e-12)))
        if heat == 1:
            break
        ladder = (np.arange(particles) + rng.uniform()) / particles
        chosen = np.searchsorted(special.softmax(log_weights).cumsum(), ladder).clip(max=particles - 1)
        points, terms = points[chosen], terms[chosen]
        acceptances.append(
            np.mean([_move(target, points, terms, heat, path[stage][1], rng) for _ in range(_MOVES)])
        )
        pace *= np.exp(acceptances[-1] - 0.75)
    return float(total), float(np.quantile(acceptances, 0.1)) if acceptances else 1.0


def anneal(target: Tempered, particles: int, runs: int, seed: int) -> SampledEvidence:
    """Estimate the log evidence by moving particles from the prior to the posterior."""
    path: list[tuple[float, Array]] = []
    pilot, *generators = np.random.default_rng(seed).spawn(runs + 1)
    _run(target, particles, path, pilot)
    estimates, acceptances = np.array([_run(target, particles, path, rng) for rng in generators]).T
    log_evidence = special.logsumexp(estimates) - np.log(runs)
    spread = estimates.std(ddof=1)
    doubts = {
        f"The runs differ by {spread:.1f} nats, so their mean is probably too low.": (not spread < 1),
        "Most moves were rejected at some temperatures.": acceptances.mean() < 0.2,
        f"The posterior was not reached in {_MOST_STAGES} temperatures.": len(path) == _MOST_STAGES,
    }
    error = max(np.exp(estimates - log_evidence).std(ddof=1), spread) / np.sqrt(runs)
    return SampledEvidence(
        float(log_evidence),
        float(error),
        tuple(estimates.tolist()),
        tuple(doubt for doubt, holds in doubts.items() if holds),
    )
