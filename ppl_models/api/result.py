"""What `fit` returns."""

import importlib.util
import os
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ppl_models.answers.predictor import Predictor
from ppl_models.api.plots import Plots
from ppl_models.api.recalibration import recalibrated
from ppl_models.api.updating import update
from ppl_models.arrays import Array
from ppl_models.checks.cross_check import CrossCheck
from ppl_models.checks.verdict import Verdict
from ppl_models.errors import InputError, require_number
from ppl_models.files.table import Reading
from ppl_models.laplace.fitted import LaplaceFit
from ppl_models.model.description import Description
from ppl_models.report import summary
from ppl_models.report.fit_view import FitView
from ppl_models.runtime.files import write_atomically
from ppl_models.runtime.workers import one_thread
from ppl_models.saving.record import FitRecord
from ppl_models.saving.store import save_record
from ppl_models.spelling import spelling_for
from ppl_models.tables.inspection import Inspection

if TYPE_CHECKING:
    import pymc as pm
    import xarray as xr


class Result(Predictor, Plots):
    """A fitted and checked model, from `fit` or `load`. Print it for a summary.

    Examples here use `pp`, `table` and `result` from that of `fit`.

    Examples
    --------
    >>> print(result)
    """

    def __init__(self, record: FitRecord) -> None:
        super().__init__(record.fitted)
        self.record = record

    @property
    def verdict(self) -> Verdict:
        """The word `trust`, `caution` or `distrust`, with `reasons`, `next_steps`, `uses` and `explain()`."""
        return self.record.verdict

    @property
    def partial(self) -> bool:
        """Whether the fit was stopped before its checks had run."""
        return self.record.checks is None

    @property
    def model(self) -> Description:
        """The description of what was assumed. Print it to see every prior."""
        return self._posterior.description

    @property
    def options(self) -> dict[str, Any]:
        """The options that repeat the fit, as in `pp.fit(data, target, **result.options)`."""
        return dict(self.record.options)

    @property
    def inspection(self) -> Inspection:
        """How the table was read."""
        return self.record.inspection

    @cached_property
    def laplace(self) -> LaplaceFit:
        """The Laplace committee, which every fit has."""
        return LaplaceFit(self._training, self.record.committee, self.fitted.rows)

    @cached_property
    def trace(self) -> "xr.DataTree | None":
        """The NUTS draws, for ArviZ; None for the Laplace method."""
        from ppl_models.sampling.trace import build_trace

        draws = self.record.draws
        return build_trace(draws, self.fitted.rows, self._encoder.targets.labels) if draws else None

    def candidates(self) -> pd.DataFrame:
        """The models that were tried, with their evidence beside their held-out score.

        Examples
        --------
        >>> result.candidates()
        """
        return pd.DataFrame([vars(candidate) for candidate in self.record.candidates]).set_index("title")

    def summary(self) -> dict[str, Any]:
        """The verdict and every figure behind it, as the plain values of `summary.json`.

        Examples
        --------
        >>> result.summary()["held_out"]["rmse"]
        """
        with spelling_for(command_line=False):  # The same, whoever wrote the file.
            return summary.summarise(self._view)

    def cross_check(
        self, *, fixed_scales: bool = False, cores: int | None = None, seed: int = 0
    ) -> CrossCheck:
        """NUTS against the Laplace method, with `explanations` of any gaps.

        Parameters
        ----------
        fixed_scales
            Sample the best Laplace member's very model, at its scales, so that a gap is the approximation's
            error.
        cores, seed
            Of that sampling.

        Examples
        --------
        >>> result.cross_check().explanations
        """
        if fixed_scales:
            from ppl_models.api.sampled_checks import fixed_scale_cross_check

            return fixed_scale_cross_check(self.laplace, cores, seed)
        if self.record.checks is None or self.record.checks.cross_check is None:
            raise InputError(
                "This fit has no whole NUTS run to compare with. Give fixed_scales=True, or fit with"
                " method='nuts'."
            )
        return self.record.checks.cross_check

    def update(
        self,
        rows: Any,
        *,
        reading: Reading | None = None,
        cores: int | None = None,
        scheduler: Any = None,
        progress: bool | None = None,
    ) -> "Result":
        """A new `Result` for the old rows and these, read and checked as one table.

        The columns and the outcome are those of a fresh fit. Where they have not changed, and the rows are
        few and like the old ones, the chains carry on, which saves time. The latest rows of known series
        only move their forecasts on, which saves most of it.

        Parameters
        ----------
        rows
            Further rows, with their targets. They may have new levels, classes and ranges.
        reading
            A `Reading`, if a file is ambiguous.
        cores, scheduler, progress
            As in `fit`.

        Examples
        --------
        >>> result.update(table.head(20).assign(bmi=30.0)).verdict
        """
        return Result(update(self.record, rows, reading, cores, scheduler, progress))

    def recalibrate(self) -> "Result":
        """A copy whose intervals are scaled to cover 90% of the held-out rows, and which is judged again.

        Examples
        --------
        >>> line = pp.fit(table, "progression", method="laplace", hidden=(), likelihood="normal")
        >>> line.recalibrate().predict(table.head())
        """
        return Result(recalibrated(self.record))

    def pymc_model(self) -> "pm.Model":
        """The hierarchical `pm.Model` behind the fit, on encoded inputs and scaled targets.

        Examples
        --------
        >>> result.pymc_model().free_RVs
        """
        from ppl_models.sampling.graph import build_model

        return build_model(self.model, self.fitted.training_rows())

    def pymc_data(self, rows: Any, *, reading: Reading | None = None) -> dict[str, Array]:
        """Rows encoded as `pymc_model()` takes them, for `pm.set_data`.

        The model's variable `observation` is then their targets, in their own units.

        Parameters
        ----------
        rows
            A DataFrame, an array or the path of a file.
        reading
            A `Reading`, if a file is ambiguous.

        Examples
        --------
        >>> import pymc as pm
        >>> pm.set_data(result.pymc_data(table.head()), model=result.pymc_model())
        """
        from ppl_models.sampling.graph import data_for

        answers, x, _, _ = self._ask(rows, reading)
        stand_ins = self.fitted.training_rows().take(np.zeros(x.shape[1], int))
        return data_for(self.model, replace(stand_ins, x=x, sizes=answers.posterior.sizes))

    def save(self, path: str | os.PathLike[str], *, rows: bool = True) -> Path:
        """Write the model for `load`, and return its path. The file holds no rows, so it can be sent on.

        Parameters
        ----------
        path
            The file, which is replaced only once the new one is whole.
        rows
            Whether to write the table, the labels of groups and the figures for single rows beside it:
            for `model.nc`, as `model.rows.nc`. Predictions, explanations and contrasts need none of them.

        Examples
        --------
        >>> result.save("model.nc")
        """
        with one_thread():
            return save_record(self.record, path, rows)

    def export(self, path: str | os.PathLike[str], level: float = 0.9) -> Path:
        """Write an ONNX file that gives `predict`'s numbers under onnxruntime alone, and return its path.

        It has an input for each column: doubles with NaN for a blank, or strings with "". A row with a level
        that the model does not know gets NaN. It needs the `onnx` extra.

        Parameters
        ----------
        path
            The file.
        level
            The probability that an interval holds.

        Examples
        --------
        >>> result.export("model.onnx")
        """
        require_number("level", level, 0, 1)
        if importlib.util.find_spec("onnx") is None:
            raise InputError("An export needs the `onnx` package, or this one's `onnx` extra.")
        from ppl_models.exporting.writing import onnx_bytes

        return write_atomically(path, onnx_bytes(self.fitted, level))

    def report(
        self,
        path: str | os.PathLike[str] = "report.html",
        test: Any = None,
        *,
        reading: Reading | None = None,
    ) -> Path:
        """Write one HTML file that needs no network, and return its path.

        Parameters
        ----------
        path
            The file.
        test
            New rows. With targets, the verdict and the figures speak for these. Without, the report says how
            their inputs have moved.
        reading
            A `Reading`, if a file is ambiguous.

        Examples
        --------
        >>> result.report("report.html")
        """
        return write_report(self, path, test, reading)[0]

    @property
    def _view(self) -> FitView:
        return FitView(self.record, self, (self.laplace if self.record.draws else self).fitted)

    def __repr__(self) -> str:
        return summary.as_text(self._view)

    def _repr_html_(self) -> str:
        from ppl_models.report.page import render_card

        return render_card(self._view)


def write_report(
    result: Result, path: str | os.PathLike[str], test: Any, reading: Reading | None
) -> tuple[Path, Verdict]:
    """Write a fit's report, and return its path and the verdict that it shows."""
    from ppl_models.report.page import render

    with one_thread():
        view = result._view if test is None else result._view.tested_on(test, reading)
        return write_atomically(path, render(view).encode()), view.verdict
