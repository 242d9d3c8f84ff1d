"""Lets a program rename what it could rename outside the sandbox.

The kernel renames nothing from one mount to another, nor a folder that lies under an overlay. `mv` and
`shutil.move` then copy and delete by themselves, and here `os.rename` and `os.replace` do the same.
"""

from __future__ import annotations

import errno
import os

from .context import Context

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def install(_context: Context, _settings: None) -> None:
    os.rename, os.replace = _Renaming(os.rename), _Renaming(os.replace)


class _Renaming:
    """This is an object, since a function would become a method where an older pathlib keeps it."""

    def __init__(self, rename: Any) -> None:
        self.__wrapped__, self.__name__, self.__doc__ = rename, rename.__name__, rename.__doc__
        self.__module__ = "os"

    def __call__(self, src: Any, dst: Any, **descriptors: Any) -> None:
        try:
            self.__wrapped__(src, dst, **descriptors)
        except OSError as error:
            if error.errno != errno.EXDEV or any(descriptors.values()):
                raise
            self._copy_then_rename(os.path.abspath(os.fsdecode(src)), os.path.abspath(os.fsdecode(dst)))

    def _copy_then_rename(self, source: str, destination: str) -> None:
        """The last step is a real rename, so it is atomic, and fails where the first should have."""
        import shutil

        beside = os.path.join(os.path.dirname(destination), f".moving-{os.getpid()}-{id(source)}")
        is_folder = os.path.isdir(source) and not os.path.islink(source)
        remove: Any = shutil.rmtree if is_folder else os.unlink
        if is_folder and destination.startswith(source + os.sep):
            raise OSError(errno.EINVAL, os.strerror(errno.EINVAL), source, None, destination)
        if is_folder:
            shutil.copytree(source, beside, symlinks=True)
        else:
            shutil.copy2(source, beside, follow_symlinks=False)
        try:
            self.__wrapped__(beside, destination)
        except OSError:
            remove(beside)
            raise
        remove(source)

    def __reduce__(self) -> str:
        """It is pickled by name, as when a pool of processes is given it."""
        return str(self.__name__)
