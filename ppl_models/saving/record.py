"""Everything that a fit produced, as plain data: what is saved, and what reports are made from."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ppl_models.arrays import Array
from ppl_models.checks.battery import Checks, HeldOut
from ppl_models.checks.verdict import Finding, Verdict
from ppl_models.laplace.committee import Committee
from ppl_models.predictive.posterior import Posterior
from ppl_models.predictive.predictor import Setting
from ppl_models.sampling.draws import Draws
from ppl_models.selection.choice import Candidate
from ppl_models.tables.inspection import Inspection


@dataclass(frozen=True)
class Rows:
    x: Array  # (feature, row), encoded
    y: Array  # (target, row)
    numbers: Array  # Each row's line in its file, or its position in its DataFrame.


@dataclass(frozen=True)
class FitRecord:
    setting: Setting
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

    @cached_property
    def posterior(self) -> Posterior:
        return (self.draws or self.committee).posterior

    @property
    def verdict(self) -> Verdict:
        return Verdict(self.findings)

    @property
    def arrays(self) -> tuple[Array, Array] | None:
        return (self.rows.x, self.rows.y) if self.rows else None

    @property
    def held_out(self) -> HeldOut | None:
        return self.checks.held_out if self.checks else None

    def without_rows(self) -> "FitRecord":
        checks = self.checks
        if checks is not None:
            checks = replace(checks, held_out=replace(checks.held_out, rows=None, forecast=None))
        return replace(self, setting=scrambled(self.setting), rows=None, checks=checks)


@dataclass(frozen=True)
class AverageRecord:
    setting: Setting
    posterior: Posterior
    weights: dict[str, float]


def scrambled(setting: Setting) -> Setting:
    """Each column of the reference sample is shuffled by itself, so that no training row survives in it."""
    reference, rng = setting.reference.copy(), np.random.default_rng()
    for mask in setting.encoder.masks:
        reference[mask] = rng.permutation(reference[mask], axis=1)
    return replace(setting, reference=reference)
