"""One word for a fit, and one for each use of it, with reasons and next steps."""

import re
from dataclasses import dataclass
from typing import Any

from ppl_models.spelling import spelled

LEVELS = TRUST, CAUTION, DISTRUST = "trust", "caution", "distrust"
USES = PREDICTIONS, INTERVALS, TOTALS, EFFECTS = "predictions", "intervals", "totals", "effects"


@dataclass(frozen=True)
class Finding:
    level: str
    reason: str  # In a warning, the first sentence is plain, and any technical figures follow it.
    next_step: str = ""
    uses: tuple[str, ...] = USES  # Those that it bears on.

    @property
    def overall(self) -> str:
        """A doubt about effects alone, or totals alone, leaves the overall word be."""
        return TRUST if self.uses in ((EFFECTS,), (TOTALS,)) else self.level

    @property
    def gist(self) -> str:
        """The reason's first sentence. A full stop in a quoted name does not end it."""
        return re.findall(r"(?:'[^']*'|[^.]|\.(?! ))*+\.?", self.reason)[0]


PARTIAL = Finding(
    DISTRUST,
    "This fit is partial: it was interrupted before its checks had run.",
    "Run the fit again, to the end.",
)


def graded(
    value: float, limits: tuple[float, float], reason: str, next_step: str, uses: tuple[str, ...] = USES
) -> Finding:
    """`limits` are where caution begins, and where distrust does."""
    if not value > limits[0]:
        return Finding(TRUST, reason, "", uses)
    return Finding(CAUTION if value <= limits[1] else DISTRUST, reason, next_step, uses)


class Verdict(str):
    """`trust`, `caution` or `distrust`. It compares equal to that word."""

    findings: tuple[Finding, ...]  # The gravest first.
    _causes_first: tuple[Finding, ...]

    def __new__(cls, findings: tuple[Finding, ...]) -> "Verdict":
        ordered = sorted(
            findings, key=lambda each: (LEVELS.index(each.overall), LEVELS.index(each.level)), reverse=True
        )
        verdict = super().__new__(cls, ordered[0].overall)
        verdict.findings, verdict._causes_first = tuple(ordered), findings
        return verdict

    def __reduce__(self) -> tuple[Any, ...]:
        return Verdict, (self._causes_first,)

    @property
    def uses(self) -> dict[str, str]:
        """A word each for predictions, intervals, totals and effects."""
        return {
            use: max(
                (each.level for each in self.findings if use in each.uses), key=LEVELS.index, default=TRUST
            )
            for use in USES
        }

    @property
    def reasons(self) -> list[str]:
        """A sentence or two for each check, the gravest first."""
        return [finding.reason for finding in self.findings]

    @property
    def next_steps(self) -> list[str]:
        """The likeliest to help first."""
        in_order = sorted(self._causes_first, key=lambda each: (each.overall == TRUST, each.level == TRUST))
        steps = dict.fromkeys(spelled(finding.next_step) for finding in in_order if finding.next_step)
        return list(steps) or ["Use the predictions, with care for any row marked unfamiliar."]

    def explain(self) -> str:
        """All of it, as text to print."""
        words = self.uses
        apart = (
            f" ({'; '.join(f'{use}: {word}' for use, word in words.items())})"
            if set(words.values()) != {self}
            else ""
        )
        return "\n".join(
            [
                f"Verdict: {self}{apart}",
                *(f"  - {reason}" for reason in self.reasons),
                *(f"  Next: {step}" for step in self.next_steps),
            ]
        )
