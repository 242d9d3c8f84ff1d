"""What the parts of the probe share: the run's settings, its log, and the places to attach to."""

from __future__ import annotations

import marshal
import os
import sys
from os import close, write
from os import open as open_descriptor

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


def inside(path: str, folder: str) -> str | None:
    """`path` relative to `folder`, or None where it lies elsewhere."""
    if path == folder or path.startswith(folder + os.sep):
        return path[len(folder) + 1 :].replace(os.sep, "/")
    return None


class Context:
    def __init__(self, folder: str) -> None:
        self.folder = folder
        # The functions to call for each audit event, and after the import of each module.
        self.handlers: dict[str, list[Callable[..., object]]] = {}
        self.adapters: dict[str, list[Callable[[Any], None]]] = {}
        # Whether a file is to be rewritten in memory, and the function that changes its syntax tree.
        self.rewriters: list[tuple[Callable[[str], bool], Callable[[Any, str], None]]] = []
        self.load()

    def load(self) -> None:
        """A fork calls this again, for the settings of its own run."""
        with open(os.path.join(self.folder, "settings"), "rb") as file:
            self.settings: dict[str, Any] = marshal.loads(file.read())
        self.project: str = self.settings["project"]
        self.root: str = self.settings["root"]
        self.home: str = self.settings["home"]
        self.targets = set(self.settings["targets"])
        self.target_names = {target.rpartition("/")[2] for target in self.targets}
        # The tool does not know yet which files it will edit.
        self.targets_any_file = "*" in self.targets
        self.edited = set(self.settings["edited"])
        self.logged: set[tuple[object, ...]] = set()
        self.forget_paths()

    def forget_paths(self) -> None:
        # Every import asks about its file several times.
        self._real_paths: dict[str, str] = {}
        self._real_folders: dict[str, str] = {}

    def on_event(self, event: str, handler: Callable[..., object]) -> None:
        self.handlers.setdefault(event, []).append(handler)

    def after_import(self, name: str, adapt: Callable[[Any], None]) -> None:
        self.adapters.setdefault(name, []).append(adapt)
        if name in sys.modules:
            try:  # noqa: SIM105 (contextlib may not be loaded)
                adapt(sys.modules[name])
            except AttributeError:
                pass  # It is another module of that name, or a version that is built otherwise.

    def rewrites(self, path: str) -> bool:
        return any(applies(path) for applies, _ in self.rewriters)

    def log(self, *record: object) -> None:
        """Writes the record, unless this process has logged it before."""
        if record not in self.logged:
            self.logged.add(record)
            self.write(*record)

    def write(self, *record: object) -> None:
        try:
            # Opened anew each time, since the program may close or replace any descriptor.
            descriptor = open_descriptor(self.settings["log"], os.O_WRONLY | os.O_APPEND)
            write(descriptor, (ascii(record) + "\n").encode())
            close(descriptor)
        except OSError:
            pass

    def real(self, path: str) -> str:
        if path in self._real_paths:
            return self._real_paths[path]
        folder, _, name = path.rpartition(os.sep)
        if not os.path.isabs(folder) or name in ("", ".", ".."):
            return os.path.realpath(path)
        if folder not in self._real_folders:
            self._real_folders[folder] = os.path.join(os.path.realpath(folder), "")
        real = self._real_folders[folder] + name
        return self._real_paths.setdefault(path, os.path.realpath(real) if os.path.islink(real) else real)

    def own(self, path: str) -> str | None:
        """The relative path of one of the workspace's own files; None for any other, installed ones too."""
        relative = None if path.startswith("<") else inside(self.real(path), self.root)
        return None if relative is None or "site-packages/" in relative else relative

    def redirected(self, path: str) -> str:
        """The place in this sandbox for a path into the project, or into another worker's copy of it."""
        if self.root == self.project or not (path in self._real_paths or os.path.isabs(path)):
            return path
        real = self.real(path)
        in_home = inside(real, self.home)
        if in_home is not None:
            real = os.sep + in_home.partition("/")[2]
        relative = inside(real, self.project)
        if relative is None or self.is_not_copied(relative):
            return path
        return os.path.normpath(os.path.join(self.root, relative))

    def is_writable(self, real: str) -> bool:
        """Whether writes to this path, which leads through no link, are real."""
        return any(inside(real, folder.rstrip(os.sep)) is not None for folder in self.settings["writable"])

    def is_not_copied(self, relative: str) -> bool:
        return any(inside(relative, kept) is not None for kept in self.settings["not_copied"])
