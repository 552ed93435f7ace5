"""Compressed files, which are known by their last suffix."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from pathlib import Path
from typing import Any

from ppl_models.files import limits

_CODECS: dict[str, Any] = {".gz": gzip, ".bz2": bz2, ".xz": lzma}
_PIECE = 1 << 24
DAMAGED = (EOFError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error, lzma.LZMAError)


def suffixes(path: Path) -> tuple[str, str]:
    """Return the suffix of the table's format, and that of its packing. Either may be empty."""
    last = path.suffix.lower()
    return (Path(path.stem).suffix.lower(), last) if last in (*_CODECS, ".zip") else (last, "")


def pack(content: bytes, packing: str, name: str) -> bytes:
    """Return the content compressed as the suffix `packing` says. `name` is its name inside a zip file."""
    if packing != ".zip":
        return _CODECS[packing].compress(content) if packing else content
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return buffer.getvalue()


def unpack(packed: bytes, packing: str) -> bytes:
    """Return a compressed file's content.

    It is measured before it is kept, since a small file can hold a huge one.
    """
    if packing == ".zip":
        archive = zipfile.ZipFile(io.BytesIO(packed))
        names = [
            name for name in archive.namelist() if not (name.endswith("/") or name.startswith("__MACOSX"))
        ]
        if len(names) != 1:
            raise ValueError(f"it holds {len(names)} files, where one table is expected")
        opened = archive.open(names[0])
    else:
        opened = _CODECS[packing].open(io.BytesIO(packed))
    size = lines = 0
    while piece := opened.read(_PIECE):
        size, lines = size + len(piece), lines + piece.count(b"\n")
        limits.require_bytes(size)
        limits.require_table_size(lines - limits.HEADER_WITHIN, 1)
    opened.seek(0)
    return opened.read()
