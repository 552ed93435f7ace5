"""Readers for the options' values.

Each takes an option's name and the value as a user gave it. It returns the one form that the package works
with, and accepts that form again. A value that it cannot read raises an `InputError`.
"""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from numbers import Real
from typing import Any

from ppl_models.errors import InputError, require_choice, require_count, require_number

type Reader = Callable[[str, Any], Any]
type Bounds = tuple[float | None, float | None]

MOST_WEIGHTS = 20_000


def as_names(names: Any) -> tuple[str, ...]:
    """Return one name, several or None as a tuple of names."""
    if names is None:
        return ()
    is_several = isinstance(names, Iterable) and not isinstance(names, str)
    return tuple(map(str, names)) if is_several else (str(names),)


def one_of(*choices: Any) -> Reader:
    """Return a reader that allows only these choices."""

    def read(option: str, value: Any) -> Any:
        require_choice(option, value, choices)
        return choices[choices.index(value)]

    return read


def whole_number(least: int, most: int, optional: bool = True) -> Reader:
    """Return a reader of whole numbers from `least` to `most`, which allows None if it is `optional`."""

    def read(option: str, value: Any) -> int | None:
        if value is None and optional:
            return None
        require_count(option, value, least, most)
        return int(value)

    return read


def columns(option: str, value: Any) -> tuple[str, ...]:
    """Read any number of columns' names."""
    return as_names(value)


def groups(option: str, value: Any) -> str | tuple[str, ...] | None:
    """Read the columns of groups. A single one stays a plain name, as `Result.options` shows it."""
    names = as_names(value)
    return names[0] if len(names) == 1 else names or None


def monotone(option: str, value: Any) -> dict[str, str] | None:
    """Read a direction for each of some columns, from a mapping or from texts such as `income=decreasing`."""
    pairs = (
        value.items()
        if isinstance(value, Mapping)
        else [each.rpartition("=")[::2] for each in as_names(value)]
    )
    found = {str(name): str(way).strip().lower() for name, way in pairs}
    if "" in found or not set(found.values()) <= {"increasing", "decreasing"}:
        raise InputError(
            f"{option} is increasing or decreasing for each column, as in income=decreasing; got {value!r}."
        )
    return found or None


def column(option: str, value: Any) -> Any:
    """Read one column's name, or None."""
    if not isinstance(value, str | int | None):
        raise InputError(f"{option} takes the name of a column; got a {type(value).__name__}.")
    return value


def event(option: str, value: Any) -> Any:
    """Read a column's name, alone or with the value that means seen."""
    if isinstance(value, list | tuple) and len(value) == 2:
        return str(value[0]), str(value[1])
    return column(option, value)


def label(option: str, value: Any) -> Any:
    """Read one class's label, or None."""
    if not isinstance(label := _unboxed(value), str | int | float | None):
        raise InputError(f"{option} takes one of the target's two classes; got a {type(value).__name__}.")
    return label


def order(option: str, value: Any) -> tuple[Any, ...] | None:
    """Read a rating's levels, lowest first."""
    if value is None:
        return None
    if isinstance(value, str | set) or not isinstance(value, Iterable):
        raise InputError(f"{option} must be a list of the target's levels, lowest first; got {value!r}.")
    return tuple(map(_unboxed, value))


def _unboxed(value: Any) -> Any:
    """Turn a NumPy scalar into Python's own."""
    return value.item() if getattr(value, "shape", None) == () else value


def hidden(option: str, value: Any) -> str | tuple[int, ...]:
    """Read `auto`, or the layers' widths, which may be text such as `16,16` or `none`."""
    if isinstance(value, str):
        text = value.strip().lower()
        if text == "auto":
            return text
        if text in ("none", "()", "", "0"):
            return ()
        if not re.fullmatch(r"[(\[]?\d{1,9}(\s*[,x ]\s*\d{1,9})*,?[)\]]?", text):
            raise InputError(f"hidden must be auto, none, or widths such as 16,16; got {value!r}.")
        value = [int(width) for width in re.findall(r"\d+", text)]
    if value is None:
        return ()
    widths = tuple(value) if isinstance(value, Iterable) else (value,)
    for width in widths:
        require_count("Each width in hidden", width, 1, MOST_WEIGHTS)
    return tuple(map(int, widths))


def noise(option: str, value: Any) -> str | float:
    """Read a kind of noise, or its known sd."""
    if isinstance(value, str) and value in ("auto", "constant", "varying"):
        return value
    try:
        require_number(option, float(value), 0)
    except (TypeError, ValueError):
        raise InputError(
            f"noise must be auto, constant, varying or a known sd above 0; got {value!r}."
        ) from None
    return float(value)


def weight_power(option: str, value: Any) -> float:
    """Read the exponent of the weights' prior."""
    if not (isinstance(value, Real) and 1 <= float(value) <= 2):
        raise InputError(f"{option} must be from 1 to 2; got {value!r}.")
    return float(value)


def bounds(option: str, value: Any) -> Bounds | None:
    """Read a pair, or text such as `0,100` or `0,none`. An open end becomes None."""
    if value is None:
        return None
    try:
        ends = value
        if isinstance(value, str):
            texts = [text.strip().lower() for text in value.strip("()[] ").split(",")]
            ends = [None if text in ("", "none") else float(text) for text in texts]
        low, high = ends
        low, high = -math.inf if low is None else low, math.inf if high is None else high
        if not (isinstance(low, Real) and isinstance(high, Real) and float(low) < float(high)):
            raise ValueError
    except (TypeError, ValueError):
        raise InputError(
            f"{option} must be a low and a higher number, either of which may be None; got {value!r}."
        ) from None
    return float(low) if math.isfinite(low) else None, float(high) if math.isfinite(high) else None
