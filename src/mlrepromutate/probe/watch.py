"""Logs what a verdict depends on: which files ran, which were read, and which were written."""

from __future__ import annotations

import os
import sys

from .context import Context, inside

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

WRITING = os.O_WRONLY | os.O_RDWR
# These read source files to import or to show them.
_SOURCE_READERS = (
    "importlib", "_frozen_importlib", "zipimport", "linecache", "tokenize", "_pytest", "_mlrepromutate_probe",
)  # fmt: skip
_NOT_FILES = ("/dev/", "/proc/", "/sys/")
# A data set may have a million files. Past this many, only those that hold a candidate are logged.
_MOST_RECORDS = 20_000


def install(context: Context, _settings: None) -> None:
    watcher = _Watcher(context)
    context.on_event("exec", watcher.on_exec)
    context.on_event("open", watcher.on_open)
    context.on_event("socket.bind", watcher.on_bind)
    context.on_event("os.rename", watcher.on_rename)
    context.on_event("os.remove", watcher.on_remove)
    context.on_event("shutil.rmtree", lambda path, *_: watcher.note_outside(os.fsdecode(path)))
    context.on_event(
        "os.mkdir", lambda path, *_: None if os.path.isdir(path) else watcher.note_outside(os.fsdecode(path))
    )
    context.on_event("sqlite3.connect", lambda path: watcher.note_outside(os.fsdecode(path)))
    context.after_import("numpy", lambda _: _log_vector_extensions(context))


def _log_vector_extensions(context: Context) -> None:
    """Logs NumPy's vector extensions. Their names differ by version, so NumPy itself has to be asked."""
    core: Any = sys.modules.get("numpy._core._multiarray_umath") or sys.modules.get(
        "numpy.core._multiarray_umath"
    )
    available = tuple(name for name in core.__cpu_dispatch__ if core.__cpu_features__.get(name))
    context.log("vector_extensions", available)


class _Watcher:
    def __init__(self, context: Context) -> None:
        self._context = context

    def on_exec(self, code: Any) -> None:
        path = getattr(code, "co_filename", "<")
        if path.startswith("<"):
            return
        own = self._context.own(path)
        if own is not None:
            self._context.log("project", sys.prefix)
            self._context.log("executed", own)
        elif "-packages/" in path:
            self._context.log(
                "imported", path.rpartition("-packages/")[2].partition("/")[0].partition(".")[0]
            )
        self._note_target(path)

    def on_open(self, path: Any, _mode: Any, flags: int) -> None:
        if isinstance(path, int):
            return
        path = os.fsdecode(path)
        if "__pycache__" in path:
            return
        if flags & WRITING:
            self.note_outside(path)
            if flags & os.O_TRUNC:
                self._note_replaced(path)
        elif not path.endswith(".py"):
            self._note_target(path)
            self._note_file("read", path)
        elif self._may_be_a_target(path) and not _is_source_reader():
            self._note_target(path)
            if self._is_a_target(self._context.own(path)):
                self._context.log("blind")  # The text may be executed, or compared with something.

    def on_bind(self, _socket: object, address: Any) -> None:
        # A second server may fail quietly, and its client then talks to the other worker's.
        if isinstance(address, tuple) and address[1]:
            self._context.log("port", address[1])

    def on_rename(self, source: Any, path: Any, *_: object) -> None:
        self.note_outside(os.fsdecode(source))
        self.note_outside(os.fsdecode(path))
        self._note_replaced(os.fsdecode(path))

    def on_remove(self, path: Any, folder_descriptor: int | None = None) -> None:
        if folder_descriptor in (None, -1) and not os.path.islink(path) and os.path.exists(path):
            self.note_outside(os.fsdecode(path))

    def note_outside(self, path: str) -> None:
        if "__pycache__" in path or ".pyc" in path or path.startswith(_NOT_FILES):
            return
        context = self._context
        real = context.real(path)
        if inside(real, context.home) is None and inside(real, context.root) is None:
            context.log("outside_write", real)

    def _note_replaced(self, path: str) -> None:
        relative = self._relative(path)
        self._note_file("rewritten" if ("created", relative) in self._context.logged else "created", path)

    def _note_target(self, path: str) -> None:
        if not self._may_be_a_target(path):
            return
        context, own = self._context, self._context.own(path)
        if context.targets_any_file and len(context.logged) > _MOST_RECORDS:
            context.log("blind")
        elif self._is_a_target(own):
            context.log("used", own)
        elif own is None and not context.targets_any_file:
            context.log("copy", context.real(path))

    def _may_be_a_target(self, path: str) -> bool:
        return self._context.targets_any_file or os.path.basename(path) in self._context.target_names

    def _is_a_target(self, own: str | None) -> bool:
        return own is not None and (self._context.targets_any_file or own in self._context.targets)

    def _note_file(self, kind: str, path: str) -> None:
        if len(self._context.logged) > _MOST_RECORDS:
            self._context.log("cut")
        elif "-packages/" not in path and (relative := self._relative(path)):
            self._context.log(kind, relative)

    def _relative(self, path: str) -> str | None:
        """Resolves no links, so that a file behind a link or in `../data` counts as the project's."""
        absolute = os.path.abspath(path)
        relative = inside(absolute, self._context.root)
        if relative is None and path.startswith(".."):
            return os.path.relpath(absolute, self._context.root)
        return relative


def _is_source_reader() -> bool:
    frame: Any = sys._getframe()
    while frame and frame.f_code.co_name != "on_event":
        frame = frame.f_back
    frame = frame and frame.f_back
    while frame and frame.f_globals.get("__name__", "").startswith("pathlib"):
        frame = frame.f_back
    return frame is None or frame.f_globals.get("__name__", "").startswith(_SOURCE_READERS)
