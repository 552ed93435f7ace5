"""Tests of the Laplace approximation by sampling the very model that it approximates."""

from dataclasses import replace
from typing import Any

from ppl_models.answers.explanation import relevance
from ppl_models.arrays import derive_seed
from ppl_models.checks.cross_check import CrossCheck, cross_check
from ppl_models.checks.probes import make_probes
from ppl_models.errors import require_count
from ppl_models.laplace.fitted import LaplaceFit
from ppl_models.model.description import Description
from ppl_models.model.hyperpriors import Fixed
from ppl_models.runtime.workers import one_thread, open_workers
from ppl_models.sampling.annealing import SampledEvidence, anneal
from ppl_models.sampling.chains import ChainPlan, Target, run_chains
from ppl_models.sampling.draws import Draws
from ppl_models.sampling.nuts import Nuts

_CHAINS, _CHAIN = 4, Nuts(tune=150, draws=250, max_depth=8)


def _with_fixed_scales(fit: LaplaceFit) -> Description:
    return replace(fit.model, priors=tuple(Fixed(each.value) for each in fit.evidence.hyperparameters))


def sampled_evidence(
    model: Any, *, fixed_scales: bool = True, particles: int = 100, runs: int = 6, seed: int = 0
) -> SampledEvidence:
    """Estimate a log evidence by sampling. The result has `log_evidence`, `error`, `reliable` and `doubts`.

    It counts every mode, so compare it with a fit's `log_evidence + log_symmetry`; with `fixed_scales=False`,
    with `log_integrated_evidence + log_symmetry`.

    Parameters
    ----------
    model
        A `pm.Model` with continuous unknowns, or a fit, whose Laplace model is used.
    fixed_scales
        Hold a fit's hyperparameters at their fitted values.
    particles
        The number of points in each run.
    runs
        The number of independent runs, whose spread gives the error.
    seed
        Fixes the random choices.

    Examples
    --------
    >>> line = pp.laplace.fit(table[["bmi", "progression"]][:30], "progression", hidden=())
    >>> pp.sampled_evidence(line, particles=20, runs=2).log_evidence
    """
    from ppl_models.sampling.graph import build_model
    from ppl_models.sampling.tempering import tempered

    require_count("particles", particles, 10)
    require_count("runs", runs, 2, 1000)
    fit, shift = getattr(model, "laplace", model), 0.0
    if isinstance(fit, LaplaceFit):
        description, rows = _with_fixed_scales(fit) if fixed_scales else fit.model, fit.fitted.training_rows()
        model = build_model(description, rows)
        shift = float(description.log_jacobian(description.scaled(rows)).sum())
    with one_thread():
        evidence = anneal(tempered(model), particles, runs, seed)
    return replace(
        evidence, log_evidence=evidence.log_evidence + shift, runs=tuple(run + shift for run in evidence.runs)
    )


def fixed_scale_cross_check(committee: LaplaceFit, cores: int | None, seed: int) -> CrossCheck:
    """Sample the best member's model at its scales, and compare the draws with the member."""
    best = committee.member(int(committee.members()["log_evidence"].argmax()))
    rows, training, member = best.fitted.training_rows(), best.fitted.training, best.committee.ensemble
    description = _with_fixed_scales(best)
    target = Target(description, rows)
    plans = [
        ChainPlan(target, _CHAIN, (member.weights[0], member.hyper[0]), derive_seed(seed, chain))
        for chain in range(_CHAINS)
    ]
    with open_workers(cores) as workers:
        draws = Draws.of(description, _CHAIN, run_chains(plans, workers, lambda steps: None, {}))
        ranked = (
            relevance(draws.posterior, training.encoder, training.reference, training.sd),
            best.fitted.relevance,
        )
        return cross_check(
            draws,
            best.fitted.posterior,
            make_probes(rows.x, training.encoder.column_of_feature).fresh,
            ranked,
        )
