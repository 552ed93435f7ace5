"""Whether chains agree. Weights are not identified, so only what follows from them is diagnosed."""

from dataclasses import dataclass, field
from itertools import combinations

import numpy as np

from ppl_models.answers.explanation import shuffle_effects
from ppl_models.arrays import Array, evenly_spaced
from ppl_models.checks.probes import Probes
from ppl_models.laplace.committee import Committee
from ppl_models.posterior.functions import FunctionDraw
from ppl_models.posterior.posterior import Posterior
from ppl_models.runtime.quiet import without_warnings
from ppl_models.sampling.draws import Draws
from ppl_models.sampling.explorer import Readings

FEWEST_DRAWS = 50  # In a chain that must find its own way.
_FEWEST_FROM_EXPLORER = 16
PREDICTIONS = "training rows"
_RHAT_LIMIT, _OTHER_RHAT_LIMIT = 1.05, 1.1
_NESTED_ALLOWANCE = 2.5  # Over many rows, the variance between starts reaches this times its expectation.
_FEWEST_EFFECTIVE = 100
MOST_DIVERGENT, FAILED_DIVERGENT = 0.02, 0.25
_LEAST_MOVING = 0.3  # Share of transitions.
_NEGLIGIBLE = 0.01  # Of the widest chain's scatter.
_STRONG_DRIFT = 0.15  # Nats a row.
_STRONG_DRIFT_OF_EXPLORER = 0.5  # It goes on finding finer structure long after it predicts well.


@dataclass(frozen=True)
class Convergence:
    """How well independent runs agree.

    Over many rows, R-hat is the 90% quantile and ESS the 10% one: extremes mislead by chance.
    """

    state: str  # converged, chains-differ or failed; for the Laplace method, converged or out-of-rounds
    rerun_error: float  # How far mean predictions move under another seed, in predictive sds.
    failures: tuple[str, ...] = ()
    rhat: dict[str, float] = field(default_factory=dict)
    ess: dict[str, float] = field(default_factory=dict)
    divergent_share: float = 0.0
    deepest_share: float = 0.0  # Of trees that reached the depth limit.
    bfmi: float = np.nan  # The lowest of the chains'.
    drift: float = 0.0  # Rise in a row's log likelihood from the first half of the draws to the second.
    starts: int = 1  # Independent ones.
    explorers: dict[str, float] = field(default_factory=dict)  # The worst one's mean of each of its readings.


def predictive_scale(posterior: Posterior, x: Array) -> Array:
    """Return the predictive sd, against which shifts in a prediction are judged, as (response, row)."""
    return np.maximum(posterior.moments(x)[1], 1e-300)


def rerun_error(means: Array, scale: Array) -> float:
    """Return the standard error of the mean prediction, in units of `scale`, from (independent run, target,
    row).
    """
    if len(means) < 2:
        return np.nan
    return float(np.sqrt(np.mean((means / scale).var(axis=0, ddof=1)) / len(means)))


def committee_convergence(committee: Committee, probes: Probes) -> Convergence:
    """Diagnose a Laplace committee."""
    state = "converged" if all(each.converged for each in committee.evidences) else "out-of-rounds"
    if not committee.description.network.hidden:
        return Convergence(state, 0.0)
    scale = predictive_scale(committee.posterior, probes.fresh)
    return Convergence(
        state, rerun_error(committee.ensemble.responses(probes.fresh), scale), starts=len(committee.evidences)
    )


def chain_convergence(draws: Draws, probes: Probes, log_likelihood: Array, masks: Array) -> Convergence:
    """Diagnose the chains.

    `log_likelihood` is (chain, draw, row). `masks` picks the columns whose relevance is watched.
    """
    from arviz_stats.base import array_stats

    if not (np.isfinite(draws.weights).all() and np.isfinite(log_likelihood).all()):
        return Convergence("failed", np.nan, ("some draws are not finite",))
    watched = _watched(draws, probes, masks) | {"log likelihood": log_likelihood.sum(axis=2, keepdims=True)}
    nested = draws.shape[0] // draws.starts
    with without_warnings():
        rhat = {name: float(np.quantile(_rhat(draws, values), 0.9)) for name, values in watched.items()}
        ess = {
            name: float(np.quantile(array_stats.ess(draws.by_start(values), chain_axis=0, draw_axis=1), 0.1))
            for name, values in watched.items()
        }
        bfmi = float(
            np.min(array_stats.bfmi(draws.by_start(draws.statistics["energy"]), chain_axis=0, draw_axis=1))
        )
    divergent, fit = float(draws.statistics["diverging"].mean()), draws.by_start(log_likelihood.mean(axis=2))
    failures = _failures(draws.by_start(watched[PREDICTIONS]), fit, rhat, divergent, draws.sampler.adapts)
    # Short chains are each about one draw, so starts that agree perfectly still differ by their chance.
    allowance = _NESTED_ALLOWANCE / nested if nested > 1 else 0
    agree = all(
        value**2 <= (_RHAT_LIMIT if name == PREDICTIONS else _OTHER_RHAT_LIMIT) ** 2 + allowance
        for name, value in rhat.items()
    )
    enough = ess[PREDICTIONS] >= min(_FEWEST_EFFECTIVE, draws.shape[0] / 2 if nested > 1 else np.inf)
    sound = agree and enough and divergent <= MOST_DIVERGENT
    return Convergence(
        "failed" if failures else "converged" if sound else "chains-differ",
        rerun_error(draws.means_by_start(probes.fresh), predictive_scale(draws.posterior, probes.fresh)),
        failures,
        rhat,
        ess,
        divergent,
        float(draws.statistics["maxdepth_reached"].mean()),
        bfmi,
        float(np.mean(_drifts(fit))),
        draws.starts,
        _explorers(draws),
    )


