"""Which files are the project's own."""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from mlrepromutate.sources.git import git_output

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

STATE_FOLDER = ".mlrepromutate"
_TOOL_FOLDERS = {
    ".eggs", ".git", ".hg", ".hypothesis", ".ipynb_checkpoints", ".mypy_cache", ".nox", ".pytest_cache",
    ".ruff_cache", ".svn", ".tox", "__pycache__", "node_modules", "site-packages", STATE_FOLDER,
}  # fmt: skip
_VENDORED = {"3rdparty", "_vendor", "third-party", "third_party", "thirdparty", "vendor", "vendored"}
_TEST_FOLDERS = {"test", "tests", "unittests", "unit_tests"}


def is_environment(folder: Path) -> bool:
    """By what it holds, since a package may well be named venv."""
    return os.path.isfile(folder / "pyvenv.cfg") or os.path.isdir(folder / "conda-meta")


def suffix_of(path: str) -> str:
    """In lower case, as `TRAIN.PY` is Python too."""
    return os.path.splitext(path)[1].lower()


def is_test_file(path: str) -> bool:
    *folders, name = path.split("/")
    stem = PurePosixPath(name).stem
    named = stem.startswith("test_") or stem.endswith(("_test", "_tests")) or stem in ("conftest", "tests")
    return (named and name.endswith(".py")) or not _TEST_FOLDERS.isdisjoint(folders)


def own_files(root: Path, exclude: Collection[str] = (), with_ignored: bool = False) -> list[str]:
    """Sorted relative POSIX paths, without environments, vendored code and what git ignores."""
    if with_ignored:
        return sorted(_walk(root, "", [], set(exclude), None, ignored=False))
    tracked = set((git_output(root, "ls-files", "-z") or "").split("\0"))
    folders = {path.rpartition("/")[0] for path in tracked}
    tracked |= folders | {str(parent) for folder in folders for parent in PurePosixPath(folder).parents}
    return sorted(_walk(root, "", [], set(exclude), tracked, ignored=False))


def _walk(
    folder: Path,
    prefix: str,
    rules: list[tuple[str, "GitIgnoreSpec"]],
    exclude: set[str],
    tracked: set[str] | None,
    ignored: bool,
) -> Iterator[str]:
    """Without `tracked`, git has no say."""
    try:
        entries = list(os.scandir(folder))
        if (folder / ".gitignore").is_file():
            lines = (folder / ".gitignore").read_text("utf-8-sig", errors="replace").splitlines()
            rules = [(prefix, _rules_in(lines)), *rules]
    except OSError:
        return
    for entry in entries:
        path, is_folder = prefix + entry.name, entry.is_dir(follow_symlinks=False)
        is_ignored = ignored or _is_ignored(path + "/" * is_folder, rules)
        if path in exclude or (is_ignored and tracked is not None and path not in tracked):
            continue
        if not is_folder:
            if os.path.isfile(entry) if entry.is_symlink() else entry.is_file():
                yield path
        elif not _is_foreign(Path(entry.path)):
            yield from _walk(Path(entry.path), path + "/", rules, exclude, tracked, is_ignored)


def _rules_in(lines: list[str]) -> "GitIgnoreSpec":
    # Imported here to keep the start quick.
    from pathspec import GitIgnoreSpec

    valid = []
    for line in lines:
        # Git lets a malformed rule match nothing.
        with suppress(ValueError, re.error):
            GitIgnoreSpec.from_lines([line])
            valid.append(line)
    return GitIgnoreSpec.from_lines(valid)


def _is_foreign(folder: Path) -> bool:
    name = folder.name.lower()
    built = name == "lib" and folder.parent.name == "build"
    return (
        name in _TOOL_FOLDERS
        or name in _VENDORED
        or name.endswith(".egg-info")
        or built
        or is_environment(folder)
    )


def _is_ignored(path: str, rules: list[tuple[str, "GitIgnoreSpec"]]) -> bool:
    verdicts = (spec.check_file(path.removeprefix(prefix)).include for prefix, spec in rules)
    return next((verdict for verdict in verdicts if verdict is not None), False)


def ignored_among(root: Path, paths: Collection[str]) -> set[str]:
    """Those of these files that git ignores, and that a fresh clone would therefore lack."""
    return set(paths) - set(own_files(root)) if paths else set()


def untracked_among(root: Path, paths: Collection[str]) -> set[str]:
    return set(paths) - set((git_output(root, "ls-files", "-z") or "").split("\0")) if paths else set()
