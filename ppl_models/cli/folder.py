"""The folder that a fit is written to. It holds one fit at a time, and nothing in it is ever destroyed."""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from ppl_models.errors import InputError

EARLIER, UNFINISHED, PARTIAL = "earlier", ".unfinished", "model.partial.nc"
# All that describes one fit.
_FILES = (
    "model.nc",
    "model.rows.nc",
    "summary.json",
    "report.html",
    "recalibrated.nc",
    "recalibrated.rows.nc",
)


@contextmanager
def claimed(out: Path) -> Iterator[None]:
    """Find out before the work that its results cannot be written, and keep other fits out meanwhile."""
    from filelock import FileLock, Timeout

    chain = (out, *out.absolute().parents)
    new = [folder for folder in chain if not os.path.exists(folder)]
    if not chain[len(new)].is_dir():
        raise InputError(f"--out needs a folder, and {chain[len(new)]} is a file.")
    lock = FileLock(out / ".in-use", timeout=0)
    try:
        out.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise InputError(f"Another fit is writing to {out}. Wait for it, or choose another --out.") from None
    except OSError as error:
        raise InputError(f"Cannot write in {out}: {error.strerror or error}.") from None
    try:
        yield
    finally:
        # It goes while it is held, so that no other fit's lock does. Windows drops it on release.
        with suppress(OSError):
            Path(lock.lock_file).unlink()
        lock.release()
        for folder in new:
            with suppress(OSError):  # Only if it is still empty.
                folder.rmdir()


def drafts_folder(out: Path) -> Path:
    """Return an empty place in which a fit's files are made, before `publish` puts them all in place."""
    shutil.rmtree(drafts := out / UNFINISHED / "drafts", ignore_errors=True)
    return drafts


def publish(drafts: Path, out: Path) -> Path | None:
    """Put the drafts in place, and return the subfolder that keeps whatever they replaced."""
    kept, stamp = None, time.strftime("%Y-%m-%d-%H%M%S")
    try:
        if replaced := [out / name for name in _FILES if os.path.lexists(out / name)]:
            names = (f"{stamp}-{number}" if number > 1 else stamp for number in count(1))
            kept = next(out / EARLIER / name for name in names if not (out / EARLIER / name).exists())
            kept.mkdir(parents=True)
            for file in replaced:
                file.rename(kept / file.name)
        for file in sorted(drafts.iterdir()):
            file.rename(out / file.name)
    except OSError as error:
        raise InputError(
            f"Cannot move {error.filename}: {error.strerror}. The new fit is in {drafts}."
        ) from None
    for name in (PARTIAL, "model.partial.rows.nc"):
        (out / name).unlink(missing_ok=True)
    shutil.rmtree(out / UNFINISHED, ignore_errors=True)
    return kept
