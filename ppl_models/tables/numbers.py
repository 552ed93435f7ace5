"""Numbers as people write them: decimal commas, grouped thousands, brackets, units and durations."""

import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.compute

from ppl_models.arrays import Array
from ppl_models.files.table import Table
from ppl_models.files.text import MISSING_MARKERS, Percent, distinct_texts, values_by_row
from ppl_models.spelling import spelled

SECONDS, FRACTION = "s", "as a fraction of 100%"
CURRENCIES = "$€£¥₹"
_NUMBER = re.compile(
    rf"(?P<sign>[-+]?) ?(?P<before>[{CURRENCIES}]?) ?(?P<inner>-?)"
    r"(?P<digits>\d{1,3}(?:[ ']\d{3})+(?:[.,]\d+)?|\d[\d.,]*|[.,]\d+)(?P<exponent>[eE][-+]?\d+)?"
    rf"(?P<trailing>-?) ?(?:(?P<symbol>[%{CURRENCIES}]|°[CF]?)|"
    rf"(?<![.,] )(?P<word>[^\W\d_]{{1,5}}[23]?(/[^\W\d_]{{1,4}}[23]?)?))?"
)
_POWER = re.compile(r"(?:(?<=\d) ?[x\N{MULTIPLICATION SIGN}·*] ?|^)10([⁻⁺]?[⁰¹²³⁴-⁹]+)")
_DURATION = re.compile(r"(?:(\d+) days?,? )?(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?")
_WRITTEN_WITH = {
    ".": re.compile(r"(\d*|[1-9]\d{0,2}(,\d{2,3})*,\d{3})(\.\d*)?"),
    ",": re.compile(r"(\d*|[1-9]\d{0,2}(\.\d{3})+)(,\d*)?"),
}
_INFINITE = re.compile(r"[-+]?(inf|infinity|∞)", re.IGNORECASE)
_COMMA_DECIMAL = r"-?\d+,(\d\d?|\d{4,})"  # Its comma cannot be grouping thousands.
_BLANKS = sorted({form(marker) for marker in MISSING_MARKERS for form in (str.lower, str.upper, str.title)})
_FEW_VALUES, _SAMPLE = 12, 200


class NumberFormat(NamedTuple):
    """How a column's numbers were written in training, and where they lay."""

    unit: str = ""
    mark: str = ""  # The decimal mark; empty if training showed none.
    low: float = -np.inf
    high: float = np.inf

    def holds(self, values: Array) -> Array:
        """Return which values are of about the size that training had."""
        margin = self.high - self.low if self.low > -np.inf else 0
        return (
            (self.low - margin <= values) & (values <= self.high + margin) & (np.abs(values) >= self.low / 3)
        )


@dataclass(frozen=True)
class _Written:
    """A number's text, taken apart."""

    negative: bool
    digits: str
    exponent: str
    unit: str

    def value(self, mark: str) -> float:
        """Return the number, or NaN if it cannot have that decimal mark."""
        if not _WRITTEN_WITH[mark].fullmatch(self.digits):
            return np.nan
        plain = self.digits.replace("," if mark == "." else ".", "").replace(",", ".")
        return float(plain + self.exponent) * (-1 if self.negative else 1)


def _take_apart(text: str, durations: bool = False) -> _Written | None:
    if durations and (parts := _DURATION.fullmatch(text)):
        seconds = np.dot([float(each or 0) for each in parts.groups()], [86400, 3600, 60, 1])
        return _Written(False, str(round(seconds * 1e6)), "e-6", SECONDS)
    if not text.isascii():
        text = _POWER.sub(lambda power: f"{'1' if power.start() == 0 else ''}e{power[1]}", text)
        if re.search(r"\d[⁰¹²³⁴-⁹¼-¾]", text):
            return None
        text = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-").replace("\N{EN DASH}", "-")
    bracketed = text.startswith("(") and text.endswith(")")
    if (parts := _NUMBER.fullmatch(text[1:-1] if bracketed else text)) is None:
        return None
    negative = bracketed or "-" in (parts["sign"], parts["inner"], parts["trailing"])
    unit = parts["before"] + (parts["symbol"] or parts["word"] or "")
    written = _Written(negative, re.sub("[ ']", "", parts["digits"]), parts["exponent"] or "", unit)
    return written if any(each.fullmatch(written.digits) for each in _WRITTEN_WITH.values()) else None


