"""The latest rows of known series: each forecast moves on to them, and the network stays as it is."""

from dataclasses import replace

import numpy as np

from ppl_models.checks.running import remeasured
from ppl_models.fitting import stages
from ppl_models.fitting.plan import Plan
from ppl_models.model.terms import Outlook
from ppl_models.rows import Rows
from ppl_models.runtime.progress import Progress
from ppl_models.saving.record import FitRecord
from ppl_models.tables.columns import Category, Column, Date, Number
from ppl_models.tables.encoder import Encoder
from ppl_models.tables.free_text import Text
from ppl_models.tuning import TUNING


def _meaning(column: Column) -> tuple[object, ...]:
    """Return what must stay the same for a column's values to be read as before."""
    if isinstance(column, Text):
        return (column,)  # Its topics are found anew, and so are never the same.
    if isinstance(column, Category):
        return type(column), column.name, column.levels, column.pooled
    return (
        (column.name, column.period, column.cycles)
        if isinstance(column, Date)
        else (column.name, column.missing)
    )


def _reaching(old: Column, new: Column) -> Column:
    """Return a column that encodes as the old one does, and is familiar with the new one's range."""
    if isinstance(old, Date) and isinstance(new, Date):
        return replace(old, trend=replace(old.trend, high=new.trend.high))
    return replace(old, high=new.high) if isinstance(old, Number) and isinstance(new, Number) else old


def _in_earlier_encoding(plan: Plan, encoder: Encoder, old: Rows) -> tuple[Encoder, Rows] | None:
    """Return the earlier encoder and all the rows, if the further ones are unlike the old in time alone."""
    now = plan.training.encoder
    if (
        list(map(_meaning, encoder.columns)) != list(map(_meaning, now.columns))
        or encoder.targets != now.targets
    ):
        return None
    if len(plan.rows) <= len(old) or not np.array_equal(plan.rows.y[:, : len(old)], old.y):
        return None
    columns, features = [], []
    for at, (before, after) in enumerate(zip(encoder.columns, now.columns, strict=True)):
        columns.append(_reaching(before, after) if before.name == encoder.time else before)
        values = after.decode(plan.rows.x[now.column_of_feature == at, len(old) :])
        if not isinstance(before, Date) and columns[-1].is_unfamiliar(values).any():
            return None
        features.append(before.encode(values))
    rows = replace(plan.rows, x=np.hstack([old.x, np.vstack(features)]))
    return replace(encoder, columns=tuple(columns)), rows


def moved_on(plan: Plan, earlier: FitRecord, progress: Progress) -> FitRecord | None:
    """Return the record with its forecasts moved on, or None if the further rows call for more than that.

    The checks stay those of the earlier fit, whose folds forecast in just this way.
    """
    outlook, checks = earlier.posterior.description.network.find(Outlook), earlier.checks
    if outlook is None or checks is None or earlier.rows is None:
        return None
    if (found := _in_earlier_encoding(plan, earlier.training.encoder, earlier.rows)) is None:
        return None
    (encoder, rows), timeline = found, outlook.timeline
    steps, further = timeline.steps(rows.x), slice(len(earlier.rows), None)
    series, trained = timeline.places(rows.x[:, further], outlook.keys), timeline.steps(outlook.held(rows.x))
    are_latest = np.all(series < len(outlook.keys)) and np.all(steps[further] > outlook.origins[series])
    if not are_latest or steps.max() - trained.max() > TUNING.most_moved * np.ptp(trained):
        return None
    training = replace(earlier.training, encoder=encoder, fingerprint=plan.training.fingerprint)
    with progress.stage("Moving the forecasts on"):
        committee, draws = stages.with_outlooks(
            replace(plan, training=training, rows=rows), earlier.committee, earlier.draws
        )
        checks = remeasured(checks, (draws or committee).posterior, training, rows)
    inspection = replace(
        plan.inspection, hints=tuple(dict.fromkeys((*earlier.inspection.hints, *plan.inspection.hints)))
    )
    moved = replace(earlier, committee=committee, draws=draws, checks=checks, seconds=dict(progress.seconds))
    return replace(moved, training=training, rows=rows, inspection=inspection, table=plan.table).judged()
