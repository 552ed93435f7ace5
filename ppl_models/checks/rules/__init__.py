"""From the checks to findings. docs/report.md gives every rule's limits."""

from ppl_models.checks.advice import Advice
from ppl_models.checks.rules import accuracy, intervals, sampling
from ppl_models.checks.running import Checks
from ppl_models.checks.verdict import CAUTION, EFFECTS, TRUST, USES, Finding
from ppl_models.rows import Rows
from ppl_models.tables.inspection import Inspection


def judge(checks: Checks, rows: Rows, inspection: Inspection, advice: Advice) -> tuple[Finding, ...]:
    """Causes come before their symptoms, since the first next step is the one that people take."""
    held_out = checks.held_out
    assert held_out.forecast is not None and held_out.rows is not None
    unseen = intervals.Unseen(held_out.forecast, rows.take(held_out.rows), rows, "held-out rows")
    return (
        *(
            Finding(
                CAUTION if each.serious else TRUST,
                each.reason,
                each.next_step,
                (EFFECTS,) if each.effects_only else USES,
            )
            for each in inspection.doubts
        ),
        *sampling.failures(checks.convergence, advice),
        *accuracy.against_baselines(held_out, advice),
        *accuracy.against_a_guess(unseen, held_out, advice),
        *accuracy.totals(unseen, checks.training_bias, advice),
        *intervals.enough_rows(unseen),
        *intervals.all_rules(unseen, checks.calibration, advice),
        *intervals.known_groups(held_out, advice),
        *intervals.memorised(checks.error_over_claim, advice),
        *accuracy.missed_pattern(checks, advice),
        *sampling.other_method(checks.cross_check, advice),
        *sampling.agreement(checks.convergence, advice),
        *intervals.reach(held_out),
        *sampling.priors(checks.prior_sensitivity),
    )
