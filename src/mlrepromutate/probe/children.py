"""Keeps the process, and those that it starts, inside the sandbox and within the hook's reach."""

from __future__ import annotations

import os

from .scene import Scene

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Libraries ask these about the machine; they run none of the project's code.
_HARMLESS = {"fc-list", "file", "ldconfig", "lscpu", "nproc", "nvidia-smi", "sysctl", "uname"}


def stay_in_sandbox(scene: Scene) -> None:
    if scene.root == scene.project:
        return
    change_folder = os.chdir

    def chdir(path: Any) -> None:
        change_folder(_moved(scene, path))

    chdir(os.getcwd())
    os.chdir = chdir


def adapt_subprocess(scene: Scene, subprocess: Any) -> None:
    start = subprocess.Popen.__init__

    def start_within_reach(self: Any, args: Any, *rest: Any, **named: Any) -> None:
        if isinstance(args, (list, tuple)):
            moved = [_moved(scene, argument) for argument in args]
            args = args if moved == list(args) else moved
        if named.get("cwd") is not None:
            named["cwd"] = _moved(scene, named["cwd"])
        environment = os.environ if named.get("env") is None else named["env"]
        search_path = str(environment.get("PYTHONPATH", ""))
        may_be_python = named.get("shell") or _program(_words(args)).startswith(("python", "pytest"))
        if may_be_python and len(rest) < 10 and not search_path.startswith(scene.folder):
            named["env"] = {
                **environment,
                "PYTHONPATH": os.pathsep.join(filter(None, [scene.folder, search_path])),
            }
        start(self, args, *rest, **named)

    start_within_reach.__wrapped__ = start  # type: ignore[attr-defined]
    subprocess.Popen.__init__ = start_within_reach


def note_child(scene: Scene, arguments: Any) -> None:
    """Logs a child in which project code could run out of sight."""
    words = _words(arguments)
    if not _program(words).startswith("python"):
        if _program(words) not in _HARMLESS:
            scene.log("blind")
        return
    for word in words[1:]:
        if not word.startswith("-") or word.startswith(("-c", "-m")):
            break
        if not word.startswith(("--", "-W", "-X")) and set(word) & set("EIS"):
            scene.log("blind")
            scene.log("isolated", words[0])


def _words(arguments: Any) -> list[str]:
    listed = arguments if isinstance(arguments, (list, tuple)) else [arguments]
    return [os.fsdecode(word) for word in listed if isinstance(word, (str, bytes, os.PathLike))]


def _program(words: list[str]) -> str:
    return os.path.basename(words[0]) if words else ""


def _moved(scene: Scene, argument: Any) -> Any:
    if not isinstance(argument, (str, os.PathLike)) or "\0" in os.fsdecode(argument):
        return argument
    path = os.fsdecode(argument)
    moved = scene.redirected(path)
    return argument if moved == path else moved
