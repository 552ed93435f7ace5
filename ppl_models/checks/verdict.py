"""From the checks to one word, with reasons and next steps."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ppl_models.checks.convergence import MOST_DIVERGENT, PREDICTIONS, Convergence
from ppl_models.checks.held_out import HeldOut
from ppl_models.checks.running import Checks
from ppl_models.outcomes.calibration import Calibration
from ppl_models.spelling import spelled
from ppl_models.tables.inspection import Inspection

LEVELS = ("trust", "caution", "distrust")
_MORE_WORK = "Refit with --effort thorough."
_FREE_NOISE = (
    "Leave --likelihood and --noise on auto, and look at the least expected rows for errors in the data."
)
FEWEST_HELD_OUT = 30
# Each pair is where caution begins, and where distrust does. docs/report.md gives their meanings.
_CHAINS_RERUN_ERROR = (0.33, 0.45)
_MEMBERS_RERUN_ERROR = (0.4, np.inf)  # Members differ more, and their spread is part of the error bar.
_DIVERGENT = (0.1, np.inf)
_OVERCONFIDENCE = (0.02, 0.1)
_ERROR_OVER_CLAIM = (2.2, 3.0)
_DISTRUSTED_LOSS = 0.5  # Nats a row.
_POOR_COVERAGE, _DOUBTFUL_COVERAGE, _POOR_IN_REGION = 0.8, 0.84, 0.74
_SURELY, _IN_REGION, _PROBABLY = 0.01, 0.05, 0.1  # Chances of so poor a coverage.
_WIDE_ERRORS = 1.45
_CENTRAL_GAP, _ALIKE_ERRORS, _PRIORS_MATTER, _STILL_SETTLING = 0.1, 0.3, 0.25, 0.05


@dataclass(frozen=True)
class Finding:
    level: str
    reason: str
    next_step: str = ""


PARTIAL = Finding(
    "distrust",
    "This fit is partial: it was interrupted before its checks had run.",
    "Run the fit again, to the end.",
)


class Verdict(str):
    """`trust`, `caution` or `distrust`. It compares equal to that word."""

    findings: tuple[Finding, ...]

    def __new__(cls, findings: tuple[Finding, ...]) -> "Verdict":
        ordered = tuple(sorted(findings, key=lambda finding: -LEVELS.index(finding.level)))
        verdict = super().__new__(cls, ordered[0].level)
        verdict.findings = ordered
        return verdict

    def __reduce__(self) -> tuple[Any, ...]:
        return Verdict, (self.findings,)

    @property
    def reasons(self) -> list[str]:
        return [finding.reason for finding in self.findings]

    @property
    def next_steps(self) -> list[str]:
        steps = dict.fromkeys(spelled(finding.next_step) for finding in self.findings if finding.next_step)
        return list(steps) or ["Use the predictions, with care for any row marked unfamiliar."]

    def explain(self) -> str:
        return "\n".join(
            [
                f"Verdict: {self}",
                *(f"  - {reason}" for reason in self.reasons),
                *(f"  Next: {step}" for step in self.next_steps),
            ]
        )


def judge(checks: Checks, inspection: Inspection) -> tuple[Finding, ...]:
    rules = (
        _intervals(checks.calibration),
        _confidence(checks),
        _baselines(checks.held_out),
        _convergence(checks.convergence),
        _assumptions(checks),
    )
    return (
        *(finding for rule in rules for finding in rule),
        *(Finding("caution", warning) for warning in inspection.warnings),
        *(
            Finding("caution" if each.serious else "trust", each.reason, each.next_step)
            for each in inspection.doubts
        ),
    )


def _graded(value: float, limits: tuple[float, float], reason: str, next_step: str) -> Finding:
    if value <= limits[0]:
        return Finding("trust", reason)
    return Finding("caution" if value <= limits[1] else "distrust", reason, next_step)


def _convergence(convergence: Convergence) -> Iterator[Finding]:
    rhat, error, divergent = convergence.rhat, convergence.rerun_error, convergence.divergent_share
    if convergence.state == "failed":
        yield Finding(
            "distrust",
            f"Sampling failed: {'; '.join(convergence.failures)}.",
            "Refit with the default --chains, --tune and --draws, or with --effort thorough.",
        )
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
            f"{who} differ (R-hat of predictions {rhat[PREDICTIONS]:.2f}, highest {max(rhat.values()):.2f})"
        )
    said = f"{opening}. Another seed would move predictions by about {error:.2f} of a predictive sd."
    yield _graded(error, _CHAINS_RERUN_ERROR if rhat else _MEMBERS_RERUN_ERROR, said, _MORE_WORK)
    if divergent > MOST_DIVERGENT:
        said = f"{divergent:.0%} of transitions diverged, so part of the posterior was hard to reach."
        yield _graded(divergent, _DIVERGENT, said, _MORE_WORK)


def _intervals(calibration: Calibration) -> Iterator[Finding]:
    for whole, central in zip(calibration.overall, calibration.central, strict=True):
        of = f" of {whole.target!r}" if len(calibration.overall) > 1 else ""
        said = f"90% intervals cover {whole.coverage:.0%} of {whole.rows:,} held-out rows{of}"
        if whole.coverage < _POOR_COVERAGE and whole.chance < _SURELY:
            yield Finding("distrust", f"{said}, so they are far too narrow.", _FREE_NOISE)
        elif whole.coverage < _POOR_COVERAGE or (
            whole.coverage < _DOUBTFUL_COVERAGE and whole.chance < _PROBABLY
        ):
            yield Finding("caution", f"{said}, so they are too narrow.", _FREE_NOISE)
        elif abs(central - 0.5) > _CENTRAL_GAP + 1.5 / np.sqrt(whole.rows):
            yield Finding(
                "caution",
                f"{said}, but 50% intervals cover {central:.0%}, so the noise has the wrong size or shape.",
                _FREE_NOISE,
            )
        else:
            yield Finding("trust", f"{said}.")
    part = calibration.worst_region
    if (
        part
        and part.chance < _IN_REGION
        and (
            part.coverage < _POOR_IN_REGION or (part.spread > _WIDE_ERRORS and part.coverage < _POOR_COVERAGE)
        )
    ):
        yield Finding(
            "caution",
            f"90% intervals of {part.target!r} cover only {part.coverage:.0%} of the {part.rows} held-out"
            f" rows {part.region}.",
            _FREE_NOISE,
        )


def _confidence(checks: Checks) -> Iterator[Finding]:
    scores, calibration = checks.held_out.scores, checks.calibration
    if scores["rows"] < FEWEST_HELD_OUT:
        yield Finding(
            "caution",
            f"Only {scores['rows']:.0f} rows could be held out, too few to confirm the error bars.",
            "Gather more rows.",
        )
    if "accuracy" in scores:
        stated = scores["accuracy"] + calibration.overconfidence
        excess = calibration.overconfidence - 2 * calibration.overconfidence_error
        said = (
            f"On held-out rows the predicted class is given {stated:.0%}"
            f" on average, and is right {scores['accuracy']:.0%} of the time."
        )
        yield _graded(
            excess, _OVERCONFIDENCE, said, "Treat the probabilities as too sure; try smaller --hidden layers."
        )
    if checks.error_over_claim > _ERROR_OVER_CLAIM[0]:
        said = (
            f"Held-out errors are {checks.error_over_claim:.1f} times what this fit expects: it has memorised"
            " rows, or its noise has collapsed."
        )
        yield _graded(
            checks.error_over_claim,
            _ERROR_OVER_CLAIM,
            said,
            "Refit with --start prior, or with --noise constant.",
        )


def _baselines(held_out: HeldOut) -> Iterator[Finding]:
    best = min(held_out.baselines, key=lambda baseline: (not baseline.wins, baseline.gain))
    margin = f"{abs(best.gain):.2f} \N{PLUS-MINUS SIGN} {best.error:.2f} nats a row"
    if best.wins:
        level = "distrust" if best.gain < -2 * best.error - _DISTRUSTED_LOSS else "caution"
        yield Finding(
            level,
            f"The network lost to the {best.name} on held-out rows, by {margin}.",
            f"Leave --hidden on auto and raise --effort, or use the {best.name} instead.",
        )
    elif best.gain > 2 * best.error:
        yield Finding(
            "trust",
            "On held-out rows it beats a linear model and boosted trees in log density, by at least"
            f" {margin}.",
        )
    else:
        yield Finding(
            "trust",
            f"On held-out rows it does about as well as the {best.name}"
            f" ({'ahead' if best.gain > 0 else 'behind'} by {margin}).",
        )


def _assumptions(checks: Checks) -> Iterator[Finding]:
    correlation, rows = checks.calibration.neighbour_correlation, checks.held_out.scores["rows"]
    if checks.held_out.independent and correlation > _ALIKE_ERRORS + 2 / np.sqrt(rows):
        yield Finding(
            "caution",
            f"Similar rows have similar errors (correlation {correlation:.2f}), so the model misses some of"
            " the pattern.",
            "Try wider --hidden layers. If rows come in groups or in time order, give --groups or --time.",
        )
    if checks.prior_sensitivity is not None and checks.prior_sensitivity > _PRIORS_MATTER:
        yield Finding(
            "trust",
            "The priors matter here: doubling their strength moves predictions by"
            f" {checks.prior_sensitivity:.2f} of a predictive sd.",
        )
