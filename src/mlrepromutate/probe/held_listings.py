"""Gives the entries of folders in sorted order, or in another.

It replaces `os.listdir` and `os.scandir`, on which `glob`, `walk` and `iterdir` build.
"""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .holding import Holder

_LIBRARY_FOLDERS = ("/proc/", "/sys/", "/dev/", "/usr/")


def install(holder: Holder) -> None:
    for listing in (_Listing(holder, os.listdir), _Listing(holder, os.scandir)):
        if getattr(os, listing.__name__) in os.supports_fd:
            os.supports_fd.add(listing)
        setattr(os, listing.__name__, listing)


class _Listing:
    """This is an object, since a function would become a method where a class keeps `os.listdir`."""

    __module__ = "os"

    def __init__(self, holder: Holder, plain: Any) -> None:
        self._holder, self._plain, self.__name__ = holder, plain, plain.__name__

    def __call__(self, path: Any = None) -> Any:
        found = self._plain(path)
        if isinstance(path, int):
            return found
        folder = os.path.abspath(os.fsdecode(path or "."))
        is_installed = "-packages" in folder or folder.startswith(_LIBRARY_FOLDERS)
        if is_installed and self._holder.context.own(folder) is None:
            return found
        entries = sorted(found, key=lambda entry: getattr(entry, "name", entry))
        place = next(self._holder.places(sys._getframe(1)), ())
        if place and not self._holder.is_importing_a_library(sys._getframe(1)):
            self._holder.context.log("listed", self._holder.context.own(folder) or "")
        if len(entries) > 1:
            entries = self._holder.in_order(entries, ("listing", *place))
        return entries if isinstance(found, list) else _Entries(entries)

    def __reduce__(self) -> str:
        return str(self.__name__)


class _Entries:
    """Like the iterator of `os.scandir`."""

    def __init__(self, entries: list[Any]) -> None:
        self._entries = iter(entries)

    def __iter__(self) -> _Entries:
        return self

    __enter__ = __iter__

    def __next__(self) -> Any:
        return next(self._entries)

    def close(self, *_: object) -> None:
        self._entries = iter(())

    __exit__ = close
