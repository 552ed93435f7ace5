"""Whether the computation can be believed: another seed, and the other method. None of it earns a word."""

from collections.abc import Iterator

import numpy as np

from ppl_models.checks import convergence as watched
from ppl_models.checks.advice import Advice
from ppl_models.checks.convergence import MOST_DIVERGENT, Convergence
from ppl_models.checks.cross_check import CrossCheck
from ppl_models.findings.finding import CAUTION, DISTRUST, EFFECTS, PREDICTIONS, USES, Finding, Remedy

# One start's distance from the rest, in predictive sds, which more starts do not shrink. It is never cause
# for distrust: on precise data the starts' spread is most of the error bar, and held-out rows test that.
_CHAINS_APART, _MEMBERS_APART = 0.66, 0.8
_HIGH_RHAT = 5.0
MANY_DIVERGENT = 0.1
_MANY_REJECTED, _HIGH_ENERGY_ERROR, _WRONG_TEMPERATURE = 0.05, 5.0, 1.75
_PRIORS_MATTER, _STILL_SETTLING = 0.25, 0.05
_OF_MEANS = (PREDICTIONS, EFFECTS)


def failures(convergence: Convergence, advice: Advice) -> Iterator[Finding]:
    """Yield a finding of distrust if sampling failed."""
    if convergence.state == "failed":
        yield Finding("failed", DISTRUST, USES, {"failures": list(convergence.failures)}, advice.sampling)


def agreement(convergence: Convergence, advice: Advice) -> Iterator[Finding]:
    """Yield findings on how far independent starts agree, and on divergences."""
    rhat, error, divergent = convergence.rhat, convergence.rerun_error, convergence.divergent_share
    if convergence.state == "failed":
        return
    figures = {
        "state": convergence.state,
        "settling": abs(convergence.drift) > _STILL_SETTLING,
        "rhat": rhat.get(watched.PREDICTIONS),
        "highest_rhat": max(rhat.values(), default=None),
        "rerun_error": error,
    }
    apart = error * np.sqrt(convergence.starts) > (_CHAINS_APART if rhat else _MEMBERS_APART)
    if apart or rhat.get(watched.PREDICTIONS, 1) > _HIGH_RHAT:
        yield Finding("disagreement", CAUTION, _OF_MEANS, figures, advice.sampling)
    else:
        yield Finding.note("agreement", None, **figures)
    if divergent > MANY_DIVERGENT:
        yield Finding("divergent", CAUTION, USES, {"share": divergent}, advice.sampling)
    elif divergent > MOST_DIVERGENT:
        yield Finding.note("divergent", share=divergent)


def explorers(convergence: Convergence, advice: Advice) -> Iterator[Finding]:
    """Yield a caution if an explorer lost control of its steps, since its short chains inherit that."""
    if not (readings := convergence.explorers):
        return
    steady = readings["rejected"] <= _MANY_REJECTED and readings["energy_error"] <= _HIGH_ENERGY_ERROR
    if not (steady and 1 / _WRONG_TEMPERATURE <= readings["temperature"] <= _WRONG_TEMPERATURE):
        yield Finding("unsteady", CAUTION, USES, dict(readings), advice.sampling)


def other_method(check: CrossCheck | None, advice: Advice) -> Iterator[Finding]:
    """Yield a finding on which method predicts better, if the two disagree."""
    if check is None or check.lead is None or check.lead_error is None:
        return
    figures = {"gap": check.sd_gap, "lead": check.lead, "error": check.lead_error}
    if check.lead > 2 * check.lead_error:
        yield Finding.note("nuts-wins", None, **figures)
    elif check.lead < -2 * check.lead_error:
        yield Finding("laplace-wins", CAUTION, _OF_MEANS, figures, Remedy.refit(method="laplace"))
    else:
        yield Finding("methods-differ", CAUTION, _OF_MEANS, figures, advice.accuracy(Remedy("more-rows")))


def priors(sensitivity: float | None) -> Iterator[Finding]:
    """Yield a note if predictions depend much on the hyperpriors."""
    if sensitivity is not None and sensitivity > _PRIORS_MATTER:
        yield Finding.note("priors-matter", move=sensitivity)
