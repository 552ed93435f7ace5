"""Whether stated uncertainty can be believed: intervals for numbers, and probabilities for classes."""

from collections.abc import Iterator
from dataclasses import replace
from typing import cast

import numpy as np
from scipy import special

from ppl_models.arrays import Array
from ppl_models.checks.advice import Advice
from ppl_models.checks.rules.scored_rows import FEWEST_HELD_OUT, ONE_SIDED, ScoredRows
from ppl_models.findings.finding import CAUTION, DISTRUST, INTERVALS, PREDICTIONS, TRUST, Finding, Remedy
from ppl_models.outcomes.calibration import Calibration, Coverage
from ppl_models.outcomes.forecast import ClassForecast, NumberForecast

POOR_COVERAGE, DOUBTFUL_COVERAGE, POOR_IN_REGION, _RUINOUS_COVERAGE = 0.8, 0.84, 0.74, 0.7
_SURELY, _IN_REGION, _PROBABLY = 0.01, 0.05, 0.1  # Chances of so poor a coverage.
_WIDE_ERRORS = 1.45
# Coverage of 50% intervals. Folds have fewer rows, so some excess is to be expected of them.
_CENTRAL_RUINOUS, _CENTRAL_LOW, _CENTRAL_HIGH = 0.25, 0.4, 0.7
_HEAVY_TAIL = 0.09  # Of the rows, beyond one end of their 90% intervals.
_IMPOSSIBLE_SHARE, _IMPOSSIBLE_REACH = 0.1, 0.1  # Of the rows; of an interval's width.
# A classifier's confidence less its accuracy. Moderation, and the folds' fewer rows, lower it a little.
OVERCONFIDENT, FAR_OVERCONFIDENT, _UNDERCONFIDENT, _LARGE_GAP = 0.02, 0.1, -0.1, 0.2
_MEMORISED, _SURELY_MEMORISED = 2.2, 3.0
_ONLY = (INTERVALS,)


def all_rules(unseen: ScoredRows, calibration: Calibration, advice: Advice) -> Iterator[Finding]:
    """Yield the findings that measure intervals, or a classifier's probabilities."""
    if not isinstance(unseen.forecast, NumberForecast):
        yield _confidence(unseen, advice)
        return
    for at, whole in enumerate(calibration.overall):
        pit, target = unseen.forecast.pit[at], whole.target if len(calibration.overall) > 1 else None
        yield from _impossible(unseen.forecast, at, unseen.training.y[at], whole.target, advice)
        yield _coverage(unseen, pit, whole, target, advice)
        yield from _tails(unseen, pit, whole.coverage, target, advice)
    yield from _region(calibration, unseen.name, advice)


def _coverage(unseen: ScoredRows, pit: Array, whole: Coverage, target: str | None, advice: Advice) -> Finding:
    figures = {"coverage": whole.coverage, "count": whole.rows, "rows": unseen.name, "target": target}
    if whole.coverage < POOR_COVERAGE and whole.chance < _SURELY:
        return Finding("far-too-narrow", DISTRUST, _ONLY, figures, advice.width)
    if whole.coverage < POOR_COVERAGE or (whole.coverage < DOUBTFUL_COVERAGE and whole.chance < _PROBABLY):
        return Finding("too-narrow", CAUTION, _ONLY, figures, advice.width)
    inside = 1.0 * (np.abs(pit - 0.5) < 0.25)
    central, error = unseen.mean(inside)[0], 0.5 / np.sqrt(unseen.worth(inside))
    if central < min(_CENTRAL_LOW, 0.5 - 2.5 * error) or central > _CENTRAL_HIGH + 2 * error:
        level = DISTRUST if central < _CENTRAL_RUINOUS - 2 * error else CAUTION
        remedy = advice.noise if central < 0.5 else advice.width
        return Finding("wrong-shape", level, _ONLY, figures | {"central": central}, remedy)
    # The lower end of Jeffreys' interval for a proportion.
    rows = unseen.worth(1.0 * (np.abs(pit - 0.5) < 0.45))
    least = special.betaincinv(rows * whole.coverage + 0.5, rows * (1 - whole.coverage) + 0.5, 0.05)
    if least < _RUINOUS_COVERAGE:
        return Finding(
            "coverage-unsure", CAUTION, _ONLY, figures | {"least": float(least)}, Remedy("more-rows")
        )
    return Finding("coverage", TRUST, _ONLY, figures)


