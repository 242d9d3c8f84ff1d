"""Records which candidates execute, by marking their statements in memory as Python compiles them."""

from __future__ import annotations

import ast
import builtins
import gc
import os
import re
import sys
from typing import Any, Callable

from .marking import HIT, SEEN, Marker
from .preload import PreloadRecorder
from .scene import Scene

_TEST_VARIABLE = "PYTEST_CURRENT_TEST"
_FUTURE_FLAGS = 0x1FE0000


class Recorder:
    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._sites: dict[str, list[Any]] = scene.settings["sites"]
        named = [site for sites in self._sites.values() for site in sites]
        self._constants = {name for _, _, _, kind, name in named if kind == "constant"}
        self._fields = {name for _, _, _, kind, name in named if kind == "field"}
        self._mentions = _mention_pattern(self._constants, self._fields)
        self._decided: dict[str, bool] = {}
        self._marked: set[str] = set()
        self._seen: set[str] = set()
        self._test = os.environ.get(_TEST_VARIABLE, "")
        self._preload = PreloadRecorder(scene)
        self._compile = builtins.compile

    def install(self, handlers: dict[str, Callable[..., None]]) -> None:
        watch_exec = handlers["exec"]

        def on_exec(code: Any) -> None:
            watch_exec(code)
            own = self._scene.own(code.co_filename)
            self._preload.note_module(own is not None)
            if own in self._sites and own not in self._marked:
                self._scene.log("unmarked", own)

        handlers.update({"exec": on_exec, "os.putenv": self._on_variable, "os.unsetenv": self._on_variable})
        vars(builtins).update({SEEN: self._seen, HIT: self._hit, "compile": self._compile_marked})

    def instruments(self, path: str) -> bool:
        """Whether the file holds a candidate, or may use a constant that is one."""
        own = self._scene.own(path)
        if own is None:
            return False
        if own not in self._decided:
            self._decided[own] = own in self._sites or bool(
                self._mentions and self._mentions.search(_text(path))
            )
        return self._decided[own]

    def _hit(self, key: str, argument: object = None, default: object = None) -> None:
        if type(argument) is type(default) and argument == default:
            self._seen.add(key)
            self._scene.log("hit", key, self._test.rpartition(" (")[0])
            self._preload.stop()

    def _on_variable(self, name: bytes | str, value: bytes | str = "") -> None:
        if os.fsdecode(name) == _TEST_VARIABLE:
            self._test = os.fsdecode(value)
            self._seen.clear()
        elif not os.fsdecode(name).startswith("PYTEST_"):
            self._preload.note_variable()

    def _compile_marked(
        self,
        source: Any,
        filename: Any,
        mode: str,
        flags: int = 0,
        dont_inherit: bool = False,
        optimize: int = -1,
        **named: Any,
    ) -> Any:
        if not dont_inherit:
            flags |= sys._getframe(1).f_code.co_flags & _FUTURE_FLAGS
        path = os.fsdecode(filename)
        if (
            mode == "exec"
            and not flags & ast.PyCF_ONLY_AST
            and not path.startswith("<")
            and self.instruments(path)
        ):
            return self._compile_with_marks(source, filename, flags, optimize)
        return self._compile(source, filename, mode, flags, True, optimize, **named)

    def _compile_with_marks(self, source: Any, filename: Any, flags: int, optimize: int) -> Any:
        path = os.fsdecode(filename)
        own, was_collecting = str(self._scene.own(path)), gc.isenabled()
        # The tree's many objects would set off full collections of the program's heap.
        gc.disable()
        try:
            tree: Any = self._compile(source, filename, "exec", flags | ast.PyCF_ONLY_AST, True)
            marker = Marker(own, self._sites.get(own, []), self._constants, self._fields, _text(path))
            for key in marker.mark(tree):
                self._scene.log("unmarked", key)
            if marker.defaults:
                self._scene.log("defaults", *sorted(marker.defaults))
            self._marked.add(own)
            return self._compile(tree, filename, "exec", flags, True, optimize)
        finally:
            tree = None
            if was_collecting:
                gc.enable()


def _text(path: str) -> str:
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read()
    except OSError:
        return ""


def _mention_pattern(constants: set[str], fields: set[str]) -> re.Pattern[str] | None:
    patterns = []
    if constants:
        name = rf"(?:{'|'.join(constants)})\b"
        patterns += [rf"import\s+(?:\*|\([^)]*\b{name}|.*\b{name})", rf"\.(?<!self\.){name}"]
    if fields:
        patterns.append(rf"\.(?:{'|'.join(fields)})\b")
    return re.compile("|".join(patterns)) if patterns else None
