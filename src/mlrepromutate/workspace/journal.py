"""The record from which in-place edits are undone, by this process or, after a crash, by the next."""

import os
import secrets
from contextlib import suppress
from difflib import SequenceMatcher
from pathlib import Path

import msgspec

from mlrepromutate.model.errors import MLReproMutateError
from mlrepromutate.sources.listing import STATE_FOLDER
from mlrepromutate.workspace.atomic import TEMPORARY_SUFFIX, write_atomically
from mlrepromutate.workspace.bytecode import drop_bytecode
from mlrepromutate.workspace.editing import EditedFile, is_directly_in

FORMAT_VERSION = 1


class _Entry(msgspec.Struct, frozen=True):
    path: str
    original: bytes
    mutated: bytes


class _Version(msgspec.Struct):
    format_version: int


class _Stored(_Version):
    files: list[_Entry]


class Undone(msgspec.Struct):
    restored: list[str] = []
    # What the user has to check, for files that somebody else changed meanwhile.
    warnings: list[str] = []


class Journal:
    def __init__(self, root: Path) -> None:
        self._root, self._folder = root, root / STATE_FOLDER
        self.path = self._folder / "journal.json"

    def apply(self, files: list[EditedFile]) -> None:
        """The originals are on disk before the first edit is."""
        self._store([_Entry(*file) for file in files])
        for index, file in enumerate(files):
            target = self._root / file.path
            # The edit replaces the name, not the file. Where the file can be kept, undoing needs no room on
            # the disk, and brings back its other names and its attributes.
            self._kept_file(index).unlink(missing_ok=True)
            with suppress(OSError):
                os.link(target, self._kept_file(index))
            write_atomically(target, file.mutated, durable=True)
            drop_bytecode(target)

    def undo(self) -> Undone:
        """Safe to repeat, and to interrupt at any point."""
        undone = Undone()
        for index, entry in enumerate(entries := self._load()):
            try:
                self._undo_one(entry, self._kept_file(index), undone)
            except OSError as error:
                raise MLReproMutateError(
                    f"{entry.path} is still mutated, since it could not be restored: "
                    f"{error.strerror or error}. "
                    "Put that right, and run `mlrepromutate detect`, which restores it"
                ) from None
        for folder in {self._folder, *((self._root / entry.path).parent for entry in entries)}:
            for leftover in folder.glob(f".*{TEMPORARY_SUFFIX}"):
                leftover.unlink()
        # On a full disk the entries stay, and undoing them again does nothing.
        with suppress(OSError):
            self._store([])
        return undone

    def _undo_one(self, entry: _Entry, kept: Path, undone: Undone) -> None:
        target, current = self._root / entry.path, None
        if is_directly_in(self._root, entry.path) and target.is_file():
            current = target.read_bytes()
        is_deleted = is_directly_in(self._root, entry.path) and not os.path.lexists(target)
        if current == entry.mutated or is_deleted:
            target.parent.mkdir(parents=True, exist_ok=True)
            if kept.exists() and kept.read_bytes() == entry.original:
                os.replace(kept, target)
                # Or make would take what it built from the mutant for newer than the source.
                os.utime(target)
            else:
                write_atomically(target, entry.original, durable=True)
            undone.restored.append(entry.path)
        elif current != entry.original:
            undone.warnings.append(self._keep_foreign_edit(entry, current))
        kept.unlink(missing_ok=True)
        drop_bytecode(target)

    def _keep_foreign_edit(self, entry: _Entry, current: bytes | None) -> str:
        backup = self._folder / f"{secrets.token_hex(4)}-{Path(entry.path).name}.original"
        write_atomically(backup, entry.original, durable=True)
        if current is None:
            return f"{entry.path} became a link or a folder while it was mutated. Its original is {backup}."
        merged, lines = _without_mutation(entry, current)
        where = f"line {', '.join(map(str, lines))}"
        if merged is None:
            state = f"The mutation at {where} may still be in it: check that line"
        else:
            write_atomically(self._root / entry.path, merged, durable=True)
            state = (
                f"The mutation at {where} was taken out: check that line, and reload the file in your editor"
            )
        return f"{entry.path} was edited meanwhile; the edit is kept. {state}. The original is {backup}."

    def _kept_file(self, index: int) -> Path:
        return self._folder / f"hard-link-{index}"

    def _store(self, entries: list[_Entry]) -> None:
        write_atomically(self.path, msgspec.json.encode(_Stored(FORMAT_VERSION, entries)), durable=True)

    def _load(self) -> list[_Entry]:
        try:
            content = self.path.read_bytes()
            if msgspec.json.decode(content, type=_Version).format_version > FORMAT_VERSION:
                raise MLReproMutateError(f"{self.path} is from a newer mlrepromutate; restore with that one")
            entries = msgspec.json.decode(content, type=_Stored).files
        except FileNotFoundError:
            return []
        except msgspec.DecodeError as error:
            problem = str(error)
        else:
            if not any(os.path.isabs(entry.path) or ".." in Path(entry.path).parts for entry in entries):
                return entries
            problem = "it names a file outside the project"
        raise MLReproMutateError(
            f"{self.path} is damaged ({problem}). Check your files for a leftover mutation, then delete it."
        )


def _without_mutation(entry: _Entry, current: bytes) -> tuple[bytes | None, list[int]]:
    """`current` with the mutated lines put back, or None where they were edited too; and their numbers."""
    original, mutated, now = (
        text.splitlines(keepends=True) for text in (entry.original, entry.mutated, current)
    )
    hunks = [
        hunk[1:] for hunk in SequenceMatcher(None, mutated, original).get_opcodes() if hunk[0] != "equal"
    ]
    lines = [start + 1 for _, _, start, _ in hunks]
    untouched = SequenceMatcher(None, mutated, now).get_matching_blocks()
    for start, end, original_start, original_end in reversed(hunks):
        shift = next((b - a for a, b, size in untouched if size and a <= start and end <= a + size), None)
        if shift is None:
            return None, lines
        now[start + shift : end + shift] = original[original_start:original_end]
    return b"".join(now), lines
