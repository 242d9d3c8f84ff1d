"""Locks on folders themselves, which leave no file behind. Where a system has none, nothing is locked."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

if sys.platform != "win32":
    import fcntl


@contextmanager
def locked(folder: Path, *, is_shared: bool = False, waits: bool = True) -> Iterator[None]:
    """Raises BlockingIOError if it would have to wait, and may not."""
    if sys.platform == "win32":
        yield
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        operation = fcntl.LOCK_SH if is_shared else fcntl.LOCK_EX
        try:
            fcntl.flock(descriptor, operation if waits else operation | fcntl.LOCK_NB)
        except BlockingIOError:
            raise
        except OSError:
            pass  # Some network file systems have no locks.
        yield
    finally:
        os.close(descriptor)
