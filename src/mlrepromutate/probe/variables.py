"""Logs the names of the environment variables that the project's own code asks for. It only listens."""

from __future__ import annotations

import os
import sys

from .context import Context

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# `getenv`, `get` and `in` all come to `__getitem__` by way of these modules.
_GO_BETWEENS = ("os", "collections.abc", "_collections_abc")
# These ask for every variable, and use none.
_COPIERS = ("copy", "__iter__", "__or__", "__ror__")


def install(context: Context, _settings: object) -> None:
    environment: Any = type(os.environ)
    look_up, list_names = environment.__getitem__, environment.keys
    copying = set()

    def keys(self: Any) -> Any:
        # `dict(os.environ)` goes on to look each of them up, from this very instruction.
        frame = sys._getframe(1)
        copying.add((frame.f_code, frame.f_lasti))
        return list_names(self)

    def watched(self: Any, name: Any) -> Any:
        frame: Any = sys._getframe(1)
        while frame.f_back and frame.f_globals.get("__name__") in _GO_BETWEENS:
            if frame.f_code.co_name in _COPIERS:
                return look_up(self, name)
            frame = frame.f_back
        is_one_name = isinstance(name, str) and (frame.f_code, frame.f_lasti) not in copying
        # The cells of a notebook are in no file of the project.
        is_own = frame.f_globals.get("__name__") == "__main__" or context.own(frame.f_code.co_filename)
        if is_one_name and is_own:
            context.log("variable", name)
        return look_up(self, name)

    environment.__getitem__, environment.keys = watched, keys
