"""What `fit` returns."""

import os
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ppl_models.answers.predictor import Predictor
from ppl_models.api.recalibration import recalibrated
from ppl_models.arrays import Array
from ppl_models.checks.cross_check import CrossCheck
from ppl_models.checks.verdict import Verdict
from ppl_models.errors import InputError
from ppl_models.files.table import Reading
from ppl_models.laplace.fitted import LaplaceFit
from ppl_models.model.description import Description
from ppl_models.posterior.posterior import Posterior
from ppl_models.report import summary
from ppl_models.report.fit_view import FitView
from ppl_models.runtime.files import write_atomically
from ppl_models.runtime.workers import one_thread
from ppl_models.saving.record import FitRecord
from ppl_models.saving.store import save_record
from ppl_models.tables.inspection import Inspection

if TYPE_CHECKING:
    import pymc as pm
    import xarray as xr
    from matplotlib.figure import Figure


class Result(Predictor):
    """A fitted and checked model. Get one from `fit` or `load`."""

    def __init__(self, record: FitRecord) -> None:
        super().__init__(record.training, record.posterior, record.rows)
        self._record = record

    @property
    def verdict(self) -> Verdict:
        """`trust`, `caution` or `distrust`, with `.reasons` and `.next_steps`."""
        return self._record.verdict

    @property
    def partial(self) -> bool:
        return self._record.checks is None

    @property
    def model(self) -> Description:
        """Print it to see every prior."""
        return self._posterior.description

    @property
    def options(self) -> dict[str, Any]:
        return dict(self._record.options)

    @property
    def inspection(self) -> Inspection:
        """How the table was read."""
        return self._record.inspection

    @cached_property
    def laplace(self) -> LaplaceFit:
        """The Laplace committee, which every fit has."""
        return LaplaceFit(self._training, self._record.committee, self._rows)

    @cached_property
    def trace(self) -> "xr.DataTree | None":
        """The NUTS draws, for ArviZ; None for the Laplace method."""
        from ppl_models.sampling.trace import build_trace

        draws = self._record.draws
        return build_trace(draws, self._rows, self._encoder.targets.labels) if draws else None

    def candidates(self) -> pd.DataFrame:
        """The models that were tried, with their evidence beside their held-out score."""
        return pd.DataFrame([vars(candidate) for candidate in self._record.candidates]).set_index("title")

    def summary(self) -> dict[str, Any]:
        """The verdict and every figure behind it, as plain JSON values."""
        return summary.summarise(self._view)

    def cross_check(
        self, *, fixed_scales: bool = False, cores: int | None = None, seed: int = 0
    ) -> CrossCheck:
        """NUTS against Laplace. `fixed_scales` samples the best member's very model, at its scales."""
        if fixed_scales:
            from ppl_models.api.sampled_checks import fixed_scale_cross_check

            return fixed_scale_cross_check(self.laplace, cores, seed)
        if self._record.checks is None or self._record.checks.cross_check is None:
            raise InputError(
                "This fit has no whole NUTS run to compare with. Give fixed_scales=True, or fit with"
                " method='nuts'."
            )
        return self._record.checks.cross_check

    def update(
        self,
        rows: Any,
        *,
        reading: Reading | None = None,
        cores: int | None = None,
        scheduler: Any = None,
        progress: bool | None = None,
    ) -> "Result":
        """A new fit to the old rows and these, carried on from this one, and checked anew."""
        from ppl_models.api.updating import update

        return Result(update(self._record, rows, reading, cores, scheduler, progress))

    def recalibrate(self) -> "Result":
        """A copy whose intervals are scaled to cover 90% of the held-out rows, and whose verdict says so."""
        return Result(recalibrated(self._record))

    def pymc_model(self) -> "pm.Model":
        """The hierarchical model behind the fit, on encoded inputs and scaled targets."""
        from ppl_models.sampling.graph import build_model

        return build_model(self.model, self._training_rows())

    def pymc_data(self, rows: Any, *, reading: Reading | None = None) -> dict[str, Array]:
        """For `pm.set_data`: these rows, encoded as `pymc_model()` takes them."""
        from ppl_models.sampling.graph import data_for

        answers, x, _, _ = self._ask(rows, reading)
        stand_ins = self._training_rows().take(np.zeros(x.shape[1], int))
        return data_for(self.model, replace(stand_ins, x=x, sizes=answers.posterior.sizes))

    def save(self, path: str | os.PathLike[str], *, rows: bool = True) -> Path:
        """Write one netCDF file. `rows=False` leaves the training rows out."""
        with one_thread():
            return save_record(self._record if rows else self._record.without_rows(), path)

    def report(
        self,
        path: str | os.PathLike[str] = "report.html",
        test: Any = None,
        *,
        reading: Reading | None = None,
    ) -> Path:
        """Write one offline HTML file. With `test` rows, its plots of predictions show those."""
        from ppl_models.report.page import render

        with one_thread():
            return write_atomically(
                path,
                render(self._view if test is None else self._view.tested_on(test, reading)).encode(),
            )

    def plot_predictions(self, target: str | None = None) -> "Figure":
        """Held-out predictions against observations, with intervals."""
        return self._plot("predictions", target)

    def plot_residuals(self, target: str | None = None) -> "Figure":
        return self._plot("residuals", target)

    def plot_calibration(self, target: str | None = None) -> "Figure":
        """Coverage of intervals, or a classifier's reliability curve."""
        return self._plot("calibration", target)

    def plot_pit(self, target: str | None = None) -> "Figure":
        return self._plot("pit", target)

    def plot_distribution(self, target: str | None = None) -> "Figure":
        """The share of rows above each value, predicted and observed; for lifetimes, the survival curve."""
        return self._plot("distribution", target)

    def plot_lift(self) -> "Figure":
        """How many of a class are found by taking the likeliest rows first."""
        return self._plot("lift")

    def plot_explanation(self, row: Any, target: Any = None) -> "Figure":
        """One row's contributions, from the baseline to its prediction. `target` may name a class."""
        return self._plot("explanation", row, target)

    def plot_interaction(
        self, first: str | None = None, second: str | None = None, target: str | None = None
    ) -> "Figure":
        """One input's effect at several values of another; by default the strongest pair."""
        return self._plot("interaction", first, second, target)

    def plot_suggestions(self, suggested: pd.DataFrame, target: str | None = None) -> "Figure":
        """The predictions for what `suggest` gave, beside the training rows' targets."""
        return self._plot("suggestions", suggested, target)

    def plot_groups(self, column: str | None = None) -> "Figure":
        """The levels' effects in order, with intervals."""
        return self._plot("groups", column)

    def plot_series(self, target: str | None = None) -> "Figure":
        """The target over time, with forecasts from rolling origins and their bands."""
        return self._plot("series", target)

    def plot_relevance(self) -> "Figure":
        return self._plot("relevance")

    def plot_effect(self, column: str, target: str | None = None) -> "Figure":
        return self._plot("effect", column, target)

    def plot_fit(self, target: str | None = None) -> "Figure":
        """The curve with bands for one input; contours for the two most relevant otherwise."""
        return self._plot("fitted", target)

    def plot_prior(self, target: str | None = None) -> "Figure":
        """Functions drawn from the prior, along the most relevant input."""
        return self._plot("prior", target)

    def plot_moderation(self) -> "Figure":
        return self._plot("moderation")

    def plot_cross_check(self, target: str | None = None) -> "Figure":
        return self._plot("cross_check", target)

    def plot_chains(self) -> "Figure":
        return self._plot("chains")

    def plot_candidates(self) -> "Figure":
        return self._plot("candidates")

    def _plot(self, name: str, *arguments: Any) -> "Figure":
        from ppl_models.report.figures import draw

        return draw(name, self._view, *arguments).figure

    @property
    def _view(self) -> FitView:
        return FitView(self._record, self, self.laplace if self._record.draws else self)

    @property
    def _fullest(self) -> Posterior:
        return self._posterior if self._record.draws is None else Posterior((self._record.draws.ensemble,))

    def _held_out(self) -> tuple[str, Array, Array] | None:
        held_out = self._record.held_out
        if held_out is None or held_out.rows is None or held_out.forecast is None:
            return None
        return held_out.method, held_out.rows, held_out.forecast.row_log_density

    def _evidence(self) -> tuple[float, float]:
        return self.laplace._evidence()

    def __repr__(self) -> str:
        return summary.as_text(self._view)

    def _repr_html_(self) -> str:
        from ppl_models.report.page import render_card

        return render_card(self._view)
