"""Results go to standard output or a file; messages go to standard error."""

import json
import os
import sys
from pathlib import Path
from typing import Any

from ppl_models.errors import InputError
from ppl_models.runtime.files import write_atomically


def tell(message: str) -> None:
    """Print a message on standard error."""
    print(message, file=sys.stderr)


def as_json(values: Any) -> str:
    """Return values as indented JSON text."""
    from ppl_models.report.summary import plain

    return json.dumps(plain(values), indent=2, ensure_ascii=False, allow_nan=False) + "\n"


def emit(text: str, out: Path | None = None) -> None:
    """Write text to a file, or by default to standard output."""
    if out is not None and str(out) != "-":
        write_atomically(out, text.encode())
        return
    sys.stdout.buffer.write(text.encode())
    sys.stdout.flush()


def emit_table(frame: Any, out: Path | None = None) -> None:
    """Write a table as CSV, unless the file's suffix names another format."""
    from ppl_models.files.writing import csv_bytes, writer_for

    if frame.columns.name:
        tell(f"These figures are for {frame.columns.name}.")
    if out is None or str(out) == "-":
        emit(csv_bytes(frame).decode())
    else:
        write_atomically(out, writer_for(out)(frame))


def require_table_file(out: Path | None, *inputs: str | Path | None) -> None:
    """Find out before the work that a table cannot, or must not, be written there."""
    from ppl_models.files.writing import writer_for

    protect(out, *inputs)
    if out is not None:
        writer_for(out)


def protect(out: Path | None, *inputs: str | Path | None) -> None:
    """Refuse to write over a file that the command reads."""
    for source in inputs:
        if out and source and out.exists() and os.path.exists(source) and out.samefile(source):
            raise InputError(f"Writing to {out} would replace an input file. Choose another --out.")
