"""Numbers as people write them: decimal commas, grouped thousands, brackets, a unit on every cell."""

import re
import unicodedata
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.compute

from ppl_models.files.table import Table
from ppl_models.files.text import distinct_texts, spread_over_rows

_CURRENCIES = "$€£¥₹"
_NUMBER = re.compile(
    rf"(?P<sign>[-+]?) ?(?P<before>[{_CURRENCIES}]?) ?(?P<inner>-?)"
    r"(?P<digits>\d{1,3}(?:[ ']\d{3})+(?:[.,]\d+)?|\d[\d.,]*|[.,]\d+)(?P<exponent>[eE][-+]?\d+)?"
    rf"(?P<trailing>-?)(?: ?(?P<symbol>[%{_CURRENCIES}]|°[CF]?)| (?P<word>[^\W\d][\w/]{{0,5}}))?"
)
_WRITTEN_WITH = {
    ".": re.compile(r"(\d*|[1-9]\d{0,2}(,\d{2,3})*,\d{3})(\.\d*)?"),
    ",": re.compile(r"(\d*|[1-9]\d{0,2}(\.\d{3})+)(,\d*)?"),
}
_INFINITE = re.compile(r"[-+]?(inf|infinity|∞)", re.IGNORECASE)


@dataclass(frozen=True)
class _Written:
    negative: bool
    digits: str
    exponent: str
    unit: str

    def fits(self, mark: str) -> bool:
        return _WRITTEN_WITH[mark].fullmatch(self.digits) is not None

    def value(self, mark: str) -> float:
        plain = self.digits.replace("," if mark == "." else ".", "").replace(",", ".")
        return float(plain + self.exponent) * (-1 if self.negative else 1)


def _take_apart(text: str) -> _Written | None:
    text = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-").replace("\N{EN DASH}", "-")
    bracketed = text.startswith("(") and text.endswith(")")
    parts = _NUMBER.fullmatch(text[1:-1] if bracketed else text)
    if parts is None:
        return None
    negative = bracketed or "-" in (parts["sign"], parts["inner"], parts["trailing"])
    unit = parts["before"] + (parts["symbol"] or parts["word"] or "")
    written = _Written(negative, re.sub("[ ']", "", parts["digits"]), parts["exponent"] or "", unit)
    return written if written.fits(".") or written.fits(",") else None


