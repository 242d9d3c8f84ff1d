"""Watches the calls that fit, predict, score and split. The table of libraries says which those are."""

from __future__ import annotations

import sys
import warnings
import weakref
from contextlib import suppress
from functools import partial
from typing import Any

from .. import libraries
from ..context import Context
from ..libraries._library import DataCall, Library
from ..libraries._patching import wrap, wrap_in_subclasses
from . import vectors
from .batches import Batches
from .gradients import Gradients
from .models import Models, number_in
from .rows import RowSet, hashes_of, repeated_share
from .watched_call import WatchedCall

# The labels of a line are traced back this many times.
_TIMES_TRACED = 3
# A line's scores are logged up to these numbers: where a model made the predictions, and where none is known.
_MOST_SCORES, _MOST_UNLINKED_SCORES = 5000, 300


class CallWatcher:
    def __init__(self, models: Models, batches: Batches, *, follows_labels: bool) -> None:
        self.models, self.batches, self._follows_labels = models, batches, follows_labels
        self._context, self._gradients = models.project.context, Gradients(self)
        # The roles of the calls that are under way. What happens inside a fit is the model's own business.
        self._inside: list[str] = []
        self._rows_of_inner_fits: RowSet | None = None
        self._scoring: WatchedCall | None = None
        self._times: dict[Any, int] = {}
        self._last_labels: dict[Any, int] = {}
        self._packed: Any = weakref.WeakKeyDictionary()

    def watch_libraries(self, context: Context) -> None:
        def watch(library: Library, _module: Any) -> None:
            for known in library.data_calls:
                context.after_import(known.module, partial(self._watch, known))
            if library.after_data_calls:
                library.after_data_calls(context)

        libraries.when_imported(context, libraries.import_names(), watch)

    def _watch(self, known: DataCall, module: Any) -> None:
        name = "on_" + known.role.replace("-", "_")
        handler = next(
            getattr(one, name) for one in (self, self._gradients, self.batches) if hasattr(one, name)
        )

        def wrapper(original: Any, /, *arguments: Any, **named: Any) -> Any:
            return handler(WatchedCall(known, original, arguments, named))

        if not known.owner:
            for function in known.names:
                wrap(module, function, wrapper)
        else:
            wrap_in_subclasses(getattr(module, known.owner), known.names, wrapper)

    # What the handlers share.

    def stack(self) -> tuple[tuple[str, int], ...]:
        return tuple(self.models.project.places(sys._getframe(1)))

    def is_due(self, key: Any, most: int) -> bool:
        self._times[key] = self._times.get(key, 0) + 1
        return self._times[key] <= most

    def note_labels(self, role: str, labels: Any, stack: tuple[Any, ...]) -> int:
        """Has their history logged, and gives their digest. Later calls from a line repeat the last one."""
        key, lineage = (role, stack), self.models.lineage
        if self._follows_labels and vectors.length_of(labels) and self.is_due(key, _TIMES_TRACED):
            vector = lineage.vector_of(labels, sys._getframe(1))
            if vector is None:
                self._times[key] -= 1
            else:
                lineage.mark_as_labels(vector)
                self._last_labels[key] = vector.digest
                self._context.log("label_use", role, stack, lineage.tick(), vector.digest)
        return self._last_labels.get(key, 0)

    def score(self, name: str, labels: Any, output: Any, value: Any = None, metric: Any = None) -> None:
        stack, is_inner = self.stack(), "search" in self._inside
        if not set(self._inside) <= {"search", "cross-validation"}:
            return
        if not self.is_due((name, stack), _MOST_SCORES):
            self._context.log("scores_left_out")
            return
        within = "search" if is_inner or not stack else "cross-validation" if self._inside else ""
        role = "operator" if name in ("Eq", "NotEq", "Sub", "eq", "zip") else "score"
        digest = 0 if within else self.note_labels(role, labels, stack)
        heading = (
            stack,
            self.models.lineage.tick(),
            name,
            role == "operator",
            within,
            digest,
            number_in(value),
        )
        self.models.log_score(heading, labels, output, metric)

    def _run_as(self, role: str, call: WatchedCall) -> Any:
        self._inside.append(role)
        try:
            return call.run()
        finally:
            self._inside.remove(role)

    def _is_outermost(self) -> bool:
        return set(self._inside) <= {"cross-validation"}

    def _data_of(self, call: WatchedCall) -> tuple[Any, Any]:
        rows, labels = call.argument("rows"), call.argument("labels")
        with suppress(TypeError):
            return self._packed.get(rows, (rows, labels))  # type: ignore[no-any-return]
        return rows, labels

    # One handler for each role of the table.

    def on_pack(self, call: WatchedCall) -> Any:
        with suppress(Exception):
            if self._is_outermost():
                self._packed[call.argument("model")] = call.argument("rows"), call.argument("labels")
                self.note_labels("pack", call.argument("labels"), self.stack())
        return call.run()

    def on_fit(self, call: WatchedCall, is_own: bool = False) -> Any:
        model, (rows, labels) = call.argument("model"), self._data_of(call)
        if not self._is_outermost():
            with suppress(Exception):
                self.models.forget(model if model is not None else self)
                if self._inside[-1:] == ["own fit"] and self._rows_of_inner_fits is not None:
                    self._rows_of_inner_fits.add(hashes_of(rows)[:])
            return self._run_as("fit", call)
        stack, digest, is_model = self.stack(), 0, model is None or _predicts_labels(model)
        is_search = is_model and hasattr(model, "cv") and hasattr(model, "refit")
        with suppress(Exception):
            role = "search" if is_search else "fit" if is_model else "transformer"
            digest = 0 if self._inside else self.note_labels(role, labels, stack)
            self._rows_of_inner_fits = RowSet() if is_own else None
        result = self._run_as("search" if is_search else "own fit" if is_own else "fit", call)
        with suppress(Exception):
            if is_model:
                self._note_fit(call, result if model is None else model, stack, digest)
            if is_search and hasattr(model, "best_score_"):
                tries = tuple(filter(None, map(number_in, model.cv_results_["mean_test_score"])))
                self._context.write("search", stack, number_in(model.best_score_), tries)
        return result

    def _note_fit(self, call: WatchedCall, model: Any, stack: tuple[Any, ...], digest: int) -> None:
        self.models.forget(model)
        rows, labels = self._data_of(call)
        hashes = hashes_of(rows)
        is_used = vectors.numpy().ones(len(hashes), bool)
        if vectors.length_of(labels) != len(hashes) or call.named.get("validation_split"):
            return
        if call.named.get("sample_weight") is not None:
            is_used = vectors.as_array(call.named["sample_weight"]) != 0
        # The project's own `fit` may hold rows out, and hand only the others to a library.
        if self._rows_of_inner_fits and self._rows_of_inner_fits.has(hashes).any():
            is_used &= self._rows_of_inner_fits.has(hashes)
        training = self.models.start_training(model, stack, digest)
        training.repeated_share = repeated_share(hashes)
        self.models.train(training, hashes, labels, self.models.groups_of(rows), is_used)

    def on_predict(self, call: WatchedCall) -> Any:
        is_outermost, output = self._is_outermost(), self._run_as("predict", call)
        with suppress(Exception):
            if is_outermost:
                asked = self._scoring or call
                training = self.models.training_of(asked.argument("model"))
                self.models.predict(training, self._data_of(asked)[0], output, self.stack())
        return output

    def on_score(self, call: WatchedCall) -> Any:
        """A pipeline has its last step predict, on other rows than those that it was given."""
        if self._scoring or not self._is_outermost():
            return call.run()
        self._scoring = call
        try:
            return call.run()
        finally:
            self._scoring = None

    def on_own_method(self, role: str, method: Any, arguments: Any, named: Any) -> Any:
        call = WatchedCall(DataCall(role, "", (), ("model", "rows", "labels")), method, arguments, named)
        if "numpy" not in sys.modules or not vectors.length_of(call.argument("rows")):
            return call.run()
        return self.on_fit(call, is_own=True) if role == "fit" else self.on_predict(call)

    def on_metric(self, call: WatchedCall) -> Any:
        labels, output = call.argument("labels"), call.argument("output")

        def on_some_rows(rows: Any) -> Any:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                some = call._replace(arguments=(vectors.take(labels, rows), vectors.take(output, rows)))
                return self._run_as("metric", some)

        value = self._run_as("metric", call)
        with suppress(Exception):
            self.score(call.original.__name__, labels, output, value, on_some_rows)
        return value

    def on_evaluation(self, call: WatchedCall) -> Any:
        """A call that predicts and scores at once, and does not show its predictions."""
        with suppress(Exception):
            if not self._inside:
                self.note_labels("evaluation", call.argument("labels"), self.stack())
        return self._run_as("metric", call)

    def on_operator(self, name: str, one: Any, other: Any, result: Any, frame: Any) -> None:
        """Of the two sides, the labels are the one that no model predicted, or else the older one."""
        length = vectors.length_of(one)
        if length != vectors.length_of(other) or not all(map(_is_column, (one, other))):
            return
        if getattr(result, "requires_grad", False):
            labels = other if one.requires_grad else one
            self._gradients.note_loss(name, labels, one if labels is other else other, result)
            return
        site = (name, frame.f_code, frame.f_lineno)
        if (
            not self.is_due(site, _MOST_SCORES)
            or self._times.get((site, "unlinked"), 0) > _MOST_UNLINKED_SCORES
        ):
            self._context.log("scores_left_out")
            return
        # Where every prediction is right, both sides equal it, and it does not matter which is which.
        if self.models.prediction_in(one, is_exact=True):
            self.score(name, other, one)
        elif self.models.prediction_in(other, is_exact=True):
            self.score(name, one, other)
        elif length >= vectors.SHORTEST and self.is_due((site, "unlinked"), _MOST_UNLINKED_SCORES):
            if self._follows_labels and self.is_due((site, "age"), _TIMES_TRACED):
                self._last_labels[site] = self._age(one, frame) <= self._age(other, frame)
            self.score(name, *((one, other) if self._last_labels.get(site) else (other, one)))

    def _age(self, value: Any, frame: Any) -> tuple[float, float]:
        vector = self.models.lineage.vector_of(value, frame)
        return (self.models.lineage.age_of(vector), vector.made_at) if vector else (float("inf"), 0)

    def on_cross_validation(self, call: WatchedCall) -> Any:
        if self._inside:
            return call.run()
        stack, digest = self.stack(), 0
        with suppress(Exception):
            digest = self.note_labels("cross-validation", call.argument("labels"), stack)
            self.models.groups_of(call.argument("rows"))
        result = self._run_as("cross-validation", call)
        with suppress(Exception):
            self.models.note_training()
            if call.original.__name__.endswith("predict"):
                self.models.predict(None, call.argument("rows"), result, stack)
            else:
                scores = result["test_score"] if isinstance(result, dict) else result
                self._context.write("cross_validated", stack, digest, number_in(scores.mean()))
        return result

    def on_split(self, call: WatchedCall) -> Any:
        with suppress(Exception):
            if self._is_outermost():
                self.models.groups_of(call.arguments[0])
        parts = call.run()
        with suppress(Exception):
            self._note_split(len(parts[0]), len(parts[-1]))
        return parts

    def on_folds(self, call: WatchedCall) -> Any:
        folds = call.run()

        def noted() -> Any:
            for fold in folds:
                with suppress(Exception):
                    self._note_split(len(fold[0]), len(fold[1]))
                yield fold

        return noted() if hasattr(folds, "__next__") else folds

    def _note_split(self, trained: int, held_out: int) -> None:
        stack = self.stack()
        if self._is_outermost() and self.is_due(("split", stack, trained, held_out), 1):
            self._context.log("split", stack, self.models.lineage.tick(), trained, held_out)


def _is_column(value: Any) -> bool:
    shape = getattr(value, "shape", (0,))
    return len(shape) == 1 or tuple(shape[1:]) == (1,)


def _predicts_labels(model: Any) -> bool:
    """Clustering and the search for outliers predict too, but take no notice of labels."""
    kind = type(model)
    if hasattr(kind, "fit_predict") and not hasattr(model, "steps"):
        return False
    try:
        return any(name.startswith("predict") and hasattr(model, name) for name in dir(kind))
    except Exception:
        return False
