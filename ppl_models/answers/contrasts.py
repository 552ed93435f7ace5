"""Average differences in predictions: between two values of an input, and between a group's levels."""

from typing import Any

import numpy as np
import pandas as pd

from ppl_models.answers.correction import Correction, effect_draws
from ppl_models.answers.design_space import read_values
from ppl_models.arrays import Array
from ppl_models.errors import InputError
from ppl_models.posterior.functions import FunctionDraw
from ppl_models.posterior.posterior import Posterior
from ppl_models.rows import Rows
from ppl_models.tables.columns import Group
from ppl_models.tables.encoder import Encoder

_MOST_ROWS, _UNCORRECTED_DRAWS = 2000, 400
_LEVEL_PASSES = 4_000_000  # Rows through the network, for all of a group's levels and draws.
_FEWEST_DRAWS = 60


def _summary(changes: Array, level: float) -> dict[str, Array]:
    """Return the mean and the interval of draws that are (draw, response, ...)."""
    lower, upper = np.quantile(changes, [(1 - level) / 2, (1 + level) / 2], axis=0)
    return {"mean": changes.mean(axis=0), "lower": lower, "upper": upper}


def contrast(
    posterior: Posterior,
    correction: Correction | None,
    encoder: Encoder,
    rows: Rows,
    name: str,
    ends: tuple[Any, Any],
    level: float,
) -> pd.DataFrame:
    """Return the mean change over the rows, at their own sizes, between two values of an input."""
    if not rows.counts.any():
        raise InputError("A contrast needs at least one row to average over.")
    rows = rows.take(rows.counts > 0).sample(_MOST_ROWS)
    both = np.repeat(rows.x[:, None], 2, axis=1)
    for column in encoder.columns:
        if column.name == name:
            both[encoder.features_of(column)] = column.encode(read_values(column, ends))[..., None]
    x, shares = both.reshape(len(both), -1), np.concatenate([-rows.counts, rows.counts]) / rows.counts.sum()
    sizes = np.tile(np.full(len(rows), posterior.outcome.size) if rows.sizes is None else rows.sizes, 2)
    functions = effect_draws(posterior, _UNCORRECTED_DRAWS if correction is None else correction.draws)
    changes, means = [], np.zeros(())
    for function in functions:
        responses = function.response(x, sizes)
        changes.append(responses @ shares)
        means = means + responses / sizes / len(functions)
    drawn = np.array(changes)
    way = encoder.monotone.get(name, 0)
    # Each level of a rating is corrected by itself, which could break a monotone input's order.
    if correction is not None and not (way and len(encoder.targets.labels) > 2):
        features = encoder.features_named(name)
        added = correction.added(features, x, means, shares * sizes)
        drawn = np.resize(drawn, added.shape) + added
    if encoder.targets.labels:
        drawn = _as_changes_of_probability(drawn, means)
    if way and len(encoder.targets.labels) <= 2:
        ways = way * np.sign(np.diff(read_values(encoder.find(name), ends)))
        ways = ways * (
            np.where(np.arange(2) == encoder.targets.positive, 1, -1) if encoder.targets.labels else 1
        )
        drawn = np.where(drawn * ways > 0, drawn, 0.0)
    found = _summary(drawn[..., None], level) | {"p_positive": np.mean(drawn[..., None] > 0, axis=0)}
    return encoder.targets.brief_frame(found)


def _as_changes_of_probability(changes: Array, probabilities: Array) -> Array:
    """Make the classes' changes sum to zero and be possible, since each class is corrected by itself."""
    leeway = np.mean(probabilities * (1 - probabilities), axis=1) + 1e-300
    return np.clip(changes - changes.sum(axis=1, keepdims=True) * leeway / leeway.sum(), -1, 1)


def group_effects(
    functions: list[FunctionDraw], encoder: Encoder, reference: Array, level: float
) -> pd.DataFrame:
    """Return how far each level's mean prediction lies from that of no level, with an interval."""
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
        effects = encoder.targets.brief_frame(_summary(means[..., 1:] - means[..., :1], level))
        tables.append(pd.DataFrame(named).join(effects).rename_axis(columns=effects.columns.name))
    return pd.concat(tables, ignore_index=True)
