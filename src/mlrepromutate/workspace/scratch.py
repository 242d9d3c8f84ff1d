"""The temporary folder of one run, which holds its sandboxes."""

import errno
import os
import platform
import shutil
import stat
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from mlrepromutate.model.errors import MLReproMutateError

_PREFIX = "mlrepromutate-"
_LOCK, _IN_USE = "lock", "in-use"
# A socket's path holds about 100 bytes, and multiprocessing adds 32 to TMPDIR for its own.
_LONGEST_HOME = 56
_SHORT_FOLDER = Path("/tmp")
_LEAST_FREE_BYTES = 1 << 16


@contextmanager
def sandbox_home() -> Iterator[Path]:
    _remove_abandoned()
    try:
        home = Path(tempfile.mkdtemp(prefix=_PREFIX)).resolve()
        with _locked_then_removed(home, blocking=True):
            (home / _IN_USE).write_text(platform.node())
            if len(os.fsencode(home)) > _LONGEST_HOME:
                with suppress(OSError):
                    (_SHORT_FOLDER / home.name).symlink_to(home)
            try:
                yield home
            except shutil.Error as error:
                # The copy of a folder gives its failures as text, without their error numbers.
                if is_full(home):
                    raise MLReproMutateError(no_room()) from error
                raise
    except OSError as error:
        # A failed write names no file. One that does may be about another disk.
        files = [str(file) for file in (error.filename, error.filename2) if file]
        is_about_it = not files or any(_PREFIX in file for file in files)
        if error.errno in (errno.ENOSPC, errno.EDQUOT) and is_about_it:
            raise MLReproMutateError(no_room()) from error
        raise


def no_room() -> str:
    return f"the temporary folder {tempfile.gettempdir()} is full; make room there, or set TMPDIR to another"


def is_full(home: Path) -> bool:
    return shutil.disk_usage(home).free < _LEAST_FREE_BYTES


def short_path_to(home: Path) -> Path:
    link = _SHORT_FOLDER / home.name
    return link if os.path.realpath(link) == str(home) else home


def remove(path: Path) -> None:
    """Removes a file or a tree, read-only folders included. Links are not followed."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    with suppress(FileNotFoundError):
        _remove_folder(os.fspath(path))


class Trash:
    """Removes folders while the next run goes on, since a busy disk takes milliseconds for each one."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._numbers = folder, count()
        self._remover = ThreadPoolExecutor(1)

    def throw_away(self, path: Path) -> None:
        if path.exists():
            self._folder.mkdir(exist_ok=True)
            aside = self._folder / str(next(self._numbers))
            # Only a folder that may be written can be moved to another parent.
            path.chmod(stat.S_IRWXU)
            self._remover.submit(remove, path.rename(aside))

    def close(self) -> None:
        self._remover.shutdown()


def _remove_folder(folder: str) -> None:
    if not os.access(folder, os.R_OK | os.W_OK | os.X_OK):
        os.chmod(folder, stat.S_IRWXU)
    for entry in list(os.scandir(folder)):
        if entry.is_dir(follow_symlinks=False):
            _remove_folder(entry.path)
        else:
            os.unlink(entry.path)
    os.rmdir(folder)


@contextmanager
def _locked_then_removed(home: Path, *, blocking: bool) -> Iterator[None]:
    """It is emptied under the lock, or another run would take it for abandoned and remove it too."""
    lock = FileLock(home / _LOCK, blocking=blocking)
    lock.acquire()
    try:
        yield
    finally:
        if (link := short_path_to(home)).is_symlink():
            link.unlink()
        for child in home.iterdir():
            if child.name not in (_LOCK, _IN_USE):
                remove(child)
        lock.release()
        shutil.rmtree(home, ignore_errors=True)


def _remove_abandoned() -> None:
    """A run that got SIGKILL leaves its copies behind, and its lock free."""
    for marker in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*/{_IN_USE}"):
        with suppress(OSError, Timeout):
            # On a shared disk, another machine's lock may be invisible from here.
            is_ours = not hasattr(os, "getuid") or marker.parent.lstat().st_uid == os.getuid()
            if is_ours and marker.read_text() == platform.node():
                with _locked_then_removed(marker.parent.resolve(), blocking=False):
                    pass
