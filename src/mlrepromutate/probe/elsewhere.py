"""Runs the program as if on another day, host and account, and using far more time and memory.

A value that moves then is noise, and not something that the program computed; see results/noise.py.
"""

from __future__ import annotations

import datetime
import gc
import os
import sys
import time

from .context import Context
from .stretched import STRETCH, SUBCLASSES, add_subclass, real_value, stretched

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_HOST, _USER = "elsewhere-host", "elsewhere-user"
_DAY = 86_400
# Another year, month, day and hour.
_SHIFT = 523 * _DAY + 5 * 3600
# Even a duration of no time at all, printed in days, has to move.
_JUMP = 2 * _DAY + 3723
# Maps each function that turns a time into parts or text to the position of its argument for the time.
_CONVERTERS = {"localtime": 0, "gmtime": 0, "ctime": 0, "asctime": 0, "strftime": 1}


def install(context: Context, settings: dict[str, bool]) -> None:
    """A gentle run is for a program that failed otherwise: only its own code sees the other clock."""
    is_gentle = settings["is_gentle"]
    if not is_gentle:
        for plain in (float, int, datetime.datetime, datetime.timedelta):
            add_subclass(plain)
        context.after_import("yaml", _teach_yaml)
        _change_host_and_user(context)
        _change_memory(context)
    _Clock(context, is_gentle).install()


class _Function:
    """Stands in for a built-in function. Unlike one in Python, it does not bind as a class's attribute."""

    def __init__(self, original: Any, call: Callable[..., Any]) -> None:
        self.__name__ = self.__qualname__ = original.__name__
        self.__module__, self._call = original.__module__, call

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self._call(sys._getframe(1), *arguments, **named)

    def __reduce__(self) -> str:
        return str(self.__name__)


def _is_the_projects(context: Context, frame: Any) -> bool:
    path = frame.f_code.co_filename
    return frame.f_globals.get("__name__") == "__main__" or context.own(path) is not None


class _Clock:
    def __init__(self, context: Context, is_gentle: bool) -> None:
        self._context, self._is_gentle = context, is_gentle
        self._real_time, self._real_localtime = time.time, time.localtime
        self._began, self._ahead = time.time(), 0.0
        # How often each place in the code has read a clock.
        self._readings: dict[tuple[str, int, int], int] = {}

    def install(self) -> None:
        for name in ("time", "perf_counter", "process_time", "thread_time", "monotonic"):
            for suffix, per_second in (("", 1), ("_ns", 10**9)):
                if hasattr(time, name + suffix):
                    self._change_timer(name + suffix, per_second)
        for name, place in _CONVERTERS.items():
            self._change_converter(name, place)
        sleep = time.sleep
        vars(time)["sleep"] = _Function(sleep, lambda _, seconds: sleep(real_value(seconds)))
        self._change_datetime()

    def _is_changed_for(self, frame: Any, name: str) -> bool:
        # Libraries hand the monotonic clock's values to the system, as timeouts.
        is_for_all = not (self._is_gentle or name.startswith("monotonic"))
        return is_for_all or _is_the_projects(self._context, frame)

    def _advance(self, frame: Any) -> None:
        """Moves the clock far ahead at each reading. In a loop the steps shrink, or dates would overflow."""
        place = frame.f_code.co_filename, frame.f_code.co_firstlineno, frame.f_lasti
        count = self._readings[place] = self._readings.get(place, 0) + 1
        self._ahead += _JUMP / count

    def _shown_time(self, frame: Any, real: float) -> float:
        self._advance(frame)
        today = self._real_localtime(real)
        while True:
            shown = self._began + _SHIFT + self._ahead + (real - self._began) * STRETCH
            there = self._real_localtime(shown)
            if there.tm_mday != today.tm_mday and there.tm_hour != today.tm_hour:
                return shown
            self._ahead += 3600

    def _change_timer(self, name: str, per_second: int) -> None:
        timer = getattr(time, name)

        def read(frame: Any) -> Any:
            real = timer()
            if not self._is_changed_for(frame, name):
                return real
            if name.startswith("time"):
                shown = self._shown_time(frame, real / per_second) * per_second
            else:
                self._advance(frame)
                shown = real * STRETCH + self._ahead * per_second
            return stretched(type(real)(shown), real)

        setattr(time, name, _Function(timer, read))

    def _change_converter(self, name: str, place: int) -> None:
        converter = getattr(time, name)

        def convert(frame: Any, *arguments: Any) -> Any:
            if len(arguments) != place or not self._is_changed_for(frame, name):
                return converter(*arguments)
            shown = self._shown_time(frame, self._real_time())
            takes_parts = name in ("asctime", "strftime")
            return converter(*arguments, self._real_localtime(shown) if takes_parts else shown)

        setattr(time, name, _Function(converter, convert))

    def _change_datetime(self) -> None:
        """The class is changed in place, since compiled libraries accept no stand-in for it."""

        def moment(kind: Any, zone: Any, frame: Any) -> Any:
            real = self._real_time()
            shown = self._shown_time(frame, real) if self._is_changed_for(frame, "now") else real
            return kind.fromtimestamp(shown, zone), kind.fromtimestamp(real, zone)

        def now(kind: Any, tz: Any = None) -> Any:
            return stretched(*moment(kind, tz, sys._getframe(1)))

        def utcnow(kind: Any) -> Any:
            both = moment(kind, datetime.timezone.utc, sys._getframe(1))
            return stretched(*(one.replace(tzinfo=None) for one in both))

        members = gc.get_referents(vars(datetime.datetime))[0]
        members.update(now=classmethod(now), utcnow=classmethod(utcnow))
        getattr(sys, "_clear_internal_caches", sys._clear_type_cache)()


