"""NUTS against the Laplace method: one model's assumptions, two separate pieces of arithmetic."""

from dataclasses import dataclass

import numpy as np

from ppl_models.arrays import Array
from ppl_models.predictive.ensemble import Ensemble
from ppl_models.predictive.explanation import Relevance
from ppl_models.predictive.functions import responses
from ppl_models.predictive.posterior import Posterior
from ppl_models.sampling.draws import Draws


@dataclass(frozen=True)
class CrossCheck:
    """Ratios are NUTS over Laplace, as medians over rows like the training rows."""

    mean_gap: float  # Root mean square, in predictive sds; for classes, in probability.
    error_bar_ratio: float | None
    function_ratio: float | None  # Of the sd of the function alone.
    noise_ratio: float | None
    relevance_gap: float  # The largest difference in a column's effect, as a share of the largest effect.
    travel: float  # Of the chains' mean predictions from their starts, in posterior sds of the function.
    explanations: tuple[str, ...]


def means_and_sds(posterior: Posterior, x: Array) -> Array:
    """(3, target, row): mean, sd of the function and sd of the noise. For classes, (1, class, row)."""
    if posterior.is_classifier:
        return posterior.probabilities(x)[None]
    mean, sd, mean_sd = posterior.per_target(x, lambda mixture: mixture.moments).swapaxes(0, 1)
    return np.array([mean, mean_sd, np.sqrt(np.maximum(sd**2 - mean_sd**2, 1e-300))])


def _travel(draws: Draws, x: Array) -> float:
    starts = Ensemble.equal(draws.description, draws.start_weights, draws.start_hyper)
    drawn = draws.by_chain(responses(draws.ensemble, draws.ensemble.outputs(x)))
    moved = drawn.mean(axis=1) - responses(starts, starts.outputs(x))
    return float(
        np.sqrt(np.mean(np.mean(moved**2, axis=(0, 2)) / (drawn.var(axis=(0, 1)).mean(axis=1) + 1e-300)))
    )


def cross_check(
    draws: Draws, laplace: Posterior, x: Array, relevances: tuple[Relevance, Relevance]
) -> CrossCheck:
    ours, theirs = means_and_sds(draws.posterior, x), means_and_sds(laplace, x)
    scale = (
        1.0
        if laplace.is_classifier
        else np.sqrt((np.square(ours[1:]) + np.square(theirs[1:])).sum(axis=0) / 2)
    )
    gap = float(np.sqrt(np.mean(((ours[0] - theirs[0]) / scale) ** 2)))
    bars = function = noise = None
    if not laplace.is_classifier:
        bars = float(np.median(np.hypot(*ours[1:]) / np.hypot(*theirs[1:])))
        function, noise = np.median(ours[1:] / (theirs[1:] + 1e-300), axis=(1, 2)).tolist()
    effects = np.array([np.median(relevance.effect, axis=0) for relevance in relevances])
    apart = np.abs(effects[0] - effects[1]) / (effects.max() + 1e-300)
    travel, far = _travel(draws, x), gap > (0.1 if laplace.is_classifier else 0.5)
    unit = "in probability" if laplace.is_classifier else "predictive sd"
    said = [
        f"Their predictions differ by {gap:.2f} {unit}, "
        + (
            "so the answer depends on the method; prefer NUTS, which averages over more of the posterior."
            if far
            else "which is close agreement."
        )
    ]
    if draws.description.title != laplace.description.title:
        said.append(
            f"Part of any gap comes from the models: NUTS sampled {draws.description.title}; the Laplace"
            f" method chose {laplace.description.title}."
        )
    if noise is not None and not 0.75 < noise < 1.33:
        said.append(
            f"NUTS finds {noise:.2f} times the noise. "
            + (
                "A single mode counts as noise some of what the chains treat as doubt about the function."
                if noise < 1
                else (
                    "The Laplace modes follow the training rows more closely than the posterior as a whole"
                    " does."
                )
            )
        )
    if function is not None and not 0.6 < function < 1.6:
        said.append(
            f"Its doubt about the function is {function:.2f} times Laplace's, "
            + (
                "whose linearised network strays where the real one levels off."
                if function < 1
                else "which sees only the neighbourhood of each mode, at fixed scales."
            )
        )
    if apart.max() > 0.25:
        said.append(
            f"They disagree most on how much {relevances[0].columns[int(apart.argmax())]!r} matters; inputs"
            " that carry the same information can stand in for each other."
        )
    said.append(
        f"The chains moved {travel:.1f} posterior sds from their starts"
        + (
            ", so the agreement is partly inherited."
            if travel < 0.3 and draws.description.network.hidden
            else "."
        )
    )
    return CrossCheck(gap, bars, function, noise, float(apart.max()), travel, tuple(said))
