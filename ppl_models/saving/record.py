"""Everything that a fit produced, as plain data: what is saved, and what reports are made from."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from ppl_models.answers.correction import Correction
from ppl_models.answers.one_step import correct
from ppl_models.answers.training_table import TrainingTable
from ppl_models.checks.advice import Advice
from ppl_models.checks.held_out import HeldOut
from ppl_models.checks.rules import judge
from ppl_models.checks.running import Checks
from ppl_models.checks.verdict import PARTIAL, Verdict
from ppl_models.files.table import Table
from ppl_models.findings.finding import Finding
from ppl_models.laplace.committee import Committee
from ppl_models.posterior.posterior import Posterior
from ppl_models.rows import Rows
from ppl_models.sampling.draws import Draws
from ppl_models.selection.choice import Candidate
from ppl_models.tables.inspection import Inspection


@dataclass(frozen=True)
class FitRecord:
    training: TrainingTable
    rows: Rows | None
    inspection: Inspection
    candidates: tuple[Candidate, ...]
    committee: Committee
    draws: Draws | None
    checks: Checks | None  # None marks a partial fit.
    findings: tuple[Finding, ...]
    options: dict[str, Any]
    versions: dict[str, str]
    seconds: dict[str, float]
    widening: tuple[float, ...] = ()  # Of each target's intervals, if they were recalibrated.
    table: Table | None = None  # As it was given. Formats 1 and 2 kept none.

    @cached_property
    def posterior(self) -> Posterior:
        (ensemble,) = (self.draws or self.committee).posterior.ensembles
        return Posterior((ensemble.widened(self.widening),))

    @property
    def verdict(self) -> Verdict:
        return Verdict(self.findings)

    @property
    def held_out(self) -> HeldOut | None:
        return self.checks.held_out if self.checks else None

    @property
    def fullest(self) -> Posterior:
        """With every draw, since the ends of an interval need more of them than a mean does."""
        return self.committee.posterior if self.draws is None else Posterior((self.draws.ensemble,))

    @cached_property
    def correction(self) -> Correction | None:
        """The one that its checks found, or else that of its rows, if it has them."""
        if self.checks is not None and self.checks.correction is not None:
            return self.checks.correction
        return None if self.rows is None else correct(self.fullest, self.training, self.rows)

    def judged(self) -> "FitRecord":
        """With the findings that its checks call for. Whatever makes or changes a fit ends here."""
        if self.checks is None or self.rows is None:
            return replace(self, findings=(PARTIAL,))
        advice = Advice(self.options, self.posterior.outcome.can_be_widened and not self.widening)
        findings = judge(self.checks, self.rows, self.training.encoder, self.inspection.doubts, advice)
        if self.widening:
            findings = (Finding.note("recalibrated", factors=list(self.widening)), *findings)
        return replace(self, findings=findings)


@dataclass(frozen=True)
class AverageRecord:
    training: TrainingTable
    posterior: Posterior
    weights: dict[str, float]
    findings: tuple[Finding, ...]
    correction: Correction | None
