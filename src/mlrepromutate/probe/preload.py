"""Records the libraries that a warm interpreter may import ahead of the project. It only listens.

Those are the ones that were loaded before the program set an environment variable, and before a library
imported project code: a library that is loaded later may depend on what the project did.
"""

from __future__ import annotations

import atexit
import os
import sys
import time

from .context import Context

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# The list is logged as it grows: a warm interpreter follows it, and a run may be ended before its exit.
_LOG_EVERY_SECONDS = 0.15
# After a longer pause between two modules, the time went into something else than imports.
_LONGEST_IMPORT_SECONDS = 0.5


def install(context: Context, _settings: object) -> None:
    recorder = _PreloadRecorder(context)
    context.on_event("exec", recorder.on_exec)
    context.on_event("import", recorder.on_import)
    context.on_event("os.putenv", recorder.on_variable)
    context.on_event("os.unsetenv", recorder.on_variable)
    atexit.register(recorder.stop)


class _PreloadRecorder:
    def __init__(self, context: Context) -> None:
        self._context, self._pid = context, os.getpid()
        self._began = self._last_import = time.monotonic()
        self._seconds = self._logged_seconds = 0.0
        self._loaded_at_start = set(sys.modules)
        self._listed: dict[str, str] = {}
        self._stopped = False

    def on_exec(self, code: Any) -> None:
        if self._stopped or code.co_filename.startswith("<"):
            return
        if self._context.own(code.co_filename) is None:
            now = time.monotonic()
            self._seconds += min(now - self._last_import, _LONGEST_IMPORT_SECONDS)
            self._last_import = now
        elif self._is_importing_a_library():
            self.stop()

    def on_import(self, *_: object) -> None:
        if self._seconds > self._logged_seconds + _LOG_EVERY_SECONDS:
            self._log(is_final=False)

    def on_variable(self, name: bytes | str, *_: object) -> None:
        if not (os.fsdecode(name).startswith("PYTEST_") or self._is_importing_a_library()):
            self.stop()

    def stop(self) -> None:
        self._log(is_final=True)
        self._stopped = True

    def _log(self, is_final: bool) -> None:
        # `python -c` has no moment before its main code at which it could be paused for forks.
        if not self._stopped and os.getpid() == self._pid and ("main",) in self._context.logged:
            self._logged_seconds = self._seconds
            before, self._listed = self._listed, self._libraries(is_final)
            added = tuple(module for module in self._listed.items() if before.get(module[0]) != module[1])
            dropped = tuple(name for name in before if name not in self._listed)
            self._context.write("preload", self._began, self._seconds, added, dropped)

    def _libraries(self, is_final: bool) -> dict[str, str]:
        """A library that is still loading when the list ends has imported project code."""
        specs = {name: _spec(module) for name, module in sys.modules.copy().items()}
        unfit = {
            name.split(".")[0]
            for name, spec in specs.items()
            if (is_final and getattr(spec, "_initializing", False))
            # pytest wants to be the one that imports its plugins.
            or type(getattr(spec, "loader", None)).__name__ == "AssertionRewritingHook"
            or (getattr(spec, "has_location", False) and self._context.own(spec.origin) is not None)
        }
        return {
            name: self._context.real(spec.origin)
            for name, spec in specs.items()
            if getattr(spec, "has_location", False)
            and spec.name == name
            and not getattr(spec, "_initializing", False)
            and name not in self._loaded_at_start
            and not name.startswith("_mlrepromutate_probe.")
            and name.split(".")[0] not in unfit
        }

    def _is_importing_a_library(self) -> bool:
        frame: Any = sys._getframe()
        while frame and frame.f_code.co_name != "<module>":
            frame = frame.f_back
        is_main = frame is None or frame.f_globals.get("__name__") == "__main__"
        return not is_main and self._context.own(frame.f_code.co_filename) is None


def _spec(module: object) -> Any:
    """Returns the module's spec without making a lazy module load."""
    try:
        return object.__getattribute__(module, "__spec__")
    except AttributeError:
        return None
