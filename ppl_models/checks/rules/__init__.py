"""From the checks to findings. docs/report.md gives the main limits.

A use is trusted only if a rule measured it and says so, in a finding at the level `trust`.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from ppl_models.checks.advice import Advice
from ppl_models.checks.baselines import Baseline
from ppl_models.checks.held_out import KNOWN_GROUPS, horizon_unit
from ppl_models.checks.rules import accuracy, effects, intervals, sampling, totals
from ppl_models.checks.rules.scored_rows import FEWEST_GROUPS, FEWEST_HELD_OUT, ScoredRows
from ppl_models.checks.running import Checks
from ppl_models.checks.totals import Total
from ppl_models.findings.finding import CAUTION, INTERVALS, PREDICTIONS, TOTALS, UNCHECKED, Finding, Remedy
from ppl_models.outcomes.calibration import Calibration
from ppl_models.rows import Rows
from ppl_models.tables.encoder import Encoder


def judge(
    checks: Checks, rows: Rows, encoder: Encoder, doubts: Sequence[Finding], advice: Advice
) -> tuple[Finding, ...]:
    """Return every finding of a fit.

    Causes come before their symptoms, since people take the first next step.
    """
    held_out = checks.held_out
    assert held_out.forecast is not None and held_out.rows is not None
    unseen = ScoredRows("held-out rows", held_out.forecast, rows.take(held_out.rows), rows, encoder.targets)
    found = [
        *doubts,
        *sampling.failures(checks.convergence, advice),
        *effects.constraints(checks.contradicted),
        *accuracy.against_a_guess(unseen, held_out.gain_of_known_groups, advice),
        *judge_unseen(unseen, held_out.baselines, checks.calibration, checks.training_totals, advice),
    ]
    if (
        not held_out.of_series
        and rows.groups is not None
        and (groups := len(np.unique(rows.groups))) < FEWEST_GROUPS
    ):
        found.append(Finding("few-groups", CAUTION, (INTERVALS,), {"count": groups}, Remedy("more-groups")))
    if not held_out.of_series and held_out.known is not None and held_out.known_rows is not None:
        known = ScoredRows(
            f"rows of {KNOWN_GROUPS}", held_out.known, rows.take(held_out.known_rows), rows, encoder.targets
        )
        found += intervals.known_groups(known, advice)
    found += [
        *intervals.memorised(checks.error_over_claim, advice),
        *accuracy.missed_pattern(checks, advice),
        *sampling.other_method(checks.cross_check, advice),
        *sampling.agreement(checks.convergence, advice),
        *sampling.explorers(checks.convergence, advice),
        *effects.all_rules(checks.correction),
        *sampling.priors(checks.prior_sensitivity),
    ]
    if held_out.ahead is not None:
        reach = {"ahead": float(held_out.ahead.max()), "unit": horizon_unit(encoder)}
        found.append(Finding.note("horizon", Remedy("keep-refitting"), **reach))
    return tuple(found)


def judge_unseen(
    unseen: ScoredRows,
    baselines: Sequence[Baseline],
    calibration: Calibration,
    in_training: Sequence[Total],
    advice: Advice,
) -> Iterator[Finding]:
    """Yield what held-out rows, or a user's test rows, say of predictions, intervals and totals."""
    if len(unseen.rows) < FEWEST_HELD_OUT:
        figures = {"count": len(unseen.rows), "rows": unseen.name}
        yield Finding("few-rows", UNCHECKED, (PREDICTIONS, INTERVALS, TOTALS), figures, Remedy("more-rows"))
    for finding in (
        *accuracy.against_baselines(unseen, baselines, advice),
        *totals.all_rules(unseen, in_training, advice),
        *intervals.all_rules(unseen, calibration, advice),
    ):
        # Too few rows can still show a fault. That they cannot rule one out has been said.
        if len(unseen.rows) >= FEWEST_HELD_OUT or finding.code not in _UNSURE:
            yield finding


_UNSURE = ("baseline-unsure", "coverage-unsure", "confidence-unsure", "total-unsure")
