"""Whether chains agree. Weights are not identified, so only what follows from them is diagnosed."""

import warnings
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np

from ppl_models.arrays import Array, evenly_spaced
from ppl_models.checks.probes import Probes
from ppl_models.model.likelihoods import Classes, Continuous
from ppl_models.predictive.ensemble import Ensemble
from ppl_models.predictive.explanation import shuffle_effects
from ppl_models.predictive.functions import Function, responses
from ppl_models.predictive.posterior import Posterior
from ppl_models.sampling.draws import Draws

FEWEST_DRAWS = 50
PREDICTIONS = "training rows"
_RHAT_LIMIT, _OTHER_RHAT_LIMIT = 1.05, 1.1
_FEWEST_EFFECTIVE = 100
_MOST_DIVERGENT = 0.02


@dataclass(frozen=True)
class Convergence:
    """Over many rows, R-hat is the 90% quantile and ESS the 10% one: extremes mislead by chance."""

    state: str  # converged, chains-differ or failed; for the Laplace method, converged or out-of-rounds
    rerun_error: float  # How far mean predictions move under another seed, in predictive sds.
    failures: tuple[str, ...] = ()
    rhat: dict[str, float] = field(default_factory=dict)
    ess: dict[str, float] = field(default_factory=dict)
    divergent_share: float = 0.0
    deepest_share: float = 0.0  # Of trees that reached the depth limit.
    bfmi: float = np.nan  # The lowest of the chains'.
    drift: float = 0.0  # Rise in a row's log likelihood from the first half of the draws to the second.


def predictive_scale(posterior: Posterior, x: Array) -> Array:
    """(target or class, row): the predictive sd, against which shifts in a prediction are judged."""
    if posterior.is_classifier:
        probabilities = posterior.probabilities(x)
        return np.sqrt(np.maximum(probabilities * (1 - probabilities), 0.01))
    return np.maximum(posterior.per_target(x, lambda mixture: mixture.moments[1]), 1e-300)


def rerun_error(means: Array, scale: Array) -> float:
    """From (independent run, target, row)."""
    if len(means) < 2:
        return np.nan
    return float(np.sqrt(np.mean((means / scale).var(axis=0, ddof=1)) / len(means)))


def committee_convergence(members: Ensemble, settled: list[bool], probes: Probes) -> Convergence:
    means = responses(members, members.outputs(probes.fresh))
    error = (
        rerun_error(means, predictive_scale(Posterior((members,)), probes.fresh))
        if members.description.network.hidden
        else 0.0
    )
    return Convergence("converged" if all(settled) else "out-of-rounds", error)


def chain_convergence(draws: Draws, probes: Probes, log_likelihood: Array, masks: Array) -> Convergence:
    """`log_likelihood` is (chain, draw, row). `masks` picks the columns whose relevance is watched."""
    from arviz_stats.base import array_stats

    if not (np.isfinite(draws.weights).all() and np.isfinite(log_likelihood).all()):
        return Convergence("failed", np.nan, ("some draws are not finite",))
    watched = _watched(draws, probes, masks) | {"log likelihood": log_likelihood.sum(axis=2, keepdims=True)}
    with warnings.catch_warnings(action="ignore"):
        rhat = {
            name: float(np.quantile(array_stats.rhat(values, chain_axis=0, draw_axis=1), 0.9))
            for name, values in watched.items()
        }
        ess = {
            name: float(np.quantile(array_stats.ess(values, chain_axis=0, draw_axis=1), 0.1))
            for name, values in watched.items()
        }
        bfmi = float(np.min(array_stats.bfmi(draws.statistics["energy"], chain_axis=0, draw_axis=1)))
    divergent = float(draws.statistics["diverging"].mean())
    failures = _failures(watched[PREDICTIONS], log_likelihood.mean(axis=2), rhat, divergent)
    agree = all(
        value <= (_RHAT_LIMIT if name == PREDICTIONS else _OTHER_RHAT_LIMIT) for name, value in rhat.items()
    )
    sound = agree and ess[PREDICTIONS] >= _FEWEST_EFFECTIVE and divergent <= _MOST_DIVERGENT
    fresh = draws.by_chain(responses(draws.ensemble, draws.ensemble.outputs(probes.fresh)))
    return Convergence(
        "failed" if failures else "converged" if sound else "chains-differ",
        rerun_error(fresh.mean(axis=1), predictive_scale(draws.posterior, probes.fresh)),
        failures,
        rhat,
        ess,
        divergent,
        float(draws.statistics["maxdepth_reached"].mean()),
        bfmi,
        float(np.mean(_drifts(log_likelihood.mean(axis=2)))),
    )


