"""A table of many series, each judged on its own scale."""

from typing import cast

import numpy as np
import pandas as pd

from ppl_models.outcomes.forecast import NumberForecast
from ppl_models.report.fit_view import FitView, NothingToShow
from ppl_models.rows import Rows
from ppl_models.tables.columns import Group


def series_names(view: FitView, rows: Rows) -> pd.Series:
    """Return the name of each row's series."""
    encoder = view.encoder
    assert encoder.timeline is not None
    columns, parts = dict(encoder.first_features), []
    for feature in encoder.timeline.series:
        group = cast(Group, columns[feature])
        levels = np.nan_to_num(group.decode(rows.x[[feature]]), nan=-1).astype(int)
        parts.append(pd.Series(np.array([*group.levels, "blank"], object)[levels]))
    return parts[0].str.cat(parts[1:], sep=", ") if parts[1:] else parts[0]


def series_table(view: FitView) -> pd.DataFrame:
    """Return each series' held-out scores for the first target, the worst first."""
    held_out, rows = view.record.held_out, view.record.rows
    if held_out is None or held_out.scales is None or held_out.rows is None or rows is None:
        raise NothingToShow("This needs numbers in many series, and the training rows.")
    forecast = cast(NumberForecast, held_out.forecast)
    errors = np.abs(forecast.errors()[0])
    scores = {"scaled_error": errors / held_out.scales[0], "mae": errors, "coverage": forecast.covered()[0]}
    by_series = pd.DataFrame(scores).groupby(series_names(view, rows.take(held_out.rows)).rename("series"))
    table = by_series.mean().assign(rows=by_series.size())
    return table.sort_values("scaled_error", ascending=False, kind="stable").reset_index()
