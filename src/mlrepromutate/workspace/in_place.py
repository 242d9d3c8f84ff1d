"""Mutating the checkout itself: one run at a time, every edit journaled."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from mlrepromutate.model.candidates import PlacedFile
from mlrepromutate.model.errors import MLReproMutateError
from mlrepromutate.sources.large_files import editable_part, is_large
from mlrepromutate.sources.listing import STATE_FOLDER
from mlrepromutate.workspace.containment import Containment
from mlrepromutate.workspace.editing import CannotEdit, EditedFile, Workspace
from mlrepromutate.workspace.journal import Journal
from mlrepromutate.workspace.stamps import Differences, Stamps, is_tool_cache, stamp_of
from mlrepromutate.workspace.tracking import TrackedTree

Warn = Callable[[str], None]


class ProjectLocked(MLReproMutateError):
    pass


@contextmanager
def claimed(root: Path, warn: Warn) -> Iterator[None]:
    """Holds the project's lock, after undoing what a run that died left behind.

    The journal exists for as long as the claim does, so other commands need to look only for it.
    """
    folder, journal = root / STATE_FOLDER, Journal(root)
    if folder.is_symlink() or (folder / "lock").is_symlink():
        raise MLReproMutateError(f"{folder} must be a plain folder, since it holds the lock and the journal")
    folder.mkdir(exist_ok=True)
    try:
        lock = FileLock(folder / "lock").acquire(timeout=0.2)
    except Timeout:
        raise ProjectLocked(
            f"{root} is locked: an in-place run is mutating it; wait for that to end"
        ) from None
    with lock:
        if not os.path.lexists(folder / ".gitignore"):
            (folder / ".gitignore").write_text("*\n")
        _undo_leftovers(journal, warn)
        try:
            yield
        finally:
            _undo_leftovers(journal, warn)
            journal.path.unlink(missing_ok=True)


def recover(root: Path, warn: Warn) -> None:
    """Undoes what a dead in-place run left in this project or one around it. Raises while one lives."""
    for folder in (root, *root.parents):
        if os.path.exists(Journal(folder).path):
            with claimed(folder, warn):
                pass


def _undo_leftovers(journal: Journal, warn: Warn) -> None:
    undone = journal.undo()
    if undone.restored:
        warn(
            f"Restored {', '.join(undone.restored)}, which an interrupted in-place run had left mutated. "
            "Files that its command wrote may hold a mutant's results: run the command again to replace them."
        )
    for warning in undone.warnings:
        warn(warning)


class Checkout(Workspace):
    """The project itself. Whoever edits it holds the claim."""

    is_in_place = True

    def __init__(self, containment: Containment, targets: Iterable[str], warn: Warn) -> None:
        project = containment.boundary.project
        super().__init__(containment, project, project)
        # Another machine may write here too, which no notification would tell.
        self._tree = TrackedTree(project, may_use_notifications=False)
        self._warn, self._journal = warn, Journal(project)
        self._originals = {path: editable_part(project / path) for path in targets}
        # The files that the first run only read, as they were then.
        self._inputs: Stamps | None = None

    def open(self) -> None:
        self._reset()

    def paths(self) -> Collection[str]:
        return self._tree.stamps

    def _differences(self) -> Differences:
        return self._tree.differences()

    @contextmanager
    def _placed(self, files: Sequence[PlacedFile]) -> Iterator[None]:
        if files:
            raise CannotEdit("files can be replaced or left out only in a sandbox, not in place")
        yield

    def note_run(self, read: Collection[str], written: Collection[str]) -> None:
        if self._inputs is None:
            only_read = (set(read) & self._tree.stamps.keys()) - set(written)
            self._inputs = {path: self._tree.stamps[path] for path in only_read if not is_tool_cache(path)}
        for path in self._inputs.keys() - self._originals.keys():
            file = self.root / path
            if not os.path.lexists(file) or stamp_of(file.lstat()) != self._inputs[path]:
                self.changed_meanwhile.add(path)

    def _reset(self) -> None:
        self._tree.start()
        for path in self._originals.keys() & (self._inputs or {}).keys():
            if not (self.root / path).is_file() or editable_part(self.root / path) != self._originals[path]:
                self.changed_meanwhile.add(path)

    def original(self, path: str) -> bytes:
        if is_large(self.root / path):
            raise CannotEdit(f"{path} is too large for the journal of an in-place run; use a sandbox")
        if super().original(path) != self._originals[path]:
            raise ValueError(path)
        return self._originals[path]

    @contextmanager
    def _applied(self, files: list[EditedFile]) -> Iterator[None]:
        if not files:
            yield
            return
        try:
            try:
                self._journal.apply(files)
            except OSError as error:
                raise CannotEdit(f"the mutant could not be written: {error}") from error
            self._tree.stamps.update({file.path: stamp_of((self.root / file.path).lstat()) for file in files})
            yield
        finally:
            warnings = self._journal.undo().warnings
            for warning in warnings:
                self._warn(warning)
        if warnings:
            raise CannotEdit("the file was edited while the mutant ran, so the run shows nothing about it")
