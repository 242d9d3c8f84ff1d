"""Gives each source of variation a fixed value, and another one where it is to be varied.

A source is named by a key: its kind, and often the file and line at which the project uses it. Each of the
modules held_*.py holds some kinds, and an entry of the table of libraries can hold further ones.
"""

from __future__ import annotations

import os
from typing import Any

from . import held_expressions, held_listings, held_parallel
from .context import Context
from .held_entropy import HeldEntropy
from .libraries import when_imported
from .lineage import Lineage
from .places import Places, kind_of_worker

# A second use is enough to show that a line runs more than once.
_MOST_LOGGED_USES = 2


def install(context: Context, settings: dict[str, Any]) -> None:
    holder = Holder(context, settings)
    holder.entropy.install()
    held_listings.install(holder)
    held_expressions.install(holder)
    held_parallel.install(holder)

    def hold(library: Any, module: Any) -> None:
        if library.generators:
            holder.entropy.hold_global_generator(module.__name__, library.generators)
        if library.hold_sources:
            library.hold_sources(holder, module)

    when_imported(context, settings["libraries"], hold)


class Holder(Places):
    def __init__(self, context: Context, settings: dict[str, Any]) -> None:
        super().__init__(context)
        self.settings = settings
        self.lineage = Lineage(context)
        self.entropy = HeldEntropy(self)
        # The tool spells its hash seed with leading zeros. Any other was fixed by the user or a launcher.
        self.controls_hashes = os.environ.get("PYTHONHASHSEED", "").startswith("00")
        self._keys = set(settings["keys"])
        self._uses: dict[tuple[Any, ...], int] = {}

    def variant(self, key: tuple[Any, ...]) -> int:
        """0 where the source is held, and otherwise which of its other values it gets."""
        self.context.log("source", key)
        is_listed = key in self._keys or key[:3] in self._keys or key[:1] in self._keys
        is_varied = not is_listed if self.settings["all_but"] else is_listed
        return int(self.settings["variant"]) if is_varied else 0

    def log_use(
        self, key: tuple[Any, ...], frame: Any, library: str = "", seed_parameter: tuple[str, str] = ("", "")
    ) -> None:
        """Says how the project came to use a source, which decides how it can be mended."""
        counted = key, next(self.places(frame), None), os.getpid()
        self._uses[counted] = self._uses.get(counted, 0) + 1
        if self._uses[counted] <= _MOST_LOGGED_USES:
            stack = tuple(self.places(frame))
            self.context.write("use", key, stack, kind_of_worker(), os.getpid(), library, *seed_parameter)

    def in_order(self, ordered: list[Any], key: tuple[Any, ...]) -> list[Any]:
        """Returns the items in their order if the source is held, and in another order if it is varied."""
        variant = self.variant(key)
        if variant == 0:
            return ordered
        if variant == 1:
            # Reversing comes first, since it changes the order of every pair.
            return ordered[::-1]
        places = sorted(range(len(ordered)), key=lambda place: hash((variant, place, len(ordered))) % 8191)
        # Each interpreter has a hash seed of its own, so two scripts may not agree on the order of one set.
        if key[0] == "set" and self.lineage.earlier_interpreters % 2:
            places.reverse()
        return [ordered[place] for place in places]
