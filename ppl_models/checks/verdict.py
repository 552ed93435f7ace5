"""One word for a fit, and one for each use of it, with reasons and next steps."""

from collections.abc import Iterable
from typing import Any

from ppl_models.findings.finding import (
    CAUTION,
    DISTRUST,
    INTERVALS,
    LEVELS,
    PREDICTIONS,
    TRUST,
    UNCHECKED,
    USES,
    Finding,
    Remedy,
)
from ppl_models.spelling import spelled

PARTIAL = Finding("partial", DISTRUST, USES, remedy=Remedy("finish"))
_OVERALL_USES = (PREDICTIONS, INTERVALS)  # A doubt about totals or effects alone leaves the overall word be.


def _word(findings: Iterable[Finding], use: str) -> str:
    """Return the worst level among those that bear on a use. With none, nothing has measured it."""
    return max((each.level for each in findings if use in each.uses), key=LEVELS.index, default=UNCHECKED)


def _gravity(finding: Finding) -> tuple[int, int]:
    """Return how far it lowers the overall word, and then any use's."""
    level = LEVELS.index(finding.level)
    return 0 if set(finding.uses).isdisjoint(_OVERALL_USES) else level, level


class Verdict(str):
    """One word for a fit: `trust`, `caution` or `distrust`. It compares equal to that word.

    It is the worse of the words for predictions and for intervals, and `caution` if either is unchecked.
    """

    findings: tuple[Finding, ...]  # The gravest first.
    _causes_first: tuple[Finding, ...]

    def __new__(cls, findings: tuple[Finding, ...]) -> "Verdict":
        worst = max((_word(findings, use) for use in _OVERALL_USES), key=LEVELS.index)
        verdict = super().__new__(cls, CAUTION if worst == UNCHECKED else worst)
        verdict.findings = tuple(sorted(findings, key=_gravity, reverse=True))
        verdict._causes_first = findings
        return verdict

    def __reduce__(self) -> tuple[Any, ...]:
        return Verdict, (self._causes_first,)

    @property
    def uses(self) -> dict[str, str]:
        """A word each for predictions, intervals, totals and effects; `unchecked` if nothing measured it."""
        return {use: _word(self.findings, use) for use in USES}

    @property
    def reasons(self) -> list[str]:
        """A sentence or two for each check, the gravest first."""
        return [finding.reason for finding in self.findings]

    @property
    def remedies(self) -> list[Remedy]:
        """The next steps as data, the likeliest to help first."""
        in_order = sorted(self._causes_first, key=lambda each: [not rank for rank in _gravity(each)])
        return [each.remedy for each in in_order if each.remedy]

    @property
    def next_steps(self) -> list[str]:
        """The next steps as sentences, the likeliest to help first."""
        if self == TRUST and not self.remedies:
            return ["Use the predictions, with care for any row marked unfamiliar."]
        return list(dict.fromkeys(spelled(each.text) for each in self.remedies))

    def explain(self) -> str:
        """Return the word, the reasons and the next steps as text to print."""
        words, heading = self.uses, f"Verdict: {self}"
        if set(words.values()) != {self}:
            heading += f" ({'; '.join(f'{use}: {word}' for use, word in words.items())})"
        reasons = self.reasons
        if unmeasured := [use for use in USES if not any(use in each.uses for each in self.findings)]:
            reasons.append(f"No check measured its {', '.join(unmeasured)}.")
        return "\n".join(
            [
                heading,
                *(f"  - {each}" for each in reasons),
                *(f"  Next: {step}" for step in self.next_steps),
            ]
        )
