"""Dates and times of day, as days since 1970."""

import datetime
import re
import warnings
import zoneinfo
from typing import NamedTuple

import numpy as np
import pandas as pd

from ppl_models.arrays import evenly_spaced
from ppl_models.files.table import Table
from ppl_models.files.text import distinct_texts, spread_over_rows

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_CLOCK = r"\d{1,2}:\d\d(:\d\d([.,]\d+)?)?( ?[ap]m)?"
_DAY_AND_MONTH = re.compile(r"(\d{1,2})([/.-])(\d{1,2})\2(\d{4}|\d\d)\b")
_SHORT_YEAR = re.compile(
    rf"(\d{{1,2}}(?:[/.-]\d{{1,2}}[/.-]|[ -]{_MONTH}[ -]))(?P<year>\d\d)\b", re.IGNORECASE
)
_DOTTED_CLOCK = re.compile(r"([01]?\d|2[0-3])\.[0-5]\d\.[0-5]\d")
_OFFSETS = re.compile(r"[-\d ]+")
_SERIAL = re.compile(r"[2-5]\d{4}(\.\d+)?")  # A spreadsheet's count of days, from 1954 to 2064.
_USUAL_CENTURY = 1969
_DATE = re.compile(
    rf"(\d{{4}}[/.-]\d{{1,2}}[/.-]\d{{1,2}}|(19|20)\d\d-(0\d|1[0-2])|\d{{1,2}}[/.-]\d{{1,2}}[/.-](\d{{4}}|\d\d)"
    rf"|\d{{1,2}}[ -]{_MONTH}[ -]\d{{2,4}}|{_MONTH} (\d{{1,2}},? )?\d{{4}})"
    rf"(,?[ t]{_CLOCK} ?(z|utc|[-+]\d\d(:?\d\d)?)?)?|{_CLOCK}"
    rf"|(1[6-9]|20)\d\d[ -]?({_MONTH}|q[1-4]|w(0[1-9]|[1-4]\d|5[0-3]))",
    re.IGNORECASE,
)
_EPOCH = pd.Timestamp(0, tz="UTC").as_unit("us")


class Style(NamedTuple):
    order: str | None = None  # day-first or month-first; or clock, for times such as 18.30.00
    zone: str | None = None
    century: int | None = None  # The first year that two digits can mean. None in models of format 1.


