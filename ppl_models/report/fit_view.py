"""What a report is about."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import pandas as pd

from ppl_models.answers.predictor import Predictor
from ppl_models.arrays import Array
from ppl_models.checks.advice import Advice
from ppl_models.checks.given_rows import judge_test_rows, shifted_inputs
from ppl_models.checks.probes import make_probes
from ppl_models.checks.verdict import TRUST, Finding, Verdict
from ppl_models.errors import InputError
from ppl_models.files.table import Reading
from ppl_models.files.text import listed
from ppl_models.outcomes.forecast import Forecast
from ppl_models.rows import Rows
from ppl_models.sampling.draws import Draws
from ppl_models.saving.record import FitRecord
from ppl_models.tables.columns import Column, Group


class NothingToShow(InputError):
    """This fit has no such figure. A report leaves it out."""


@dataclass(frozen=True)
class FitView:
    record: FitRecord
    fit: Predictor
    laplace: Predictor
    test: tuple[Forecast, Rows] | None = None
    _effects: dict[str, pd.DataFrame] = field(default_factory=dict)

    def tested_on(self, rows: Any, reading: Reading | None) -> "FitView":
        observed = self.fit._observed(rows, reading)[0]
        return replace(self, test=(self.record.posterior.forecast(observed), observed))

    @cached_property
    def verdict(self) -> Verdict:
        """With test rows, what they show comes first."""
        record = self.record
        if self.test is None:
            return record.verdict
        advice, encoder = Advice(record.options, record.posterior.outcome), record.training.encoder
        found = list(
            judge_test_rows(*self.test, record.rows or self.test[1], encoder, record.held_out, advice)
        )
        if self.shifted:
            found.append(Finding(TRUST, f"These inputs have shifted since training: {listed(self.shifted)}."))
        return Verdict((*found, *record.findings))

    @cached_property
    def shifted(self) -> list[str]:
        training, rows = self.record.training, self.record.rows
        if self.test is None:
            return []
        return shifted_inputs(
            training.encoder,
            training.reference if rows is None else rows.sample(5000).x,
            self.test[1].sample(5000).x,
        )

    @property
    def unseen(self) -> tuple[Forecast, Rows]:
        """The test rows if there are any, or else the held-out ones, with their forecast."""
        if self.test is not None:
            return self.test
        held_out = self.record.held_out
        if held_out is None or held_out.forecast is None or held_out.rows is None or self.record.rows is None:
            raise NothingToShow(
                "There are no held-out rows to show: the fit is partial, or was saved without its rows."
            )
        return held_out.forecast, self.record.rows.take(held_out.rows)

    @property
    def unseen_name(self) -> str:
        return "held-out rows" if self.test is None else "test rows"

    @cached_property
    def fresh_rows(self) -> Array:
        return make_probes(
            self.record.training.reference, self.record.training.encoder.column_of_feature
        ).fresh

    @cached_property
    def ranked_columns(self) -> list[Column]:
        return [self.record.training.encoder.find(name) for name in self.fit.relevance().index]

    @property
    def groups(self) -> dict[str, tuple[int, Group]]:
        """By name, with their features."""
        columns = self.record.training.encoder.first_features
        return {each.name: (feature, each) for feature, each in columns if isinstance(each, Group)}

    def effect(self, column: str) -> pd.DataFrame:
        if column not in self._effects:
            self._effects[column] = self.fit.effect(column)
        return self._effects[column]

    @cached_property
    def interactions(self) -> pd.DataFrame:
        return self.fit.interactions()

    @property
    def titles(self) -> list[str]:
        """Of each response."""
        return [f"probability of {each}" for each in self.fit.classes] or self.fit.targets

    def target_position(self, target: str | None) -> int:
        if target is not None and target not in self.fit.targets:
            raise InputError(f"{target!r} is not a target. The targets are {listed(self.fit.targets)}.")
        return 0 if target is None else self.fit.targets.index(target)

    def plotted(self, target: str | None) -> dict[int, str]:
        return self.record.training.encoder.targets.plotted(self.target_position(target))

    @property
    def draws(self) -> Draws:
        if self.record.draws is None:
            raise NothingToShow("This figure needs a fit by NUTS.")
        return self.record.draws

    def moments_by_method(self) -> list[Array]:
        """Those of NUTS and of the Laplace method, at rows like the training rows."""
        return [each.posterior.moments(self.fresh_rows) for each in (self.draws, self.record.committee)]
