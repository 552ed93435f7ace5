"""NUTS against the Laplace method: one model's assumptions, two separate pieces of arithmetic."""

from dataclasses import dataclass

import numpy as np

from ppl_models.answers.explanation import Relevance
from ppl_models.arrays import Array
from ppl_models.posterior.ensemble import Ensemble
from ppl_models.posterior.posterior import Posterior
from ppl_models.sampling.draws import Draws

_SAME_NOISE, _SAME_FUNCTION_SD = (0.75, 1.33), (0.6, 1.6)
_RELEVANCE_APART, _SHORT_TRAVEL = 0.25, 0.3


@dataclass(frozen=True)
class CrossCheck:
    """How far NUTS and the Laplace method agree.

    Ratios are NUTS over Laplace, as medians over rows like the training rows.
    """

    mean_gap: float  # Root mean square, in predictive sds; for classes, in probability.
    error_bar_ratio: float | None
    function_ratio: float | None  # Of the sd of the function alone.
    noise_ratio: float | None
    relevance_gap: float  # The largest difference in a column's effect, as a share of the largest effect.
    travel: float  # Of the chains' mean predictions from their starts, in posterior sds of the function.
    explanations: tuple[str, ...]
    sd_gap: float | None = None  # The mean gap in predictive sds, for classes too.
    # If that is wide: the log density of NUTS on held-out rows less Laplace's, with its standard error.
    lead: float | None = None
    lead_error: float | None = None


def _travel(draws: Draws, x: Array) -> float:
    starts = Ensemble.equal(draws.description, draws.start_weights, draws.start_hyper)
    drawn = draws.by_start(draws.responses(x))
    moved = drawn.mean(axis=1) - starts.responses(x)
    return float(
        np.sqrt(np.mean(np.mean(moved**2, axis=(0, 2)) / (drawn.var(axis=(0, 1)).mean(axis=1) + 1e-300)))
    )


def cross_check(
    draws: Draws, laplace: Posterior, x: Array, relevances: tuple[Relevance, Relevance]
) -> CrossCheck:
    """Compare the predictions and the relevance of the two methods at encoded rows."""
    outcome, ours, theirs = laplace.outcome, draws.posterior.moments(x), laplace.moments(x)
    gap = float(np.sqrt(np.mean(outcome.gaps(ours, theirs) ** 2)))
    bars, function, noise = outcome.ratios(ours, theirs)
    effects = np.array([np.median(relevance.effect, axis=0) for relevance in relevances])
    apart, travel = np.abs(effects[0] - effects[1]) / (effects.max() + 1e-300), _travel(draws, x)
    meaning = "which is close agreement"
    if gap > outcome.close_gap:
        meaning = "so the answer depends on the method"
    said = [f"Their predictions differ by {gap:.2f} {outcome.gap_unit}, {meaning}."]
    if draws.description.title != laplace.description.title:
        said.append(
            f"Part of any gap comes from the models. NUTS sampled {draws.description.title}; the Laplace"
            f" check, which must be quick, fitted {laplace.description.title}."
        )
    if noise is not None and not _SAME_NOISE[0] < noise < _SAME_NOISE[1]:
        cause = "The Laplace modes follow the training rows more closely than the posterior as a whole does"
        if noise < 1:
            cause = "A single mode counts as noise some of what the chains treat as doubt about the function"
        said.append(f"NUTS finds {noise:.2f} times the noise. {cause}.")
    if function is not None and not _SAME_FUNCTION_SD[0] < function < _SAME_FUNCTION_SD[1]:
        cause = "which sees only the neighbourhood of each mode, at fixed scales"
        if function < 1:
            cause = "whose linearised network strays where the real one levels off"
        said.append(f"Its doubt about the function is {function:.2f} times Laplace's, {cause}.")
    if apart.max() > _RELEVANCE_APART:
        said.append(
            f"They disagree most on how much {relevances[0].columns[int(apart.argmax())]!r} matters; inputs"
            " that carry the same information can stand in for each other."
        )
    ending = (
        ", so the agreement is partly inherited"
        if travel < _SHORT_TRAVEL and draws.description.network.hidden
        else ""
    )
    said.append(f"The chains moved {travel:.1f} posterior sds from their starts{ending}.")
    sd_gap = float(np.sqrt(np.mean(2 * (ours[0] - theirs[0]) ** 2 / (ours[1] ** 2 + theirs[1] ** 2))))
    return CrossCheck(gap, bars, function, noise, float(apart.max()), travel, tuple(said), sd_gap)
