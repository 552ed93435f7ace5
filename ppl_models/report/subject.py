"""What a report is about."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ppl_models.arrays import Array
from ppl_models.checks.probes import make_probes
from ppl_models.errors import InputError
from ppl_models.predictive.forecast import Forecast, forecast
from ppl_models.predictive.predictor import Predictor
from ppl_models.saving.record import FitRecord
from ppl_models.tables.columns import Column
from ppl_models.tables.table import Reading
from ppl_models.tables.text import listed


class NothingToShow(InputError):
    """This fit has no such figure. A report leaves it out."""


@dataclass(frozen=True)
class Subject:
    record: FitRecord
    fit: Predictor
    laplace: Predictor
    test: tuple[Forecast, Array] | None = None

    def tested_on(self, rows: Any, reading: Reading | None) -> "Subject":
        table = self.record.setting.encoder.table(rows, reading)
        x, y, _ = self.fit._observed(table, None)
        known = ~np.isnan(self.record.setting.encoder.targets.read(table)).any(axis=0)
        return replace(self, test=(forecast(self.record.posterior, x, y), table.row_numbers[known]))

    @property
    def unseen(self) -> tuple[Forecast, Array]:
        """The test rows if there are any, or else the held-out ones, with their row numbers."""
        if self.test is not None:
            return self.test
        held_out = self.record.held_out
        if held_out is None or held_out.forecast is None or self.record.rows is None:
            raise NothingToShow(
                "There are no held-out rows to show: the fit is partial, or was saved without its rows."
            )
        return held_out.forecast, self.record.rows.numbers[held_out.rows]

    @property
    def unseen_name(self) -> str:
        return "held-out rows" if self.test is None else "test rows"

    @cached_property
    def fresh_rows(self) -> Array:
        return make_probes(self.record.setting.reference, self.record.setting.encoder.column_of_feature).fresh

    @cached_property
    def ranked_columns(self) -> list[Column]:
        columns = {column.name: column for column in self.record.setting.encoder.columns}
        return [columns[name] for name in self.fit.relevance().index]

    def target_position(self, target: str | None) -> int:
        if target is not None and target not in self.fit.targets:
            raise InputError(f"{target!r} is not a target. The targets are {listed(self.fit.targets)}.")
        return 0 if target is None else self.fit.targets.index(target)
