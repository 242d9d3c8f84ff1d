"""What all workspaces have in common: edit, let a contained command run, see what it wrote, undo."""

import os
import shutil
import stat
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import NamedTuple

from mlrepromutate.model.candidates import Edit, PlacedFile, apply_edits
from mlrepromutate.sources.large_files import editable_part
from mlrepromutate.workspace.containment import Containment, real_path
from mlrepromutate.workspace.outside_names import name_of
from mlrepromutate.workspace.run_folder import RunFolder
from mlrepromutate.workspace.scratch import remove
from mlrepromutate.workspace.stamps import Differences, Stamps, is_tool_cache


class CannotEdit(Exception):
    """A file is no longer what the edits were made for, or cannot be written."""


class EditedFile(NamedTuple):
    """Of a large file, only the start."""

    path: str
    original: bytes
    mutated: bytes


class Workspace(ABC):
    """`root` is where a run finds the project, and `store` is where what it writes there lands."""

    is_in_place = False

    def __init__(self, containment: Containment, root: Path, store: Path) -> None:
        self.containment, self.project = containment, containment.boundary.project
        self.root, self.store = root, store
        # In a copy, the relative paths that still mean the project's own files.
        self.not_copied: set[str] = set()
        # Files of the project that this workspace no longer has as they were at the start.
        self.changed_meanwhile: set[str] = set()

    def open(self) -> None:  # noqa: B027 (optional)
        """Called once, before the first run."""

    def close(self) -> None:
        """Called once, after the last run."""
        self.containment.close()

    @contextmanager
    def mutated(
        self, edits: Collection[Edit], absent: Collection[str] = (), *, files: Sequence[PlacedFile] = ()
    ) -> Iterator[list[EditedFile]]:
        """Before the edits, `absent` files are removed and `files` put in place. Only a sandbox can."""
        self.containment.reset()
        self._reset()
        by_path = defaultdict(list)
        for edit in edits:
            by_path[edit.path].append(edit)
        with self._placed([*(PlacedFile(path, None) for path in absent), *files]):
            edited = [self._edited(path, its_edits) for path, its_edits in by_path.items()]
            with self._applied(edited):
                yield edited

    def written(self) -> Stamps:
        """The regular files that runs have written since `mutated` began, without caches.

        One in the project is named by its relative path, and another as in outside_names.py.
        """
        found = dict(self._differences())
        for path, stamp in self.containment.caught().items():
            if name := name_of(path, self.containment.boundary):
                found[name] = stamp
        return {
            name: stamp
            for name, stamp in found.items()
            if stamp and stat.S_ISREG(stamp.mode) and not is_tool_cache(name)
        }

    @property
    def run_folder(self) -> RunFolder:
        mirrors = self.containment.folder if self.containment.has_mirrors else None
        return RunFolder(self.root, self.locate, mirrors)

    def locate(self, name: str) -> Path:
        """Where this process can read the file that a run finds by this name."""
        if is_directly_in(self.store, name) and os.path.lexists(self.store / name):
            return self.store / name
        spelled = real_path("~") / name[2:] if name.startswith("~/") else self.project / name
        real = real_path(spelled)
        if real.is_relative_to(self.project):
            return self._in_the_project(real.relative_to(self.project).as_posix())
        caught = (self.containment.stored(path) for path in (real, Path(os.path.normpath(spelled))))
        return next((file for file in caught if os.path.isfile(file) and not file.is_symlink()), real)

    def note_run(self, read: Collection[str], written: Collection[str]) -> None:  # noqa: B027 (optional)
        """Hears what each run read and wrote."""

    def redirected(self, path: str) -> str:
        """The place in this workspace that an absolute path into the project stands for."""
        return path

    def original(self, path: str) -> bytes:
        return editable_part(self.locate(path))

    @abstractmethod
    def paths(self) -> Collection[str]:
        """The project's files and folders. Of a very large project, those near its top."""

    @abstractmethod
    def _reset(self) -> None:
        """Takes back what earlier runs wrote in the project, where that is safe."""

    @abstractmethod
    def _differences(self) -> Differences:
        """What runs have changed in the project since `mutated` began."""

    @abstractmethod
    def _placed(self, files: Sequence[PlacedFile]) -> AbstractContextManager[None]: ...

    @abstractmethod
    def _applied(self, files: list[EditedFile]) -> AbstractContextManager[None]: ...

    def _in_the_project(self, path: str) -> Path:
        return self.store / path

    def _edited(self, path: str, edits: list[Edit]) -> EditedFile:
        try:
            if not (is_directly_in(self.root, path) and is_directly_in(self.store, path)):
                raise CannotEdit(f"{path} lies behind a link, and nothing is written through a link")
            original = self.original(path)
            return EditedFile(path, original, apply_edits(original, edits))
        except (ValueError, OSError):
            raise CannotEdit(f"{path} changed after its candidates were found; run again") from None


def write_placed(file: PlacedFile, target: Path) -> None:
    assert file.content is not None
    remove(target)
    if stat.S_ISLNK(file.mode):
        target.symlink_to(os.fsdecode(file.content))
    else:
        target.write_bytes(file.content)
        target.chmod(stat.S_IMODE(file.mode))


def write_mutated(file: EditedFile, original: Path, target: Path) -> None:
    with original.open("rb") as source, target.open("xb") as mutated:
        mutated.write(file.mutated)
        source.seek(len(file.original))
        shutil.copyfileobj(source, mutated)
    shutil.copystat(original, target)
    os.utime(target)


def is_directly_in(root: Path, path: str) -> bool:
    """Whether `path` leads to a place under `root` without `..` or a symbolic link."""
    return real_path(root / path) == root / path and (root / path).is_relative_to(root)
