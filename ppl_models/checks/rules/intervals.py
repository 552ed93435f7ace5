"""Whether stated uncertainty can be believed."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import special

from ppl_models.arrays import Array, mean_and_error
from ppl_models.checks.advice import Advice
from ppl_models.checks.held_out import KNOWN_GROUPS, HeldOut
from ppl_models.checks.verdict import CAUTION, DISTRUST, INTERVALS, PREDICTIONS, TRUST, Finding, graded
from ppl_models.outcomes.calibration import Calibration
from ppl_models.outcomes.forecast import Forecast, NumberForecast
from ppl_models.rows import Rows

FEWEST_HELD_OUT, FEWEST_GROUPS = 30, 12
_POOR_COVERAGE, _DOUBTFUL_COVERAGE, _POOR_IN_REGION = 0.8, 0.84, 0.74
_SURELY, _IN_REGION, _PROBABLY = 0.01, 0.05, 0.1  # Chances of so poor a coverage.
_WIDE_ERRORS = 1.45
_CENTRAL_GAP, _CENTRAL_EXCESS = 0.1, 0.2  # Folds have fewer rows, so some excess is to be expected of them.
_HEAVY_TAIL = 0.09  # Of the rows, beyond one end of their 90% intervals.
_IMPOSSIBLE_SHARE, _IMPOSSIBLE_REACH = 0.1, 0.1  # Of the rows; of an interval's width.
_OVERCONFIDENCE, _ERROR_OVER_CLAIM = (0.02, 0.1), (2.2, 3.0)
_ONLY = (INTERVALS,)


class Unseen(NamedTuple):
    forecast: Forecast
    rows: Rows
    training: Rows
    name: str

    def mean(self, values: Array) -> tuple[float, float]:
        """With its standard error."""
        return mean_and_error(values, self.rows.clusters, self.forecast.weights)


def enough_rows(unseen: Unseen) -> Iterator[Finding]:
    if len(unseen.rows) < FEWEST_HELD_OUT:
        said = f"Only {len(unseen.rows)} rows could be held out, too few to confirm the error bars."
        yield Finding(CAUTION, said, "Gather more rows.")
    if (
        unseen.training.groups is not None
        and (groups := len(np.unique(unseen.training.groups))) < FEWEST_GROUPS
    ):
        said = f"With only {groups} groups, their spread is a rough guess, and so are intervals for new ones."
        yield Finding(CAUTION, said, "Gather more groups, or predict only for those that it knows.", _ONLY)


def all_rules(unseen: Unseen, calibration: Calibration, advice: Advice) -> Iterator[Finding]:
    if not isinstance(unseen.forecast, NumberForecast):
        yield _confidence(unseen, calibration, advice)
        return
    for at, whole in enumerate(calibration.overall):
        of = f" of {whole.target!r}" if len(calibration.overall) > 1 else ""
        yield from _impossible(unseen.forecast, at, unseen.training.y[at], whole.target, advice)
        said = f"90% intervals cover {whole.coverage:.0%} of {whole.rows:,} {unseen.name}{of}"
        excess, error = unseen.mean((np.abs(unseen.forecast.pit[at] - 0.5) < 0.25) - 0.5)
        if whole.coverage < _POOR_COVERAGE and whole.chance < _SURELY:
            yield Finding(DISTRUST, f"{said}, so they are far too narrow.", advice.width, _ONLY)
        elif whole.coverage < _POOR_COVERAGE or (
            whole.coverage < _DOUBTFUL_COVERAGE and whole.chance < _PROBABLY
        ):
            yield Finding(CAUTION, f"{said}, so they are too narrow.", advice.width, _ONLY)
        elif not -_CENTRAL_GAP - 3 * error < excess < _CENTRAL_EXCESS + 3 * error:
            said += f", but 50% intervals cover {excess + 0.5:.0%}, so the noise has the wrong size or shape."
            yield Finding(CAUTION, said, advice.width, _ONLY)
        else:
            yield Finding(TRUST, f"{said}.", "", _ONLY)
        yield from _tails(unseen, unseen.forecast.pit[at], whole.coverage, of, advice)
    yield from _region(calibration, unseen.name, advice)


def _tails(unseen: Unseen, pit: Array, coverage: float, of: str, advice: Advice) -> Iterator[Finding]:
    for side, beyond in (("above", pit > 0.95), ("below", pit < 0.05)):
        share, error = unseen.mean(1.0 * beyond)
        if share > max(_HEAVY_TAIL, 0.05 + 3 * error) and share > 0.7 * (1 - coverage):
            said = f"{share:.0%} of the {unseen.name}{of} lie {side} their 90% interval, where 5% should."
            yield Finding(CAUTION, said, advice.noise, _ONLY)


def _impossible(
    forecast: NumberForecast, at: int, y: Array, target: str, advice: Advice
) -> Iterator[Finding]:
    low = 0 if y.min() >= 0 and len(y) >= FEWEST_HELD_OUT else None
    high = 1 if low == 0 and y.max() <= 1 else None
    lower, upper = forecast.lower[at], forecast.upper[at]
    reach = np.maximum(-lower if low == 0 else 0, upper - 1 if high else 0)
    if (share := np.mean(reach > _IMPOSSIBLE_REACH * (upper - lower))) > _IMPOSSIBLE_SHARE:
        said = (
            f"{target!r} is {'always from 0 to 1' if high else 'never negative'}, but {share:.0%} of its"
            " intervals go beyond that."
        )
        yield Finding(CAUTION, said, advice.bounds(low, high), _ONLY)


def _region(calibration: Calibration, name: str, advice: Advice) -> Iterator[Finding]:
    part = calibration.worst_region
    if part is None or part.chance >= _IN_REGION:
        return
    if part.coverage < _POOR_IN_REGION or (part.spread > _WIDE_ERRORS and part.coverage < _POOR_COVERAGE):
        said = (
            f"90% intervals of {part.target!r} cover only {part.coverage:.0%} of the {part.rows} {name}"
            f" {part.region}."
        )
        yield Finding(CAUTION, said, advice.noise, _ONLY)


def _confidence(unseen: Unseen, calibration: Calibration, advice: Advice) -> Finding:
    stated = unseen.forecast.average(unseen.forecast.mean.max(axis=0))
    said = (
        f"On {unseen.name} the predicted class is given {stated:.0%} on average, and is right"
        f" {stated - calibration.overconfidence:.0%} of the time."
    )
    excess = calibration.overconfidence - 2 * calibration.overconfidence_error
    return graded(excess, _OVERCONFIDENCE, said, advice.noise, (PREDICTIONS, INTERVALS))


def known_groups(held_out: HeldOut, advice: Advice) -> Iterator[Finding]:
    scores = held_out.parts.get(KNOWN_GROUPS, {})
    if coverages := [value for name, value in scores.items() if name.endswith("coverage")]:
        rows, least = int(scores["rows"]), min(coverages)
        poor = least < _DOUBTFUL_COVERAGE and special.bdtr(round(least * rows), rows, 0.88) < _IN_REGION
        said = f"For groups that it knows, they cover {least:.0%} of {rows:,}."
        yield Finding(CAUTION if poor else TRUST, said, advice.noise if poor else "", _ONLY)


def reach(held_out: HeldOut) -> Iterator[Finding]:
    if horizons := [name for name in held_out.parts if name.endswith(" ahead")]:
        said = f"Forecasts were checked up to {horizons[-1].partition(' to ')[2]}, and no further."
        yield Finding(TRUST, said, "Refit as new rows arrive, since forecasts further ahead may drift.")


def memorised(error_over_claim: float, advice: Advice) -> Iterator[Finding]:
    if error_over_claim > _ERROR_OVER_CLAIM[0]:
        said = (
            f"Held-out errors are {error_over_claim:.1f} times what this fit expects. It has memorised rows,"
            " or its noise has collapsed."
        )
        yield graded(error_over_claim, _ERROR_OVER_CLAIM, said, advice.noise, _ONLY)
