"""A fit whose intervals are scaled to cover 90% of the held-out rows, and which is then judged again."""

from dataclasses import replace
from typing import cast

import numpy as np

from ppl_models.checks.running import remeasured
from ppl_models.checks.widening import Widening
from ppl_models.errors import InputError
from ppl_models.outcomes.forecast import NumberForecast
from ppl_models.runtime.workers import one_thread
from ppl_models.saving.record import FitRecord


def recalibrated(record: FitRecord) -> FitRecord:
    """Return the record with its intervals scaled to the held-out rows, and judged again."""
    outcome, checks, rows = record.posterior.outcome, record.checks, record.rows
    if not outcome.can_be_widened:
        raise InputError(
            f"Only the intervals of plain numbers can be recalibrated, and this model's are {outcome.title}."
        )
    if checks is None or rows is None or checks.held_out.rows is None:
        raise InputError(
            "Recalibration needs the held-out rows: this fit is partial, or was saved without its rows."
        )
    if record.widening:
        raise InputError("This fit has been recalibrated already.")
    held_out, unseen = checks.held_out, rows.take(checks.held_out.rows)
    widening = Widening(record.posterior, cast(NumberForecast, held_out.forecast))
    factors = widening.factors()
    widened, known = replace(record, widening=tuple(factors.tolist())), None
    with one_thread():
        forecast = widening.applied(widening.factors_by_others(unseen.clusters), widened.posterior, unseen)
        if held_out.known is not None and held_out.known_rows is not None:
            of_known = replace(widening, forecast=cast(NumberForecast, held_out.known))
            known = of_known.applied(
                factors[:, np.newaxis], widened.posterior, rows.take(held_out.known_rows)
            )
        checks = replace(
            checks, held_out=held_out.forecasting(forecast, known), correction=record.fitted.correction
        )
        return replace(widened, checks=remeasured(checks, widened.posterior, record.training, rows)).judged()
