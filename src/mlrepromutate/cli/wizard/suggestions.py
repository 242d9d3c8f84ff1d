"""What the wizard proposes, from what a project holds. None of the project's code runs."""

import os
import re
import shlex
import shutil
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path, PurePosixPath

from mlrepromutate.guard.guard_file import load_guards
from mlrepromutate.guard.portable import without_root
from mlrepromutate.model.candidates import Candidate
from mlrepromutate.model.options import DEFAULT_GUARD, Options
from mlrepromutate.results.paths import GUARD_FILE
from mlrepromutate.sources.listing import is_environment, own_files
from mlrepromutate.sources.project import Project
from mlrepromutate.workspace.stamps import take_stamps

LARGE_FOLDER_BYTES = 20_000_000
_MOST_SCRIPTS = 6
_README_COMMAND = re.compile(r"(?m)(?:^[ \t$>]*|`)(python3?|bash|sh) +([\w./-]+\.(?:py|sh))\b([^`#\r\n]*)")
_SCRIPT_NAMES = ("validate", "check", "verify", "reproduce", "eval", "main", "run", "train", "experiment")
_SCRIPT_FOLDERS = {"examples", "experiments", "scripts"}


def commands(root: Path, candidates: Sequence[Candidate]) -> list[str]:
    """Likely validation commands, the strictest first."""
    files = own_files(root)
    python = _python(root)
    found = [guard_check()] if GUARD_FILE in files else []
    if any(re.search(r"(?:^|/)(?:test_[^/]*|[^/]*_test)\.py$", file) for file in files):
        found.append(f"{python} -m pytest -q")
    with suppress(OSError):
        targets = re.findall(
            rb"^(test|check|validate|reproduce)\s*:(?!=)", (root / "Makefile").read_bytes(), re.M
        )
        found += [f"make {target.decode()}" for target in targets]
    for script in _scripts(files, candidates)[:_MOST_SCRIPTS]:
        command = f"{python if script.endswith('.py') else 'bash'} {shlex.quote(script)}"
        # No test executes an example, so where only that was chosen it is its own best check.
        is_the_chosen_example = "/" in script and all(c.target == script for c in candidates)
        found.insert(0 if is_the_chosen_example else len(found), command)
    return list(dict.fromkeys(found))


def experiments(root: Path, candidates: Sequence[Candidate]) -> list[str]:
    """Likely commands of an experiment: those of the README first."""
    files, python = own_files(root), _python(root)
    scripts = [
        f"{python if script.endswith('.py') else 'bash'} {shlex.quote(script)}"
        for script in _scripts(files, candidates)
    ]
    return list(
        dict.fromkeys([*[*_in_the_readme(root, files, python)][:_MOST_SCRIPTS], *scripts[:_MOST_SCRIPTS]])
    )


def _in_the_readme(root: Path, files: Sequence[str], python: str) -> Iterator[str]:
    """Only those that run a script of the project, and leave nothing to be filled in."""
    readme = next((file for file in files if re.fullmatch(r"(?i)readme(\.\w+)?", file)), None)
    document = Project(root, Options()).read(readme, quietly=True) if readme else None
    text = re.sub(r"[ \t]?\\\r?\n\s*", " ", document.text if document else "")
    for found in _README_COMMAND.finditer(text):
        program, script, arguments = found.groups()
        script = script.removeprefix("./")
        paths = [file for file in files if file == script] or [f for f in files if f.endswith(f"/{script}")]
        if len(paths) != 1 or script == "setup.py" or re.search(r"[<>\[\]{}$;&|]|path/to|\.\.\.", arguments):
            continue
        start = python if program.startswith("python") else program
        if folder := paths[0].removesuffix(script).rstrip("/"):
            # The README has changed to that folder earlier.
            start = f"cd {shlex.quote(folder)} && {os.path.relpath(start, folder) if '/' in start else start}"
        yield f"{start} {script}{arguments.rstrip()}"


def large_folders(root: Path, candidates: Sequence[Candidate]) -> list[tuple[str, int]]:
    """With their sizes, largest first: the outermost folders that hold no candidate."""
    needed = {str(parent) for c in candidates for parent in PurePosixPath(c.target).parents}
    sizes: Counter[str] = Counter()
    for path, stamp in take_stamps(root).items():
        folders = map(str, reversed(PurePosixPath(path).parents[:-1]))
        if stamp.size and (folder := next((name for name in folders if name not in needed), None)):
            sizes[folder] += stamp.size
    return [
        (name, size) for name, size in sizes.most_common(10) if size >= LARGE_FOLDER_BYTES and name != ".git"
    ]


def guard_name(root: Path, command: str) -> str:
    """A name that replaces no guard of another command."""
    guards, stored = load_guards(root), without_root(command, root)
    names = (DEFAULT_GUARD if number == 1 else f"guard-{number}" for number in count(1))
    return next(name for name in names if name not in guards or guards[name].command == stored)


def guard_check(name: str = DEFAULT_GUARD) -> str:
    program = "mlrepromutate" if shutil.which("mlrepromutate") else os.path.abspath(sys.argv[0])
    return shlex.join([program, "guard", "check", *(() if name == DEFAULT_GUARD else ("--name", name))])


def _python(root: Path) -> str:
    own = (f"{name}/bin/python" for name in (".venv", "venv", "env") if is_environment(root / name))
    return next((python for python in own if (root / python).exists()), "python")


def _scripts(files: Sequence[str], candidates: Sequence[Candidate]) -> list[str]:
    scripts = [file for file in files if file.endswith((".py", ".sh"))]
    near_top = [file for file in scripts if "/" not in file or file.rpartition("/")[0] in _SCRIPT_FOLDERS]
    likely = [
        file for name in _SCRIPT_NAMES for file in near_top if PurePosixPath(file).name.startswith(name)
    ]
    for target, _ in Counter(c.target for c in candidates if not c.in_test).most_common():
        is_script = "/" not in target or target.partition("/")[0] in _SCRIPT_FOLDERS
        if is_script and target.endswith((".py", ".sh")) and target != "setup.py":
            likely.append(target)
    return list(dict.fromkeys(likely))
