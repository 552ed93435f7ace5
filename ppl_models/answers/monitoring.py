"""Which inputs of new rows have moved since training, and what that does to the predictions."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ppl_models.answers.fitted_model import FittedModel
from ppl_models.arrays import Array, random_rows
from ppl_models.errors import InputError
from ppl_models.files.table import Table
from ppl_models.tables.profiles import Profile

_MOST_ROWS, _DRAWS = 400, 16


def _moved_back(x: Array, reference: Array, features: Array) -> Array:
    """Return the rows with one input taken from the reference row of the same rank."""
    rng = np.random.default_rng(0)
    ours, theirs = (
        np.lexsort([rng.uniform(size=each.shape[1]), *each[features][::-1]]) for each in (x, reference)
    )
    donors = np.empty(len(ours), int)
    donors[ours] = theirs[((np.arange(len(ours)) + 0.5) * len(theirs) / len(ours)).astype(int)]
    return np.where(features[:, None], reference[:, donors], x)


def monitor(fitted: FittedModel, table: Table) -> pd.DataFrame:
    """Return a row for each input: its shift, that shift's effect on the mean prediction, and a verdict."""
    encoder, training = fitted.encoder, fitted.training
    x = encoder.encode(table)[0]
    if not x.shape[1]:
        raise InputError("There are no rows to compare with the training rows.")
    x = x[:, random_rows(x.shape[1], _MOST_ROWS)]

    def mean_at(rows: Array) -> Array:
        return np.mean([each.per_unit(rows).mean(axis=1) for each in fitted.functions[:_DRAWS]], axis=0)

    now, shifts, effects = mean_at(x), [], []
    for name, column in encoder.inputs.items():
        # A model of format 1 or 2 has only its reference rows to go by.
        own = encoder.features_of(column)
        profile = training.profiles.get(name) or Profile.of(column, column.decode(training.reference[own]))
        shifts.append(profile.shift(column, column.read(replace(table, notes=[])), len(encoder.inputs)))
        effects.append(now - mean_at(_moved_back(x, training.reference, encoder.features_by_name[name])))
    index = pd.Index(encoder.inputs, name="column")
    found = encoder.targets.brief_frame(
        {"effect": np.transpose(effects) * fitted.posterior.outcome.size}, index
    )
    found.insert(0, "shift", [each.size for each in shifts])
    # The time moves on by its nature.
    found["shifted"] = np.array([each.is_clear for each in shifts]) & (index != encoder.time)
    return found.sort_values(["shifted", "shift"], ascending=False, kind="stable")
