"""Keeps the process and its children inside the sandbox, and makes the children load the probe."""

from __future__ import annotations

import os

from .context import Context

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Libraries ask these about the machine; they run none of the project's code.
_HARMLESS = {"fc-list", "file", "ldconfig", "lscpu", "nproc", "nvidia-smi", "sysctl", "uname"}


def install(context: Context, _settings: None) -> None:
    _stay_in_sandbox(context)
    context.after_import("subprocess", lambda module: _adapt_subprocess(context, module))
    for event in ("subprocess.Popen", "os.exec", "os.posix_spawn"):
        context.on_event(event, lambda _program, arguments, *_: _note_child(context, arguments))
    for event in ("os.spawn", "os.system"):
        context.on_event(event, lambda *_: context.log("blind"))


def _stay_in_sandbox(context: Context) -> None:
    if context.root == context.project:
        return
    change_folder = os.chdir

    def chdir(path: Any) -> None:
        change_folder(_moved(context, path))

    chdir(os.getcwd())
    os.chdir = chdir


def _adapt_subprocess(context: Context, subprocess: Any) -> None:
    start = subprocess.Popen.__init__

    def start_within_reach(self: Any, args: Any, *rest: Any, **named: Any) -> None:
        if isinstance(args, (list, tuple)):
            moved = [_moved(context, argument) for argument in args]
            args = args if moved == list(args) else moved
        if named.get("cwd") is not None:
            named["cwd"] = _moved(context, named["cwd"])
        environment = os.environ if named.get("env") is None else named["env"]
        search_path = str(environment.get("PYTHONPATH", ""))
        may_be_python = named.get("shell") or _program(_words(args)).startswith(("python", "pytest"))
        if may_be_python and len(rest) < 10 and not search_path.startswith(context.folder):
            named["env"] = {
                **environment,
                "PYTHONPATH": os.pathsep.join(filter(None, [context.folder, search_path])),
            }
        start(self, args, *rest, **named)

    start_within_reach.__wrapped__ = start  # type: ignore[attr-defined]
    subprocess.Popen.__init__ = start_within_reach


def _note_child(context: Context, arguments: Any) -> None:
    """Logs a child in which project code could run without the probe."""
    words = _words(arguments)
    if not _program(words).startswith("python"):
        if _program(words) not in _HARMLESS:
            context.log("blind")
        return
    for word in words[1:]:
        if not word.startswith("-") or word.startswith(("-c", "-m")):
            break
        if not word.startswith(("--", "-W", "-X")) and set(word) & set("EIS"):
            context.log("blind")
            context.log("isolated", words[0])


def _words(arguments: Any) -> list[str]:
    listed = arguments if isinstance(arguments, (list, tuple)) else [arguments]
    return [os.fsdecode(word) for word in listed if isinstance(word, (str, bytes, os.PathLike))]


def _program(words: list[str]) -> str:
    return os.path.basename(words[0]) if words else ""


def _moved(context: Context, argument: Any) -> Any:
    if not isinstance(argument, (str, os.PathLike)) or "\0" in os.fsdecode(argument):
        return argument
    path = os.fsdecode(argument)
    moved = context.redirected(path)
    return argument if moved == path else moved
