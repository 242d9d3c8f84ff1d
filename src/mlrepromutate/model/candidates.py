"""A choice that can be mutated: as users see it, and as the engine applies it."""

from collections.abc import Iterable
from typing import Any

from msgspec import Struct

SCHEMA_VERSION = 3
# As git records a symbolic link.
LINK_MODE = 0o120000


class Candidate(Struct, frozen=True, kw_only=True):
    """One choice in the project, and the change that would be made to it.

    `id` is unique in the project, and outlives unrelated edits. `target` is a POSIX path from the project.
    `original` and `replacement` are the smallest expression that changes, and `line` is where it stands; in a
    notebook, within its cell. `candidate_metadata` has `line_number`, where the call starts, and keys by
    operator, such as `original_seed` and `mutated_seed`.
    """

    id: str
    operator: str
    category: str
    target: str
    line: int
    original: str
    replacement: str
    description: str
    in_test: bool
    diff: str
    candidate_metadata: dict[str, Any]

    @property
    def location(self) -> str:
        cell = self.candidate_metadata.get("cell")
        return f"{self.target}:{self.line}" if cell is None else f"{self.target}:cell {cell}:{self.line}"


class Skipped(Struct, frozen=True):
    """A file that was not searched."""

    path: str
    reason: str


class Detection(Struct, frozen=True, kw_only=True):
    """What `detect` found."""

    schema_version: int = SCHEMA_VERSION
    candidates: tuple[Candidate, ...]
    skipped: tuple[Skipped, ...]


class Edit(Struct, frozen=True, order=True):
    """The bytes `before`, which stand at offset `start` of the file, become `after`."""

    path: str
    start: int
    before: bytes
    after: bytes

    @property
    def end(self) -> int:
        return self.start + len(self.before)


class PlacedFile(Struct, frozen=True):
    """A file as one run is to see it, whatever the project has at that path.

    With no content, the file is absent. With `LINK_MODE`, it is a link, and the content is its target.
    """

    path: str
    content: bytes | None
    mode: int = 0o644


class Prompt(Struct, frozen=True):
    """The whole text of a prompt, as a model would get it, without and with a mutation."""

    original: str
    mutated: str


class Mutant(Struct, frozen=True, kw_only=True):
    """A candidate with all that it takes to try it. The first edit is the choice itself."""

    candidate: Candidate
    edits: tuple[Edit, ...]
    advice: str = ""
    is_random: bool = False
    needs_cold_start: bool = False
    prompt: Prompt | None = None
    # For a relaxed pin: the file from which an environment is installed.
    manifest: str | None = None
    # The first edit replaces the literal value of a seed.
    is_seed: bool = False


def apply_edits(content: bytes, edits: Iterable[Edit]) -> bytes:
    """Applies the edits of one file; equal edits count once. Raises ValueError where they do not fit."""
    pieces, position = [], 0
    for edit in sorted(set(edits)):
        if edit.start < position or edit.end > len(content) or content[edit.start : edit.end] != edit.before:
            raise ValueError(f"an edit does not fit {edit.path} at byte {edit.start}")
        pieces += [content[position : edit.start], edit.after]
        position = edit.end
    return b"".join([*pieces, content[position:]])
