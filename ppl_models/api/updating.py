"""`Result.update`: further rows, read as the first were."""

from typing import Any

import numpy as np

from ppl_models.api.fitting import read_options
from ppl_models.api.recalibration import recalibrated
from ppl_models.errors import InputError, warn_of_table
from ppl_models.files.table import Reading
from ppl_models.files.text import name_key
from ppl_models.fitting.plan import Plan
from ppl_models.fitting.updating import carry_on
from ppl_models.runtime.progress import Progress
from ppl_models.runtime.workers import open_workers
from ppl_models.saving.record import FitRecord
from ppl_models.tables.dataset import Dataset, telling_rows
from ppl_models.tables.extending import extended
from ppl_models.tables.inspection import reinspected
from ppl_models.tables.pairing import as_names


def update(
    record: FitRecord,
    rows: Any,
    reading: Reading | None,
    cores: int | None,
    scheduler: Any,
    shown: bool | None,
) -> FitRecord:
    if record.rows is None:
        raise InputError("An update needs the training rows, and the model was saved without them.")
    encoder, options, progress = record.training.encoder, read_options(record.options), Progress(shown)
    table = telling_rows(encoder.table(rows, reading, every_row=False), encoder.targets, encoder.observing)
    if table.frame.empty:
        raise InputError("No new row has a target, so there is nothing to add.")
    groups = [
        each.name
        for each in encoder.columns
        for name in as_names(options.roles.groups)[:1]
        if name_key(name) == name_key(each.name)
    ]
    wider, every = extended(encoder, record.rows, table, groups[0] if groups else None)
    if (options.roles.groups and every.groups is None) or (options.roles.time and every.times is None):
        raise InputError(
            "This model kept no labels for its groups or times, so fit the old and new rows together."
        )
    dataset = Dataset(wider, every, table, reinspected(record.inspection, table, wider, every))
    warn_of_table(dict.fromkeys(table.notes))
    with open_workers(cores, scheduler) as workers:
        new = record.posterior.forecast(encoder.rows(table))
        usable = np.isfinite(new.log_density).all() and not record.widening
        updated = carry_on(Plan.of(dataset, options), record, new if usable else None, workers, progress)
    if record.widening and updated.checks is not None and updated.posterior.outcome.can_be_widened:
        return recalibrated(updated)
    return updated
