"""What the table suggests, but only the user can confirm."""

import re
from collections.abc import Iterator

import numpy as np

from ppl_models.errors import InputError
from ppl_models.files.table import Table
from ppl_models.files.text import casefold
from ppl_models.outcomes.counts import is_count
from ppl_models.rows import Rows
from ppl_models.tables.calendar import regions_with_more_holidays
from ppl_models.tables.columns import Category, Column, Number
from ppl_models.tables.encoder import Encoder
from ppl_models.tables.observing import Observing

_LIFETIME = re.compile(r"time|duration|surviv|life|tenure|days|weeks?|months|years|follow|hours|cycles")
_STATUS = re.compile(r"status|event|cens|dea(d|th)|died|fail|churn|observed|relapse|arrest|fustat")
_EXPOSURE = re.compile(r"exposure|(person|policy|patient).?(years?|time)|holders|population|at.?risk")
_TRIALS = re.compile(r"^(n|size|total)$|trials|attempts|tested")
_WEIGHTS = re.compile(r"(sampl|survey|case|row|freq)\w*.?w(eigh|g)?t|^freq(uency)?$|wgt$")
_DEGREE = re.compile(
    r"\b(low|medium|high|poor|fair|good|excellent|agree|disagree|neutral|never|sometimes|often|always|mild"
    r"|moderate|severe|small|large|little|much|(dis|un)?satisfied)\b"
)
_MOST_RATINGS = 11
_SURVEY_WEIGHT = 20


def hints_for(table: Table, encoder: Encoder, rows: Rows, holidays: str | None) -> tuple[str, ...]:
    """Return a sentence for each option that the table seems to call for."""
    return (
        *_lifetimes(table, encoder, rows),
        *_ratings(encoder, rows),
        *_sizes(table, encoder, rows),
        *_weights(encoder, rows),
        *_regions(holidays),
    )


def _regions(holidays: str | None) -> Iterator[str]:
    if holidays is not None and (regions := regions_with_more_holidays(holidays)):
        yield (
            f"Regions of {holidays.strip().upper()} keep further holidays, which this fit does not know."
            f" If the rows are from one, name it, as in `holidays={regions[0]!r}`."
        )


def _is_two_valued(column: Column, encoder: Encoder, rows: Rows) -> bool:
    if isinstance(column, Category):
        return len(column.levels) == 2
    return len(np.unique(rows.x[encoder.features_by_name[column.name]][0])) in (2, 3)


def _lifetimes(table: Table, encoder: Encoder, rows: Rows) -> Iterator[str]:
    target = encoder.targets.names[0]
    if encoder.targets.labels or rows.censoring is not None or rows.y.min() < 0:
        return
    for column in encoder.inputs.values():
        name = casefold(column.name)
        named = "cens" in name or (_STATUS.search(name) and _LIFETIME.search(casefold(target)))
        if named and _is_two_valued(column, encoder, rows):
            try:
                Observing(event=column.name).censoring(table, (target,))
                advice = f"`event={column.name!r}`"
            except InputError:
                advice = f"it with the value that says so, as in event=({column.name!r}, VALUE)"
            yield (
                f"If {column.name!r} tells whether the end of {target!r} was seen, give {advice}. As an"
                " input it leaks the outcome, and unfinished times would count as finished."
            )


def _ratings(encoder: Encoder, rows: Rows) -> Iterator[str]:
    targets, levels = encoder.targets, np.unique(rows.y)
    if targets.ordered or len(targets.names) > 1 or len(levels) < 3 or rows.sizes is not None:
        return
    if not targets.labels and len(levels) <= _MOST_RATINGS and np.all(np.diff(levels) == 1):
        yield f"If {targets.names[0]!r} is a rating, give `likelihood='ordinal'`."
    elif sum(bool(_DEGREE.search(casefold(label))) for label in targets.labels) >= 2:
        yield (
            f"If {targets.names[0]!r} is a rating, give its levels, lowest first, in place of these:"
            f" `order={list(targets.labels)!r}`."
        )


def _sizes(table: Table, encoder: Encoder, rows: Rows) -> Iterator[str]:
    target = encoder.targets.names[0]
    if encoder.targets.labels or rows.sizes is not None or rows.y.min() < 0:
        return
    for column in (each for each in encoder.columns if isinstance(each, Number) and each.low > 0):
        if _EXPOSURE.search(casefold(column.name)):
            yield f"If {target!r} grows in proportion to {column.name!r}, give `exposure={column.name!r}`."
        elif (
            _TRIALS.search(casefold(column.name))
            and is_count(rows.y).all()
            and np.all(rows.y <= column.read(table))
        ):
            yield f"If {target!r} counts successes out of {column.name!r}, give `trials={column.name!r}`."


def _weights(encoder: Encoder, rows: Rows) -> Iterator[str]:
    if rows.weights is None:
        for column in encoder.columns:
            if isinstance(column, Number) and column.low >= 0 and _WEIGHTS.search(casefold(column.name)):
                yield (
                    f"If {column.name!r} says how often each row counts, give `row_weights={column.name!r}`."
                )
    elif rows.weights.mean() > _SURVEY_WEIGHT:
        yield (
            f"The weights are whole, so these {len(rows):,} rows count as {rows.weights.sum():,.0f}, and"
            " error bars follow. If they are relative weights, as a survey's are, divide them by their mean."
        )
