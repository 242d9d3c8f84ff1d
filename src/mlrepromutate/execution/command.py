"""The user's command line: checked before anything long starts."""

import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path

from mlrepromutate.execution.platform import shell_arguments
from mlrepromutate.execution.shell import ShellCall, calls, only_call
from mlrepromutate.model.errors import MLReproMutateError

NO_VERDICT_VARIABLE = "MLREPROMUTATE_NO_VERDICT"
# Set for the command of a guard, whose tests must not check that guard again.
GUARDED_VARIABLE = "MLREPROMUTATE_GUARDED"

_OTHER_PYTHON = {"python": "python3", "python3": "python"}


def checked_command(command: str, folder: Path, environment: Mapping[str, str]) -> str:
    """The command as it will run. Raises where it does not parse or its program is missing."""
    check_syntax(command)
    first = next(iter(calls(command)), None)
    if first is None or not _can_be_looked_up(command, first):
        return command
    program = first.words[0]
    if _is_runnable(program, folder, environment):
        return command
    other = _OTHER_PYTHON.get(program)
    if other and _is_runnable(other, folder, environment):
        source = os.fsencode(command)
        renamed = source[first.start :].replace(program.encode(), other.encode(), 1)
        return os.fsdecode(source[: first.start] + renamed)
    problem = "is not executable" if (folder / program).exists() else "was not found"
    raise MLReproMutateError(f"--command: the program {program!r} {problem}")


def is_guard_check(command: str) -> bool:
    return re.search(r"mlrepromutate\S*\s+guard\s+check\b", command) is not None


def check_syntax(command: str) -> None:
    if not command.strip():
        raise MLReproMutateError("--command is empty")
    if re.search("[\0\ud800-\udfff]", command):
        raise MLReproMutateError("--command holds a byte that is not text")
    shell, flag, _ = shell_arguments(command)
    if flag != "-c":
        return
    done = subprocess.run([shell, "-n", flag, command], capture_output=True, text=True, errors="replace")
    if done.returncode == 0:
        return
    try:
        shlex.split(command)
        problem = done.stderr.strip().split("\n")[0].split(": ", 3)[-1]
    except ValueError as error:
        problem = str(error).lower()
    raise MLReproMutateError(f"--command does not parse: {problem}")


def _can_be_looked_up(command: str, call: ShellCall) -> bool:
    """Not where the command may first define the program, or change the search path."""
    if "PATH" in call.variables or not re.fullmatch(r"[\w./+-]+", call.words[0]):
        return False
    before = os.fsdecode(os.fsencode(command)[: call.start])
    return only_call(f"{before} true") is not None


def _is_runnable(program: str, folder: Path, environment: Mapping[str, str]) -> bool:
    if "/" in program:
        return shutil.which(str(folder / program)) is not None
    if shutil.which(program, path=environment.get("PATH")):
        return True
    # Keywords, builtins and exported functions are known only to the shell.
    asked = shell_arguments(f"command -v -- {program}")
    return subprocess.run(asked, cwd=folder, env=environment, capture_output=True).returncode == 0
