"""When two pieces of text mean the same, and when one means nothing."""

import re
import unicodedata
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

_TYPED_BLANKS = "|na|n/a|n.a.|<na>|nan|nat|null|none|nil|missing|?|.|-|--|---|\\n|\N{EN DASH}|\N{EM DASH}"
_SPREADSHEET_ERRORS = "#n/a|#div/0!|#value!|#ref!|#num!|#name?|#null!"
MISSING_MARKERS = frozenset(f"{_TYPED_BLANKS}|{_SPREADSHEET_ERRORS}".split("|"))
# As a level or a class, "none" is an answer.
MISSING_LABELS = MISSING_MARKERS - {"none", "nil"}
TRUTH = {"true": True, "yes": True, "false": False, "no": False}
_WHOLE_NUMBER = re.compile(r"(-?\d+)[.,]0{1,2}")
_MANY = 500
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\x00\x1a"))  # The last is how old programs ended a file.


class Percent(float):
    """A spreadsheet's fraction that is shown as a percentage."""


def tidy(value: Any) -> str:
    """Return a cell as text, without stray spaces. 2.0 and 2 are one label."""
    text = " ".join(unicodedata.normalize("NFC", str(value)).translate(_INVISIBLE).split())
    whole = _WHOLE_NUMBER.fullmatch(text)
    return whole[1] if whole else text


def casefold(value: Any) -> str:
    """Return tidy text in a form that ignores letter case and the style of quote."""
    return (
        unicodedata.normalize("NFKC", tidy(value)).casefold().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    )


def name_key(name: Any) -> str:
    """Return a column's name in a form that also ignores spaces, underscores and hyphens."""
    return re.sub(r"[\s_-]+", "", casefold(name))


def distinct_texts(
    cells: pd.Series, markers: frozenset[str] = MISSING_MARKERS
) -> tuple[np.ndarray, list[str]]:
    """Return each row's position among the column's distinct texts, or -1 where it is missing."""
    try:
        codes, values = pd.factorize(cells)
    except TypeError:
        codes, values = pd.factorize(cells.astype(str))
    texts = _tidied(values)
    present = np.array([text.casefold() not in markers for text in texts], bool)
    renumbered = np.append(np.where(present, np.cumsum(present) - 1, -1), -1)
    return renumbered[codes], list(compress(texts, present))


def _tidied(values: pd.Index) -> list[str]:
    """Return each value as tidy text.

    Of many texts, only those that are not tidy already pass through Python.
    """
    if len(values) < _MANY or values.inferred_type != "string":
        return list(map(tidy, values))
    texts, strings = values.tolist(), values.astype("string[pyarrow]").str
    untidy = ~strings.fullmatch("[!-~]+( [!-~]+)*") | strings.fullmatch(_WHOLE_NUMBER.pattern)
    for at in np.flatnonzero(np.asarray(untidy, bool)):
        texts[at] = tidy(texts[at])
    return texts


def with_types(cells: pd.Series) -> pd.Series:
    """Return a column of Python objects in the dtype that holds them all exactly, if there is one."""
    kinds = set(map(type, cells.dropna()))
    if kinds == {int} and cells.hasnans and max(map(abs, cells.dropna())) < 2**63:
        return cells.astype("Int64")
    if Percent in kinds or (int in kinds and max(abs(each) for each in cells if type(each) is int) > 2**53):
        return cells
    return cells.infer_objects()


def values_by_row(codes: np.ndarray, values: Any, missing: Any, dtype: Any = float) -> np.ndarray:
    """Return each row's value, from those of the texts that `distinct_texts` numbered."""
    return np.array([*values, missing], dtype)[codes]


def listed(names: Any, most: int = 12) -> str:
    """Return names as a short, quoted list for a message."""
    names = list(names)
    return ", ".join(map(repr, names[:most])) + (
        f" and {len(names) - most} more" if len(names) > most else ""
    )
