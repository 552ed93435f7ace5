"""Training data: a table with its roles decided, as arrays."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ppl_models.arrays import Array, repeats
from ppl_models.errors import InputError
from ppl_models.files import limits
from ppl_models.files.table import Table
from ppl_models.files.text import casefold, distinct_texts, values_by_row
from ppl_models.options import Options
from ppl_models.options.readers import Bounds, as_names
from ppl_models.rows import Rows
from ppl_models.tables import dates
from ppl_models.tables.columns import Date, Group, is_ordered
from ppl_models.tables.copies import find_copies
from ppl_models.tables.directions import read_directions
from ppl_models.tables.encoder import Encoder
from ppl_models.tables.inspection import GIVES, IGNORED, Inspection, inspect_table
from ppl_models.tables.lifetimes import shortest_time
from ppl_models.tables.markers import missing_markers
from ppl_models.tables.numbers import read_numbers
from ppl_models.tables.observing import Observing
from ppl_models.tables.ordering import find_blocks
from ppl_models.tables.pairing import table_and_targets
from ppl_models.tables.roles import ColumnOptions, is_numeric, learn_column
from ppl_models.tables.summaries import without_totals
from ppl_models.tables.targets import Labels, Targets, learn_targets, positive_position, put_in_order
from ppl_models.tables.timing import timeline_of
from ppl_models.tables.weights import rescaled

_OF_TRENDS = re.compile(r"(trend|drift|\w+_wobble)(:|$)")
_GIVEN = {
    "trials": "the trials",
    "exposure": "the exposure",
    "row_weights": "the rows' weights",
    "event": "which targets were seen",
    "censored": "which targets are censored",
}


@dataclass(frozen=True)
class Dataset:
    """A training table, its encoder, its rows as arrays, and how it was read."""

    encoder: Encoder
    rows: Rows
    table: Table  # The rows that are used.
    inspection: Inspection
    given: Table | None  # With every row. It is unknown for a model of format 1 or 2.


def load_dataset(data: Any, target: Any, options: Options) -> Dataset:
    """Read a table, decide each column's role, and encode its rows.

    Every way into a fit comes through here.
    """
    given, names = table_and_targets(data, target, options.reading)
    # Fixed basis functions have no partially pooled effects, and a linear model keeps its inputs' scales.
    pooling, unskew = options.basis is None, not options.is_linear
    table = without_totals(given, names)
    _require_rows(len(table.frame))
    categorical, keep = (
        [table.find(name) for name in group] for group in (options.categorical, options.keep)
    )
    observing = Observing.of(options, table, names)
    table, targets = _targets(table, names, options, observing)

    others = tuple(name for name in table.frame.columns if name not in names)
    excluded = {table.find(name): IGNORED for name in options.ignore}
    grouping = list(dict.fromkeys(map(table.find, as_names(options.groups))))
    time = None if options.time is None else table.find(options.time)
    if both := {*grouping, time} & set(names):
        raise InputError(f"{both.pop()!r} is a target, so it cannot also give the groups or the time.")
    pooled = [name for name in grouping if pooling and name not in excluded]
    excluded |= {
        name: f"{GIVES} the groups{', each with its own effect' if name in pooled else ''}"
        for name in grouping
        if name not in keep
    }
    excluded |= {
        name: f"{GIVES} {_GIVEN[role]}"
        for name, role in observing.roles.items()
        if name not in keep or role in ("event", "censored")
    }
    # A row of weight 2 shapes the inputs' scales as two rows would.
    weights, weight_unit = rescaled(observing.weights(table))
    repeated = None if weights is None else table.at(repeats(weights))
    learned = {
        name: excluded.get(name)
        or learn_column(
            table,
            name,
            ColumnOptions(
                name in categorical, name in keep, unskew and name != time, pooling, options.holidays
            ),
            repeated,
        )
        for name in others
    }
    columns = tuple(column for column in learned.values() if not isinstance(column, str))
    if options.holidays is not None and not any(isinstance(column, Date) for column in columns):
        raise InputError("holidays needs an input column of dates, and the table has none.")
    groups = [read_groups(table, name) for name in grouping]
    columns += tuple(
        Group.of(name, table.frame[name], name in categorical, is_input=not columns)
        for name in pooled
        if not isinstance(learned[name], Group)
    )
    if not columns:
        reasons = "; ".join(f"{name!r}: {reason}" for name, reason in learned.items())
        raise InputError(f"No column can be an input ({reasons or 'the table has only the target'}).")
    censored = not targets.labels and observing.censoring(table, targets.names) is not None
    shortest = shortest_time(targets.read(table), censored, bool(observing.event))
    encoder = Encoder(
        columns,
        targets,
        others,
        observing=observing,
        time=time,
        weight_unit=weight_unit,
        shortest_time=shortest,
    )
    encoder = replace(encoder, monotone=read_directions(encoder, options.monotone))
    limits.require_at_most(
        len(encoder.column_of_feature), limits.MOST_FEATURES, "encoded features", "Ignore some columns."
    )
    rows = replace(encoder.rows(table), groups=groups[0] if groups else None, times=_times(table, time))
    rows = with_dependence(encoder, replace(rows, weights=weights))
    # A user's prior on the trend must mean what it says, so the trend alone then makes the forecasts.
    if pooling and not any(_OF_TRENDS.match(name) for name in options.priors or ()):
        encoder = replace(encoder, timeline=timeline_of(encoder, rows, pooled))
    if rows.censoring is not None and (never_seen := rows.censoring.all(axis=1)).any():
        raise InputError(
            f"{names[never_seen.argmax()]!r} is censored in every row, from row {table.row_name(0)} on, so"
            " there is no value to learn from. An event column is true or 1 where the target was seen."
        )
    return Dataset(
        encoder.with_familiar_region(rows.x),
        rows,
        table,
        inspect_table(table, learned, encoder, rows, options.holidays),
        given,
    )


def with_dependence(encoder: Encoder, rows: Rows) -> Rows:
    """Return the rows with the blocks and the copies that must be held out together."""
    copies = find_copies(rows)
    # A frequency table is usually sorted by its inputs, but its people have no order.
    blocks = None if replace(rows, copies=copies).is_frequency_table else find_blocks(encoder, rows)
    return replace(rows, copies=copies, blocks=blocks)


def _targets(table: Table, names: list[str], options: Options, observing: Observing) -> tuple[Table, Targets]:
    """Return the table without the rows that say nothing of the targets, and the targets."""
    cells, task = table.frame[names[0]], options.task
    ordinal = options.likelihood == "ordinal" or options.order is not None
    if ordinal and (task == "regression" or len(names) > 1):
        raise InputError(
            "An ordinal target is one column of classes, so it takes no other, nor task='regression'."
        )
    if ordinal:
        task = "classification"
    elif task == "auto" and observing.needs_numbers and is_numeric(cells):
        task = "regression"
    targets = learn_targets(table, names, task, [table.find(name) for name in options.categorical])
    if targets.labels and observing.needs_numbers:
        raise InputError(f"{names[0]!r} holds classes, which take no trials, exposure or censoring.")
    whole, keep = len(table.frame), list(map(table.find, options.keep))
    markers = tuple(
        ()
        if name in keep or targets.labels or observing.trials
        else _within(missing_markers(table, name, values), options.bounds)
        for name, values in zip(names, targets.read(table), strict=True)
    )
    targets = replace(targets, missing=markers)
    table = informative_rows(table, targets, observing)
    if len(table.frame) < whole:
        _require_rows(len(table.frame))
        targets = replace(learn_targets(replace(table, notes=[]), names, targets.task, []), missing=markers)
    if ordinal or (task == "auto" and is_ordered(cells) and len(targets.labels) > 2):
        targets = put_in_order(table, targets, options.order)
    if isinstance(targets, Labels) or options.positive is not None:
        codes = targets.read(table)[0].astype(int) if targets.labels else np.zeros(len(table.frame), int)
        counts = np.bincount(codes, observing.weights(table), len(targets.labels))
        targets = replace(targets, positive=positive_position(targets.labels, counts, options.positive))  # type: ignore[call-arg]
    return table, targets


def _within(markers: tuple[float, ...], bounds: Bounds | None) -> tuple[float, ...]:
    """Return the markers within the bounds.

    A value that the user has ruled out is an error, whatever it looks like.
    """
    low, high = bounds or (None, None)
    return tuple(each for each in markers if (low is None or low <= each) and (high is None or each <= high))


def informative_rows(table: Table, targets: Targets, observing: Observing) -> Table:
    """Return the table without rows that have a blank target, no weight, or no exposure or trials."""
    table = _without(table, np.isnan(targets.read(table)).any(axis=0), "a blank target")
    if (weights := observing.weights(table)) is not None:
        table = _without(table, weights == 0, "a weight of 0")
    if (sizes := observing.sizes(table, zero_allowed=True)) is not None:
        table = _without(table, (sizes == 0) & ~targets.read(table).any(axis=0), f"no {observing.size_role}")
    return table


def _without(table: Table, unwanted: Array, cause: str) -> Table:
    if not unwanted.any():
        return table
    first = table.row_name(int(unwanted.argmax()))
    table.notes.append(f"Left out {np.sum(unwanted):,} rows with {cause}, the first in row {first}.")
    return table.at(np.flatnonzero(~unwanted))


def _require_rows(rows: int) -> None:
    if rows < limits.FEWEST_ROWS:
        raise InputError(
            f"A fit needs at least {limits.FEWEST_ROWS} rows with a target; there are {rows}"
            f" (n_samples={rows})."
        )


def read_groups(table: Table, name: str, fewest: int = 2) -> Array:
    """Return each row's group, numbered from 0."""
    codes, texts = distinct_texts(table.frame[name])
    if (codes < 0).any():
        raise table.fault(name, codes.argmin(), "is blank, and every row needs a group.")
    groups = values_by_row(
        codes, np.unique([casefold(text) for text in texts], return_inverse=True)[1], -1, int
    )
    if groups.max() + 1 < fewest:
        raise InputError(f"{name!r} has only one group, so no group can be held out.")
    return groups


def require_times(table: Table, name: str, times: Array) -> None:
    """Refuse a blank time."""
    if np.isnan(times).any():
        raise table.fault(name, np.isnan(times).argmax(), "is blank, and every row needs a time.")


def _times(table: Table, name: str | None) -> Array | None:
    if name is None:
        return None
    cells = table.frame[name]
    times = read_numbers(table, name)[0] if is_numeric(cells) else dates.read_days(table, name)[0]
    require_times(table, name, times)
    if np.ptp(times) == 0:
        raise InputError(f"{name!r} has only one time, so no later rows can be held out.")
    return times
