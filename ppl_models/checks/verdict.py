"""From the checks to one word, with reasons and next steps."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ppl_models.checks.battery import Checks, HeldOut
from ppl_models.checks.calibration import Calibration
from ppl_models.checks.convergence import PREDICTIONS, Convergence

LEVELS = ("trust", "caution", "distrust")
_MORE_WORK = "Refit with --effort thorough."
_FREE_NOISE = (
    "Leave --likelihood and --noise on auto, and look at the least expected rows for errors in the data."
)
_FEWEST_HELD_OUT = 30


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
        steps = dict.fromkeys(finding.next_step for finding in self.findings if finding.next_step)
        return list(steps) or ["Use the predictions, with care for any row marked unfamiliar."]

    def explain(self) -> str:
        return "\n".join(
            [
                f"Verdict: {self}",
                *(f"  - {reason}" for reason in self.reasons),
                *(f"  Next: {step}" for step in self.next_steps),
            ]
        )


def judge(checks: Checks, table_warnings: tuple[str, ...]) -> tuple[Finding, ...]:
    rules = (
        _intervals(checks.calibration),
        _confidence(checks),
        _baselines(checks.held_out),
        _convergence(checks.convergence),
        _assumptions(checks),
    )
    return (
        *(finding for rule in rules for finding in rule),
        *(Finding("caution", warning) for warning in table_warnings),
    )


def _convergence(found: Convergence) -> Iterator[Finding]:
    if found.state == "failed":
        yield Finding(
            "distrust",
            f"Sampling failed: {'; '.join(found.failures)}.",
            "Refit with the default --chains, --tune and --draws, or with --effort thorough.",
        )
        return
    who = (
        "The chains were still settling, and they"
        if abs(found.drift) > 0.05
        else "Each chain is steady, but the chains"
    )
    opening = {
        "converged": "The chains converged" if found.rhat else "The optimiser converged",
        "chains-differ": (
            f"{who}"
            f" differ (R-hat of predictions {found.rhat.get(PREDICTIONS, 0):.2f}, highest"
            f" {max(found.rhat.values(), default=0):.2f})"
        ),
        "out-of-rounds": "Some committee members ran out of rounds before their scales settled",
    }[found.state]
    # Members differ more than chains do, and their spread is part of the error bar.
    limits = (0.33, 0.45) if found.rhat else (0.4, np.inf)
    level = LEVELS[int(np.searchsorted(limits, found.rerun_error))]
    yield Finding(
        level,
        f"{opening}. Another seed would move predictions by about {found.rerun_error:.2f} of a"
        " predictive sd.",
        _MORE_WORK * (level != "trust"),
    )
    if found.divergent_share > 0.02:
        serious = found.divergent_share > 0.1
        yield Finding(
            LEVELS[serious],
            f"{found.divergent_share:.0%} of transitions diverged, so part of the posterior was hard to"
            " reach.",
            _MORE_WORK * serious,
        )


def _intervals(found: Calibration) -> Iterator[Finding]:
    for whole, central in zip(found.overall, found.central, strict=True):
        said = (
            f"90% intervals cover {whole.coverage:.0%} of {whole.rows:,} held-out rows"
            + f" of {whole.target!r}" * (len(found.overall) > 1)
        )
        if whole.coverage < 0.8 and whole.chance < 0.01:
            yield Finding("distrust", f"{said}, so they are far too narrow.", _FREE_NOISE)
        elif whole.coverage < 0.8 or (whole.coverage < 0.84 and whole.chance < 0.1):
            yield Finding("caution", f"{said}, so they are too narrow.", _FREE_NOISE)
        elif abs(central - 0.5) > 0.1 + 1.5 / np.sqrt(whole.rows):
            yield Finding(
                "caution",
                f"{said}, but 50% intervals cover {central:.0%}, so the noise has the wrong size or shape.",
                _FREE_NOISE,
            )
        else:
            yield Finding("trust", f"{said}.")
    part = found.worst_region
    if part and part.chance < 0.05 and (part.coverage < 0.74 or (part.spread > 1.45 and part.coverage < 0.8)):
        yield Finding(
            "caution",
            f"90% intervals of {part.target!r} cover only {part.coverage:.0%} of the {part.rows} held-out"
            f" rows {part.region}.",
            _FREE_NOISE,
        )


def _confidence(checks: Checks) -> Iterator[Finding]:
    scores, found = checks.held_out.scores, checks.calibration
    if scores["rows"] < _FEWEST_HELD_OUT:
        yield Finding(
            "caution",
            f"Only {scores['rows']:.0f} rows could be held out, too few to confirm the error bars.",
            "Gather more rows.",
        )
    if "accuracy" in scores:
        excess = found.overconfidence - 2 * found.overconfidence_error
        level = LEVELS[int(np.searchsorted((0.02, 0.1), excess))]
        said = (
            f"On held-out rows the predicted class is given {scores['accuracy'] + found.overconfidence:.0%}"
            f" on average, and is right {scores['accuracy']:.0%} of the time."
        )
        yield Finding(
            level,
            said,
            "Treat the probabilities as too sure; try smaller --hidden layers." * (level != "trust"),
        )
    if checks.error_over_claim > 2.2:
        said = (
            f"Held-out errors are {checks.error_over_claim:.1f} times what this fit expects: it has memorised"
            " rows, or its noise has collapsed."
        )
        yield Finding(
            "distrust" if checks.error_over_claim > 3 else "caution",
            said,
            "Refit with --start prior, or with --noise constant.",
        )


def _baselines(found: HeldOut) -> Iterator[Finding]:
    best = min(found.baselines, key=lambda baseline: (not baseline.wins, baseline.gain))
    margin = f"{abs(best.gain):.2f} \N{PLUS-MINUS SIGN} {best.error:.2f} nats a row"
    if best.wins:
        level = "distrust" if best.gain < -2 * best.error - 0.5 else "caution"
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
    if checks.held_out.independent and correlation > 0.3 + 2 / np.sqrt(rows):
        yield Finding(
            "caution",
            f"Similar rows have similar errors (correlation {correlation:.2f}), so the model misses some of"
            " the pattern.",
            "Try wider --hidden layers. If rows come in groups or in time order, give --groups or --time.",
        )
    if checks.prior_sensitivity is not None and checks.prior_sensitivity > 0.25:
        yield Finding(
            "trust",
            "The priors matter here: doubling their strength moves predictions by"
            f" {checks.prior_sensitivity:.2f} of a predictive sd.",
        )
