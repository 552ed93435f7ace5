"""Advice names an option as `name=value`, between backticks. It is shown as its reader would type it."""

import ast
import re
import shlex
from contextvars import ContextVar

ON_COMMAND_LINE = ContextVar("on_command_line", default=False)
_OPTION = re.compile(r"`([a-z_]+)=((?:'(?:\\.|[^'\\])*'|\"[^\"]*\"|[^`])+)`")


def spelled(advice: str) -> str:
    return _OPTION.sub(_as_flag if ON_COMMAND_LINE.get() else r"\1=\2", advice)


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
