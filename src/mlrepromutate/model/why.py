"""The JSON of `why`. The names and types of these fields are the stored format."""

from typing import Literal

from msgspec import Struct

from mlrepromutate.model.answer import Answer
from mlrepromutate.model.report import Change, Value

SCHEMA_VERSION = 1

# Where a cause was undone, and the result moved: in the project as it is now, there but only once the other
# causes were undone too, or only in the commit that made it.
Proof = Literal["alone", "with-others", "in-its-commit"]


class Reason(Struct, frozen=True, kw_only=True):
    """One cause of the move. In `changes`, `baseline` is the value without it, and `mutant` that with it."""

    kind: Literal["edit", "package", "machine", "unknown"]
    # The edited line, or else the first statement whose value differs. In a notebook, it counts in the cell.
    target: str | None = None
    line: int | None = None
    cell: int | None = None
    code: str | None = None
    # What changed, in a few words.
    summary: str
    # Null while an edit is not committed.
    commit: str | None = None
    subject: str | None = None
    diff: str | None = None
    package: str | None = None
    # The last release with the old result, and the first without. That is null for a removed package.
    versions: tuple[str, str | None] | None = None
    # What else differs between then and now, or between the two machines.
    differences: tuple[str, ...] = ()
    changes: tuple[Change, ...] = ()
    proof: Proof | None = None
    # Whether undoing it gave the earlier results again.
    restores: bool = False


class TriedCommit(Struct, frozen=True, kw_only=True):
    # Null for the files as they are now, where they differ from the last commit.
    commit: str | None
    # Its place in the row of commits, in which the earliest is 0.
    position: int
    # Of the result that the answer names as `followed`. Null where the command failed.
    value: Value


class ClaimSearch(Struct, frozen=True, kw_only=True):
    name: str
    stated: str
    is_found: bool = False
    # The commit that gives the number, or else the one that came nearest. Null for the files as they are now.
    commit: str | None = None
    value: Value = None
    # Of the commits that change a file which the command reads: how many there are, and how many were run.
    commits: int = 0
    tried: int = 0
    # Those after `commit` that were not run, so that one of them may give the number too.
    untried_later: int = 0


class Why(Answer, frozen=True, kw_only=True):
    kind: Literal["why"] = "why"
    schema_version: int = SCHEMA_VERSION
    command: str
    # The earlier state in words, and its commit if it has one.
    earlier: str = ""
    since: str | None = None
    # `baseline` is the earlier value, and `mutant` today's.
    changes: tuple[Change, ...] = ()
    causes: tuple[Reason, ...] = ()
    followed: str | None = None
    tried: tuple[TriedCommit, ...] = ()
    # Where the search was ended early: the next cause lies after the first of these, up to the second.
    # That is null for the files as they are now.
    range_left: tuple[str, str | None] | None = None
    claim: ClaimSearch | None = None
    # The file that --save wrote.
    saved: str | None = None
    runs: int = 0

    @property
    def how_to_go_on(self) -> str | None:
        if self.range_left is None:
            return None
        before, after = self.range_left
        until = f"commit {after[:7]}" if after else "today"
        return f"The result moves between commit {before[:7]} and {until}. Go on with `--since {before[:7]}`."
