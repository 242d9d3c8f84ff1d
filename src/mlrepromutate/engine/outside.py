"""Writes outside the sandbox: those that the user allowed, and those that the kernel refused."""

import os
import re
import shlex
import stat
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

from msgspec import structs

from mlrepromutate.engine.bypasses import installs_pointing_at
from mlrepromutate.engine.job import Job
from mlrepromutate.model.report import Execution
from mlrepromutate.results.reader import ResultSet
from mlrepromutate.results.rules import ReadingRules
from mlrepromutate.workspace.containment import is_within, real_path
from mlrepromutate.workspace.editing import Workspace
from mlrepromutate.workspace.opening import SANDBOX_VARIABLE
from mlrepromutate.workspace.stamps import Stamp, stamps_at

# An allowed folder may hold a data set of a million files.
_MOST_WATCHED_FILES = 2000
_NOT_CONTAINED = re.compile(r"mlrepromutate could not contain the run: (.*)")
# These are the messages of the C library, SQLite and torch.save for a refused write.
_REFUSAL = re.compile(
    r"(?i)permission denied|operation not permitted|read-only file system|too large for defined data type"
    r"|readonly database|unable to open database|cannot be opened"
)
_LIMIT_OF_OVERLAYS = re.compile(r"Invalid cross-device link|Too many levels of symbolic links")
_PATH = re.compile(r"""'([^']*/[^']*)'|"([^"]*/[^"]*)"|‘(.*?)’|([^\s:'"]*/[^\s:'"]*)""")  # noqa: RUF001
_LAST_LINES = 30


class AllowedWrites:
    """Finds what a run writes under --allow-write. Make it before the run."""

    def __init__(self, allowed: Sequence[Path], own_folder: Path) -> None:
        self._allowed, self._own_folder = allowed, own_folder
        self._before = self._stamps()

    def written(self, seen_by_the_probe: Collection[str]) -> frozenset[str]:
        changed = {path for path, _ in self._before ^ self._stamps()}
        changed |= {path for path in seen_by_the_probe if is_within(Path(path), self._allowed)}
        return frozenset(path for path in changed if not is_within(Path(path), [self._own_folder]))

    def _stamps(self) -> set[tuple[str, Stamp]]:
        """Stamps the allowed files. Folders above the home folder are skipped: other programs write there."""
        return {
            (f"{place.parent}/{path}", stamp)
            for place in self._allowed
            if place not in real_path("~").parents
            for path, stamp in stamps_at(place.parent, place.name, _MOST_WATCHED_FILES).items()
            if not stat.S_ISDIR(stamp.mode)
        }


def refused_write(execution: Execution, seen: Collection[str], workspace: Workspace) -> str | None:
    """Where the command failed at a write that was refused, names the path and says what to do."""
    refusals = [line for line in _last_lines(execution) if _REFUSAL.search(line)]
    # The errors of SQLite and torch.save name no file, so the paths that the probe saw are used.
    unnamed = sorted(seen) if any(not _PATH.search(line) for line in refusals) else []
    names = [*_paths_in(refusals), *unnamed]
    advice = (_advice(real_path(workspace.root / name), workspace) for name in names)
    return next(filter(None, advice), None)


def limit_of_the_sandbox(execution: Execution, workspace: Workspace) -> str | None:
    """Other signs that the command may have failed only because it ran in a sandbox."""
    lines = _last_lines(execution)
    text = "\n".join(lines)
    if failure := _NOT_CONTAINED.search(text):
        return f"it could not be contained ({failure[1]})"
    if not workspace.containment.has_mirrors:
        if limit := _LIMIT_OF_OVERLAYS.search(text):
            return f"it met a limit of overlays ({limit[0]}); set {SANDBOX_VARIABLE}=copy to run it in a copy"
    elif lines and _REFUSAL.search(lines[0]) and not _PATH.search(lines[0]):
        return "a write outside its sandbox may have been refused; --allow-write FOLDER lets it write there"
    return None


def _last_lines(execution: Execution) -> list[str]:
    """Returns the last lines that a failed run printed, in reverse order."""
    if execution.passed:
        return []
    lines = [*execution.stdout.splitlines()[-_LAST_LINES:], *execution.stderr.splitlines()[-_LAST_LINES:]]
    return [line for line in reversed(lines) if line.strip()]


def _paths_in(lines: Iterable[str]) -> Iterator[str]:
    for line in lines:
        # A shell names itself first, and the file last.
        yield from (next(filter(None, groups), "") for groups in reversed(_PATH.findall(line)))


def _advice(path: Path, workspace: Workspace) -> str | None:
    existing = next(place for place in (path, *path.parents) if os.path.exists(place))
    if not (workspace.containment.refuses(path) and os.access(existing, os.W_OK)):
        return None
    # Programs make further files beside the one that they name, such as a journal or a lock.
    folder = path if os.path.isdir(path) else path.parent
    if folder == workspace.project:
        return f"it writes to {path} by its absolute path; use a relative one, or --execution-mode in-place"
    return (
        f"it writes to {path}, outside its sandbox. Such a write cannot be caught here, so it was refused. "
        f"Add --allow-write {shlex.quote(str(folder))} to let every run write there for real"
    )


def without_copies_outside(results: ResultSet, written: Collection[str], rules: ReadingRules) -> ResultSet:
    """Drops the result of a file outside the project that only repeats the value of another result."""
    outside = {name for name in written if name.startswith(("/", "~/", "../"))} & results.values.keys()
    if rules.wanted or not outside:
        return results
    others = {value for name, value in results.values.items() if name not in outside}
    copies = {name for name in outside if results.values[name] in others}
    values = {name: value for name, value in results.values.items() if name not in copies}
    growing = {name: path for name, path in results.growing.items() if name not in copies}
    return structs.replace(results, values=values, growing=growing)


def warn_of_installs(job: Job, site_folders: Iterable[str], home: Path) -> None:
    for record in installs_pointing_at(site_folders, home):
        if not record.resolve().is_relative_to(home):
            job.warn(
                f"The command installed the sandbox copy into your environment ({record.resolve()}), "
                f"and that copy is now gone. Repair it by running `pip install -e .` in {job.root}."
            )
