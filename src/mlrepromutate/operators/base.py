"""What an operator is made of. Other packages build theirs from the same parts.

`Code.calls_of` finds the calls of a library's functions under any alias, `sources/settings.py` finds named
values, and `project.read` gives any other file. `changes.py` makes findings that keep the code valid.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from mlrepromutate.model.candidates import Edit, Prompt
from mlrepromutate.sources.document import Document
from mlrepromutate.sources.project import Project


@dataclass(frozen=True)
class Finding:
    """The characters `start` to `end` of a document could become `replacement`.

    They must lie in the statement whose execution matters.
    """

    document: Document
    start: int
    end: int
    replacement: str
    description: str
    # Tells this finding from others with the same text in the file, so that its id outlives edits:
    # the enclosing function and the keyword, say. Never a position.
    anchor: str = ""
    metadata: Mapping[str, Any] = field(default_factory=dict)
    # What else must change with it, such as an import. The diff shows these too.
    companions: tuple["Finding", ...] = ()
    # Upkeep that the diff leaves out, such as the line ends that keep later lines in place.
    further_edits: tuple[Edit, ...] = ()
    # The mutant's results differ from run to run, so it runs several times.
    is_random: bool = False
    # It acts when Python starts, so it never runs in a fork.
    needs_cold_start: bool = False
    prompt: Prompt | None = None
    # More specific than the operator's own.
    advice: str = ""
    # For a relaxed pin: the file from which an environment is installed.
    manifest: str | None = None

    @property
    def edits(self) -> tuple[Edit, ...]:
        """Its own comes first."""
        own = self.document.edit(self.start, self.end, self.replacement)
        return (own, *self.further_edits, *(edit for other in self.companions for edit in other.edits))


@dataclass(frozen=True)
class Example:
    """A file, and the (original, replacement) pairs that the operator finds in it: none in a look-alike."""

    title: str
    source: str
    edits: tuple[tuple[str, str], ...] = ()
    path: str = "train.py"
    other_files: Mapping[str, str] = field(default_factory=dict)
    # What the example takes `--choice` to name.
    choices: tuple[str, ...] = ()


@dataclass(frozen=True)
class Operator:
    name: str
    category: str
    summary: str
    # What a check must do to catch this operator's mutants, as one imperative sentence.
    advice: str
    find: Callable[[Project], Iterable[Finding]]
    examples: tuple[Example, ...]
    opt_in: bool = False
    # Its findings replace the literal values of seeds, which `spread` changes too.
    changes_seeds: bool = False
