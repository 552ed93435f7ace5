"""Whether predictions are good: beside other models, beside a plain guess, and in their total."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from ppl_models.checks.advice import Advice
from ppl_models.checks.baselines import Baseline, plain_guess
from ppl_models.checks.held_out import KNOWN_GROUPS, HeldOut
from ppl_models.checks.rules.intervals import Unseen
from ppl_models.checks.running import Checks
from ppl_models.checks.verdict import CAUTION, DISTRUST, EFFECTS, PREDICTIONS, TOTALS, TRUST, Finding
from ppl_models.outcomes.forecast import NumberForecast

_DISTRUSTED_LOSS = 0.5  # Nats a row.
# Of the network's error over a baseline's. Well-tuned trees are a few percent better than ours.
_WORSE, _SURELY_WORSE, _FAR_WORSE = 1.04, 1.15, 1.5
_LEAST_SKILL = 0.01  # Share of a plain guess's loss.
_BIAS = (0.05, 0.1)  # Of the sum of absolute targets.
_MUCH_UNSEEN = 0.1  # Share of the rows.
_ALIKE_ERRORS = 0.3
_OF_MEANS = (PREDICTIONS, EFFECTS)


def _level(baseline: Baseline) -> str:
    ratio, error = baseline.loss_ratio or 1.0, baseline.loss_error or 0.0
    if baseline.gain < -2 * baseline.error - _DISTRUSTED_LOSS or np.log(ratio / _FAR_WORSE) > 2 * error:
        return DISTRUST
    errors = 1 if "trees" in baseline.name else 2  # Simpler baselines lead only by chance, or by much.
    worse = ratio > _WORSE and np.log(ratio) > errors * error
    return CAUTION if baseline.wins or worse or (errors == 1 and ratio > _SURELY_WORSE) else TRUST


def against_baselines(held_out: HeldOut, advice: Advice) -> Iterator[Finding]:
    if any(name.endswith("censored") for name in held_out.scores):
        # Errors are then known only where values are small, which would favour whatever predicts too little.
        held_out = replace(
            held_out, baselines=tuple(replace(each, loss_ratio=None) for each in held_out.baselines)
        )
    best = max(
        held_out.baselines,
        key=lambda each: (_level(each) == DISTRUST, _level(each) != TRUST, each.loss_ratio or -each.gain),
    )
    measure = "log loss" if best.accuracy is not None else "error"
    figures = f"its {measure} is {best.loss_ratio:.2f} times as large, and " if best.loss_ratio else ""
    figures += (
        f"its log density is {abs(best.gain):.2f} \N{PLUS-MINUS SIGN} {best.error:.2f} nats a row"
        f" {'higher' if best.gain > 0 else 'lower'}"
    )
    if (level := _level(best)) == TRUST:
        yield Finding(TRUST, f"On held-out rows, against the best baseline ({best.name}), {figures}.")
    else:
        said = f"The network lost to the {best.name} on held-out rows. In figures, {figures}."
        yield Finding(level, said, advice.accuracy(f"Use the {best.name} instead."), _OF_MEANS)


def against_a_guess(unseen: Unseen, held_out: HeldOut, advice: Advice) -> Iterator[Finding]:
    forecast, training = unseen.forecast, unseen.training
    if training.censoring is not None:  # A plain guess has no mean to go by.
        return
    guess = plain_guess(forecast, training, unseen.rows)
    ours, plain = (forecast.losses(each)[0] for each in (forecast.mean, guess))
    skill, error = max(
        unseen.mean((other - own) / (forecast.average(other) + 1e-300))
        for own, other in zip(ours, plain, strict=True)
    )
    known = held_out.parts.get(KNOWN_GROUPS, held_out.scores)["log_density"] - held_out.scores["log_density"]
    # A few wild values can swamp the squared errors of a model that puts the rest in order.
    pairs = pd.DataFrame(np.column_stack([forecast.mean[0], forecast.y[0]]))
    plain_rows = isinstance(forecast, NumberForecast) and unseen.rows.sizes is None
    in_order = plain_rows and pairs.corr("spearman").iloc[0, 1] > 2.5 / len(pairs) ** 0.5
    if skill < min(_LEAST_SKILL, error) and known < 0.05 and not in_order:
        said = (
            f"The model has learned next to nothing: it predicts the {unseen.name} no better than a plain"
            " guess."
        )
        step = "Look for inputs that bear on the target, or gather more rows."
        yield Finding(CAUTION, said, advice.accuracy(step) if skill < -2 * error else step, _OF_MEANS)


def totals(unseen: Unseen, in_training: tuple[float, float], advice: Advice) -> Iterator[Finding]:
    """`in_training` is the final fit's bias on its own rows, with its standard error."""
    forecast = unseen.forecast
    if not isinstance(forecast, NumberForecast):
        return
    if forecast.censoring is not None:
        if (share := np.mean(forecast.censoring > 0)) > _MUCH_UNSEEN:
            said = (
                f"{share:.0%} of the values are only known to pass a limit, so means and totals cannot be"
                " checked."
            )
            yield Finding(
                CAUTION, said, "Rely on medians and on chances of passing a value, not on means.", (TOTALS,)
            )
        return
    misses = (forecast.mean - forecast.y) / (forecast.average(np.abs(forecast.y))[:, None] + 1e-300)
    found = [(*unseen.mean(each), unseen.name) for each in misses] + [(*in_training, "training rows")]
    if off := [each for each in found if abs(each[0]) > max(_BIAS[0], 2.5 * each[1])]:
        bias, error, name = max(off, key=lambda each: abs(each[0]))
        said = f"Predictions for the {name} add up to {abs(bias):.0%} too {'much' if bias > 0 else 'little'}."
        yield Finding(
            DISTRUST if abs(bias) > max(_BIAS[1], 3 * error) else CAUTION,
            said,
            advice.noise,
            (PREDICTIONS, TOTALS),
        )


def missed_pattern(checks: Checks, advice: Advice) -> Iterator[Finding]:
    correlation, rows = checks.calibration.neighbour_correlation, checks.held_out.scores["rows"]
    if checks.held_out.independent and correlation > _ALIKE_ERRORS + 2 / np.sqrt(rows):
        said = (
            "Similar rows have similar errors, so the model misses some of the pattern. Their correlation is"
            f" {correlation:.2f}."
        )
        step = advice.accuracy("If rows come in groups or in time order, refit with `groups` or `time`.")
        yield Finding(CAUTION, said, step, _OF_MEANS)
