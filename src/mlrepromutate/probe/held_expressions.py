"""Holds the clock and the order of sets, by wrapping the project's own expressions. Libraries see neither."""

from __future__ import annotations

import ast
import builtins
import datetime
import sys
import time
import zlib
from typing import TYPE_CHECKING, Any

from .compiling import OwnCode, rewrite

if TYPE_CHECKING:
    from .holding import Holder

_CLOCK, _ORDER = "_mlrepromutate_clock", "_mlrepromutate_order"
_TIMERS = ("time", "perf_counter", "monotonic", "process_time")
_CLOCK_NAMES = {
    *_TIMERS, *(f"{name}_ns" for name in _TIMERS), "default_timer", "now", "utcnow", "today", "sleep",
    "localtime", "gmtime", "strftime",
}  # fmt: skip
# This is a little more than a day and an hour, so that minutes, seconds and their fractions differ too.
_A_DAY_AND_AN_HOUR = 90_061 + 317 / 1024
_ITERATING = {
    "list", "tuple", "enumerate", "zip", "iter", "map", "filter", "fromkeys", "join", "extend", "product",
    "combinations", "permutations", "islice", "chain",
}  # fmt: skip
# For these, the order decides between ties, which arise only with a `key` argument.
_CHOOSING = {"max", "min", "sorted"}
_NEVER_SETS = (
    ast.List,
    ast.Tuple,
    ast.ListComp,
    ast.GeneratorExp,
    ast.Constant,
    ast.Starred,
    ast.Lambda,
    ast.Dict,
)


def install(holder: Holder) -> None:
    def change(tree: Any, path: str) -> None:
        ast.fix_missing_locations(_Wrapper(str(holder.name_of(path)), path).visit(tree))

    def order(value: Any, *place: Any) -> Any:
        if type(value) not in (set, frozenset) or len(value) < 2:
            return value
        if hasattr(next(iter(value)), "_mlrepromutate_turn"):
            # These are futures, as `concurrent.futures.wait` returns them.
            futures = sorted(value, key=lambda future: future._mlrepromutate_turn)
            return holder.in_order(futures, ("gathering", *place[:2]))
        if not (holder.controls_hashes and any(map(_is_hashed_as_text, value))):
            return value
        return holder.in_order(sorted(value, key=repr), ("set", *place))

    rewrite(holder.context, lambda path: holder.name_of(path) is not None, change)
    vars(builtins).update({_CLOCK: _Clock(holder).in_place_of, _ORDER: order})


def _is_hashed_as_text(member: Any) -> bool:
    if type(member) is tuple:
        return any(map(_is_hashed_as_text, member))
    return isinstance(member, (str, bytes)) or type(member).__module__.startswith("pathlib")


class _Wrapper(OwnCode):
    """Passes what is iterated over through `order`, and functions named like clocks through the clock."""

    def __init__(self, name: str, path: str) -> None:
        super().__init__(path)
        self._name, self._clock_names = name, set(_CLOCK_NAMES)

    def visit_ImportFrom(self, node: ast.ImportFrom) -> Any:
        self._clock_names.update(
            alias.asname for alias in node.names if alias.asname and alias.name in _CLOCK_NAMES
        )
        return node

    def visit_For(self, node: Any) -> Any:
        self.generic_visit(node)
        node.iter = self._ordered(node.iter)
        return node

    visit_comprehension = visit_For

    def visit_Starred(self, node: ast.Starred) -> Any:
        self.generic_visit(node)
        node.value = self._ordered(node.value) if isinstance(node.ctx, ast.Load) else node.value
        return node

    def visit_Call(self, node: ast.Call) -> Any:
        self.generic_visit(node)
        name = _called_name(node)
        if name in _ITERATING:
            count = 1 if name == "fromkeys" else len(node.args)
            node.args[:count] = map(self._ordered, node.args[:count])
        elif (
            name in _CHOOSING
            and len(node.args) == 1
            and any(keyword.arg == "key" for keyword in node.keywords)
        ):
            node.args[0] = self._ordered(node.args[0])
        elif name in self._clock_names:
            node.func = self.call(_CLOCK, node.func)
        return node

    def _ordered(self, node: Any) -> Any:
        if isinstance(node, _NEVER_SETS) or _called_name(node) in ("range", "sorted", "items", *_ITERATING):
            return node
        return self.call(
            _ORDER, node, self._name, node.lineno, node.col_offset, node.end_lineno, node.end_col_offset
        )


def _called_name(node: Any) -> str | None:
    function = getattr(node, "func", None)
    return getattr(function, "id", None) or getattr(function, "attr", None)


class _Clock:
    """A clock that moves with each reading and sleep. Varied, it shows another day and runs twice as fast."""

    def __init__(self, holder: Holder) -> None:
        self._holder = holder
        # By the name of a process or task, the seconds that have passed there.
        self._elapsed: dict[str, float] = {}

    def in_place_of(self, function: Any) -> Any:
        """Returns the held version of a clock's function, and any other function as it is."""
        name, owner = getattr(function, "__name__", ""), getattr(function, "__self__", None)
        is_date = isinstance(owner, type) and issubclass(owner, datetime.date)
        if not (is_date or owner is time) or name not in _CLOCK_NAMES:
            return function

        def held(*arguments: Any, **named: Any) -> Any:
            if name == "sleep":
                self._advance(round(float(arguments[0]) * 1024) / 1024)
                return function(*arguments)
            is_given_a_moment = not is_date and len(arguments) > (1 if name == "strftime" else 0)
            if is_given_a_moment:
                return function(*arguments)
            self._holder.log_use(("clock",), sys._getframe(1))
            return _as_given_by(function, self._now(), arguments, named)

        return held

    def _advance(self, seconds: float) -> float:
        name = self._holder.lineage.name
        self._elapsed[name] = self._elapsed.get(name, _head_start(name)) + seconds
        return self._elapsed[name]

    def _now(self) -> float:
        # Ever larger steps, so that a loop with a time budget ends. Powers of two keep differences exact.
        readings = 1 + self._holder.lineage.count("clock")
        elapsed = self._advance((1 + readings // 64) / 128)
        variant = self._holder.variant(("clock",))
        start = float(self._holder.settings["now"]) - variant * _A_DAY_AND_AN_HOUR
        return start + elapsed * (2 if variant else 1)


def _head_start(name: str) -> float:
    """Returns an offset for this process or task, so that seeds from the clock still differ.

    Interpreters seem to start minutes apart, and their forks and tasks a fraction of a second apart.
    """
    interpreter = name.partition("/")[0]
    return zlib.crc32(interpreter.encode()) % 900 + zlib.crc32(name.encode()) % 2**17 / 2**20


def _as_given_by(function: Any, now: float, arguments: tuple[Any, ...], named: dict[str, Any]) -> Any:
    name, owner = function.__name__, function.__self__
    if name == "strftime":
        return time.strftime(arguments[0], time.localtime(now))
    if name in ("localtime", "gmtime"):
        return function(now)
    if name == "utcnow":
        return owner.fromtimestamp(now, datetime.timezone.utc).replace(tzinfo=None)
    if owner is not time:
        return owner.fromtimestamp(now, *arguments, **named)
    return int(now * 2**20) * 10**9 // 2**20 if name.endswith("_ns") else now
