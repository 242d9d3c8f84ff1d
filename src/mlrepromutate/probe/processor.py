"""In a run that imitates an older processor, logs whether each library really computes as that one would."""

from __future__ import annotations

import atexit

from . import libraries
from .context import Context

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def install(context: Context, settings: dict[str, Any]) -> None:
    def ask(library: Any, module: Any) -> None:
        try:
            is_held = library.is_held_to(module, settings["instructions"])
        except Exception:
            is_held = False  # This version of the library cannot be asked.
        context.log("imitated", library.name, is_held)

    def ask_now_and_at_exit(library: Any, module: Any) -> None:
        ask(library, module)
        atexit.register(ask, library, module)

    libraries.when_imported(context, settings["libraries"], ask_now_and_at_exit)
