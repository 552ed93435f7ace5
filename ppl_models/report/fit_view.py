"""What a report is about."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ppl_models.answers.fitted_model import FittedModel
from ppl_models.answers.monitoring import monitor
from ppl_models.answers.predictor import Predictor
from ppl_models.arrays import Array
from ppl_models.checks.baselines import Baseline, score_baselines
from ppl_models.checks.given_rows import judge_test_rows, with_structure
from ppl_models.checks.probes import make_probes
from ppl_models.checks.rules.scored_rows import ScoredRows
from ppl_models.checks.verdict import Verdict
from ppl_models.errors import InputError
from ppl_models.files.table import Reading
from ppl_models.files.text import listed
from ppl_models.findings.finding import CAUTION, USES, Finding, Remedy
from ppl_models.outcomes.forecast import Forecast
from ppl_models.rows import Rows
from ppl_models.runtime.workers import Workers
from ppl_models.sampling.draws import Draws
from ppl_models.saving.record import FitRecord
from ppl_models.tables.columns import Column, Group
from ppl_models.tables.encoder import Encoder
from ppl_models.tables.free_text import Text

_MOST_ROWS = 10_000


class NothingToShow(InputError):
    """Raised when a fit has no such figure. A report leaves it out."""


@dataclass(frozen=True)
class FitView:
    """A fit's record, the answers of both methods, and any test rows."""

    record: FitRecord
    fit: Predictor
    laplace: FittedModel
    test: tuple[Forecast, Rows] | None = None
    monitored: pd.DataFrame | None = None  # How the test rows' inputs have moved.
    _effects: dict[str, pd.DataFrame] = field(default_factory=dict)

    @property
    def encoder(self) -> Encoder:
        """The fit's encoder."""
        return self.record.training.encoder

    def tested_on(self, rows: Any, reading: Reading | None) -> "FitView":
        """Return the view with a user's test rows. If they have no targets, only their inputs are judged."""
        fitted, encoder = self.fit.fitted, self.encoder
        table = encoder.table(rows, reading, every_row=False)
        view = replace(self, monitored=monitor(fitted, replace(table, notes=[])))
        names = encoder.targets.names
        if (
            not all(map(table.matches, names))
            or np.isnan(encoder.targets.read(replace(table, notes=[]))).all()
        ):
            return view
        observed, table = fitted.observed(table, reading)
        observed = with_structure(encoder, table, observed, self.record.rows or observed)
        return replace(view, test=(self.record.posterior.forecast(observed), observed))

    @cached_property
    def _judged_test_rows(self) -> ScoredRows:
        """The test rows as the checks take them. A frequency table's are taken person by person."""
        assert self.test is not None
        (forecast, rows), record = self.test, self.record
        if rows.is_frequency_table or not rows.counts.all():
            rows = rows.take(rows.counts > 0).people(_MOST_ROWS)
            forecast = record.posterior.forecast(rows)
        return ScoredRows("test rows", forecast, rows, record.rows or rows, record.training.encoder.targets)

    @cached_property
    def baselines(self) -> tuple[Baseline, ...]:
        """The baselines' scores on the test rows if there are any, or else on the held-out ones."""
        record = self.record
        if self.test is None:
            return () if record.held_out is None else record.held_out.baselines
        if record.rows is None:
            return ()
        unseen, outcome = self._judged_test_rows, record.posterior.outcome
        has_series = record.held_out is not None and record.held_out.of_series  # Their rules need every row.
        pair = replace(record.rows if has_series else record.rows.sample(_MOST_ROWS), times=None), unseen.rows
        return score_baselines(
            [pair], unseen.forecast, unseen.rows.clusters, outcome, record.training.encoder, Workers()
        )

    @cached_property
    def verdict(self) -> Verdict:
        """The verdict. With test rows, what they show comes first."""
        record = self.record
        if self.test is None and self.shifted:  # No targets show whether the model still holds.
            moved = Finding("shifted", CAUTION, USES, {"columns": self.shifted}, Remedy("check-inputs"))
            return Verdict((moved, *record.findings))
        if self.test is None:
            return record.verdict
        found = list(
            judge_test_rows(self._judged_test_rows, self.baselines, record.training.encoder, record.held_out)
        )
        if self.shifted:
            found.append(Finding.note("shifted", columns=self.shifted))
        return Verdict((*found, *record.findings))

    @cached_property
    def coverages(self) -> list[float]:
        """The coverage of each target's 90% intervals, as the verdict counts it: a row on a heap counts in
        part.
        """
        if self.test is None:
            checks = self.record.checks
            return [] if checks is None else [each.coverage for each in checks.calibration.overall]
        return self._judged_test_rows.forecast.coverages()

    @cached_property
    def shifted(self) -> list[str]:
        """The inputs in which the test rows differ from the training rows."""
        return [] if self.monitored is None else self.monitored.query("shifted").index.tolist()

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
        """What captions call the `unseen` rows."""
        return "held-out rows" if self.test is None else "test rows"

    @cached_property
    def fresh_rows(self) -> Array:
        """Encoded rows that stand in for new ones."""
        return make_probes(self.record.training.reference, self.encoder.column_of_feature).fresh

    @cached_property
    def ranked_columns(self) -> list[Column]:
        """The inputs, most relevant first."""
        return [self.encoder.find(name) for name in self.fit.relevance().index]

    @property
    def curved_columns(self) -> list[Column]:
        """Those that lie along an axis, as free text does not."""
        return [each for each in self.ranked_columns if not isinstance(each, Text)]

    @property
    def groups(self) -> dict[str, tuple[int, Group]]:
        """Each grouping's feature and column, by name."""
        columns = self.encoder.first_features
        return {each.name: (feature, each) for feature, each in columns if isinstance(each, Group)}

    def effect(self, column: str) -> pd.DataFrame:
        """Return an input's curve, which is computed once."""
        if column not in self._effects:
            self._effects[column] = self.fit.fitted.effect(column)
        return self._effects[column]

    @cached_property
    def interactions(self) -> pd.DataFrame:
        """The pairs of inputs, by how strongly they act together."""
        return self.fit.interactions()

    @property
    def titles(self) -> list[str]:
        """Each response's title."""
        return [f"probability of {each}" for each in self.fit.classes] or self.fit.targets

    def target_position(self, target: str | None) -> int:
        """Return a target's position; by default the first."""
        if target is not None and target not in self.fit.targets:
            raise InputError(f"{target!r} is not a target. The targets are {listed(self.fit.targets)}.")
        return 0 if target is None else self.fit.targets.index(target)

    def plotted(self, target: str | None) -> dict[int, str]:
        """Return the responses that a figure of this target shows, with their titles."""
        return self.encoder.targets.plotted(self.target_position(target))

    @property
    def draws(self) -> Draws:
        """The draws of NUTS, for figures that need them."""
        if self.record.draws is None:
            raise NothingToShow("This figure needs a fit by NUTS.")
        return self.record.draws

    def moments_by_method(self) -> list[Array]:
        """Return the moments of NUTS and of the Laplace method, at rows like the training rows."""
        return [each.posterior.moments(self.fresh_rows) for each in (self.draws, self.record.committee)]
