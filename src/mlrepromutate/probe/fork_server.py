"""A fork server. It is the user's own command, paused just before its main script or module starts.

That process imports the libraries, and forks a server for each worker. A server forks the worker's runs. Each
run returns from `serve` into Python's ordinary start-up, so arguments, `__main__`, exit handlers and the exit
status are those of a cold run.
"""

from __future__ import annotations

import array
import gc
import marshal
import os
import socket
import sys
import threading
from contextlib import suppress

from .context import Context

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def serve(context: Context, descriptor: int) -> None:
    # Imports leave little garbage, and searching for it takes a tenth of their time.
    gc.disable()
    channel, sandbox = _import_until_forked(context, _channel_of(descriptor))
    # Collections would touch, and so copy, every page that a run shares with this process.
    gc.freeze()
    gc.enable()
    # Under overlays, each run gets new ones, and has to find its working folder again in them.
    folder = os.getcwd() if _has_overlays() else None
    pipes = _fork_runs(channel)
    _become_a_run(context, folder, sandbox, *pipes)


def _import_until_forked(context: Context, channel: socket.socket) -> tuple[socket.socket, Any]:
    """Answers each request with "ready <pid>" or why not. Only a server returns, with its own channel."""
    while descriptors := _receive(channel):
        request_file, *others = descriptors
        with open(request_file, "rb") as file:
            kind, *details = marshal.loads(file.read())
        if kind == "import":
            refusal = _preload(context, *details)
            _flush()
            channel.send((refusal or f"ready {os.getpid()}").encode(errors="replace"))
        elif os.fork():
            os.close(others[0])
        else:
            marker, sandbox = details
            os.setsid()
            os.environ[marker] = "1"
            channel.send(f"ready {os.getpid()}".encode())
            channel.close()
            return _channel_of(others[0]), sandbox
    # In a container, nobody else may collect the servers that have ended.
    with suppress(ChildProcessError):
        while True:
            os.wait()
    os._exit(0)


def _fork_runs(channel: socket.socket) -> list[int]:
    """Answers each pair of output pipes with a pid, then an exit status. Only a run returns, with them."""
    while pipes := _receive(channel):
        pid = os.fork()
        if pid == 0:
            channel.close()
            return pipes
        for pipe in pipes:
            os.close(pipe)
        channel.send(str(pid).encode())
        status = os.waitpid(pid, 0)[1]
        channel.send(str(-os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)).encode())
    os._exit(0)


def _channel_of(descriptor: int) -> socket.socket:
    channel = socket.socket(fileno=descriptor)
    channel.set_inheritable(False)
    return channel


def _receive(channel: socket.socket) -> list[int]:
    """The descriptors of the next request. There are none once the tool has closed the channel."""
    request, passed, _, _ = channel.recvmsg(16, socket.CMSG_SPACE(8))
    return list(array.array("i", passed[0][2])) if request else []


def _has_overlays() -> bool:
    return "MLREPROMUTATE_WAY_BACK" in os.environ


def _preload(context: Context, modules: list[tuple[str, str]]) -> str | None:
    """Imports the libraries; returns why forking would not be like a cold start."""
    for name, path in modules:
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
    if _has_overlays():
        try:
            __import__("enclosure", globals(), level=1)
        except ImportError:
            return "this Python has no ctypes, which a fork needs to get its own sandbox"
    return None


def _become_a_run(context: Context, folder: str | None, sandbox: Any, stdout: int, stderr: int) -> None:
    os.setsid()
    for pipe, standard in ((stdout, 1), (stderr, 2)):
        os.dup2(pipe, standard)
        os.close(pipe)
    if folder is not None:
        from .enclosure import enter_again

        enter_again(folder, sandbox)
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
