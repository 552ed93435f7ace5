"""The one error that means the caller's input is at fault."""

from collections.abc import Collection


class InputError(ValueError):
    """Data or options that cannot be used. The message names the cause."""


def require_choice(option: str, value: object, choices: Collection[object]) -> None:
    if value not in list(choices):
        raise InputError(f"{option} must be one of {', '.join(map(str, choices))}; got {value!r}.")