def numeric_share(cells: pd.Series) -> float:
    """The share of a text column's filled cells that look like numbers."""
    codes, texts = distinct_texts(cells.iloc[:: len(cells) // 500 + 1])
    if not texts:
        codes, texts = distinct_texts(cells)
    parts = [_take_apart(text) for text in texts]
    units = {part.unit for part in parts if part} - {""}
    # Many different words after numbers make addresses or codes, not measurements.
    numeric = np.array([part is not None and (len(units) < 4 or not part.unit) for part in parts])
    return float(numeric[codes[codes >= 0]].mean()) if texts else 0.0


def read_numbers(table: Table, column: str, unit: str | None = None) -> tuple[np.ndarray, str]:
    """The column's values, NaN where missing, and its unit. `unit` is the one seen in training."""
    cells = table.frame[column]
    if pd.api.types.is_complex_dtype(cells):
        raise table.fault(column, 0, "is a complex number. Complex data not supported.")
    if pd.api.types.is_timedelta64_dtype(cells):
        values, unit = cells.dt.total_seconds().to_numpy(float, na_value=np.nan), "s"
    elif pd.api.types.is_numeric_dtype(cells):
        values = cells.to_numpy(float, na_value=np.nan)
    elif (plain := _plain_numbers(table, cells)) is not None:
        values = plain
    else:
        values, unit = _written_numbers(table, column, unit)
    if (too_large := np.abs(values) > 1e100).any():
        raise table.fault(
            column, too_large.argmax(), "is infinite or too large. Correct it or leave it blank."
        )
    return values, unit or ""


def _plain_numbers(table: Table, cells: pd.Series) -> np.ndarray | None:
    """The quick way, for text that can only be ordinary numbers and empty cells."""
    if table.reading.decimal == "," or table.sep == ";" or not isinstance(cells.dtype, pd.StringDtype):
        return None
    try:
        values = pyarrow.compute.cast(pyarrow.array(cells.where(cells != "")), "float64").to_numpy(
            zero_copy_only=False
        )
    except pyarrow.ArrowInvalid:
        return None
    maybe_grouped = (
        table.sep is not None and cells.iloc[:200].str.fullmatch(r"-?(\d{0,3}|[1-9]\d{0,2}\.\d{3})").all()
    )
    return None if maybe_grouped and cells.str.contains(".", regex=False).any() else values


def _written_numbers(table: Table, column: str, unit: str | None) -> tuple[np.ndarray, str]:
    cells = table.frame[column]
    stored = np.zeros(len(cells), bool)
    if cells.dtype == object:  # Real numbers among the text have no spelling to doubt.
        stored = np.array([isinstance(cell, int | float | np.number | np.bool_) for cell in cells], bool)
    codes, texts = distinct_texts(cells.where(~stored))
    written = []
    for code, text in enumerate(texts):
        part = _take_apart(text)
        if part is None:
            problem = (
                "is infinite. Correct it or leave it blank."
                if _INFINITE.fullmatch(text)
                else _not_a_number(unit)
            )
            raise table.fault(column, (codes == code).argmax(), problem)
        written.append(part)
    units = spread_over_rows(codes, [part.unit for part in written], "", object)
    if unit is None:
        unit = pd.Series(units[(codes >= 0) | stored]).mode().iloc[0] if written else ""
    allowed = {unit, ""} | ({written[0].unit} & set(_CURRENCIES) if written and not unit else set())
    if (foreign := ~np.isin(units, list(allowed))).any():
        raise table.fault(
            column, foreign.argmax(), f"is not in the column's unit ({unit or 'plain numbers'}). Correct it."
        )
    mark = table.reading.decimal or _decimal_mark(table, column, codes, written)
    for code, part in enumerate(written):
        if not part.fits(mark):
            raise table.fault(
                column, (codes == code).argmax(), f"does not fit the decimal mark {mark!r}. See --decimal."
            )
    table.decimal_marks[column] = mark
    values = spread_over_rows(codes, [part.value(mark) for part in written], np.nan)
    values[stored] = cells[stored].to_numpy(float)
    return values, str(unit)


def _not_a_number(learned_unit: str | None) -> str:
    remedy = ", or name the column in --categorical or --ignore" if learned_unit is None else ""
    return f"is not a number. Correct it or leave it blank{remedy}."


def _proven_marks(written: list[_Written]) -> list[str]:
    return ["." if part.fits(".") else "," for part in written if part.fits(".") != part.fits(",")]


def _decimal_mark(table: Table, column: str, codes: np.ndarray, written: list[_Written]) -> str:
    """From the column's own cells; where those read either way, as 1,234 does, from the other columns."""
    if proven := _proven_marks(written):
        return max(".,", key=proven.count)
    doubtful = [code for code, part in enumerate(written) if not part.digits.isdigit()]
    if not doubtful:
        return "."
    elsewhere = set()
    for _, cells in table.frame.head(200).items():
        if not pd.api.types.is_numeric_dtype(cells) and numeric_share(cells) > 0.9:
            elsewhere |= set(_proven_marks(list(filter(None, map(_take_apart, distinct_texts(cells)[1])))))
    if len(elsewhere) == 1:
        return elsewhere.pop()
    if table.sep != ";" and all("." in written[code].digits for code in doubtful):
        return "."
    problem = "could have a decimal mark or a thousands mark. Give --decimal . or --decimal ,"
    raise table.fault(column, (codes == doubtful[0]).argmax(), problem)
