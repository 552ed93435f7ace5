"""Writes that either finish or leave the earlier file as it was."""

import os
import shutil
import tempfile
from pathlib import Path

from ppl_models.errors import InputError


def write_atomically(path: str | os.PathLike[str], content: bytes | memoryview) -> Path:
    """A link is followed, a pipe or a device is written to, and a file keeps its mode."""
    given = Path(path)
    try:
        if given.exists() and not given.is_file():
            given.write_bytes(content)
            return given
        target = given.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".writing-") as folder:
            draft = Path(folder) / target.name
            with draft.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {given}: {error.strerror or error}.") from None
    return given