def _watched(draws: Draws, probes: Probes, masks: Array) -> dict[str, Array]:
    """Each is (chain, draw, quantity). Outputs are taken before their link, where they cannot saturate."""
    ensemble, description = draws.ensemble, draws.description
    likelihood, network = description.likelihood, description.network
    watched = {}
    for name, x in ((PREDICTIONS, probes.training), ("gaps", probes.gaps), ("edges", probes.edges)):
        f = ensemble.outputs(x)[:, : network.outputs - network.noise_outputs]
        if isinstance(likelihood, Classes) and network.outputs > 1:
            f = f - f.mean(axis=1, keepdims=True)
        f = f.reshape(len(f), -1)
        watched[name] = f[:, evenly_spaced(f.shape[1], 100)]
    _, noise, tail = description.split(ensemble.hyper)
    if isinstance(likelihood, Continuous):
        if likelihood.varying or description.free[description.hyper_slices["noise"]].all():
            watched["noise"] = np.log(
                likelihood.noise_variance(ensemble.outputs(probes.training), noise)[0]
            ).mean(axis=2)
    elif likelihood.has_tail and description.free[description.hyper_slices["tail"]].all():
        watched["noise"] = tail
    watched = {name: draws.by_chain(values) for name, values in watched.items()}
    kept = draws.by_chain(np.arange(len(ensemble.share)))[:, evenly_spaced(draws.shape[1], 150)]
    effects = [
        shuffle_effects(Function(ensemble.component(index)), masks, probes.training[:, :40], np.ones(1))
        for index in kept.ravel()
    ]
    effects_by_chain = np.reshape(effects, (*kept.shape, -1))
    varied = np.ptp(effects_by_chain, axis=(0, 1)) > 0
    return watched | ({"relevance": effects_by_chain[..., varied]} if varied.any() else {})


def _drifts(fit: Array) -> Array:
    return fit[:, fit.shape[1] // 2 :].mean(axis=1) - fit[:, : fit.shape[1] // 2].mean(axis=1)


def _failures(predictions: Array, fit: Array, rhat: dict[str, float], divergent: float) -> tuple[str, ...]:
    """`fit` is (chain, draw): the mean log likelihood of a row."""
    chains, count = fit.shape
    if count < FEWEST_DRAWS:
        return (f"{count} draws a chain are too few to judge; at least {FEWEST_DRAWS} are needed",)
    if chains < 2:
        return ("one chain has nothing to be compared with",)
    within = predictions.std(axis=1).mean(axis=1)
    moved = np.any(np.diff(predictions, axis=1), axis=2).mean(axis=1)
    drift, late = np.abs(_drifts(fit)), fit[:, count // 2 :]
    faults = {
        "a chain is frozen": np.any((moved < 0.3) | (within <= 0.01 * within.max())),
        "two chains are copies of each other": any(
            np.allclose(a, b, rtol=0, atol=0.01 * within.max()) for a, b in combinations(predictions, 2)
        ),
        "the chains were still drifting": np.mean((drift > 0.15) & (drift > 3 * late.std(axis=1))) >= 0.5,
        "an R-hat could not be computed": not np.isfinite(list(rhat.values())).all(),
        f"{divergent:.0%} of transitions diverged": divergent > 0.25,
    }
    return tuple(fault for fault, holds in faults.items() if holds)
