"""Sets the probe up in a starting interpreter."""

from __future__ import annotations

import builtins
import os
import sys

from .context import Context
from .imports import machinery

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

SERVE_VARIABLE = "MLREPROMUTATE_SERVE"
_ALWAYS = ("imports", "children", "links", "moves", "ranks", "watch", "pytest_plugin")


def start(folder: str) -> None:
    context = Context(folder)
    installed = set()

    def install_parts() -> None:
        for name, settings in {**dict.fromkeys(_ALWAYS), **context.settings["parts"]}.items():
            if name not in installed:
                installed.add(name)
                __import__(name, globals(), level=1).install(context, settings)
        # The main script may run inside the hook, and coverage.py has to see it there.
        on_event.__cantrace__ = bool(context.rewriters)  # type: ignore[attr-defined]

    def before_main() -> None:
        context.log("main")
        if SERVE_VARIABLE in os.environ:
            from .fork_server import serve

            serve(context, int(os.environ.pop(SERVE_VARIABLE)))
            # Only a fork returns from there, and its run may have further parts.
            install_parts()

    def on_run_file(asked: str) -> None:
        before_main()
        path = context.redirected(asked)
        if path != asked or context.rewrites(path):
            _run_as_main(context, path)

    def on_event(event: str, arguments: tuple[Any, ...]) -> None:
        if event in handlers:
            for handler in handlers[event]:
                try:  # noqa: SIM105 (contextlib is not loaded yet)
                    handler(*arguments)
                except Exception:
                    pass  # Watching must never be why the program fails.
        elif event == "cpython.run_file":
            on_run_file(*arguments)
        elif event == "cpython.run_module":
            before_main()

    def trap(marker: str, *_: object) -> None:
        if context.own(sys._getframe(1).f_code.co_filename) is None:
            os.makedirs(marker, exist_ok=True)

    handlers = context.handlers
    install_parts()
    vars(builtins)["_mlrepromutate_trap"] = trap
    site_folders = tuple(entry for entry in sys.path if entry.endswith("-packages"))
    context.log("started", sys.prefix, site_folders, sys.version.split()[0])
    sys.addaudithook(on_event)


def _run_as_main(context: Context, path: str) -> None:
    """Runs the changed main script from here and exits, since Python would compile the original itself."""
    loader = machinery.SourceFileLoader("__main__", path)
    namespace = vars(sys.modules["__main__"])
    namespace.update(__file__=path, __cached__=None, __loader__=loader)
    sys.argv[0] = context.redirected(sys.argv[0])
    sys.path[0] = context.redirected(sys.path[0])
    exec(loader.source_to_code(loader.get_data(path), path), namespace)
    raise SystemExit
