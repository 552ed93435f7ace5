"""Signatures and docstrings that list the options, each with the help from its field."""

import inspect
import textwrap
from collections.abc import Callable
from typing import Any

from ppl_models.options.record import FIELDS, HELP

_BEFORE, _HEADING = "\n\nExamples\n", "\n\nParameters\n----------"


def documented[T: Callable[..., Any]](*further: str) -> Callable[[T], T]:
    """Add each option in a signature to its docstring's parameters, unless they already describe it.

    If the signature ends in `**options`, the `further` options are shown in its place.
    """

    def decorate(target: T) -> T:
        signature = inspect.signature(target)
        parameters = {
            name: each for name, each in signature.parameters.items() if each.kind is not each.VAR_KEYWORD
        }
        for name in further:
            added = inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=FIELDS[name].default)
            parameters.setdefault(name, added)
        if further:
            target.__signature__ = signature.replace(parameters=list(parameters.values()))  # type: ignore[attr-defined]
        text = inspect.cleandoc(target.__doc__ or "")
        entries = [
            f"\n{name}\n{textwrap.indent(textwrap.fill(HELP[name], 100), '    ')}"
            for name in parameters
            if name in HELP and f"\n{name}\n" not in text
        ]
        heading = "" if _HEADING in text else _HEADING
        target.__doc__ = text.replace(_BEFORE, heading + "".join(entries) + _BEFORE)
        return target

    return decorate
