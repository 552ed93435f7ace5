"""Dates and times of day, as days since 1970 on the table's own clocks."""

import datetime
import re
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow

from ppl_models.files.table import Table
from ppl_models.files.text import distinct_texts, values_by_row
from ppl_models.spelling import spelled

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_CLOCK = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[ap]m)?"
_OFFSET = r"(?:z|utc|[-+]\d\d(?::?\d\d)?)"
_DAY_AND_MONTH = re.compile(r"(\d{1,2})([/.-])(\d{1,2})\2(\d{4}|\d\d)\b")
_SHORT_YEAR = re.compile(rf"(\d{{1,2}}(?:[/.-]\d{{1,2}}[/.-]|[ -]{_MONTH}[ -]))(?P<year>\d\d)\b")
_DOTTED_CLOCK = re.compile(r"([01]?\d|2[0-3])\.[0-5]\d\.[0-5]\d")
_SERIAL = re.compile(r"[2-5]\d{4}(\.\d+)?")  # A spreadsheet's count of days, from 1954 to 2064.
_SERIAL_OF_1970, USUAL_CENTURY = 25_569, 1969
# The ways to write a day, with their fields in strptime's letters. The column's order decides `12`.
_LAYOUTS = {
    r"\d{4}[/.-]\d{1,2}[/.-]\d{1,2}": "Ymd",
    r"(19|20)\d\d-(0\d|1[0-2])": "Ym",
    r"\d{1,2}[/.-]\d{1,2}[/.-](\d{4}|\d\d)": "12Y",
    rf"\d{{1,2}}[ -]{_MONTH}[ -]\d{{2,4}}": "dbY",
    rf"{_MONTH} \d{{1,2}},? \d{{4}}": "bdY",
    rf"{_MONTH} \d{{4}}": "bY",
    rf"(1[6-9]|20)\d\d[ -]?{_MONTH}": "Yb",
}
_PERIOD = re.compile(r"((?:1[6-9]|20)\d\d)[ -]?(?:q([1-4])|w(0[1-9]|[1-4]\d|5[0-3]))")
_DATE = re.compile(
    rf"(?P<day>{'|'.join(_LAYOUTS)})?(?P<gap>,?[ t](?=\d)|^|$)((?P<clock>{_CLOCK}) ?(?P<offset>{_OFFSET})?)?"
)
_OFFSETS = re.compile(r"[-\d ]+")


class DateFormat(NamedTuple):
    """How a column's dates were written in training."""

    order: str | None = None  # day-first or month-first; or clock, for times such as 18.30.00
    zone: str | None = None  # Its name, or the minutes by which the cells were ahead of UTC, commonest first.
    century: int = USUAL_CENTURY  # The first year that two digits can mean.