def _explorers(draws: Draws) -> dict[str, float]:
    """Return the worst explorer's value of each reading. The worst temperature is the furthest from one."""
    if "explorer_temperature" not in draws.statistics:
        return {}
    rejected, error, temperature = (
        draws.by_start(draws.statistics[f"explorer_{name}"]).mean(axis=1) for name in Readings._fields
    )
    furthest = temperature[np.abs(np.log(temperature + 1e-9)).argmax()]
    return Readings(float(rejected.max()), float(error.max()), float(furthest))._asdict()


def _rhat(draws: Draws, values: Array) -> Array:
    """Return R-hat, nested (Margossian and others, 2024) where a start gave several chains too short to
    split.
    """
    from arviz_stats.base import array_stats

    if draws.starts in (1, len(values)):
        return array_stats.rhat(values, chain_axis=0, draw_axis=1)
    # ArviZ's refuses chains of under four draws.
    nested = values.reshape(draws.starts, -1, *values.shape[1:])
    chain_means = nested.mean(axis=2)
    within = chain_means.var(axis=1, ddof=1) + nested.var(axis=2, ddof=1).mean(axis=1)
    return np.sqrt(1 + chain_means.mean(axis=1).var(axis=0, ddof=1) / within.mean(axis=0))


def _watched(draws: Draws, probes: Probes, masks: Array) -> dict[str, Array]:
    """Return the quantities that are diagnosed, by name, each as (chain, draw, quantity)."""
    ensemble, outcome = draws.ensemble, draws.description.outcome
    watched = {}
    for name, x in ((PREDICTIONS, probes.training), ("gaps", probes.gaps), ("edges", probes.edges)):
        f = outcome.locations(ensemble.outputs(x)).reshape(len(ensemble.share), -1)
        watched[name] = f[:, evenly_spaced(f.shape[1], 100)]
    noise = outcome.dispersion(
        ensemble.outputs(probes.training), *draws.description.split(ensemble.hyper)[1:]
    )
    if np.ptp(noise, axis=0).all():
        watched["noise"] = noise
    watched = {name: draws.by_chain(values) for name, values in watched.items()}
    kept = draws.by_chain(np.arange(len(ensemble.share)))[:, evenly_spaced(draws.shape[1], 150)]
    effects = [
        shuffle_effects(FunctionDraw(ensemble.component(index)), masks, probes.training[:, :40], np.ones(1))
        for index in kept.ravel()
    ]
    effects_by_chain = np.reshape(effects, (*kept.shape, -1))
    varied = np.ptp(effects_by_chain, axis=(0, 1)) > 0
    return watched | ({"relevance": effects_by_chain[..., varied]} if varied.any() else {})


def _drifts(fit: Array) -> Array:
    return fit[:, fit.shape[1] // 2 :].mean(axis=1) - fit[:, : fit.shape[1] // 2].mean(axis=1)


def _failures(
    predictions: Array, fit: Array, rhat: dict[str, float], divergent: float, long: bool
) -> tuple[str, ...]:
    """Return a phrase for each way in which sampling failed.

    `fit` is (start, draw): the mean log likelihood of a row.
    """
    chains, count = fit.shape
    fewest, strong = (
        (FEWEST_DRAWS, _STRONG_DRIFT) if long else (_FEWEST_FROM_EXPLORER, _STRONG_DRIFT_OF_EXPLORER)
    )
    if count < fewest:
        return (f"{count} draws from each start are too few to judge; at least {fewest} are needed",)
    if chains < 2:
        return ("one chain has nothing to be compared with",)
    within = predictions.std(axis=1).mean(axis=1)
    moved = np.any(np.diff(predictions, axis=1), axis=2).mean(axis=1)
    drift, late = np.abs(_drifts(fit)), fit[:, count // 2 :]
    faults = {
        "a chain is frozen": np.any((moved < _LEAST_MOVING) | (within <= _NEGLIGIBLE * within.max())),
        "two chains are copies of each other": any(
            np.allclose(a, b, rtol=0, atol=_NEGLIGIBLE * within.max())
            for a, b in combinations(predictions, 2)
        ),
        "the chains were still drifting": np.mean((drift > strong) & (drift > 3 * late.std(axis=1))) >= 0.5,
        "an R-hat could not be computed": not np.isfinite(list(rhat.values())).all(),
        f"{divergent:.0%} of transitions diverged": divergent > FAILED_DIVERGENT,
    }
    return tuple(fault for fault, holds in faults.items() if holds)
