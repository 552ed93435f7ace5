"""Whether predictions are good: beside other models, and beside a plain guess."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ppl_models.checks.advice import Advice
from ppl_models.checks.baselines import TREES, Baseline
from ppl_models.checks.rules.scored_rows import ONE_SIDED, ScoredRows
from ppl_models.checks.running import Checks
from ppl_models.findings.finding import (
    CAUTION,
    DISTRUST,
    EFFECTS,
    LEVELS,
    PREDICTIONS,
    TRUST,
    Finding,
    Remedy,
)

_LARGE_LEAD, _DISTRUSTED_LOSS = 0.25, 0.5  # Nats a row.
# Of the network's error over a baseline's. Well-tuned trees are a few percent better than ours.
WORSE, _SURELY_WORSE, FAR_WORSE = 1.04, 1.15, 1.5
_LEAST_SKILL = 0.01  # Share of a plain guess's loss.
_SKILL_IN_GROUPS = 0.05  # Nats a row.
_ALIKE_ERRORS = 0.3
_OF_MEANS = (PREDICTIONS, EFFECTS)


def _level(baseline: Baseline) -> str:
    ratio, error = baseline.loss_ratio or 1.0, baseline.loss_error or 0.0
    if baseline.gain < -2 * baseline.error - _DISTRUSTED_LOSS or np.log(ratio / FAR_WORSE) > 2 * error:
        return DISTRUST
    if baseline.name == TREES:
        worse = ratio > _SURELY_WORSE or (ratio > WORSE and np.log(ratio) > error)
    else:  # Simpler baselines lead only by chance, or by much.
        worse = ratio > WORSE and np.log(ratio) > 2 * error
    return CAUTION if baseline.wins or worse else TRUST


def _may_be_far_better(baseline: Baseline) -> bool:
    """Return whether the rows leave room for a large lead, in the loss and in the log density alike."""
    if baseline.gain - ONE_SIDED * baseline.error > -_LARGE_LEAD:
        return False
    if baseline.loss_ratio is None or baseline.loss_error is None:
        return True
    return bool(baseline.loss_ratio * np.exp(ONE_SIDED * baseline.loss_error) > FAR_WORSE)


def against_baselines(unseen: ScoredRows, baselines: Sequence[Baseline], advice: Advice) -> Iterator[Finding]:
    """Yield the finding that measures predictions, from the baseline that comes nearest to the network."""
    if not baselines:
        return
    if unseen.rows.censoring is not None:
        # Errors are then known only where values are small, which would favour whatever predicts too little.
        baselines = [replace(each, loss_ratio=None) for each in baselines]
    best = max(
        baselines,
        key=lambda each: (
            LEVELS.index(_level(each)),
            _may_be_far_better(each),
            each.loss_ratio or -each.gain,
        ),
    )
    figures = {
        "rows": unseen.name,
        "baseline": best.name,
        "loss": unseen.forecast.loss_name,
        "ratio": best.loss_ratio,
        "gain": best.gain,
        "error": best.error,
    }
    if (level := _level(best)) != TRUST:
        remedy = advice.accuracy(Remedy("use-baseline", {"baseline": best.name}))
        yield Finding("baseline-wins", level, _OF_MEANS, figures, remedy)
    elif _may_be_far_better(best):
        yield Finding(
            "baseline-unsure", CAUTION, (PREDICTIONS,), figures, advice.accuracy(Remedy("more-rows"))
        )
    else:
        yield Finding("baselines", TRUST, (PREDICTIONS,), figures)


def against_a_guess(unseen: ScoredRows, gain_of_known_groups: float, advice: Advice) -> Iterator[Finding]:
    """Yield a caution if the model does no better than a plain guess.

    A model that only knows its groups' levels has still learned something.
    """
    forecast, training = unseen.forecast, unseen.training
    if training.censoring is not None:  # A plain guess has no mean to go by.
        return
    guess = forecast.plain_guess(training, unseen.rows)
    ours, plain = (forecast.losses(each)[0] for each in (forecast.mean, guess))
    skill, error = max(
        unseen.mean((other - own) / (forecast.average(other) + 1e-300))
        for own, other in zip(ours, plain, strict=True)
    )
    # A few wild values can swamp the squared errors of a model that puts the rest in order.
    in_order = unseen.rows.sizes is None and forecast.is_in_order()
    if skill < min(_LEAST_SKILL, 2 * error) and gain_of_known_groups < _SKILL_IN_GROUPS and not in_order:
        remedy = Remedy("better-inputs")
        if skill < -2 * error:
            remedy = advice.accuracy(remedy)
        yield Finding("no-skill", CAUTION, _OF_MEANS, {"rows": unseen.name}, remedy)


def missed_pattern(checks: Checks, advice: Advice) -> Iterator[Finding]:
    """Yield a caution if rows with similar inputs have similar errors."""
    correlation, rows = checks.calibration.neighbour_correlation, checks.held_out.scores["rows"]
    if checks.held_out.independent and correlation > _ALIKE_ERRORS + 2 / np.sqrt(rows):
        remedy = advice.accuracy(Remedy("name-structure"))
        yield Finding("missed-pattern", CAUTION, _OF_MEANS, {"correlation": correlation}, remedy)
