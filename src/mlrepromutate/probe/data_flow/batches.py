"""Logs the batch sizes of a run and what happened under them, and changes those that the tool has chosen."""

from __future__ import annotations

import ast
import sys
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from ..places import Places

if TYPE_CHECKING:
    from .watched_call import WatchedCall

_scope_of = lru_cache(maxsize=None)(ast.literal_eval)


class Batches:
    def __init__(self, project: Places, settings: dict[str, Any]) -> None:
        self._project, self._log = project, project.context.log
        self._chosen = set(settings["resized"])
        self._made: set[int] = set()
        self._loaders_of_line: dict[Any, int] = {}
        # The loaders whose iterators have given a batch and have not ended.
        self._running: dict[int, Any] = {}
        self._steps, self._losses = 0, 0.0
        self._last_rows: Any = None
        self._random_state: Any = None

    def in_code(self, key: str, size: Any, frame: Any) -> Any:
        if type(size) is not int:
            return size
        scope = _scope_of(key)
        callers = () if scope[0] == "setting" else tuple(self._project.places(frame))[1:]
        if scope[0] == "setting":
            self._log("setting_used", scope[4], next(self._project.places(frame)))
        return self._size((*scope, callers), size)

    def _size(self, use: tuple[Any, ...], size: int) -> int:
        """Batches of a divisor are even wherever the project's are, so a mean that was exact stays so."""
        self._log("batch_size", use, size)
        # A setting may be handed on under another such name, and is made smaller only once.
        if use not in self._chosen or (use[0] == "setting" and size in self._made):
            return size
        smaller = next((size // factor for factor in range(2, size + 1) if size % factor == 0), size)
        self._made.add(smaller)
        self._log("resized", use, size, smaller)
        return smaller

    def on_loader(self, call: WatchedCall) -> None:
        stack = tuple(self._project.places(sys._getframe(1)))
        size = call.arguments[2] if len(call.arguments) > 2 else call.named.get("batch_size")
        if not stack or type(size) is not int:
            call.run()
            return
        count = self._loaders_of_line[stack] = self._loaders_of_line.get(stack, 0) + 1
        use = ("loader", *stack[0], stack[0][1], str(count), stack[1:])
        if len(call.arguments) > 2:
            call = call._replace(arguments=(*call.arguments[:2], self._size(use, size), *call.arguments[3:]))
        else:
            call.named["batch_size"] = self._size(use, size)
        call.run()
        with suppress(AttributeError):
            call.arguments[0].batch_sampler.mlrepromutate_use = use

    def on_next_batch(self, call: WatchedCall) -> Any:
        iterator = call.arguments[0]
        try:
            batch = call.run()
        except StopIteration:
            self._running.pop(id(iterator), None)
            self._random_state = None
            raise
        use = getattr(getattr(iterator, "_index_sampler", None), "mlrepromutate_use", None)
        if use:
            self._running[id(iterator)] = use
        return batch

    def on_backward(self, call: WatchedCall) -> Any:
        for use in self._running.values():
            self._log("under_loader", use, "training", ())
        with suppress(Exception):
            self._steps += 1
            self._losses += float(call.arguments[0].detach().sum())
            if self._steps % (1 + self._steps // 50) == 0:
                self._log("trained_so_far", self._steps, repr(self._losses))
        self._random_state = None
        return call.run()

    def forward(self, call: WatchedCall, stack: tuple[Any, ...]) -> Any:
        """Runs a call of a whole model that is not known to be part of its training."""
        model, rows = call.arguments[:2]
        torch, use = sys.modules["torch"], ("call", *stack[0], stack[0][1], "", stack[1:])
        before = torch.get_rng_state()
        output = _in_evaluation_mode(model, call) if use in self._chosen else call.run()
        with suppress(Exception):
            draws = not torch.equal(before, torch.get_rng_state())
            normalises = any(one.training and "BatchNorm" in type(one).__name__ for one in model.modules())
            is_sampled = draws and rows is self._last_rows
            self._last_rows = rows
            mode = "sampling" if is_sampled or (draws and not model.training) else ""
            mode = mode or ("training mode" if draws or normalises else "evaluation mode")
            self._log("model_call", use, mode)
            for loader in list(self._running.values())[-1:]:
                self._log("under_loader", loader, "prediction", stack)
            # Between two batches, only random changes to the data draw numbers.
            if self._random_state is not None and not torch.equal(self._random_state, before):
                self._log("model_call", use, "sampling")
            self._random_state = torch.get_rng_state() if self._running else None
        return output


def _in_evaluation_mode(model: Any, call: WatchedCall) -> Any:
    in_training = [one for one in model.modules() if one.training]
    for one in in_training:
        one.training = False
    try:
        return call.run()
    finally:
        for one in in_training:
            one.training = True
