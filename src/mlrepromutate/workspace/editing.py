"""What the sandbox and the checkout have in common: edit, let a command run, see what it wrote, undo."""

import os
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from glob import escape
from pathlib import Path
from typing import NamedTuple

from mlrepromutate.model.candidates import Edit, PlacedFile, apply_edits
from mlrepromutate.sources.large_files import editable_part
from mlrepromutate.workspace.stamps import BYTECODE_FOLDER, Stamps
from mlrepromutate.workspace.tracking import TrackedTree


class CannotEdit(Exception):
    """A file is no longer what the edits were made for, or cannot be written."""


class EditedFile(NamedTuple):
    """Of a large file, only the start."""

    path: str
    original: bytes
    mutated: bytes


class Workspace(ABC):
    def __init__(self, project: Path, root: Path) -> None:
        self.project, self.root = project, root
        # In the project itself, another machine may write too.
        self.tree = TrackedTree(root, may_use_notifications=root != project)
        # Relative paths that still mean the project's own files: excluded, linked, or environments.
        self.not_copied: set[str] = set()
        # Files of the project that this workspace no longer has as they were at the start.
        self.changed_meanwhile: set[str] = set()
        # What each run in this workspace gets in its environment.
        self.variables: dict[str, str] = {}

    @property
    def stamps(self) -> Stamps:
        """The files as they are when a run starts."""
        return self.tree.stamps

    @abstractmethod
    def open(self) -> None:
        """Makes `root` ready for a first run."""

    @contextmanager
    def mutated(
        self, edits: Collection[Edit], absent: Collection[str] = (), *, files: Sequence[PlacedFile] = ()
    ) -> Iterator[list[EditedFile]]:
        """Before the edits, `absent` files are removed and `files` put in place. Only a sandbox can."""
        self.reset()
        by_path = defaultdict(list)
        for edit in edits:
            by_path[edit.path].append(edit)
        with self._placed([*(PlacedFile(path, None) for path in absent), *files]):
            edited = [self._edited(path, its_edits) for path, its_edits in by_path.items()]
            with self._applied(edited):
                yield edited

    @abstractmethod
    def reset(self) -> None:
        """Takes back what earlier runs wrote, where that is safe, and brings `stamps` up to date."""

    def note_run(self, read: Collection[str], written: Collection[str]) -> None:  # noqa: B027 (optional)
        """Hears what each run read and wrote."""

    def outside_places(self) -> list[Path]:
        """Where the project's links lead out of this workspace."""
        return []

    def redirected(self, path: str) -> str:
        """The place in this workspace that an absolute path into the project stands for."""
        return path

    def original(self, path: str) -> bytes:
        return editable_part(self.root / path)

    @contextmanager
    def _placed(self, files: Sequence[PlacedFile]) -> Iterator[None]:
        if files:
            raise CannotEdit("files can be replaced or left out only in a sandbox, not in place")
        yield

    @abstractmethod
    def _applied(self, files: list[EditedFile]) -> AbstractContextManager[None]: ...

    def _edited(self, path: str, edits: list[Edit]) -> EditedFile:
        try:
            if not is_directly_in(self.root, path):
                raise CannotEdit(f"{path} lies behind a link, and nothing is written through a link")
            original = self.original(path)
            return EditedFile(path, original, apply_edits(original, edits))
        except (ValueError, OSError):
            raise CannotEdit(f"{path} changed after its candidates were found; run again") from None


def is_directly_in(root: Path, path: str) -> bool:
    """Whether `path` leads to a place under `root` without `..` or a symbolic link."""
    return (root / path).resolve() == root / path and (root / path).is_relative_to(root)


def drop_bytecode(source: Path) -> None:
    """Python trusts a cache with the source's size and second, and 42 to 43 often keeps both."""
    folders = [source.parent / BYTECODE_FOLDER]
    if prefix := os.environ.get("PYTHONPYCACHEPREFIX"):
        folders.append(Path(prefix, *source.parent.parts[1:]))
    for folder in folders if source.suffix == ".py" else []:
        for cached in folder.glob(f"{escape(source.stem)}.*.pyc"):
            cached.unlink(missing_ok=True)
