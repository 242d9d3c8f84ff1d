"""Notices a draw from a global generator by the change in its state."""

from __future__ import annotations

import marshal
import os
from functools import partial
from typing import Any

from .libraries import when_imported
from .libraries._library import Generators
from .places import Places, kind_of_worker

_MOST_PLACES = 16


class _Watched:
    def __init__(self, generators: Generators, module: Any) -> None:
        self.get_state = partial(generators.get_global_state, module)
        self.set_state = partial(generators.set_global_state, module)
        self.last_state = self.get_state()
        # The statements whose first draw has been logged.
        self.places: set[tuple[str, int]] = set()


class DrawWatcher:
    def __init__(self, project: Places, settings: dict[str, Any]) -> None:
        self._project, self._rejoin = project, settings["rejoin"]
        self._watched: dict[str, _Watched] = {}
        when_imported(project.context, settings["libraries"], self._watch)
        project.context.on_event("mlrepromutate.reseeded", self._overlook_new_states)

    def look(self, frame: Any, statement: tuple[str, int] | None) -> None:
        """Logs the first draw of each statement, with the stack and the state after it."""
        context = self._project.context
        for library, generator in list(self._watched.items()):
            if len(generator.places) >= _MOST_PLACES:
                continue
            state = generator.get_state()
            if state == generator.last_state:
                continue
            generator.last_state = state
            stack = list(self._project.places(frame))
            if not stack or (place := statement or stack[0]) in generator.places:
                continue
            generator.places.add(place)
            is_seeded = ("seeded", library) in context.logged
            where = (place, *stack[1:]), kind_of_worker(), os.getpid()
            context.write("draw", library, *where, marshal.dumps(state, 2), is_seeded)
            if self._rejoin and tuple(self._rejoin[:2]) == (library, place):
                # From here on the generator goes on as in the held run, so only earlier draws are varied.
                generator.last_state = marshal.loads(self._rejoin[2])
                generator.set_state(generator.last_state)

    def _watch(self, library: Any, package: Any) -> None:
        def watch(module: Any) -> None:
            self._watched[package.__name__] = _Watched(library.generators, module)
            if hasattr(os, "register_at_fork"):
                os.register_at_fork(after_in_child=self._overlook_new_states)

        self._project.context.after_import(library.generators.module, watch)

    def _overlook_new_states(self) -> None:
        """Takes the new states as given, since the reseeding for a new process or task is not a draw."""
        for generator in self._watched.values():
            generator.last_state = generator.get_state()
