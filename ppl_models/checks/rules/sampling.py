"""Whether the computation can be believed: another seed, and the other method."""

from collections.abc import Iterator

import numpy as np

from ppl_models.checks import convergence as watched
from ppl_models.checks.advice import Advice
from ppl_models.checks.convergence import MOST_DIVERGENT, Convergence
from ppl_models.checks.cross_check import CrossCheck
from ppl_models.checks.verdict import CAUTION, DISTRUST, EFFECTS, PREDICTIONS, TRUST, Finding, graded

# One start's distance from the rest, in predictive sds, which more starts do not shrink. It is never cause
# for distrust: on precise data the starts' spread is most of the error bar, and held-out rows test that.
_CHAINS_APART, _MEMBERS_APART = 0.66, 0.8
_HIGH_RHAT = 5.0
_DIVERGENT = (0.1, np.inf)
_PRIORS_MATTER, _STILL_SETTLING = 0.25, 0.05


def failures(convergence: Convergence, advice: Advice) -> Iterator[Finding]:
    if convergence.state == "failed":
        said = f"The computation went wrong. Sampling failed: {'; '.join(convergence.failures)}."
        yield Finding(DISTRUST, said, advice.sampling)


def agreement(convergence: Convergence, advice: Advice) -> Iterator[Finding]:
    rhat, error, divergent = convergence.rhat, convergence.rerun_error, convergence.divergent_share
    if convergence.state == "failed":
        return
    if convergence.state == "converged":
        opening = "The chains converged" if rhat else "The optimiser converged"
    elif convergence.state == "out-of-rounds":
        opening = "Some committee members ran out of rounds before their scales settled"
    else:
        settling = abs(convergence.drift) > _STILL_SETTLING
        who = (
            "The chains were still settling, and they" if settling else "Each chain is steady, but the chains"
        )
        opening = (
            f"{who} differ (R-hat of predictions {rhat[watched.PREDICTIONS]:.2f}, highest"
            f" {max(rhat.values()):.2f})"
        )
    said = f"{opening}. Another seed would move predictions by about {error:.2f} of a predictive sd."
    apart = error * np.sqrt(convergence.starts) > (_CHAINS_APART if rhat else _MEMBERS_APART)
    if apart or rhat.get(watched.PREDICTIONS, 1) > _HIGH_RHAT:
        said = f"Fitting again would give noticeably different predictions. {said}"
        yield Finding(CAUTION, said, advice.sampling, (PREDICTIONS, EFFECTS))
    else:
        yield Finding(TRUST, said)
    if divergent > MOST_DIVERGENT:
        said = f"Some plausible answers may have been missed. {divergent:.0%} of transitions diverged."
        yield graded(divergent, _DIVERGENT, said, advice.sampling)


def other_method(check: CrossCheck | None, advice: Advice) -> Iterator[Finding]:
    if check is None or check.lead is None or check.lead_error is None:
        return
    said = f"The Laplace method's predictions differ from these by {check.sd_gap:.1f} of a predictive sd"
    margin = f"{abs(check.lead):.2f} \N{PLUS-MINUS SIGN} {check.lead_error:.2f} nats a row"
    if check.lead > 2 * check.lead_error:
        yield Finding(TRUST, f"{said}. On held-out rows NUTS does better, by {margin}.")
        return
    said = f"A second way of fitting gives other predictions, which may be better. {said}"
    if check.lead < -2 * check.lead_error:
        said += f". On held-out rows the Laplace method does better, by {margin}."
        yield Finding(CAUTION, said, "Refit with `method='laplace'`.", (PREDICTIONS, EFFECTS))
    else:
        better = "NUTS" if check.lead > 0 else "the Laplace method"
        said += f", and held-out rows cannot settle it: {better} does better, but only by {margin}."
        yield Finding(CAUTION, said, advice.accuracy("Gather more rows."), (PREDICTIONS, EFFECTS))


def priors(sensitivity: float | None) -> Iterator[Finding]:
    if sensitivity is not None and sensitivity > _PRIORS_MATTER:
        said = (
            f"The priors matter here: doubling their strength moves predictions by {sensitivity:.2f} of a"
            " predictive sd."
        )
        yield Finding(TRUST, said)
