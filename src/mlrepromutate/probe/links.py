"""Lets Python write through a link of a copied sandbox or of a mirror, where the kernel would refuse it.

Just before a write, each link on its way that leads to the real files is replaced: a folder by a real one
that holds links to its entries, and a file by a copy. The program sees the same content as before.
"""

from __future__ import annotations

import os
import sys

from . import libraries
from .context import Context, inside
from .watch import WRITING

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .libraries._library import Library

# Beyond these, the link stays, and the write is refused.
_MOST_ENTRIES = 20_000
_MOST_COPIED_BYTES = 500_000_000


def install(context: Context, _settings: None) -> None:
    if context.settings["mirrors"] is None:
        return

    def on_open(path: Any, _mode: Any, flags: int) -> None:
        if flags & WRITING and not isinstance(path, int):
            _detach(context, path, keeps_content=not flags & os.O_TRUNC)

    def on_entry(path: Any, *rest: Any) -> None:
        """An entry is made or removed, which changes the folder that holds it."""
        if rest[-1] in (None, -1):
            _detach(context, os.path.dirname(os.path.abspath(path)))

    def on_rename(source: Any, destination: Any, *rest: Any) -> None:
        on_entry(source, *rest)
        on_entry(destination, *rest)

    context.on_event("open", on_open)
    context.on_event("sqlite3.connect", lambda path: _detach(context, path))
    context.on_event("os.mkdir", lambda path, *rest: None if os.path.isdir(path) else on_entry(path, *rest))
    for event in ("os.chmod", "os.truncate", "os.utime"):
        context.on_event(event, lambda path, *_: _detach(context, path))
    context.on_event("os.remove", on_entry)
    context.on_event("os.rmdir", on_entry)
    context.on_event("os.rename", on_rename)
    # What is left to remove are links to the folder's entries.
    context.on_event("shutil.rmtree", lambda path, *_: _detach(context, path))
    libraries.when_imported(context, libraries.import_names(), lambda library, _: _watch(context, library))


def _watch(context: Context, library: Library) -> None:
    """Makes the library's compiled code announce its writes, as Python's `open` does."""

    def announce(module_name: str, path: str, position: int) -> None:
        from .libraries._patching import wrap_at

        def save(original: Any, /, *arguments: Any, **named: Any) -> Any:
            if len(arguments) > position and isinstance(arguments[position], (str, os.PathLike)):
                sys.audit("open", os.fspath(arguments[position]), "w", os.O_WRONLY | os.O_TRUNC)
            return original(*arguments, **named)

        context.after_import(module_name, lambda module: wrap_at(module, path, save))

    for saver in library.savers:
        announce(*saver)


def _detach(context: Context, path: Any, keeps_content: bool = True) -> None:
    absolute = os.path.abspath(os.fsdecode(path))
    place = context.settings["mirrors"]
    relative = inside(absolute, place)
    if not relative or "__pycache__" in absolute or context.is_writable(context.real(absolute)):
        return
    for name in relative.split("/"):
        place = os.path.join(place, name)
        if os.path.islink(place) and not context.is_writable(os.path.realpath(place)):
            _replace_link(place, keeps_content)
    context.forget_paths()


def _replace_link(link: str, keeps_content: bool) -> None:
    real = os.path.realpath(link)
    if os.path.isdir(real):
        names = os.listdir(real)
        if len(names) <= _MOST_ENTRIES:
            os.unlink(link)
            os.mkdir(link)
            for name in names:
                os.symlink(os.path.join(real, name), os.path.join(link, name))
    elif os.path.isfile(real) and not keeps_content:
        os.unlink(link)
    elif os.path.isfile(real) and os.path.getsize(real) <= _MOST_COPIED_BYTES:
        os.unlink(link)
        with open(real, "rb") as source, open(link, "wb") as copy:
            while chunk := source.read(1 << 20):
                copy.write(chunk)
