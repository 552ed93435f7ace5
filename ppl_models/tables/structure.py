"""Rows that look grouped or ordered, though the user has not said so."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import special

from ppl_models.arrays import Array, random_rows
from ppl_models.files.text import casefold
from ppl_models.findings.finding import Finding, Remedy
from ppl_models.rows import Rows
from ppl_models.tables.columns import Category, Column, Date, Number
from ppl_models.tables.doubts import doubt
from ppl_models.tables.encoder import Encoder

_UNIT = re.compile(
    r"(^|[\W_])(id|no|nr)$|^(patient|subject|person|participant|child|student|school|site|clinic|hospital"
    r"|cent(re|er)|store|shop|firm|company|machine|plot|herd|animal|household|family|customer|user|district)s?(id)?$"
)
_TIME = re.compile(r"(time|t|date|day|week|month|quarter|year|period|step)s?")
_FEWEST_LEVELS, _FEWEST_TIMES, _MOST_ROWS = 8, 40, 20_000
_SURELY, _MOSTLY = 1e-4, 0.5
_ALIKE = 0.15  # The least share of the variance, in a level or from one time to the next.


def structure_doubts(encoder: Encoder, rows: Rows) -> Iterator[Finding]:
    """Yield a doubt for each column that looks like an unnamed time or grouping."""
    kept = random_rows(len(rows), _MOST_ROWS)
    x = rows.x[:, kept]
    y = pd.Series(rows.y[0, kept]).rank().to_numpy()
    for feature, column in encoder.first_features:
        own = encoder.features_of(column)
        if rows.times is None and _is_series(column, x[feature], y, x[~own]):
            yield doubt("series", True, Remedy("name-time", {"time": column.name}), column=column.name)
        elif rows.groups is None and (
            isinstance(column, Category) or (isinstance(column, Number) and column.whole)
        ):
            yield from _grouped(column, np.unique(x[own], axis=1, return_inverse=True)[1], y, x[~own])
    if rows.blocks is not None:
        yield Finding.note("in-order", Remedy("name-structure"))


def _residuals(y: Array, others: Array) -> Array:
    design = np.vstack([others[: len(y) // 4], np.ones(len(y))])
    return y - np.linalg.solve(design @ design.T + np.eye(len(design)) * 1e-3, design @ y) @ design


def _is_series(column: Column, times: Array, y: Array, others: Array) -> bool:
    """Return whether neighbouring times are alike, beyond what a line in the other inputs explains."""
    if not (
        isinstance(column, Date) or (isinstance(column, Number) and _TIME.fullmatch(casefold(column.name)))
    ):
        return False
    distinct, which = np.unique(times, return_inverse=True)
    steps = np.diff(distinct)
    if len(distinct) < _FEWEST_TIMES or np.mean(steps < 1.2 * np.median(steps)) < 0.7:
        return False
    if isinstance(column, Number) and np.ptp(np.bincount(which)) > 1:
        return False
    means = np.bincount(which, _residuals(y, others)) / np.bincount(which)
    return bool(np.mean(means[1:] * means[:-1]) > means.var() * (_ALIKE + 3 / np.sqrt(len(means))) > 0)


def _grouped(column: Column, levels: Array, y: Array, others: Array) -> Iterator[Finding]:
    counts, named = np.bincount(levels), bool(_UNIT.search(casefold(column.name)))
    if not _FEWEST_LEVELS <= len(counts) <= len(y) / 2 or not (named or isinstance(column, Category)):
        return
    at_first = others[:, np.unique(levels, return_index=True)[1]]
    fixed = at_first[(others == at_first[:, levels]).all(axis=1)]
    nested = any(len(np.unique(values)) > len(counts) / 2 for values in fixed)
    means = np.bincount(levels, y) / counts
    between = counts @ (means - y.mean()) ** 2 / (len(counts) - 1)
    within = np.sum((y - means[levels]) ** 2) / (len(y) - len(counts)) + 1e-12
    alike = (between - within) / (between + (counts.mean() - 1) * within)
    if (
        alike > _ALIKE
        and (named or nested)
        and special.fdtrc(len(counts) - 1, len(y) - len(counts), between / within) < _SURELY
    ):
        serious = bool(alike > _MOSTLY) or nested or isinstance(column, Number)
        yield doubt("grouped", serious, Remedy.refit(groups=column.name), column=column.name)
