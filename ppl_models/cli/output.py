"""Results go to standard output or a file; messages go to standard error."""

import json
import os
import sys
from pathlib import Path
from typing import Any

from ppl_models.errors import InputError
from ppl_models.runtime.files import write_atomically


def tell(message: str) -> None:
    print(message, file=sys.stderr)


def as_json(values: Any) -> str:
    from ppl_models.report.summary import plain

    return json.dumps(plain(values), indent=2, ensure_ascii=False, allow_nan=False) + "\n"


def emit(text: str, out: Path | None = None) -> None:
    if out is not None and str(out) != "-":
        write_atomically(out, text.encode())
        return
    sys.stdout.buffer.write(text.encode())
    sys.stdout.flush()


def emit_table(frame: Any, out: Path | None = None) -> None:
    """As CSV, unless the file's name asks for Excel or Parquet."""
    from ppl_models.files.writing import csv_text, table_bytes

    if frame.columns.name:
        tell(f"These figures are for {frame.columns.name}.")
    if out is None or str(out) == "-":
        emit(csv_text(frame))
    else:
        write_atomically(out, table_bytes(frame, out.suffix))


def protect(out: Path | None, *inputs: str | Path | None) -> None:
    """Refuse to write over a file that the command reads."""
    for source in inputs:
        if out and source and out.exists() and os.path.exists(source) and out.samefile(source):
            raise InputError(f"Writing to {out} would replace an input file. Choose another --out.")


def require_folder(out: Path) -> None:
    """Find out before the work, not after it, that its results cannot be written."""
    nearest = next(folder for folder in (out, *out.absolute().parents) if os.path.exists(folder))
    if not nearest.is_dir():
        raise InputError(f"--out needs a folder, and {nearest} is a file.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"Cannot write in {nearest}: permission denied.")
