"""Models that learn by gradient descent. A row is trained on once a gradient has passed through its loss."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from . import vectors
from .rows import hashes_of

if TYPE_CHECKING:
    from .calls import CallWatcher
    from .watched_call import WatchedCall


class Forward(NamedTuple):
    model: Any
    rows: Any
    stack: tuple[Any, ...]


class Gradients:
    def __init__(self, calls: CallWatcher) -> None:
        self._calls, self._models = calls, calls.models
        self._depth = 0
        self._last: Forward | None = None
        # The calls of a model that proved to be part of its training. Their scores are training scores.
        self._training_stacks: set[tuple[Any, ...]] = set()

    def on_forward(self, call: WatchedCall) -> Any:
        model, rows = call.argument("model"), call.argument("rows")
        if self._depth or type(model).__name__.endswith("Loss"):
            return call.run()
        # An input with a gradient comes from another part of the model, whose rows count.
        has_rows = vectors.library_of(rows) == "torch" and rows.grad_fn is None and len(call.arguments) > 1
        stack = self._calls.stack() if has_rows else ()
        may_predict = bool(stack) and not (stack in self._training_stacks and model.training)
        self._depth += 1
        try:
            output = self._calls.batches.forward(call, stack) if may_predict else call.run()
        finally:
            self._depth -= 1
        if stack:
            self._last = Forward(model, rows, stack)
        if may_predict:
            with suppress(Exception):
                self._models.predict(self._models.training_of(model), rows, output, stack)
        return output

    def on_loss(self, call: WatchedCall) -> Any:
        loss = call.run()
        with suppress(Exception):
            labels, output = call.argument("labels"), call.argument("output")
            if not loss.requires_grad:
                self._calls.score(call.original.__name__, labels, output, None if loss.ndim else loss)
            elif loss.ndim == 0:
                self.note_loss(call.original.__name__, labels, output, loss)
            else:
                # Rows may yet be masked out of this loss, so it is not known which are trained on.
                self._calls.note_labels("fit", labels, self._calls.stack())
                self._models.note_training()
        return loss

    def note_loss(self, name: str, labels: Any, output: Any, loss: Any) -> None:
        forward, stack = self._last, self._calls.stack()
        if forward and not forward.model.training:
            self._calls.score(name, labels, output)
        digest = self._calls.note_labels("fit", labels, stack) if not forward or forward.model.training else 0

        def on_gradient(gradient: Any) -> None:
            with suppress(Exception):
                self._models.note_training()
                if forward is not None:
                    self._train(forward, stack, digest, labels, gradient)

        loss.register_hook(on_gradient)

    def _train(self, forward: Forward, stack: Any, digest: int, labels: Any, gradient: Any) -> None:
        models, np = self._models, vectors.numpy()
        self._training_stacks.add(forward.stack)
        models.project.context.log("training_call", forward.stack)
        if len(forward.rows) == len(labels):
            training = models.training_of(forward.model) or models.start_training(
                forward.model, stack, digest
            )
            is_used = vectors.as_array(gradient).ravel() != 0 if gradient.ndim else np.ones(len(labels), bool)
            models.train(training, hashes_of(forward.rows), labels, models.groups_of(forward.rows), is_used)

    def on_reset(self, call: WatchedCall) -> Any:
        """After this call a model may have other weights than those that were trained."""
        self._models.forget()
        return call.run()
