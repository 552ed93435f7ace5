"""Intervals that are merely too narrow or too wide, scaled so that they cover 90% of the held-out rows."""

from dataclasses import replace

import numpy as np
from scipy import special

from ppl_models.checks.advice import RECALIBRATE
from ppl_models.checks.verdict import INTERVALS, TRUST, Finding
from ppl_models.errors import InputError
from ppl_models.outcomes.forecast import NumberForecast
from ppl_models.saving.record import FitRecord

_MOST = 20.0


def recalibrated(record: FitRecord) -> FitRecord:
    outcome, forecast = record.posterior.outcome, record.held_out and record.held_out.forecast
    if not outcome.can_be_widened:
        raise InputError(
            f"Only the intervals of plain numbers can be recalibrated, and this model's are {outcome.title}."
        )
    if not isinstance(forecast, NumberForecast):
        raise InputError(
            "Recalibration needs the held-out rows: this fit is partial, or was saved without its rows."
        )
    if record.widening:
        raise InputError("This fit has been recalibrated already.")
    y, lower, upper = map(outcome.to_model, (forecast.y, forecast.lower, forecast.upper))
    # Where a limit or a bound hides a row's distance, its quantile stands in.
    hidden = (forecast.sides != 0) | np.isin(
        [forecast.lower, forecast.upper], getattr(outcome, "bounds", ())
    ).any(axis=0)
    by_quantile = np.abs(special.ndtri(forecast.pit.clip(1e-9, 1 - 1e-9))) / special.ndtri(0.95)
    reach = np.where(hidden, by_quantile, np.abs(2 * y - lower - upper) / (upper - lower + 1e-300))
    factors = np.quantile(reach, 0.9, axis=1, weights=forecast.row_weights, method="inverted_cdf").clip(
        1 / _MOST, _MOST
    )
    label = Finding(
        TRUST,
        f"The intervals are recalibrated: {', '.join(f'{factor:.2f}' for factor in factors)} times as wide"
        " as the model's own, so as to cover 90% of the held-out rows. Held-out scores and figures are from"
        " before that.",
        uses=(INTERVALS,),
    )
    # Of the findings on intervals alone, only those on their width are answered.
    kept = (
        each
        for each in record.findings
        if not (each.next_step == RECALIBRATE or each.reason.endswith("too narrow."))
    )
    return replace(record, widening=tuple(factors.tolist()), findings=(label, *kept))
