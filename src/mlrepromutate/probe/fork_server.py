"""A fork server. It is the user's own command, paused just before its main script or module starts.

Each fork returns from `serve` into Python's ordinary start-up, so arguments, `__main__`, exit handlers and
the exit status are those of a cold run.
"""

from __future__ import annotations

import array
import gc
import os
import socket
import sys
import threading

from .context import Context


def serve(context: Context, descriptor: int) -> None:
    """Answers "ready <pid>" or why not; then, for each pair of output pipes, a pid and an exit status."""
    channel = socket.socket(fileno=descriptor)
    channel.set_inheritable(False)
    # Imports leave little garbage, and searching for it takes a tenth of their time.
    gc.disable()
    refusal = _preload(context)
    # Under overlays, each fork gets new ones, and has to find its working folder again in them.
    folder = os.getcwd() if "MLREPROMUTATE_WAY_BACK" in os.environ else None
    if folder is not None:
        try:
            __import__("enclosure", globals(), level=1)
        except ImportError:
            refusal = "this Python has no ctypes, which a fork needs to get its own sandbox"
    _flush()
    channel.send((refusal or f"ready {os.getpid()}").encode(errors="replace"))
    # Collections would touch, and so copy, every page that a fork shares with this process.
    gc.freeze()
    gc.enable()
    while not refusal:
        request, passed, _, _ = channel.recvmsg(16, socket.CMSG_SPACE(8))
        if not request:
            break
        pipes = array.array("i", passed[0][2])
        pid = os.fork()
        if pid == 0:
            channel.close()
            _become_a_run(context, folder, *pipes)
            return
        for pipe in pipes:
            os.close(pipe)
        channel.send(str(pid).encode())
        status = os.waitpid(pid, 0)[1]
        channel.send(str(-os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)).encode())
    os._exit(0)


def _preload(context: Context) -> str | None:
    """Imports the libraries; returns why forking would not be like a cold start."""
    for name, path in context.settings["preload"]:
        try:
            __import__(name)
        except BaseException as error:
            # The project may put a library on the path itself; the run then imports it as usual.
            if isinstance(error, ModuleNotFoundError) and f"{name}.".startswith(f"{error.name}."):
                continue
            return f"importing {name} on its own fails ({error!r})"
        found = getattr(getattr(sys.modules.get(name), "__spec__", None), "origin", None)
        if found and path and context.real(found) != path:
            return f"{name} comes from another place when it is imported first"
    if any(record[0] in ("project", "used") for record in context.logged):
        return "a library loads files of the project when it is imported"
    if threading.active_count() > 1:
        return "a library starts a thread when it is imported"
    return None


def _become_a_run(context: Context, folder: str | None, stdout: int, stderr: int) -> None:
    os.setsid()
    for pipe, standard in ((stdout, 1), (stderr, 2)):
        os.dup2(pipe, standard)
        os.close(pipe)
    if folder is not None:
        from .enclosure import enter_again

        enter_again(folder)
    before_the_fork = context.logged
    context.load()
    for record in before_the_fork:
        context.log(*record)
    for path, finder in list(sys.path_importer_cache.items()):
        if finder is None or context.own(path) is not None:
            del sys.path_importer_cache[path]
    # `random` reseeds itself after a fork; these would give every run the same numbers.
    if "numpy.random" in sys.modules:
        sys.modules["numpy.random"].seed()
    if hasattr(sys.modules.get("torch"), "default_generator"):
        sys.modules["torch"].default_generator.seed()


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        stream.flush()
