"""Compiled code is kept in the home folder. If that cannot be written, it goes to a temporary one."""

import os
import secrets
import tempfile
from functools import cache
from pathlib import Path


@cache
def use_writable_caches() -> None:
    """Point the compilers' caches at a folder that can be written.

    Call it before PyTensor is imported. Settings that the user has made are kept.
    """
    try:
        # Not by tempfile, which on Windows tries name after name in a folder that it cannot write.
        (probe := Path.home() / f".ppl-models-{secrets.token_hex(8)}").touch(exist_ok=False)
        probe.unlink()
    except (OSError, RuntimeError):
        folder = str(_private_folder())
        flags = os.environ.get("PYTENSOR_FLAGS", "")
        if "compiledir" not in flags:
            os.environ["PYTENSOR_FLAGS"] = f"base_compiledir={folder},{flags}".rstrip(",")
        for name in ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "MPLCONFIGDIR"):
            os.environ.setdefault(name, folder)


def _private_folder() -> Path:
    """Return a folder that is the same from run to run, unless someone else could have put code in it."""
    if not hasattr(os, "getuid"):  # On Windows each user has a temporary folder of their own.
        return Path(tempfile.gettempdir()) / "ppl-models-cache"
    folder = Path(tempfile.gettempdir()) / f"ppl-models-cache-{os.getuid()}"
    folder.mkdir(mode=0o700, exist_ok=True)
    found = folder.lstat()
    return folder if found.st_uid == os.getuid() and not found.st_mode & 0o077 else Path(tempfile.mkdtemp())
