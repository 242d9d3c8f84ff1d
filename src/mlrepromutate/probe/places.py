"""Names the project's files and notebook cells, and finds their lines on the stack."""

from __future__ import annotations

import os
import sys
import zlib

from .context import Context

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

_IMPORT_MACHINERY = ("importlib", "_frozen_importlib")


class Places:
    def __init__(self, context: Context) -> None:
        self.context = context
        self._cells: dict[str, str] = {}

    def name_of(self, path: str) -> str | None:
        """The name of a file of the project, or of a notebook's cell. None for any other code."""
        if not _is_a_cell(path):
            return self.context.own(path)
        if path not in self._cells:
            text = "".join(sys.modules["linecache"].getlines(path))
            self._cells[path] = f"<cell {zlib.crc32(text.encode(errors='replace'))}>"
            self.context.log("cell", self._cells[path], text)
        return self._cells[path]

    def own_frames(self, frame: Any) -> Iterator[tuple[str, Any]]:
        """The project's frames on the stack, from this one outwards, each with the name of its file."""
        for one in frames_from(frame):
            name = self.name_of(file_of(one))
            if name is not None:
                yield name, one

    def places(self, frame: Any) -> Iterator[tuple[str, int]]:
        """The project's lines on the stack, from this frame outwards, as far as this process ran them."""
        for one in frames_from(frame):
            # The rest of a fork's stack is the frames of its parent.
            if one.f_code.co_name == "_bootstrap" and one.f_globals["__name__"] == "multiprocessing.process":
                return
            name = self.name_of(file_of(one))
            if name is not None:
                yield name, one.f_lineno

    def libraries_between(self, frame: Any) -> list[str]:
        """The modules on the stack, from this frame out to the project's code."""
        modules = []
        for one in frames_from(frame):
            if self.name_of(file_of(one)) is not None:
                break
            modules.append(one.f_globals.get("__name__") or "")
        return [name for name in modules if not name.startswith(__package__)]

    def is_importing_a_library(self, frame: Any) -> bool:
        """Whether this frame runs because a library is being imported."""
        return any(name.startswith(_IMPORT_MACHINERY) for name in self.libraries_between(frame))


def loader_worker() -> Any:
    """What torch says of this process if it is a worker of a DataLoader, and otherwise None."""
    return getattr(sys.modules.get("torch.utils.data._utils.worker"), "_worker_info", None)


def kind_of_worker() -> str | None:
    """One of "loader", "process" and "thread". None in the main thread of a program."""
    processes, threading = sys.modules.get("multiprocessing.process"), sys.modules.get("threading")
    if loader_worker():
        return "loader"
    if threading and threading.current_thread() is not threading.main_thread():
        return "thread"
    return "process" if processes and processes.parent_process() else None


def file_of(frame: Any) -> str:
    """A function that cloudpickle has sent to a worker, as joblib does, has lost the name of its file."""
    path: str = frame.f_code.co_filename
    return (frame.f_globals.get("__file__") or path) if path == "<dynamic-code>" else path


def frames_from(frame: Any) -> Iterator[Any]:
    while frame is not None:
        yield frame
        frame = frame.f_back


def _is_a_cell(path: str) -> bool:
    """A kernel compiles each cell as a file in the folder ipykernel_PID."""
    folder = os.path.basename(os.path.dirname(path))
    return path.startswith("<ipython-input") or (folder.startswith("ipykernel_") and folder[10:].isdigit())