def _tails(
    unseen: ScoredRows, pit: Array, coverage: float, target: str | None, advice: Advice
) -> Iterator[Finding]:
    for side, beyond in (("above", pit > 0.95), ("below", pit < 0.05)):
        share, error = unseen.mean(1.0 * beyond)
        if share > max(_HEAVY_TAIL, 0.05 + 3 * error) and share > 0.7 * (1 - coverage):
            figures = {"share": share, "side": side, "rows": unseen.name, "target": target}
            yield Finding("one-sided", CAUTION, _ONLY, figures, advice.noise)


def _impossible(
    forecast: NumberForecast, at: int, y: Array, target: str, advice: Advice
) -> Iterator[Finding]:
    low = 0 if y.min() >= 0 and len(y) >= FEWEST_HELD_OUT else None
    high = 1 if low == 0 and y.max() <= 1 else None
    lower, upper = forecast.lower[at], forecast.upper[at]
    reach = np.maximum(-lower if low == 0 else 0, upper - 1 if high else 0)
    if (share := float(np.mean(reach > _IMPOSSIBLE_REACH * (upper - lower)))) > _IMPOSSIBLE_SHARE:
        figures = {"target": target, "high": high, "share": share}
        yield Finding("impossible", CAUTION, _ONLY, figures, advice.bounds(low, high))


def _region(calibration: Calibration, name: str, advice: Advice) -> Iterator[Finding]:
    part = calibration.worst_region
    if part is None or part.chance >= _IN_REGION:
        return
    if part.coverage < POOR_IN_REGION or (part.spread > _WIDE_ERRORS and part.coverage < POOR_COVERAGE):
        figures = {
            "target": part.target,
            "coverage": part.coverage,
            "count": part.rows,
            "region": part.region,
        }
        yield Finding("poor-region", CAUTION, _ONLY, figures | {"rows": name}, advice.noise)


def _confidence(unseen: ScoredRows, advice: Advice) -> Finding:
    forecast = cast(ClassForecast, unseen.forecast)
    stated = forecast.mean.max(axis=0)
    excess, error = unseen.mean(stated - forecast.right)
    # Rows that are all right by luck have no scatter, so the stated probabilities set the least error.
    error = max(
        error, np.sqrt(forecast.average(stated * (1 - stated)) / unseen.worth(stated - forecast.right))
    )
    figures = {
        "rows": unseen.name,
        "stated": float(forecast.average(stated)),
        "right": float(forecast.average(forecast.right)),
    }
    if excess - 2 * error > OVERCONFIDENT or excess + 2 * error < _UNDERCONFIDENT:
        level = DISTRUST if excess - 2 * error > FAR_OVERCONFIDENT else CAUTION
        return Finding("confidence", level, (PREDICTIONS, INTERVALS), figures, advice.noise)
    if excess + ONE_SIDED * error > _LARGE_GAP:
        return Finding("confidence-unsure", CAUTION, _ONLY, figures, Remedy("more-rows"))
    return Finding("confidence", TRUST, _ONLY, figures)


def known_groups(known: ScoredRows, advice: Advice) -> Iterator[Finding]:
    """Yield the finding on held-out rows of known groups.

    These rows are few, so they can lower the word for intervals but not earn it.
    """
    forecast, rows = known.forecast, len(known.rows)
    if not (coverages := forecast.coverages()):
        if (finding := _confidence(known, advice)).code == "confidence":
            yield replace(finding, uses=()) if finding.level == TRUST else finding
        return
    least = min(coverages)
    if least < DOUBTFUL_COVERAGE and special.bdtr(round(least * rows), rows, 0.88) < _IN_REGION:
        yield Finding("known-groups", CAUTION, _ONLY, {"coverage": least, "count": rows}, advice.noise)
    else:
        yield Finding.note("known-groups", coverage=least, count=rows)


def memorised(error_over_claim: float, advice: Advice) -> Iterator[Finding]:
    """Yield a warning if the final fit expects far smaller errors than the folds made."""
    if error_over_claim > _MEMORISED:
        level = DISTRUST if error_over_claim > _SURELY_MEMORISED else CAUTION
        yield Finding("memorised", level, _ONLY, {"ratio": error_over_claim}, advice.noise)
