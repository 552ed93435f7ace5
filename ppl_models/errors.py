"""What is raised when the caller's input is at fault, and the checks that raise it."""

import math
import warnings
from collections.abc import Collection, Iterable
from numbers import Integral, Real
from pathlib import Path


class InputError(ValueError):
    """Data or options that cannot be used. It is a `ValueError`, and its message names the cause.

    Examples
    --------
    >>> try:
    ...     pp.fit(table, "no such column")
    ... except pp.InputError as error:
    ...     print(error)
    """


class TableWarning(UserWarning):
    """Rows or columns were left out, or something in the table or in an answer deserves a look.

    Examples
    --------
    >>> import warnings
    >>> with warnings.catch_warnings(action="ignore", category=pp.TableWarning):
    ...     pp.laplace.fit(table.assign(constant=1), "progression", hidden=())
    """


def warn_of_table(messages: Iterable[str]) -> None:
    """Give each message as a `TableWarning`, from the user's own line of code."""
    for message in messages:
        warnings.warn(message, TableWarning, skip_file_prefixes=(str(Path(__file__).parent),))


def require_choice(option: str, value: object, choices: Collection[object]) -> None:
    """Refuse a value that is not one of the choices."""
    if value not in list(choices):
        raise InputError(f"{option} must be one of {', '.join(map(str, choices))}; got {value!r}.")


def require_number(option: str, value: object, above: float = -math.inf, below: float = math.inf) -> None:
    """Refuse anything but a finite number strictly between the limits."""
    if isinstance(value, bool) or not (isinstance(value, Real) and above < float(value) < below):
        low = f" above {above:g}" if above > -math.inf else ""
        high = f" and below {below:g}" if below < math.inf else ""
        raise InputError(f"{option} must be a finite number{low}{high}; got {value!r}.")


def require_count(option: str, value: object, least: int = 1, most: int = 1_000_000) -> None:
    """Refuse anything but a whole number from `least` to `most`."""
    if isinstance(value, bool) or not (isinstance(value, Integral) and least <= int(value) <= most):
        raise InputError(f"{option} must be a whole number from {least} to {most:,}; got {value!r}.")
