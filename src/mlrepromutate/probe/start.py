"""Sets the probe up in a starting interpreter."""

from __future__ import annotations

import builtins
import os
import sys

from . import children, imports
from .scene import Scene
from .watch import watchers

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

SERVE_VARIABLE = "MLREPROMUTATE_SERVE"


def start(folder: str) -> None:
    scene = Scene(folder)
    handlers = watchers(scene)
    recorder = None
    if scene.settings["sites"] is not None:
        from .reach import Recorder

        recorder = Recorder(scene)
        recorder.install(handlers)

    def is_uncached(path: str) -> bool:
        if recorder:
            return recorder.instruments(path)
        return os.path.basename(path) in scene.target_names and scene.own(path) in scene.edited

    def before_main() -> None:
        scene.log("main")
        if SERVE_VARIABLE in os.environ:
            from .warm import serve

            serve(scene, int(os.environ.pop(SERVE_VARIABLE)))

    def on_run_file(asked: str) -> None:
        before_main()
        path = scene.redirected(asked)
        if path != asked or (recorder and recorder.instruments(path)):
            _run_as_main(scene, path)

    def on_event(event: str, arguments: tuple[Any, ...]) -> None:
        if event in handlers:
            try:  # noqa: SIM105 (contextlib is not loaded yet)
                handlers[event](*arguments)
            except Exception:
                pass  # Watching must never be why the program fails.
        elif event == "cpython.run_file":
            on_run_file(*arguments)
        elif event == "cpython.run_module":
            before_main()

    def trap(marker: str, *_: object) -> None:
        if scene.own(sys._getframe(1).f_code.co_filename) is None:
            os.makedirs(marker, exist_ok=True)

    # The main script may run inside the hook, and coverage.py has to see it there.
    on_event.__cantrace__ = recorder is not None  # type: ignore[attr-defined]
    vars(builtins)["_mlrepromutate_trap"] = trap
    children.stay_in_sandbox(scene)
    imports.bypass_bytecode(scene, is_uncached)
    imports.redirect_imports(
        scene,
        {
            "subprocess": lambda module: children.adapt_subprocess(scene, module),
            "_pytest.assertion.rewrite": lambda module: imports.bypass_pytest_bytecode(module, is_uncached),
        },
    )
    scene.log("started", sys.prefix, tuple(entry for entry in sys.path if entry.endswith("-packages")))
    sys.addaudithook(on_event)


def _run_as_main(scene: Scene, path: str) -> None:
    """Python compiles its main script itself, so to run another text is to run it from here and exit."""
    loader = imports.machinery.SourceFileLoader("__main__", path)
    namespace = vars(sys.modules["__main__"])
    namespace.update(__file__=path, __cached__=None, __loader__=loader)
    sys.argv[0] = scene.redirected(sys.argv[0])
    sys.path[0] = scene.redirected(sys.path[0])
    exec(loader.source_to_code(loader.get_data(path), path), namespace)
    raise SystemExit