def looks_like_dates(cells: pd.Series) -> bool:
    """Return whether most of a column's filled cells are written as dates or times."""
    if cells.dtype.kind == "M":
        return True
    codes, texts = distinct_texts(cells.iloc[:: len(cells) // 500 + 1])
    matching = np.array(
        [bool(_DATE.fullmatch(text) or _PERIOD.fullmatch(text)) for text in map(str.lower, texts)]
    )
    return bool(texts) and matching[codes[codes >= 0]].mean() > 0.6


def are_serials(name: str, values: np.ndarray) -> bool:
    """Return whether these are dates that a spreadsheet has turned into numbers, in a column whose name says
    so.
    """
    named = re.search(r"(^|[\W_])date($|[\W_])|^day$", name, re.IGNORECASE)
    return bool(named) and not np.any((values < 30_000) | (values >= 50_000))


def read_days(
    table: Table, column: str, style: DateFormat | None = None, strays: int = 0
) -> tuple[np.ndarray, DateFormat]:
    """Return days since 1970, NaN where missing, by the style of training or else by the column's own."""
    cells, order, named = table.frame[column], None, None
    century = style.century if style else None
    if cells.dtype.kind == "M":
        stored = pyarrow.array(cells)
        moments, named = stored.to_pandas(date_as_object=False), getattr(stored.type, "tz", None)
        days = _days(moments.dt.tz_localize(None))
        offsets = days - _days(moments.dt.tz_convert(None)) if named else np.full(len(days), np.nan)
    else:
        codes, texts = distinct_texts(cells)
        texts = list(map(str.lower, texts))
        order, century = _order(table, column, codes, texts, style), century or _century(texts)
        parsed = _parse(texts, order, century or USUAL_CENTURY)
        days, offsets = (values_by_row(codes, each, np.nan) for each in parsed)
        problem = "is not a date. " + spelled(
            "Correct it or leave it blank, or name the column in `categorical` or `ignore`."
        )
        table.set_aside(column, np.isnan(days) & (codes >= 0), problem, strays)
    minutes = np.round(offsets * 1440)
    if style:
        zone = style.zone
    elif named and named[0].isalpha():
        zone = named
    else:
        zone = " ".join(f"{each + 0:.0f}" for each in pd.Series(minutes).value_counts().index) or None
    moved = _in_zone(days, minutes, zone)
    if zone and _OFFSETS.fullmatch(zone) and np.any(np.abs(moved - days) > 0):
        table.notes.append(
            f"{column!r} is in UTC, and training had only offsets, so it is read at"
            f" {zone_title(zone.split()[0])}. If the clocks change, give local times."
        )
    days = moved
    middle = 1970 + np.median(days[~np.isnan(days)]) / 365.25 if not np.isnan(days).all() else 2019
    return days, DateFormat(order, zone, century or int(middle) - 50)


def _in_zone(days: np.ndarray, minutes: np.ndarray, zone: str | None) -> np.ndarray:
    """Return times on a named zone's clocks. Without one, each cell keeps its own.

    Only UTC says nothing of local clocks, so it is moved to the commonest offset of training, if it is new.
    """
    if zone is None:
        return days
    if _OFFSETS.fullmatch(zone):
        known = np.array(zone.split(), int)
        return days + (minutes == 0) * (0 if 0 in known else known[0]) / 1440
    instants = as_timestamps(days - minutes / 1440).tz_localize("UTC")
    wanted = (instants.tz_convert(zone).tz_localize(None) - instants.tz_localize(None)).total_seconds() / 60
    return days + np.nan_to_num(wanted.to_numpy() - minutes) / 1440


def zone_title(zone: str) -> str:
    """Return a zone, or its offsets from UTC, as messages show it."""
    if not _OFFSETS.fullmatch(zone):
        return f"zone {zone}"
    signed = [("-" if minutes < 0 else "+", *divmod(abs(minutes), 60)) for minutes in map(int, zone.split())]
    return " or ".join(f"UTC{sign}{hours:02}:{minutes:02}" for sign, hours, minutes in signed)


def _days(moments: pd.Series) -> np.ndarray:
    return (moments.to_numpy("datetime64[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "D")


def _parse(texts: list[str], order: str | None, century: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each text's days and its offset from UTC, or NaN.

    pandas parses each shape of text by one format.
    """
    in_full = pd.Series([_spelled_out(text, order, century) for text in texts], dtype="string[pyarrow]")
    days, offsets = np.full((2, len(texts)), np.nan)
    for _, alike in in_full.groupby(in_full.str.replace(r"\d", "0", regex=True)):
        parts = next(filter(None, map(_DATE.fullmatch, alike)), None)
        if parts and parts[0]:
            clocks = alike.str[: max(parts.end("day"), parts.end("clock"))]
            days[alike.index] = _days(pd.to_datetime(clocks, format=_format(parts, order), errors="coerce"))
            if not parts["day"]:
                days[alike.index] %= 1
            if parts["offset"]:
                written = alike.str[parts.start("offset") :]
                offsets[alike.index] = written.map({each: _offset(each) for each in written.unique()})
    return days, offsets


def _format(parts: re.Match[str], order: str | None) -> str:
    day, clock = parts["day"] or "", parts["clock"] or ""
    fields = next((each for layout, each in _LAYOUTS.items() if re.fullmatch(layout, day)), "")
    hour = "I" if clock.endswith("m") else "H"
    letters = iter(fields.replace("12", "dm" if order == "day-first" else "md") + hour + "MSf")
    day = re.sub(r"\d+|[a-z]+", lambda _: f"%{next(letters)}", day)
    clock = re.sub(r"\d+", lambda _: f"%{next(letters)}", clock)
    return day + parts["gap"] + re.sub("[ap]m", "%p", clock)


def _offset(text: str) -> float:
    """Return an offset in days, from `z`, `utc`, or a text such as `+01:00`."""
    digits = re.sub(r"\D", "", text)
    return (int(digits[:2] or 0) * 60 + int(digits[2:] or 0)) / (-1440 if text[0] == "-" else 1440)


def _spelled_out(text: str, order: str | None, century: int) -> str:
    """Return a text in a form that a format can describe: a whole year, a short month, and no period or
    serial.
    """
    if text[4:5] == "-" and text[5:6].isdigit():
        return text
    if _SERIAL.fullmatch(text):
        return str(as_timestamps(np.array([float(text) - _SERIAL_OF_1970]))[0])
    if order == "clock" and _DAY_AND_MONTH.match(text):
        return text.replace(".", ":") if _DOTTED_CLOCK.fullmatch(text) else ""
    if period := _PERIOD.fullmatch(text):
        if period[2]:
            return f"{period[1]}-{3 * int(period[2]) - 2:02}-01"
        first_week = datetime.date.fromisocalendar(int(period[1]), 1, 1)
        return str(first_week + datetime.timedelta(weeks=int(period[3]) - 1))
    if short := _SHORT_YEAR.match(text):
        text = f"{short[1]}{century + (int(short['year']) - century) % 100}{text[short.end() :]}"
    return re.sub(_MONTH, lambda month: month[1], text)


def _century(texts: list[str]) -> int | None:
    """Return the first year that two digits can mean.

    Years of two digits are cut where they leave the widest gap, and end within twenty years from now.
    """
    years = np.unique([int(short["year"]) for text in texts if (short := _SHORT_YEAR.match(text))])
    if not len(years):
        return None
    gaps, horizon = np.diff(years, append=years[0] + 100), datetime.date.today().year + 20
    latest = horizon - (horizon - years[gaps.argmax()]) % 100
    return int(latest + gaps.max() // 2 - 99)


def _order(
    table: Table, column: str, codes: np.ndarray, texts: list[str], style: DateFormat | None
) -> str | None:
    split = {code: parts for code, text in enumerate(texts) if (parts := _DAY_AND_MONTH.match(text))}
    first, second = (np.array([int(parts[at]) for parts in split.values()], int) for at in (1, 3))
    settled = style.order if style else None
    clocks = sum(bool(_DOTTED_CLOCK.fullmatch(text)) for text in texts) > 0.9 * len(texts)
    if settled == "clock" or (
        not style and clocks and np.mean((first == 0) | (second == 0) | (second > 12)) > 0.1
    ):
        return "clock"
    proofs = {"day-first": (first > 12) & (second <= 12), "month-first": (second > 12) & (first <= 12)}

    def fault(among: np.ndarray, problem: str) -> Exception:
        return table.fault(column, (codes == list(split)[among.argmax()]).argmax(), problem)

    if table.reading.dates:
        return table.reading.dates
    if settled:
        other = next(order for order in proofs if order != settled)
        if proofs[other].any():
            raise fault(
                proofs[other],
                f"is not {settled}, as the training rows were. Correct it, or give --dates {other}.",
            )
        return settled
    if any(proof.any() for proof in proofs.values()):
        return max(proofs, key=lambda order: proofs[order].sum())
    if any(parts[2] == "." for parts in split.values()):
        return "day-first"
    if np.any(first != second):
        raise fault(first != second, "could be read two ways. Give --dates day-first or --dates month-first.")
    return None


def as_timestamps(days: np.ndarray) -> pd.DatetimeIndex:
    """Return days since 1970 as timestamps, to the second."""
    return pd.DatetimeIndex(np.round(days * 86400).astype("datetime64[s]"))
