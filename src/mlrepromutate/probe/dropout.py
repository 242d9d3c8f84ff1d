"""Notices that torch ran dropout in training mode, and whether it ever computed gradients."""

from __future__ import annotations

import sys
from typing import Any, Callable

from .libraries._patching import wrap
from .places import Places, frames_from


def watch_dropout(project: Places, torch: Any) -> None:
    context, dropout_class = project.context, torch.nn.modules.dropout._DropoutNd
    is_compiling = compiling_test(torch)

    def call(layer: Any, *arguments: Any, **named: Any) -> Any:
        if not is_compiling() and layer.training and layer.p:
            has_gradients = torch.is_grad_enabled()
            if ("dropout", has_gradients) not in context.logged:
                context.log("dropout", has_gradients)
                _log_the_models_caller(project, has_gradients)
        # Looked up at each call, since torch.fx replaces this method while it traces.
        return torch.nn.Module.__call__(layer, *arguments, **named)

    def backward(original: Any, /, *arguments: Any, **named: Any) -> Any:
        if not is_compiling():
            context.log("backward")
        return original(*arguments, **named)

    dropout_class.__call__ = call
    wrap(torch.autograd, "backward", backward)


def compiling_test(torch: Any) -> Callable[[], bool]:
    """A function that is true only while torch.compile reads the code, so that it can skip a branch."""
    return getattr(getattr(torch, "compiler", None), "is_compiling", bool)


def _log_the_models_caller(project: Places, has_gradients: bool) -> None:
    """Logs the line that called the whole model, and the names that the model has there."""
    frames = list(frames_from(sys._getframe(1)))
    module_calls = [index for index, frame in enumerate(frames) if frame.f_code.co_name == "_call_impl"]
    if not module_calls:
        return
    outermost = frames[module_calls[-1]]
    for file, frame in project.own_frames(outermost):
        variables = {**frame.f_globals, **frame.f_locals}
        names = tuple(name for name, value in variables.items() if value is outermost.f_locals["self"])
        stack = tuple(project.places(frames[0]))
        project.context.log("training_mode", has_gradients, stack, (file, frame.f_lineno), names)
        return
