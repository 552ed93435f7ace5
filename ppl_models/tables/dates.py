"""Dates and times of day, as days since 1970."""

import re
import warnings
import zoneinfo

import numpy as np
import pandas as pd

from ppl_models.arrays import evenly_spaced
from ppl_models.files.table import Table
from ppl_models.files.text import distinct_texts, spread_over_rows

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_CLOCK = r"\d{1,2}:\d\d(:\d\d([.,]\d+)?)?( ?[ap]m)?"
_DAY_AND_MONTH = re.compile(r"(\d{1,2})([/.-])(\d{1,2})\2(?:\d{4}|\d\d)\b")
_DATE = re.compile(
    rf"(\d{{4}}[/.-]\d{{1,2}}[/.-]\d{{1,2}}|(19|20)\d\d-(0\d|1[0-2])|\d{{1,2}}[/.-]\d{{1,2}}[/.-](\d{{4}}|\d\d)"
    rf"|\d{{1,2}}[ -]{_MONTH}[ -]\d{{2,4}}|{_MONTH} (\d{{1,2}},? )?\d{{4}})"
    rf"(,?[ t]{_CLOCK} ?(z|utc|[-+]\d\d(:?\d\d)?)?)?|{_CLOCK}",
    re.IGNORECASE,
)
_EPOCH = pd.Timestamp(0, tz="UTC").as_unit("us")


def looks_like_dates(cells: pd.Series) -> bool:
    if pd.api.types.is_datetime64_any_dtype(cells):
        return True
    codes, texts = distinct_texts(cells.iloc[:: len(cells) // 500 + 1])
    return (
        bool(texts)
        and np.array([bool(_DATE.fullmatch(text)) for text in texts])[codes[codes >= 0]].mean() > 0.6
    )


def read_days(
    table: Table, column: str, learned_order: str | None = None, zone: str | None = None
) -> tuple[np.ndarray, str | None]:
    """Days since 1970 by the clocks of `zone`, NaN where missing, and the text's order of day and month."""
    cells = table.frame[column]
    if pd.api.types.is_datetime64_any_dtype(cells):
        instants = pd.to_datetime(cells, utc=True)
        if cells.dt.tz is None:
            return _days(instants), None
        offsets = _days(pd.to_datetime(cells.dt.tz_localize(None), utc=True)) - _days(instants)
        return _in_zone(instants, offsets, zone), None
    codes, texts = distinct_texts(cells)
    order = table.reading.dates or _order(table, column, codes, texts, learned_order)
    spelled = pd.Series([_unambiguous(text, order) for text in texts], dtype=object)
    with warnings.catch_warnings(action="ignore"):
        instants = pd.to_datetime(spelled, format="mixed", utc=True, errors="coerce")
    days = _in_zone(instants, np.array(list(map(_offset, texts))), zone)
    if np.isnan(days).any():
        problem = (
            "is not a date. Correct it or leave it blank, or name the column in --categorical or --ignore."
        )
        raise table.fault(column, (codes == np.isnan(days).argmax()).argmax(), problem)
    return spread_over_rows(codes, days, np.nan), order


def _offset(text: str) -> float:
    """From UTC, in days; NaN if the text has none."""
    if not (found := re.search(r":\d\d(?:[.,]\d+)? ?(?:z|utc|([-+])(\d\d):?(\d\d)?)$", text, re.IGNORECASE)):
        return np.nan
    return (int(found[2] or 0) * 60 + int(found[3] or 0)) / (-1440 if found[1] == "-" else 1440)


def zone_of(cells: pd.Series) -> str | None:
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


def _offsets_in(zone: str, instants: pd.Series) -> np.ndarray:
    return _days(pd.to_datetime(instants.dt.tz_convert(zone).dt.tz_localize(None), utc=True)) - _days(
        instants
    )


def _in_zone(instants: pd.Series, offsets: np.ndarray, zone: str | None) -> np.ndarray:
    """A time with no offset is on those clocks already. With no zone, the clocks are UTC's."""
    if zone is None:
        return _days(instants)
    if re.fullmatch(r"[-\d ]+", zone):
        known = np.array(zone.split(), int)
        own = np.where(np.isin(np.round(offsets * 1440), known), offsets, known[0] / 1440)
    else:
        own = _offsets_in(zone, instants)
    return _days(instants) + np.where(np.isnan(offsets), 0, np.round(own * 1440) / 1440)


def _days(moments: pd.Series) -> np.ndarray:
    return ((moments - _EPOCH) / pd.Timedelta(days=1)).to_numpy(float, copy=True, na_value=np.nan)


def _unambiguous(text: str, order: str | None) -> str | None:
    if not _DATE.fullmatch(text):
        return None
    if re.fullmatch(_CLOCK, text, re.IGNORECASE):
        return f"1970-01-01 {text}"
    if parts := _DAY_AND_MONTH.match(text):
        day, month = (parts[1], parts[3]) if order == "day-first" else (parts[3], parts[1])
        year = int(text[parts.end(3) + 1 : parts.end()])
        year += 0 if year > 99 else 2000 if year < 69 else 1900
        return f"{year}-{month:0>2}-{day:0>2}{text[parts.end() :].lstrip(',')}" if int(month) <= 12 else None
    return text


def _order(table: Table, column: str, codes: np.ndarray, texts: list[str], learned: str | None) -> str | None:
    split = {code: parts for code, text in enumerate(texts) if (parts := _DAY_AND_MONTH.match(text))}
    if any(int(parts[1]) > 12 or parts[2] == "." for parts in split.values()):
        return "day-first"
    if any(int(parts[3]) > 12 for parts in split.values()):
        return "month-first"
    doubtful = [code for code, parts in split.items() if int(parts[1]) != int(parts[3])]
    if doubtful and learned is None:
        problem = "could be read two ways. Give --dates day-first or --dates month-first."
        raise table.fault(column, (codes == doubtful[0]).argmax(), problem)
    return learned


def as_timestamps(days: np.ndarray) -> pd.DatetimeIndex:
    return pd.to_datetime(np.round(days * 86400), unit="s")
