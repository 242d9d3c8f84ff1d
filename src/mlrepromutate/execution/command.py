"""The user's command line: checked before anything long starts, then run by a shell."""

import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path

from mlrepromutate.execution.platform import shell_arguments
from mlrepromutate.execution.process import run_process
from mlrepromutate.execution.stopping import Stop
from mlrepromutate.model.errors import MLReproMutateError
from mlrepromutate.model.report import Execution

NO_VERDICT_VARIABLE = "MLREPROMUTATE_NO_VERDICT"

_ASSIGNMENTS = r"""(?:\w+=(?:[^\s'"`;&|()\\]|'[^']*'|"[^"`\\]*")*\s+)*"""
_FIRST_WORD = re.compile(rf"\s*({_ASSIGNMENTS})([\w./+-]+)(?=$|[;&|]|\s+(?![\s(]))")
_SHELL_SYNTAX = re.compile(r"[;&|<>()`$\n*?\[]")
_QUOTED = re.compile(r"""'[^']*'|"[^"`$\\]*\"""")
_PYTHON = re.compile(r"python[\d.]*|pytest|py\.test")
_OTHER_PYTHON = {"python": "python3", "python3": "python"}


def checked_command(command: str, folder: Path, environment: Mapping[str, str]) -> str:
    """The command as it will run. Raises where it does not parse or its program is missing."""
    check_syntax(command)
    first = _FIRST_WORD.match(command)
    if first is None or re.search(r"\bPATH=", first[1]) or _is_runnable(first[2], folder, environment):
        return command
    other = _OTHER_PYTHON.get(first[2])
    if other and _is_runnable(other, folder, environment):
        return command[: first.start(2)] + other + command[first.end(2) :]
    problem = "is not executable" if (folder / first[2]).exists() else "was not found"
    raise MLReproMutateError(f"--command: the program {first[2]!r} {problem}")


def run_command(
    command: str, folder: Path, environment: Mapping[str, str], timeout: float, stop: Stop
) -> Execution:
    return run_process(shell_arguments(command), folder, environment, timeout, stop).execution


def is_plain_python(command: str) -> bool:
    """Whether the command is one Python or pytest process, and the shell does nothing else."""
    first = _FIRST_WORD.match(command)
    if first is None or _SHELL_SYNTAX.search(_QUOTED.sub("", command)):
        return False
    return _PYTHON.fullmatch(os.path.basename(first[2])) is not None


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


def _is_runnable(program: str, folder: Path, environment: Mapping[str, str]) -> bool:
    if "/" in program:
        return shutil.which(str(folder / program)) is not None
    if shutil.which(program, path=environment.get("PATH")):
        return True
    # Keywords, builtins and exported functions are known only to the shell.
    asked = shell_arguments(f"command -v -- {program}")
    return subprocess.run(asked, cwd=folder, env=environment, capture_output=True).returncode == 0
