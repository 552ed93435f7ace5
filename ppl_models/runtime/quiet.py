"""Silencing warnings, which Python can only do for the whole process."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

_ONE_AT_A_TIME = threading.RLock()


@contextmanager
def without_warnings(category: type[Warning] = Warning) -> Iterator[None]:
    """Ignore a category of warnings for a while.

    Threads take turns, or one would restore another's filter and leave it behind for good.
    """
    with _ONE_AT_A_TIME, warnings.catch_warnings(action="ignore", category=category):
        yield