def looks_like_dates(cells: pd.Series) -> bool:
    if pd.api.types.is_datetime64_any_dtype(cells):
        return True
    codes, texts = distinct_texts(cells.iloc[:: len(cells) // 500 + 1])
    return (
        bool(texts)
        and np.array([bool(_DATE.fullmatch(text)) for text in texts])[codes[codes >= 0]].mean() > 0.6
    )


def are_serials(name: str, values: np.ndarray) -> bool:
    """Dates that a spreadsheet has turned into numbers, in a column whose name says so."""
    named = re.search(r"(^|[\W_])date($|[\W_])|^day$", name, re.IGNORECASE)
    return bool(named) and not np.any((values < 30_000) | (values >= 50_000))


def read_days(
    table: Table, column: str, style: Style | None = None, strays: int = 0
) -> tuple[np.ndarray, Style]:
    """Days since 1970, NaN where missing, by the style of training or else by the column's own."""
    cells = table.frame[column]
    zone, century = (style.zone, style.century or _USUAL_CENTURY) if style else (_zone(cells), None)
    if pd.api.types.is_datetime64_any_dtype(cells):
        order, instants = None, pd.to_datetime(cells, utc=True)
        local = _days(pd.to_datetime(cells.dt.tz_localize(None), utc=True))
        days = local if cells.dt.tz is None else _in_zone(instants, local - _days(instants), zone)
    else:
        codes, texts = distinct_texts(cells)
        order, century = _order(table, column, codes, texts, style), century or _century(texts)
        spelled = pd.Series(
            [_unambiguous(text, order, century or _USUAL_CENTURY) for text in texts], dtype=object
        )
        with warnings.catch_warnings(action="ignore"):
            instants = pd.to_datetime(spelled, format="mixed", utc=True, errors="coerce")
        days = spread_over_rows(codes, _in_zone(instants, np.array(list(map(_offset, texts))), zone), np.nan)
        problem = (
            "is not a date. Correct it or leave it blank, or name the column in --categorical or --ignore."
        )
        table.set_aside(column, np.isnan(days) & (codes >= 0), problem, strays)
    middle = 1970 + np.median(days[~np.isnan(days)]) / 365.25 if not np.isnan(days).all() else 2019
    return days, Style(order, zone, century or int(middle) - 50)


def _offset(text: str) -> float:
    """From UTC, in days; NaN if the text has none."""
    if not (found := re.search(r":\d\d(?:[.,]\d+)? ?(?:z|utc|([-+])(\d\d):?(\d\d)?)$", text, re.IGNORECASE)):
        return np.nan
    return (int(found[2] or 0) * 60 + int(found[3] or 0)) / (-1440 if found[1] == "-" else 1440)


def _zone(cells: pd.Series) -> str | None:
    """A zone's name, or the minutes by which the cells' clocks are ahead of UTC, commonest first."""
    if name := getattr(getattr(cells.dtype, "tz", None), "key", None):
        return name
    if pd.api.types.is_datetime64_dtype(cells):
        return None
    texts = pd.Series(distinct_texts(cells)[1], dtype=object)
    minutes = (1440 * texts.map(_offset).astype(float)).dropna().round().astype(int)
    listed = " ".join(map(str, minutes.value_counts().index)) or None
    if minutes.nunique() < 2:
        return listed
    # Clocks that change are those of some zone, which says when they will change again.
    minutes = minutes.iloc[evenly_spaced(len(minutes), 300)]
    instants = pd.to_datetime(texts[minutes.index], format="ISO8601", utc=True, errors="coerce")
    names = (name for name in sorted(zoneinfo.available_timezones()) if "/" in name)
    return next((name for name in names if np.allclose(1440 * _offsets_in(name, instants), minutes)), listed)


def zone_title(zone: str) -> str:
    if not _OFFSETS.fullmatch(zone):
        return f"zone {zone}"
    signed = [("-" if minutes < 0 else "+", *divmod(abs(minutes), 60)) for minutes in map(int, zone.split())]
    return " or ".join(f"UTC{sign}{hours:02}:{minutes:02}" for sign, hours, minutes in signed)


def _offsets_in(zone: str, instants: pd.Series) -> np.ndarray:
    return _days(pd.to_datetime(instants.dt.tz_convert(zone).dt.tz_localize(None), utc=True)) - _days(
        instants
    )


def _in_zone(instants: pd.Series, offsets: np.ndarray, zone: str | None) -> np.ndarray:
    """A time with no offset is on those clocks already. With no zone, the clocks are UTC's."""
    if zone is None:
        return _days(instants)
    if _OFFSETS.fullmatch(zone):
        known = np.array(zone.split(), int)
        own = np.where(np.isin(np.round(offsets * 1440), known), offsets, known[0] / 1440)
    else:
        own = _offsets_in(zone, instants)
    return _days(instants) + np.where(np.isnan(offsets), 0, np.round(own * 1440) / 1440)


def _days(moments: pd.Series) -> np.ndarray:
    return ((moments - _EPOCH) / pd.Timedelta(days=1)).to_numpy(float, copy=True, na_value=np.nan)


def _unambiguous(text: str, order: str | None, century: int) -> str | None:
    if _SERIAL.fullmatch(text):
        return str(pd.Timestamp("1899-12-30") + pd.Timedelta(seconds=round(float(text) * 86400)))
    if not _DATE.fullmatch(text):
        return None
    if order == "clock":
        text = text.replace(".", ":", 2) if _DOTTED_CLOCK.fullmatch(text) else text
    if re.fullmatch(_CLOCK, text, re.IGNORECASE):
        return f"1970-01-01 {text}"
    if period := re.fullmatch(r"(\d{4})[ -]?([qw])(\d+)", text.lower()):
        year, number = int(period[1]), int(period[3])
        if period[2] == "q":
            return f"{year}-{3 * number - 2:02}-01"
        return str(datetime.date.fromisocalendar(year, 1, 1) + datetime.timedelta(weeks=number - 1))
    if short := _SHORT_YEAR.match(text):
        text = f"{short[1]}{century + (int(short['year']) - century) % 100}{text[short.end() :]}"
    if parts := _DAY_AND_MONTH.match(text):
        day, month = (parts[1], parts[3]) if order == "day-first" else (parts[3], parts[1])
        rest = text[parts.end() :].lstrip(",")
        return f"{parts[4]}-{month:0>2}-{day:0>2}{rest}" if int(month) <= 12 and order != "clock" else None
    return text


def _century(texts: list[str]) -> int | None:
    """Years of two digits are cut where they leave the widest gap, and end within twenty years from now."""
    years = np.unique([int(short["year"]) for text in texts if (short := _SHORT_YEAR.match(text))])
    if not len(years):
        return None
    gaps, horizon = np.diff(years, append=years[0] + 100), datetime.date.today().year + 20
    latest = horizon - (horizon - years[gaps.argmax()]) % 100
    return int(latest + gaps.max() // 2 - 99)


def _order(table: Table, column: str, codes: np.ndarray, texts: list[str], style: Style | None) -> str | None:
    split = {code: parts for code, text in enumerate(texts) if (parts := _DAY_AND_MONTH.match(text))}
    first, second = (np.array([int(parts[at]) for parts in split.values()], int) for at in (1, 3))
    settled = style.order if style and style.century else None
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
    if np.any(first != second) and not (style and style.order):
        raise fault(first != second, "could be read two ways. Give --dates day-first or --dates month-first.")
    return style.order if style else None


def as_timestamps(days: np.ndarray) -> pd.DatetimeIndex:
    return pd.to_datetime(np.round(days * 86400), unit="s")