def _change_host_and_user(context: Context) -> None:
    """Changes them only for the project's code, since libraries connect to the host and cache by user."""

    def change(module: Any, name: str, other: Callable[[Any], Any]) -> None:
        original = getattr(module, name)

        def call(frame: Any, *arguments: Any, **named: Any) -> Any:
            value = original(*arguments, **named)
            return other(value) if _is_the_projects(context, frame) else value

        setattr(module, name, _Function(original, call))

    def change_socket(socket: Any) -> None:
        for name in ("gethostname", "getfqdn"):
            change(socket, name, lambda _: _HOST)

    def change_platform(platform: Any) -> None:
        for name in ("node", "platform", "processor", "release"):
            change(platform, name, lambda _: _HOST)

    context.after_import("socket", change_socket)
    context.after_import("platform", change_platform)
    context.after_import("getpass", lambda getpass: change(getpass, "getuser", lambda _: _USER))
    change(os, "getlogin", lambda _: _USER)
    change(os, "uname", lambda real: type(real)((real[0], _HOST, *real[2:])))


def _change_memory(context: Context) -> None:
    def more(amount: Any) -> Any:
        return stretched((amount + 2**20) * STRETCH, amount)

    def change(owner: Any, name: str, other: Callable[[Any], Any]) -> None:
        original = getattr(owner, name)

        def call(*arguments: Any, **named: Any) -> Any:
            value = original(*arguments, **named)
            return other(value) if _is_the_projects(context, sys._getframe(1)) else value

        setattr(owner, name, call)

    def change_torch(cuda: Any) -> None:
        for name in ("memory_allocated", "max_memory_allocated", "memory_reserved", "max_memory_reserved"):
            change(cuda, name, more)

    def all_more(amounts: Any) -> Any:
        changed = [more(amount) for amount in amounts]
        return amounts._make(changed) if hasattr(amounts, "_make") else type(amounts)(changed)

    context.after_import("resource", lambda resource: change(resource, "getrusage", all_more))
    context.after_import("tracemalloc", lambda module: change(module, "get_traced_memory", all_more))
    context.after_import("psutil", lambda psutil: change(psutil.Process, "memory_info", all_more))
    context.after_import("torch.cuda", change_torch)


def _teach_yaml(yaml: Any) -> None:
    """Registers the stretched types with PyYAML, which looks up a value's exact type and not its bases."""
    for representer in (yaml.representer.SafeRepresenter, yaml.representer.Representer):
        for plain, subclass in SUBCLASSES.items():
            if plain in representer.yaml_representers:
                representer.add_representer(subclass, representer.yaml_representers[plain])
