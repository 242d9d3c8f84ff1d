"""A project's commits and their files, read from git without touching the checkout."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from pathlib import Path

from mlrepromutate.model.candidates import LINK_MODE
from mlrepromutate.model.errors import MLReproMutateError
from mlrepromutate.sources.git import BlobReader, git_output

MOST_FILE_BYTES = 500_000_000
_SUBMODULE_MODE = 0o160000
_LFS_POINTER = re.compile(rb"version https://git-lfs\S+\r?\noid sha256:([0-9a-f]{64})\r?\nsize (\d+)")


class Unavailable(Exception):
    """A file of a commit is not at hand. The message says how to get it."""


@dataclass(frozen=True)
class FileVersion:
    """A file as a commit or the disk has it. The content is read only when it is needed."""

    # Equal for equal content, as far as that is known without reading it.
    identity: str | bytes
    mode: int
    # Raises Unavailable.
    read: Callable[[], bytes] = field(compare=False, repr=False)

    @classmethod
    def of(cls, content: bytes, mode: int) -> "FileVersion":
        return cls(content, mode, lambda: content)


# The files of a project by their paths.
Tree = dict[str, FileVersion]


class GitHistory:
    """Paths are relative to `root`, which may be a folder inside its repository."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._blobs = BlobReader(root)
        self._submodules: dict[str, GitHistory] = {}

    def close(self) -> None:
        self._blobs.close()
        for submodule in self._submodules.values():
            submodule.close()

    def commit_named(self, name: str) -> str | None:
        found = self._lines("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")
        return found[0] if found else None

    @property
    def is_shallow(self) -> bool:
        return self._lines("rev-parse", "--is-shallow-repository") == ["true"]

    def parents(self, commit: str) -> list[str]:
        return self._lines("rev-parse", f"{commit}^@")

    def subject(self, commit: str) -> str:
        return " ".join(self._lines("rev-list", "-1", "--format=%s", commit)[1:])

    def merge_base(self, one: str, other: str) -> str | None:
        return next(iter(self._lines("merge-base", one, other)), None)

    def main_line(self, last: str) -> list[str]:
        """The commits that lead to `last` by first parents, the oldest first."""
        return self._lines("rev-list", "--first-parent", "--reverse", last)

    def commits_of(self, path: str) -> list[str]:
        """Those that changed the file, the latest first."""
        return self._lines("rev-list", "HEAD", "--", path)

    def content_at(self, commit: str, path: str) -> bytes | None:
        """None where the commit does not have the file at hand."""
        found = self._lines("rev-parse", "--verify", "--quiet", f"{commit}:./{path}")
        with suppress(Unavailable):
            return self._read_blob(path, found[0]) if found else None
        return None

    def tagged(self) -> set[str]:
        return set(self._lines("rev-list", "--no-walk", "--tags"))

    def line_between(self, first: str, last: str) -> list[str]:
        """A row of commits from `first` to `last`. At a merge it keeps to the first parent where it can.

        If `first` is on another branch, the row goes from there back to where the two part.
        """
        start = self.merge_base(first, last)
        if start is None:
            return [first, *self.main_line(last)]
        listed = self._lines("rev-list", "--ancestry-path", "--parents", f"{start}..{last}")
        parents_of = {commit: parents for commit, *parents in map(str.split, listed)}
        row = [last]
        while row[-1] != start:
            row.append(next(one for one in parents_of[row[-1]] if one in parents_of or one == start))
        return list(dict.fromkeys([first, *reversed(row)]))

    def touching(self, row: Sequence[str], paths: Collection[str]) -> list[str]:
        """The first commit of the row, and each later one that changes one of the paths."""
        pairs = "".join(f"{commit} {before}\n" for before, commit in pairwise(row))
        asked = ("diff-tree", "--stdin", "-r", "-z", "--name-only", "--relative")
        # A submodule is listed as its folder.
        wanted = {*paths, *(folder.as_posix() for path in paths for folder in Path(path).parents)}
        commits, current, found = set(row), "", {row[0]}
        for name in (git_output(self.root, *asked, given=pairs) or "").split("\0"):
            if name in commits:
                current = name
            elif name in wanted:
                found.add(current)
        return [commit for commit in row if commit in found]

    def changed_outside(self, commit: str) -> list[str]:
        """The repository's files outside the project's folder that differ between the commit and HEAD."""
        prefix = "".join(self._lines("rev-parse", "--show-prefix"))
        changed = self._entries("diff-tree", "-r", "-z", "--name-only", commit, "HEAD")
        return [path for path in changed if not path.startswith(prefix)]

    def tree(self, commit: str) -> Tree:
        """A submodule that lacks its commit stands as one file, which cannot be read."""
        files: Tree = {}
        for entry in self._entries("ls-tree", "-r", "-z", commit):
            details, _, path = entry.partition("\t")
            mode, _, name = details.split()
            if int(mode, 8) == _SUBMODULE_MODE:
                files |= self._submodule_tree(path, name)
            else:
                files[path] = FileVersion(name, int(mode, 8), partial(self._read_blob, path, name))
        return files

    def working_tree(self) -> tuple[Tree, set[str]]:
        """The tracked files as they are on the disk, and the untracked ones that git does not ignore."""
        files, untracked = self.tree("HEAD"), set()
        prefix = "".join(self._lines("rev-parse", "--show-prefix"))
        status = ("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--", ".")
        for entry in self._entries(*status):
            path = entry[3:].removeprefix(prefix)
            if entry.startswith("??"):
                untracked.add(path)
            elif submodule := self._submodule(path):
                files = {name: one for name, one in files.items() if not f"{name}/".startswith(f"{path}/")}
                files |= {f"{path}/{name}": one for name, one in submodule.working_tree()[0].items()}
            elif on_disk := self.on_disk(path):
                files[path] = on_disk
            else:
                files.pop(path, None)
        return files, untracked

    def on_disk(self, path: str) -> FileVersion | None:
        file = self.root / path
        if file.is_symlink():
            return FileVersion.of(os.readlink(bytes(file)), LINK_MODE)
        if not file.is_file():
            return None

        def read() -> bytes:
            _check_size(path, file.stat().st_size)
            return file.read_bytes()

        mode = 0o100755 if os.access(file, os.X_OK) else 0o100644
        return FileVersion(f"{file} as of {file.stat().st_ctime_ns}", mode, read)

    def _read_blob(self, path: str, name: str) -> bytes:
        size = self._blobs.size_of(name)
        if size is None:
            raise Unavailable(f"this partial clone lacks an earlier {path}; clone again without --filter")
        _check_size(path, size)
        content = self._blobs.content_of(name)
        if pointer := _LFS_POINTER.match(content):
            _check_size(path, int(pointer[2]))
            return self._read_large_file(path, pointer[1].decode())
        return content

    def _read_large_file(self, path: str, digest: str) -> bytes:
        store = self.root / "".join(self._lines("rev-parse", "--git-common-dir")) / "lfs" / "objects"
        try:
            return (store / digest[:2] / digest[2:4] / digest).read_bytes()
        except OSError:
            raise Unavailable(
                f"an earlier {path} is in Git LFS and has not been fetched; run `git lfs fetch --all`"
            ) from None

    def _submodule(self, path: str) -> "GitHistory | None":
        if not (self.root / path / ".git").exists():
            return None
        return self._submodules.setdefault(path, GitHistory(self.root / path))

    def _submodule_tree(self, path: str, commit: str) -> Tree:
        submodule = self._submodule(path)
        if submodule and submodule.commit_named(commit):
            return {f"{path}/{name}": version for name, version in submodule.tree(commit).items()}

        def refuse() -> bytes:
            remedy = f"git -C {path} fetch" if submodule else "git submodule update --init --recursive"
            raise Unavailable(f"commit {commit[:7]} of the submodule {path} is not here; run `{remedy}`")

        return {path: FileVersion(commit, _SUBMODULE_MODE, refuse)}

    def _lines(self, *arguments: str) -> list[str]:
        return (git_output(self.root, *arguments) or "").splitlines()

    def _entries(self, *arguments: str) -> Iterator[str]:
        return filter(None, (git_output(self.root, *arguments) or "").split("\0"))


def history_of(root: Path, asked_by: str) -> GitHistory:
    """Raises where the project has no commits."""
    history = GitHistory(root)
    if history.commit_named("HEAD") is None:
        raise MLReproMutateError(f"{asked_by} needs git, and a repository with a commit in {root}")
    return history


def missing_parts(root: Path, tree: Tree, read: Iterable[str]) -> Iterator[str]:
    """What the checkout lacks, and how to get it. `read` are the files that a failed run opened."""
    for path in (path for path, version in tree.items() if version.mode == _SUBMODULE_MODE):
        yield f"The submodule {path} is not here; run `git submodule update --init --recursive`."
    for path in read:
        with suppress(OSError), (root / path).open("rb") as file:
            if _LFS_POINTER.match(file.read(300)):
                yield f"{path} is only a pointer to a file in Git LFS; run `git lfs pull`."


def _check_size(path: str, size: int) -> None:
    if size > MOST_FILE_BYTES:
        raise Unavailable(
            f"a version of {path} is larger than {MOST_FILE_BYTES // 10**6} MB; "
            f"with `--link {path}`, all runs use it as it is now"
        )
