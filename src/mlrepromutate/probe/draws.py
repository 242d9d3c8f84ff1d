"""Notices, by its state, that a global generator was drawn from; and that torch ran dropout."""

from __future__ import annotations

import marshal
import sys
from typing import Any

from .places import Places, frames_from

_MOST_PLACES = 16


class DrawWatcher:
    def __init__(self, project: Places, rejoin: tuple[Any, ...] | None) -> None:
        self._project, self._rejoin = project, rejoin or ()
        self._generators: dict[str, tuple[Any, Any]] = {}
        self._states: dict[str, Any] = {}
        self._places: dict[str, set[tuple[str, int]]] = {}
        after_import = project.context.after_import
        after_import("random", lambda random: self._watch("random", random.getstate, random.setstate))
        after_import("numpy.random", self._watch_numpy)
        after_import("torch", self._watch_torch)

    def look(self, frame: Any, statement: tuple[str, int] | None) -> None:
        """Logs the first draw of each statement, with the stack and the state after it."""
        for generator, (get_state, set_state) in self._generators.items():
            places = self._places[generator]
            if len(places) >= _MOST_PLACES or (state := get_state()) == self._states[generator]:
                continue
            self._states[generator] = state
            stack = list(self._project.places(frame))
            if not stack or (place := statement or stack[0]) in places:
                continue
            places.add(place)
            self._project.context.write("draw", generator, (place, *stack[1:]), marshal.dumps(state, 2))
            # From here on the generator goes on as in the held run, so only the draws up to here are varied.
            if self._rejoin[:2] == (generator, place):
                self._states[generator] = marshal.loads(self._rejoin[2])
                set_state(self._states[generator])

    def _watch(self, generator: str, get_state: Any, set_state: Any) -> None:
        self._states[generator], self._places[generator] = get_state(), set()
        self._generators = {**self._generators, generator: (get_state, set_state)}

    def _watch_numpy(self, random: Any) -> None:
        def get_state() -> tuple[Any, ...]:
            name, key, *rest = random.get_state()
            return name, key.tobytes(), *rest

        def set_state(state: tuple[Any, ...]) -> None:
            random.set_state((state[0], sys.modules["numpy"].frombuffer(state[1], "uint32"), *state[2:]))

        self._watch("numpy", get_state, set_state)

    def _watch_torch(self, torch: Any) -> None:
        def set_state(state: bytes) -> None:
            torch.set_rng_state(torch.tensor(list(state), dtype=torch.uint8, device="cpu"))

        self._watch("torch", lambda: bytes(torch.get_rng_state().tolist()), set_state)
        call, backward = torch.nn.modules.dropout._DropoutNd.__call__, torch.autograd.backward

        def note_dropout(layer: Any, *arguments: Any, **named: Any) -> Any:
            if (
                layer.training
                and layer.p
                and ("dropout", torch.is_grad_enabled()) not in self._project.context.logged
            ):
                self._note_dropout(torch)
            return call(layer, *arguments, **named)

        def note_backward(*arguments: Any, **named: Any) -> Any:
            self._project.context.log("backward")
            return backward(*arguments, **named)

        torch.nn.modules.dropout._DropoutNd.__call__, torch.autograd.backward = note_dropout, note_backward

    def _note_dropout(self, torch: Any) -> None:
        """Also logs the line that called the whole model, and the model's name there."""
        self._project.context.log("dropout", torch.is_grad_enabled())
        frames = list(frames_from(sys._getframe(2)))
        calls = [index for index, frame in enumerate(frames) if frame.f_code.co_name == "_call_impl"]
        if not calls:
            return
        model = frames[calls[-1]].f_locals["self"]
        for frame in frames[calls[-1] :]:
            if (name := self._project.name_of(frame.f_code.co_filename)) is not None:
                names = [
                    key for key, value in {**frame.f_globals, **frame.f_locals}.items() if value is model
                ]
                stack = tuple(self._project.places(frames[0]))
                self._project.context.log(
                    "training_mode", torch.is_grad_enabled(), stack, (name, frame.f_lineno), tuple(names)
                )
                return
