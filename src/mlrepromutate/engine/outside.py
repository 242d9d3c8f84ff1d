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
# As the C library, SQLite and torch.save word it.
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
        """A folder above the home folder is not looked at, since other programs write there."""
        return {
            (f"{place.parent}/{path}", stamp)
            for place in self._allowed
            if place not in real_path("~").parents
            for path, stamp in stamps_at(place.parent, place.name, _MOST_WATCHED_FILES).items()
            if not stat.S_ISDIR(stamp.mode)
        }


def refused_write(execution: Execution, seen: Collection[str], workspace: Workspace) -> str | None:
    """Where the sandbox is why the command failed, says so, and what to do."""
    if execution.passed:
        return None
    if failure := _NOT_CONTAINED.search(execution.stderr):
        return f"it could not be contained ({failure[1]})"
    lines = [*execution.stdout.splitlines()[-_LAST_LINES:], *execution.stderr.splitlines()[-_LAST_LINES:]]
    refusals = [line for line in reversed(lines) if _REFUSAL.search(line)]
    # SQLite names no file, so the probe has to.
    unnamed = sorted(seen) if any("database" in line for line in refusals) else []
    for name in [*_paths_in(refusals), *unnamed]:
        if advice := _advice(real_path(workspace.root / name), workspace):
            return advice
    limit = _LIMIT_OF_OVERLAYS.search("\n".join(lines))
    if limit and not workspace.containment.has_mirrors:
        return f"it met a limit of overlays ({limit[0]}); set {SANDBOX_VARIABLE}=copy to run it in a copy"
    return None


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
        f"To let every run write there for real, add --allow-write {shlex.quote(str(folder))}"
    )


def without_copies_outside(results: ResultSet, written: Collection[str], rules: ReadingRules) -> ResultSet:
    """A file outside the project that holds nothing but the value of another result is no result itself."""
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
