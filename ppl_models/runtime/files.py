"""Writes that either finish or leave the earlier files as they were."""

import os
import secrets
import shutil
from collections.abc import Mapping
from pathlib import Path

from ppl_models.errors import InputError


def write_atomically(path: str | os.PathLike[str], content: bytes | memoryview) -> Path:
    """Write one file, which is replaced only once the new one is whole, and return its path."""
    write_together({Path(path): content})
    return Path(path)


def write_together(contents: Mapping[Path, bytes | memoryview]) -> None:
    """Write several files, none of which is replaced until all are whole.

    A link is followed, a pipe or a device is written to, and a file keeps its mode. Each draft lies beside
    its file, and so gets the folder's permissions, which on Windows a temporary folder would not pass on.
    """
    drafts: dict[Path, Path] = {}
    try:
        for path, content in contents.items():
            if path.exists() and not path.is_file():
                path.write_bytes(content)
                continue
            target = path.resolve()
            target.parent.mkdir(parents=True, exist_ok=True)
            with target.with_name(f".writing-{secrets.token_hex(8)}").open("xb") as file:
                drafts[target] = Path(file.name)
                if target.exists():
                    shutil.copymode(target, file.name)
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        for path, draft in drafts.items():
            draft.replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from None
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)
