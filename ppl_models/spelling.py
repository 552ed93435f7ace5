"""Advice names `option`, `option=value` or `method()` between backticks, and is shown as it is typed."""

import ast
import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_ON_COMMAND_LINE = ContextVar("on_command_line", default=False)
_NAME, _METHOD = re.compile(r"`([a-z_]+)`"), re.compile(r"`([a-z_]+)\(\)`")
_OPTION = re.compile(r"`([a-z_]+)=((?:'(?:\\.|[^'\\])*'|\"[^\"]*\"|[^`])+)`")


@contextmanager
def spelling_for(command_line: bool) -> Iterator[None]:
    """Spell advice for the command line, or for Python, within a block."""
    token = _ON_COMMAND_LINE.set(command_line)
    try:
        yield
    finally:
        _ON_COMMAND_LINE.reset(token)


def spelled(advice: str) -> str:
    """Return advice with its options and methods as the user would type them."""
    if not _ON_COMMAND_LINE.get():
        return _METHOD.sub(r"result.\1()", _NAME.sub(r"\1", _OPTION.sub(r"\1=\2", advice)))
    flagged = _NAME.sub(lambda name: f"--{name[1].replace('_', '-')}", _OPTION.sub(_as_flag, advice))
    return _METHOD.sub(r"ppl-models \1", flagged)


def _as_flag(option: re.Match[str]) -> str:
    name = option[1].replace("_", "-")
    try:
        value = ast.literal_eval(option[2])
    except (SyntaxError, ValueError):  # A column's name that only looks like an option.
        return option[0]
    if isinstance(value, bool):
        return f"--{name}" if value else f"--no-{name}"
    parts = value if isinstance(value, list | tuple) else [value]
    return (
        f"--{name} {shlex.quote(','.join('none' if part is None else str(part) for part in parts) or 'none')}"
    )
