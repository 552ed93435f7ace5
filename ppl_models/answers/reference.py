"""The synthetic rows over which effects are averaged, in place of the training rows."""

import numpy as np

from ppl_models.arrays import Array, random_rows
from ppl_models.rounding import common_values
from ppl_models.tables.columns import Category, Column, Date, Group, Number
from ppl_models.tables.encoder import Encoder
from ppl_models.tables.free_text import Text
from ppl_models.tables.synthetic import donors, jittered

REFERENCE_ROWS = 200
_POOL, _MOST_MATCHED = 2000, 100_000


def reference_rows(encoder: Encoder, x: Array) -> Array:
    """Return synthetic rows whose averages match those of `x`, in every prefix, as (feature, row)."""
    x, rng = x[:, random_rows(x.shape[1], _MOST_MATCHED)], np.random.default_rng(0)
    # A column that is encoded in several ways is drawn once. A level is drawn by itself, so that no person's
    # inputs can be read off beside their code.
    names = [(each.name, isinstance(each, Group)) for each in encoder.columns]
    drawn_as = np.array([list(dict.fromkeys(names)).index(name) for name in names])
    of_feature = drawn_as[encoder.column_of_feature]
    pooled = np.array([is_group for _, is_group in names])[encoder.column_of_feature]
    order = np.argsort(of_feature, kind="stable")
    chosen = donors(np.where(pooled[:, None], 0, x)[order], of_feature[order], _POOL, rng)
    parts = []
    for position, column in enumerate(encoder.columns):
        features, own = x[encoder.column_of_feature == position], drawn_as[position]
        parts.append(_disguised(column, features, chosen[own], np.random.default_rng([1, own])))
    pool = np.vstack(parts)
    reference = np.ascontiguousarray(pool[:, _herded(pool, x)])
    for feature, column in encoder.first_features:
        if isinstance(column, Number) and not column.steps:
            # Blanks and heaps stay where they are, and the other values make up what the mean still lacks.
            free = ~np.isin(reference[feature], [0, *common_values(x[feature])])
            if free.mean() > 0.5:
                reference[feature, free] += (x[feature].mean() - reference[feature].mean()) / free.mean()
    return reference


def _disguised(column: Column, features: Array, rows: Array, rng: np.random.Generator) -> Array:
    if isinstance(column, Category):
        return features[:, rows]
    if isinstance(column, Text):  # A real text's topics would give its words away.
        return rng.normal(features.mean(axis=1), features.std(axis=1), (len(rows), len(features))).T
    number, real = column.trend if isinstance(column, Date) else column, column.decode(features)
    if not number.steps:
        return column.encode(jittered(real[rows], real, rng).clip(number.low, number.high))
    nearest = np.array(number.steps)[np.abs(real[rows, None] - number.steps).argmin(axis=1)]
    return column.encode(np.where(np.isnan(real[rows]), np.nan, nearest))


def _herded(pool: Array, x: Array) -> list[int]:
    """Return the positions of rows that each most correct the running moments, by herding (Welling, 2009)."""

    def moments(values: Array) -> Array:
        return np.array([values, np.abs(values), np.sin(2 * values)])

    overall = np.array([moments(values).mean(axis=1) for values in x]).T
    centred = (moments(pool) - overall[:, :, None]).reshape(-1, pool.shape[1])
    chosen, excess, cost = [], np.zeros(len(centred)), np.square(centred).sum(axis=0) / 2
    for _ in range(REFERENCE_ROWS):
        # Only a part of a row's own size counts against it, or central rows would crowd out the rest.
        chosen.append(int(np.argmin(excess @ centred + cost / 4)))
        excess += centred[:, chosen[-1]]
        cost[chosen[-1]] = np.inf
    return chosen
