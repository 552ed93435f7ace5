"""`Result.update`: the old rows and further ones, read and fitted as one table."""

from dataclasses import replace
from typing import Any

import numpy as np

from ppl_models.api.recalibration import recalibrated
from ppl_models.errors import InputError
from ppl_models.files.table import Reading, Table
from ppl_models.files.text import name_key
from ppl_models.fitting.moving_on import moved_on
from ppl_models.fitting.plan import Plan
from ppl_models.fitting.updating import continue_fit
from ppl_models.options import Options
from ppl_models.options.readers import as_names
from ppl_models.runtime.progress import Progress
from ppl_models.runtime.workers import open_workers
from ppl_models.saving.record import FitRecord
from ppl_models.tables.appending import appended, require_columns
from ppl_models.tables.dataset import Dataset, informative_rows, load_dataset
from ppl_models.tables.extending import extended
from ppl_models.tables.inspection import reinspected
from ppl_models.tables.summaries import without_totals

_STORED_ENCODING = (
    "This model was saved by an earlier release, which kept only encoded rows, so the update stays within"
    " that encoding. To read the columns anew, fit the old and new rows together."
)


def update(
    record: FitRecord,
    rows: Any,
    reading: Reading | None,
    cores: int | None,
    scheduler: Any,
    shown: bool | None,
) -> FitRecord:
    """Return the record of a fit to the old rows and these."""
    if record.rows is None:
        raise record.training.lacking("An update needs the training rows")
    encoder, options = record.training.encoder, Options.of(record.options)
    table = without_totals(encoder.table(rows, reading, every_row=False), list(encoder.targets.names))
    require_columns(encoder, table, as_names(options.groups) + as_names(options.time))
    if record.table is None:
        dataset = _within_stored_encoding(record, table, options)
    else:
        # A column that was left out, and that these rows lack, must not become an input by its blanks.
        lacking = [name for name in encoder.source_columns if not table.matches(name)]
        ignored = tuple(dict.fromkeys((*options.ignore, *lacking)))
        options = replace(options, ignore=ignored)
        names = list(encoder.targets.names)
        old = without_totals(replace(record.table, notes=[]), names)
        dataset = load_dataset(appended(old, table, encoder), names, options)
    if len(dataset.rows) <= len(record.rows) and np.isnan(encoder.targets.read(table)).any(axis=0).all():
        raise InputError("No new row has a target, so there is nothing to add.")
    dataset.inspection.warn()
    with open_workers(cores, scheduler) as workers:
        plan, progress = Plan.of(dataset, options), Progress(shown)
        updated = moved_on(plan, record, progress) or continue_fit(plan, record, workers, progress)
    if (
        record.widening
        and not updated.widening
        and updated.checks is not None
        and updated.posterior.outcome.can_be_widened
    ):
        return recalibrated(updated)
    return updated


def _within_stored_encoding(record: FitRecord, table: Table, options: Options) -> Dataset:
    """Return the old and new rows for a model of format 1 or 2, which kept only encoded rows."""
    assert record.rows is not None
    encoder = record.training.encoder
    table = informative_rows(table, encoder.targets, encoder.observing)
    first_group = [name_key(name) for name in as_names(options.groups)[:1]]
    groups = next((name for name in encoder.names if name_key(name) in first_group), None)
    wider, every = extended(encoder, record.rows, table, groups)
    if (options.groups and every.groups is None) or (options.time and every.times is None):
        raise InputError(
            "This model kept no labels for its groups or times, so fit the old and new rows together."
        )
    table.notes.append(_STORED_ENCODING)
    return Dataset(wider, every, table, reinspected(record.inspection, table, wider, every), None)
