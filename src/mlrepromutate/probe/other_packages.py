"""Lets the command import other releases of some packages, from folders before the installed ones."""

from __future__ import annotations

import sys

from .context import Context

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def install(_context: Context, settings: dict[str, Any]) -> None:
    installed = [index for index, entry in enumerate(sys.path) if entry.endswith("-packages")]
    place = min(installed, default=len(sys.path))
    sys.path[place:place] = settings["folders"]
