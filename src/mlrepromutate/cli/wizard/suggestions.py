"""What the wizard proposes, from what a project holds. None of the project's code runs."""

import os
import re
import shlex
import shutil
import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path, PurePosixPath

from mlrepromutate.guard.guard_file import load_guards
from mlrepromutate.guard.portable import without_root
from mlrepromutate.model.candidates import Candidate
from mlrepromutate.model.options import DEFAULT_GUARD
from mlrepromutate.results.paths import GUARD_FILE
from mlrepromutate.sources.likely_commands import MOST_SCRIPTS, likely_scripts, python_of
from mlrepromutate.sources.listing import own_files
from mlrepromutate.workspace.stamps import take_stamps

LARGE_FOLDER_BYTES = 20_000_000


def commands(root: Path, candidates: Sequence[Candidate]) -> list[str]:
    """Likely validation commands, the strictest first."""
    files = own_files(root)
    python = python_of(root)
    found = [guard_check()] if GUARD_FILE in files else []
    if any(re.search(r"(?:^|/)(?:test_[^/]*|[^/]*_test)\.py$", file) for file in files):
        found.append(f"{python} -m pytest -q")
    with suppress(OSError):
        targets = re.findall(
            rb"^(test|check|validate|reproduce)\s*:(?!=)", (root / "Makefile").read_bytes(), re.M
        )
        found += [f"make {target.decode()}" for target in targets]
    for script in likely_scripts(files, candidates)[:MOST_SCRIPTS]:
        command = f"{python if script.endswith('.py') else 'bash'} {shlex.quote(script)}"
        # No test executes an example, so where only that was chosen it is its own best check.
        is_the_chosen_example = "/" in script and all(c.target == script for c in candidates)
        found.insert(0 if is_the_chosen_example else len(found), command)
    return list(dict.fromkeys(found))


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
