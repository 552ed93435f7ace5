"""Average differences in predictions: between two values of an input, and between a group's levels."""

from typing import Any

import numpy as np
import pandas as pd

from ppl_models.arrays import Array, random_rows
from ppl_models.errors import InputError
from ppl_models.files.table import Table
from ppl_models.files.text import listed
from ppl_models.posterior.functions import Function
from ppl_models.tables.columns import Category, Group
from ppl_models.tables.encoder import Encoder

_MOST_ROWS = 2000
_LEVEL_PASSES = 4_000_000  # Rows through the network, for all of a group's levels and draws.
_FEWEST_DRAWS = 60


def _summary(changes: Array, level: float) -> dict[str, Array]:
    """From (draw, response, ...)."""
    lower, upper = np.quantile(changes, [(1 - level) / 2, (1 + level) / 2], axis=0)
    return {"mean": changes.mean(axis=0), "lower": lower, "upper": upper}


def contrast(
    functions: list[Function], encoder: Encoder, x: Array, name: str, ends: tuple[Any, Any], level: float
) -> pd.DataFrame:
    name, x = encoder.find(name).name, x[:, random_rows(x.shape[1], _MOST_ROWS)]
    if not x.shape[1]:
        raise InputError("A contrast needs at least one row to average over.")
    table, both = Table(pd.DataFrame({name: list(ends)}, ["a", "b"])), np.repeat(x[:, None], 2, axis=1)
    for position, column in enumerate(encoder.columns):
        if column.name == name:
            values = column.read(table)
            if isinstance(column, Category) and (values < 0).any():
                raise table.fault(
                    name, values.argmin(), f"is not one of its levels, {listed(column.levels)}."
                )
            both[encoder.column_of_feature == position] = column.encode(values)[:, :, None]
    means = np.array([each.per_unit(both).mean(axis=2) for each in functions])
    changes = np.diff(means, axis=2)
    return pd.DataFrame(
        encoder.targets.brief_columns(_summary(changes, level) | {"p_positive": np.mean(changes > 0, axis=0)})
    )


def group_effects(
    functions: list[Function], encoder: Encoder, reference: Array, level: float
) -> pd.DataFrame:
    groups = [(feature, each) for feature, each in encoder.first_features if isinstance(each, Group)]
    if not groups:
        raise InputError("This model has no groups. Fit it with groups, naming their column.")
    tables = []
    for feature, group in groups:
        count = len(group.levels)
        drawn = functions[: max(_LEVEL_PASSES // (4 * count), _FEWEST_DRAWS)]
        x = np.repeat(
            reference[:, None, : np.clip(_LEVEL_PASSES // (count * len(drawn)), 1, 30)], count + 1, axis=1
        )
        x[feature] = group.encode(np.arange(-1, count))[0][:, None]
        means = np.array([each.per_unit(x).mean(axis=2) for each in drawn])
        named = {"group": group.name, "level": group.levels, "rows": group.counts[:count]}
        tables.append(
            pd.DataFrame(
                named | encoder.targets.brief_columns(_summary(means[..., 1:] - means[..., :1], level))
            )
        )
    return pd.concat(tables, ignore_index=True)
