"""Guesses how a project is run, from its README and the names of its files."""

import os
import re
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from mlrepromutate.model.candidates import Candidate
from mlrepromutate.model.options import Options
from mlrepromutate.sources.listing import is_environment, own_files
from mlrepromutate.sources.project import Project

MOST_SCRIPTS = 6
_README_COMMAND = re.compile(r"(?m)(?:^[ \t$>]*|`)(python3?|bash|sh) +([\w./-]+\.(?:py|sh))\b([^`#\r\n]*)")
_SCRIPT_NAMES = ("validate", "check", "verify", "reproduce", "eval", "main", "run", "train", "experiment")
_SCRIPT_FOLDERS = {"examples", "experiments", "scripts"}


def experiments(root: Path, candidates: Sequence[Candidate]) -> list[str]:
    """Likely commands of an experiment: those of the README first."""
    files, python = own_files(root), python_of(root)
    scripts = [
        f"{python if script.endswith('.py') else 'bash'} {shlex.quote(script)}"
        for script in likely_scripts(files, candidates)
    ]
    notebooks = [
        f"jupyter nbconvert --to notebook --execute {shlex.quote(file)}"
        for file in files
        if file.endswith(".ipynb")
    ]
    by_kind = list(_in_the_readme(root, files, python)), scripts, notebooks
    return list(dict.fromkeys(command for commands in by_kind for command in commands[:MOST_SCRIPTS]))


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


def python_of(root: Path) -> str:
    own = (f"{name}/bin/python" for name in (".venv", "venv", "env") if is_environment(root / name))
    return next((python for python in own if (root / python).exists()), "python")


def likely_scripts(files: Sequence[str], candidates: Sequence[Candidate]) -> list[str]:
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
