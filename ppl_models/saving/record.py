"""Everything that a fit produced, as plain data: what is saved, and what reports are made from."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from ppl_models.answers.correction import Correction
from ppl_models.answers.fitted_model import FittedModel, HeldOutDensities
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
    """One fit: its table, both methods' results, its checks and its findings."""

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
        """The posterior that predictions use, with any recalibration."""
        (ensemble,) = (self.draws or self.committee).posterior.ensembles
        return Posterior((ensemble.widened(self.widening),))

    @property
    def verdict(self) -> Verdict:
        """The verdict of its findings."""
        return Verdict(self.findings)

    @property
    def held_out(self) -> HeldOut | None:
        """The folds' predictions and scores, unless the fit is partial."""
        return self.checks.held_out if self.checks else None

    @cached_property
    def fitted(self) -> FittedModel:
        """The fit as answers and comparisons read it."""
        held_out, densities = self.held_out, None
        if held_out is not None and held_out.rows is not None and (forecast := held_out.forecast) is not None:
            densities = HeldOutDensities(
                held_out.method, held_out.rows, forecast.row_log_density, forecast.row_weights
            )
        return replace(
            self.committee.fitted(self.training, self.rows),
            posterior=self.posterior,
            unthinned=self.committee.posterior if self.draws is None else Posterior((self.draws.ensemble,)),
            known_correction=self.checks.correction if self.checks else None,
            held_out=densities,
        )

    def judged(self) -> "FitRecord":
        """Return a copy with the findings that its checks call for.

        Whatever makes or changes a fit ends here.
        """
        if self.checks is None or self.rows is None:
            return replace(self, findings=(PARTIAL,))
        advice = Advice(self.options, self.posterior.outcome.can_be_widened and not self.widening)
        findings = judge(self.checks, self.rows, self.training.encoder, self.inspection.doubts, advice)
        if self.widening:
            findings = (Finding.note("recalibrated", factors=list(self.widening)), *findings)
        return replace(self, findings=findings)


@dataclass(frozen=True)
class AverageRecord:
    """An average of fits, with their weights and its own findings."""

    training: TrainingTable
    posterior: Posterior
    weights: dict[str, float]
    findings: tuple[Finding, ...]
    correction: Correction | None