def _are_durations(texts: list[str]) -> bool:
    """Return whether texts such as 36:15 are durations. Times of day never reach 24 hours."""
    found = [parts for text in texts if (parts := _DURATION.fullmatch(text))]
    return sum(bool(parts[1]) or int(parts[2]) > 24 for parts in found) > len(found) / 50


def numeric_share(cells: pd.Series) -> float:
    """Return the share of a text column's filled cells that look like numbers."""
    codes, texts = distinct_texts(cells.iloc[:: len(cells) // 500 + 1])
    if not texts:
        codes, texts = distinct_texts(cells)
    durations, numbers_by_unit = _are_durations(texts), defaultdict(list)
    for code, text in enumerate(texts):
        if part := _take_apart(text, durations):
            numbers_by_unit[part.unit].append(code)
    words = [unit for unit in numbers_by_unit if unit[:1].isalpha() and not durations]
    for unit in words:
        # A word with one number, as in "1 Low", is a label. So are "4WD", and codes with many words.
        own = numbers_by_unit[unit]
        glued = len(texts) <= _FEW_VALUES and " " not in texts[own[0]]
        if len(own) < 2 or glued or (len(words) > 3 and len(own) < 0.8 * len(texts)):
            del numbers_by_unit[unit]
    numeric = [code for own in numbers_by_unit.values() for code in own]
    return float(np.isin(codes[codes >= 0], numeric).mean()) if texts else 0.0


def read_numbers(
    table: Table, column: str, style: NumberFormat | None = None, strays: int = 0
) -> tuple[Array, NumberFormat]:
    """Return the column's values, NaN where missing, by the style of training or else by the one that it
    shows.
    """
    cells, found = table.frame[column], NumberFormat()
    if pd.api.types.is_complex_dtype(cells):
        raise table.fault(column, 0, "is a complex number. Complex data not supported.")
    if pd.api.types.is_timedelta64_dtype(cells):
        values, found = cells.dt.total_seconds().to_numpy(float, na_value=np.nan), NumberFormat(SECONDS)
    elif pd.api.types.is_numeric_dtype(cells):
        values = cells.to_numpy(float, na_value=np.nan)
    elif (plain := _plain_numbers(table, column, style)) is not None:
        values, found = plain
    else:
        values, found = _written_numbers(table, column, style, strays)
    if (too_large := np.abs(values) > 1e100).any():
        raise table.fault(
            column, too_large.argmax(), "is infinite or too large. Correct it or leave it blank."
        )
    if style and style.unit in ("%", FRACTION) and found.unit == "":
        other = values * (100 if style.unit == "%" else 0.01)
        wrong = style.holds(other) & ~style.holds(values)
        if not wrong.any() and style.unit == "%" and style.high > 5 and not np.any(values >= 1):
            wrong = values > 0  # They all look like fractions.
        if wrong.any():
            raise table.fault(
                column, wrong.argmax(), "may be a fraction or a percentage. Write it with %, as in training."
            )
    return values, found


def _plain_numbers(
    table: Table, column: str, style: NumberFormat | None
) -> tuple[Array, NumberFormat] | None:
    """Return the values quickly if the text can only be ordinary numbers and blanks, and otherwise None."""
    cells, mark = table.frame[column], table.reading.decimal or (style.mark if style else "")
    if not isinstance(cells.dtype, pd.StringDtype) and pd.api.types.infer_dtype(cells) != "string":
        return None
    cells = cells.astype("string[pyarrow]")
    first = cells.iloc[:_SAMPLE].dropna()
    if mark == "," or (not mark and first.str.fullmatch(_COMMA_DECIMAL).any()):
        if cells.str.contains(".", regex=False).any() or not first.str.fullmatch(_COMMA_DECIMAL).any():
            return None
        cells, mark = cells.str.replace(",", ".", regex=False), ","
    elif not mark and table.sep is not None:
        maybe_grouped = first.str.fullmatch(r"-?(\d{0,3}|[1-9]\d{0,2}\.\d{3})") | first.isin(_BLANKS)
        if maybe_grouped.all() and cells.str.contains(".", regex=False).any():
            return None
    filled = cells.mask(blank) if (blank := cells.isin(_BLANKS)).any() else cells
    try:
        values = pyarrow.compute.cast(pyarrow.array(filled), "float64").to_numpy(zero_copy_only=False)
    except pyarrow.ArrowInvalid:
        return None
    if not np.any(values > np.floor(values)):
        return values, NumberFormat()
    table.decimal_marks[column] = mark or "."
    return values, NumberFormat("", mark or ".")


def _written_numbers(
    table: Table, column: str, style: NumberFormat | None, strays: int
) -> tuple[Array, NumberFormat]:
    cells = table.frame[column]
    stored = percent = np.zeros(len(cells), bool)
    if cells.dtype == object:  # Real numbers among the text have no spelling to doubt.
        stored = np.array([isinstance(cell, int | float | np.number | np.bool_) for cell in cells], bool)
        percent = np.array([isinstance(cell, Percent) for cell in cells], bool)
    codes, texts = distinct_texts(cells.where(~stored))
    durations = style.unit == SECONDS if style else _are_durations(texts)
    written = [_take_apart(text, durations) for text in texts]
    for code, text in enumerate(texts):
        if written[code] is None and _INFINITE.fullmatch(text):
            raise table.fault(column, (codes == code).argmax(), "is infinite. Correct it or leave it blank.")
    remedy = "" if style else spelled(", or name the column in `categorical` or `ignore`")
    unread = values_by_row(codes, [part is None for part in written], False, bool)
    table.set_aside(column, unread, f"is not a number. Correct it or leave it blank{remedy}.", strays)

    units = values_by_row(codes, [part.unit if part else "" for part in written], "", object)
    units[percent] = FRACTION
    seen = pd.Series(units[((codes >= 0) & ~unread) | stored]).mode()
    unit = style.unit if style else str(seen.iloc[0]) if len(seen) else ""
    allowed = {unit, "", FRACTION}
    if unit == FRACTION:
        allowed.add("%")
    if not unit:  # Amounts that were plain in training may come with a currency's sign.
        allowed |= set(seen[:1]) & set(CURRENCIES)
    foreign = ~np.isin(units, list(allowed))
    table.set_aside(
        column, foreign, f"is not in the column's unit ({unit or 'plain numbers'}). Correct it.", strays
    )

    readings = np.array(
        [
            values_by_row(codes, [part.value(mark) if part else np.nan for part in written], np.nan)
            for mark in ".,"
        ]
    )
    mark = table.reading.decimal or _decimal_mark(table, column, readings, style)
    values = np.where(foreign, np.nan, readings[int(mark == ",")])
    misfits = np.isnan(readings[int(mark == ",")]) & (codes >= 0) & ~unread
    table.set_aside(column, misfits, f"does not fit the decimal mark {mark!r}. See --decimal.", strays)
    table.decimal_marks[column] = mark
    values[stored] = cells[stored].to_numpy(float)
    values[percent] *= 100 if unit == "%" else 1
    values[units == "%"] /= 100 if unit == FRACTION else 1
    return values, NumberFormat(unit if any(units) else "", mark)


def _decimal_mark(table: Table, column: str, readings: Array, style: NumberFormat | None) -> str:
    """Return the decimal mark of training, unless the whole column contradicts it.

    Else the cells' own, or the other columns'.
    """
    proven = np.sum(~np.isnan(readings) & np.isnan(readings[::-1]), axis=1)
    doubtful = np.abs(readings[0] - readings[1]) > 0
    if style and style.mark and (proven[int(style.mark == ",")] or not proven.any()):
        return style.mark
    mark = ".,"[proven.argmax()] if proven.any() else ""
    if not doubtful.any():
        return mark
    if style:
        # A reading a thousand times too large or too small shows itself.
        plausible = style.holds(readings[:, doubtful]).all(axis=1)
        if plausible.sum() == 1 and mark in ("", ".,"[plausible.argmax()]):
            return ".,"[plausible.argmax()]
        if style.mark and proven.sum() < 2:
            return style.mark
    if mark := mark or _mark_elsewhere(table):
        return mark
    if table.sep != ";" and np.all(np.abs(readings[0]) <= np.abs(readings[1]), where=doubtful):
        return "."
    problem = "could have a decimal mark or a thousands mark. Give --decimal . or --decimal ,"
    raise table.fault(column, doubtful.argmax(), problem)


def _mark_elsewhere(table: Table) -> str:
    marks = set()
    for _, cells in table.frame.head(200).items():
        if not pd.api.types.is_numeric_dtype(cells) and numeric_share(cells) > 0.9:
            for part in filter(None, map(_take_apart, distinct_texts(cells)[1])):
                fitting = [mark for mark in ".," if not np.isnan(part.value(mark))]
                marks |= set(fitting if len(fitting) == 1 else ())
    return marks.pop() if len(marks) == 1 else ""
