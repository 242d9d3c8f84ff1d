"""Finds out whether a run used another, unmutated copy of an edited file."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import takewhile
from pathlib import Path

from mlrepromutate.execution.shell import calls
from mlrepromutate.execution.trace import Trace
from mlrepromutate.sources.large_files import editable_part
from mlrepromutate.workspace.editing import EditedFile, Workspace

_INSTALL_RECORDS = ("*.pth", "*.egg-link", "__editable__*.py", "_editable_impl_*.py", "*_editable.py")
_LEAST_SHARED_LINES = 0.3


def unmutated_copies(
    files: Sequence[EditedFile], workspace: Workspace, trace: Trace, command: str
) -> dict[str, str]:
    """Maps each edited file whose mutation did not run to the reason and what to do."""
    if not files:
        return {}
    unseen_folders = [
        folder
        for python in trace.isolated | isolated_pythons(command)
        for folder in _site_folders(python, workspace.root)
    ]
    reasons = {file.path: next(_reasons(file, workspace, trace, unseen_folders), None) for file in files}
    return {path: reason for path, reason in reasons.items() if reason}


def foreign_python(trace: Trace, prefix: Path | None) -> str | None:
    """Returns the prefix of a Python that ran in place of the one at `prefix`, if any.

    A launcher from another environment, such as `guard check`, is fine if it runs no project code itself.
    """
    if prefix is None:
        return None
    started = {Path(other).resolve() for other in trace.prefixes}
    ran_project = {Path(other).resolve() for other in trace.project_prefixes}
    foreign = (ran_project if prefix.resolve() in started else started) - {prefix.resolve()}
    return str(min(foreign)) if foreign else None


def installs_pointing_at(site_folders: Iterable[str], folder: Path) -> list[Path]:
    """The files by which editable installs lead into this folder."""
    records = (
        record for site in site_folders for name in _INSTALL_RECORDS for record in Path(site).glob(name)
    )
    pointer = re.compile(re.escape(bytes(folder)) + rb"(?![\w.-])")
    return sorted(
        {record for record in records if os.access(record, os.R_OK) and pointer.search(record.read_bytes())}
    )


def is_copy_of(copy: Path, target: Path, content: bytes) -> bool:
    """Whether `copy` is a version of the project's file `target`, and not just a file of the same name."""
    try:
        found = editable_part(copy)
    except OSError:
        return False
    if target.suffix != ".py":
        return copy.parent.name == target.parent.name and found == content
    if copy.parts[-len(name := _import_path(target)) :] != name:
        return False
    if len(name) > 1 and _import_path(copy) == name:
        return True
    lines = {line.strip() for line in content.splitlines()} - {b""}
    return len(lines & {line.strip() for line in found.splitlines()}) > _LEAST_SHARED_LINES * len(lines)


def _reasons(
    file: EditedFile, workspace: Workspace, trace: Trace, unseen_folders: list[str]
) -> Iterator[str]:
    target, original = workspace.root / file.path, workspace.project / file.path
    if (left := workspace.locate(file.path)).is_file() and editable_part(left) == file.original:
        yield f"the command itself wrote the unmutated {file.path} back; mutate the file that it is made from"
    if str(original) in trace.copies:
        yield (
            f"the command read {original} by its absolute path, not the sandbox's copy; "
            "use a relative path, or --execution-mode in-place"
        )
    loaded = [Path(copy) for copy in sorted(trace.copies) if os.path.basename(copy) == target.name]
    for copy in [*loaded, *(Path(folder, *_import_path(target)) for folder in unseen_folders)]:
        if is_copy_of(copy, target, file.original) and editable_part(copy) != file.mutated:
            yield (
                f"the command loaded {copy}, not the mutated {file.path}; "
                "uninstall that copy, or install the project with `pip install -e .`"
            )
    if target != original and target.suffix == ".py":
        for record in installs_pointing_at(unseen_folders, workspace.project):
            yield (
                f"an isolated Python (-I, -E or a cleared environment) imports the original project through "
                f"{record}, not the sandbox; use --execution-mode in-place"
            )


def _import_path(module: Path) -> tuple[str, ...]:
    depth = next(n for n, folder in enumerate(module.parents, 1) if not (folder / "__init__.py").exists())
    return module.parts[-depth:]


def isolated_pythons(command: str) -> set[str]:
    """The interpreters that the command starts in a way that does not load the probe."""
    found, has_lost_the_probe = set(), False
    for call in calls(command):
        if call.program in ("unset", "env") and not {"PYTHONPATH", "-i"}.isdisjoint(call.words):
            has_lost_the_probe = True
        for index, word in enumerate(call.words):
            flags = takewhile(lambda flag: re.fullmatch(r"-[a-zA-Z]+", flag), call.words[index + 1 :])
            is_isolated = has_lost_the_probe or not {"I", "E"}.isdisjoint("".join(flags))
            if is_isolated and re.fullmatch(r"python[\d.]*", os.path.basename(word)):
                found.add(word)
    return found


@cache
def _site_folders(python: str, root: Path) -> list[str]:
    executable = shutil.which(str(root / python) if "/" in python else python)
    if executable is None:
        return []
    question = "import site; print('\\n'.join(site.getsitepackages()))"
    return subprocess.run(
        [executable, "-I", "-c", question], capture_output=True, text=True
    ).stdout.splitlines()
