"""Gives each source of variation a fixed value, and another one where it is to be varied.

A source is named by a key: its kind, and often the place in the project at which it is used.
"""

from __future__ import annotations

import os

from .context import Context
from .places import Places

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def install(context: Context, settings: dict[str, Any]) -> None:
    holder = Holder(context, settings)
    for name in ("held_entropy", "held_listings", "held_expressions"):
        __import__(name, globals(), level=1).install(holder)


class Holder(Places):
    def __init__(self, context: Context, settings: dict[str, Any]) -> None:
        super().__init__(context)
        self.settings = settings
        self._keys = set(settings["keys"])
        # The tool spells its hash seed with leading zeros. Any other was fixed by the user or a launcher.
        self.controls_hashes = os.environ.get("PYTHONHASHSEED", "").startswith("00")

    def variant(self, key: tuple[Any, ...]) -> int:
        """0 where the source is held. Also logs that it is used."""
        self.context.log("source", key)
        is_listed = key in self._keys or key[:1] in self._keys
        is_varied = not is_listed if self.settings["all_but"] else is_listed
        return int(self.settings["variant"]) if is_varied else 0


def reordered(ordered: list[Any], variant: int) -> list[Any]:
    """Reversing comes first, since it changes the order of every pair."""
    if variant == 1:
        return ordered[::-1]
    if variant:
        places = sorted(range(len(ordered)), key=lambda place: hash((variant, place, len(ordered))) % 8191)
        return [ordered[place] for place in places]
    return ordered
