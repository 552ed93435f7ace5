"""Everything that a fit produced, as plain data: what is saved, and what reports are made from."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ppl_models.answers.training_table import TrainingTable
from ppl_models.checks.held_out import HeldOut
from ppl_models.checks.running import Checks
from ppl_models.checks.verdict import Finding, Verdict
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

    def without_rows(self) -> "FitRecord":
        checks = self.checks
        if checks is not None:
            checks = replace(checks, held_out=replace(checks.held_out, rows=None, forecast=None))
        return replace(self, training=scrambled(self.training), rows=None, checks=checks)


@dataclass(frozen=True)
class AverageRecord:
    training: TrainingTable
    posterior: Posterior
    weights: dict[str, float]


def scrambled(training: TrainingTable) -> TrainingTable:
    """Each column of the reference sample is shuffled by itself, so that no training row survives in it."""
    reference, rng = training.reference.copy(), np.random.default_rng()
    for mask in training.encoder.masks:
        reference[mask] = rng.permutation(reference[mask], axis=1)
    return replace(training, reference=reference)
