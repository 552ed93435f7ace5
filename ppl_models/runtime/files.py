"""Writes that either finish or leave the earlier file as it was."""

import os
import tempfile
from pathlib import Path

from ppl_models.errors import InputError


def write_atomically(path: str | os.PathLike[str], content: bytes | memoryview) -> Path:
    target = Path(path)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".writing-") as folder:
            draft = Path(folder) / target.name
            with draft.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {target}: {error.strerror or error}.") from None
    return target
