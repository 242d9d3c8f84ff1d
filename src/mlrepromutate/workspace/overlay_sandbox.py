"""The project at its real path, under an overlay. Edits, and what a run writes, lie in the top layer."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath

from mlrepromutate.model.candidates import PlacedFile
from mlrepromutate.workspace.bytecode import source_of
from mlrepromutate.workspace.containment import is_within
from mlrepromutate.workspace.editing import (
    CannotEdit,
    EditedFile,
    Workspace,
    is_directly_in,
    write_mutated,
    write_placed,
)
from mlrepromutate.workspace.overlays import Overlays
from mlrepromutate.workspace.scratch import remove
from mlrepromutate.workspace.snapshot import Snapshot, hide, make_parents
from mlrepromutate.workspace.stamps import BYTECODE_FOLDER, Differences, Stamps, is_mere_copy, take_stamps


class OverlaySandbox(Workspace):
    def __init__(self, containment: Overlays, snapshot: Snapshot) -> None:
        super().__init__(containment, snapshot.project, containment.project_layers[0])
        self._bytecode = self.store.with_name("bytecode")
        self._bytecode.mkdir(parents=True)
        containment.project_layers[1:1] = [self._bytecode, snapshot.folder]
        self._snapshot = snapshot
        self._own_writes: Stamps = {}

    def paths(self) -> Collection[str]:
        return self._snapshot.paths

    def note_run(self, read: Collection[str], written: Collection[str]) -> None:
        self.changed_meanwhile |= self._snapshot.changed_among(read)

    def _reset(self) -> None:
        self._keep_bytecode()
        remove(self.store)
        self.store.mkdir()

    def _keep_bytecode(self) -> None:
        """That of unchanged files moves to a layer that lasts, or every run would compile the project."""
        for cached in list(self.store.glob(f"**/{BYTECODE_FOLDER}/*.pyc")):
            path = cached.relative_to(self.store).as_posix()
            source = source_of(Path(path))
            if os.path.lexists(self.store / source) or not (self.project / source).is_file():
                continue
            is_a_file = is_directly_in(self.store, path) and cached.is_file()
            if is_a_file and make_parents(path, self.project, self._bytecode):
                with suppress(PermissionError):
                    cached.replace(self._bytecode / path)

    def _differences(self) -> Differences:
        return {
            path: stamp
            for path, stamp in take_stamps(self.store).items()
            if stamp != self._own_writes.get(path) and not is_mere_copy(stamp, self._below(path))
            if not path.startswith(self._snapshot.environments)
        }

    def _in_the_project(self, path: str) -> Path:
        places = (self.store / place for place in (PurePosixPath(path), *PurePosixPath(path).parents[:-1]))
        is_replaced = any(os.path.lexists(place) and not place.is_dir() for place in places)
        return self.store / path if is_replaced else self._below(path)

    def _below(self, path: str) -> Path:
        copy = self._snapshot.folder / path
        return copy if os.path.lexists(copy) else self.project / path

    @contextmanager
    def _placed(self, files: Sequence[PlacedFile]) -> Iterator[None]:
        for path in self._with_emptied_folders({file.path for file in files if file.content is None}):
            hide(path, self.project, self.store)
        for file in files:
            if file.content is not None:
                target = self._target(file.path)
                write_placed(file, target)
                self._outdate_bytecode(file.path)
        yield

    def _with_emptied_folders(self, absent: set[str]) -> list[str]:
        """A fresh clone has no empty folders, and a program may take one for a finished cache."""
        absent = {path for path in absent if os.path.lexists(self._below(path))}
        parents = {parent for path in absent for parent in PurePosixPath(path).parents[:-1]}
        for parent in sorted(parents, reverse=True):
            with suppress(OSError):
                if all(f"{parent}/{name}" in absent for name in os.listdir(self.project / parent)):
                    absent.add(str(parent))
        # A folder comes after its entries, and replaces them.
        return sorted(absent, reverse=True)

    @contextmanager
    def _applied(self, files: list[EditedFile]) -> Iterator[None]:
        for file in files:
            original, target = self.locate(file.path), self._target(file.path)
            if original == target:
                original = target.replace(self.store.with_name("placed"))
            write_mutated(file, original, target)
            self._outdate_bytecode(file.path)
        self._own_writes = take_stamps(self.store)
        yield

    def _target(self, path: str) -> Path:
        allowed = [self.project / part for part in self.containment.boundary.writable_parts()]
        if is_within(self.project / path, allowed):
            raise CannotEdit(f"{path} lies under --allow-write, where runs see the real files")
        if not make_parents(path, self.project, self.store):
            raise CannotEdit(f"{path} lies behind a link, and nothing is written through a link")
        return self.store / path

    def _outdate_bytecode(self, path: str) -> None:
        """Python trusts a cache with the source's size and second, and 42 to 43 often keeps both."""
        with suppress(OSError):
            second = int(self._below(path).lstat().st_mtime)
            if int((self.store / path).lstat().st_mtime) == second:
                os.utime(self.store / path, (second + 1, second + 1), follow_symlinks=False)
