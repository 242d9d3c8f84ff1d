"""Logs what a verdict depends on: which copy of a file ran, and what was written outside the workspace."""

from __future__ import annotations

import os
import sys

from .children import note_child
from .scene import Scene, inside

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_WRITING = os.O_WRONLY | os.O_RDWR
# These read source files to import or to show them.
_SOURCE_READERS = (
    "importlib", "_frozen_importlib", "zipimport", "linecache", "tokenize", "_pytest", "_mlrepromutate_probe",
)  # fmt: skip
_NOT_FILES = ("/dev/", "/proc/", "/sys/")


def watchers(scene: Scene) -> dict[str, Callable[..., None]]:
    """Handlers by the name of their audit event."""

    def on_exec(code: Any) -> None:
        path = getattr(code, "co_filename", "<")
        if not path.startswith("<"):
            if scene.own(path) is not None:
                scene.log("project", sys.prefix)
            _note_use(scene, path)

    def on_open(path: Any, _mode: Any, flags: int) -> None:
        if isinstance(path, int):
            return
        path = os.fsdecode(path)
        if flags & _WRITING:
            _note_write(scene, path)
        elif os.path.basename(path) in scene.target_names and not (
            path.endswith(".py") and _is_source_reader()
        ):
            if scene.own(path) in scene.targets:
                scene.log("read", scene.own(path))
            _note_use(scene, path)

    def on_bind(_socket: object, address: Any) -> None:
        # A second server may fail quietly, and its client then talks to the other worker's.
        if isinstance(address, tuple) and address[1]:
            scene.log("write", f"port {address[1]}")

    return {
        "socket.bind": on_bind,
        "exec": on_exec,
        "open": on_open,
        "os.mkdir": lambda path, *_: _note_write(scene, os.fsdecode(path)),
        "os.rename": lambda _source, path, *_: _note_write(scene, os.fsdecode(path)),
        "sqlite3.connect": lambda path: _note_write(scene, os.fsdecode(path)),
        "subprocess.Popen": lambda _program, arguments, *_: note_child(scene, arguments),
        "os.exec": lambda _program, arguments, *_: note_child(scene, arguments),
        "os.posix_spawn": lambda _program, arguments, *_: note_child(scene, arguments),
        "os.spawn": lambda *_: scene.log("blind"),
        "os.system": lambda *_: scene.log("blind"),
    }


def _note_use(scene: Scene, path: str) -> None:
    if os.path.basename(path) in scene.target_names:
        own = scene.own(path)
        if own is None:
            scene.log("copy", scene.real(path))
        elif own in scene.targets:
            scene.log("used", own)


def _note_write(scene: Scene, path: str) -> None:
    if "__pycache__" in path or ".pyc" in path or path.startswith(_NOT_FILES):
        return
    real = scene.real(path)
    if inside(real, scene.home) is None and inside(real, scene.root) is None and not os.path.isdir(real):
        scene.log("write", real)


def _is_source_reader() -> bool:
    frame: Any = sys._getframe()
    while frame and frame.f_code.co_name != "on_event":
        frame = frame.f_back
    frame = frame and frame.f_back
    while frame and frame.f_globals.get("__name__", "").startswith("pathlib"):
        frame = frame.f_back
    return frame is None or frame.f_globals.get("__name__", "").startswith(_SOURCE_READERS)
