"""Records which candidates execute, by marking their statements in memory as Python compiles them."""

from __future__ import annotations

import ast
import builtins
import os
import re
import sys
from typing import Any

from .compiling import rewrite, text_of
from .context import Context
from .marking import HIT, SEEN, Marker

# pytest sets it for each test, and the test's child processes inherit it.
_TEST_VARIABLE = "PYTEST_CURRENT_TEST"


def install(context: Context, settings: dict[str, Any]) -> None:
    recorder = _Recorder(context, dict(settings["sites"]))
    rewrite(context, recorder.applies_to, recorder.mark)
    context.on_event("exec", recorder.on_exec)
    context.on_event("os.putenv", recorder.on_variable)
    context.on_event("os.unsetenv", recorder.on_variable)
    context.after_import("inspect", recorder.watch_source_readers)
    vars(builtins).update({SEEN: recorder.seen, HIT: recorder.hit})


class _Recorder:
    def __init__(self, context: Context, sites: dict[str, list[Any]]) -> None:
        self._context, self._sites = context, sites
        named = [site for its_sites in sites.values() for site in its_sites]
        self._constants = {name for _, _, _, kind, name in named if kind == "constant"}
        self._fields = {name for _, _, _, kind, name in named if kind == "field"}
        self._mentions = _mention_pattern(self._constants, self._fields)
        self._applies: dict[str, bool] = {}
        self._marks: dict[str, list[tuple[int, str]]] = {}
        self._calls: dict[str, list[ast.Call]] = {}
        self._overriding: dict[tuple[object, int, str], bool] = {}
        self._test = os.environ.get(_TEST_VARIABLE, "")
        self.seen: set[str] = set()

    def applies_to(self, path: str) -> bool:
        """Whether the file holds a candidate, or may use a constant that is one."""
        own = self._context.own(path)
        if own is None:
            return False
        if own not in self._applies:
            self._applies[own] = own in self._sites or self._mentions_a_candidate(path)
        return self._applies[own]

    def mark(self, tree: Any, path: str) -> None:
        own = str(self._context.own(path))
        marker = Marker(own, self._sites.get(own, []), self._constants, self._fields, text_of(path))
        for key in marker.mark(tree):
            self._context.log("unmarked", key)
        for key in marker.defaults:
            self._context.log("default", key)
        self._marks[own] = marker.marks

    def hit(
        self,
        key: str,
        parameter: str = "",
        position: int | None = None,
        argument: object = None,
        default: object = None,
    ) -> None:
        """The further arguments come with the mark of a parameter's default."""
        if type(argument) is not type(default) or argument != default:
            return
        if parameter and self._caller_gives(sys._getframe(1), parameter, position):
            return
        self.seen.add(key)
        self._context.log("hit", key, self._test.rpartition(" (")[0])

    def on_exec(self, code: Any) -> None:
        own = self._context.own(code.co_filename)
        if own in self._sites and own not in self._marks:
            self._context.log("unmarked", own)

    def on_variable(self, name: bytes | str, value: bytes | str = "") -> None:
        if os.fsdecode(name) == _TEST_VARIABLE:
            self._test = os.fsdecode(value)
            self.seen.clear()

    def watch_source_readers(self, inspect: Any) -> None:
        """TorchScript and its like fetch a function's source and compile that, so its marks never run."""
        read_lines = inspect.getsourcelines

        def getsourcelines(thing: Any) -> Any:
            lines, first = read_lines(thing)
            own = self._context.own(inspect.getsourcefile(inspect.unwrap(thing)) or "<")
            for line, key in self._marks.get(own or "", ()):
                if first <= line < first + len(lines):
                    self._context.log("unmarked", key)
            return lines, first

        inspect.getsourcelines = getsourcelines

    def _mentions_a_candidate(self, path: str) -> bool:
        return self._mentions is not None and self._mentions.search(text_of(path)) is not None

    def _caller_gives(self, frame: Any, parameter: str, position: int | None) -> bool:
        """Whether the source of the call shows an argument for this parameter. In doubt, returns False."""
        caller = frame.f_back
        if caller is None or self._context.own(caller.f_code.co_filename) is None:
            return False
        place = (caller.f_code, caller.f_lasti, parameter)
        if place not in self._overriding:
            calls = self._calls_of(frame, caller)
            if position is not None and frame.f_code.co_varnames[0] in ("self", "cls"):
                position -= 1
            self._overriding[place] = bool(calls) and all(_gives(call, parameter, position) for call in calls)
        return self._overriding[place]

    def _calls_of(self, frame: Any, caller: Any) -> list[ast.Call]:
        """The calls on the caller's line that name the frame's function."""
        name, path = frame.f_code.co_name, caller.f_code.co_filename
        if name == "__init__":
            name = type(frame.f_locals.get("self")).__name__
        if path not in self._calls:
            try:
                nodes = list(ast.walk(ast.parse(text_of(path).lstrip("\ufeff"))))
            except (SyntaxError, ValueError):
                nodes = []
            self._calls[path] = [node for node in nodes if isinstance(node, ast.Call)]
        return [
            call
            for call in self._calls[path]
            if call.lineno <= caller.f_lineno <= (call.end_lineno or call.lineno)
            and name in (getattr(call.func, "id", None), getattr(call.func, "attr", None))
        ]


def _gives(call: ast.Call, parameter: str, position: int | None) -> bool:
    if any(keyword.arg == parameter for keyword in call.keywords):
        return True
    is_unpacked = any(isinstance(argument, ast.Starred) for argument in call.args)
    return position is not None and not is_unpacked and position < len(call.args)


def _mention_pattern(constants: set[str], fields: set[str]) -> re.Pattern[str] | None:
    patterns = []
    if constants:
        name = rf"(?:{'|'.join(constants)})\b"
        patterns += [rf"import\s+(?:\*|\([^)]*\b{name}|.*\b{name})", rf"\.(?<!self\.){name}"]
    if fields:
        patterns.append(rf"\.(?:{'|'.join(fields)})\b")
    return re.compile("|".join(patterns)) if patterns else None
