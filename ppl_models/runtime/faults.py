"""Faults of our own: one line for the user, and the traceback in a file."""

import tempfile
import traceback


def one_line(error: BaseException) -> str:
    """Write an error's traceback to a file, and return a line that names both."""
    with tempfile.NamedTemporaryFile(
        "w", encoding="utf-8", prefix="ppl-models-", suffix=".log", delete=False
    ) as file:
        traceback.print_exception(error, file=file)
    cause = f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0]}".rstrip(":. ")
    return f"{cause}. The traceback is in {file.name}."
