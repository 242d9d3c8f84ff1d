"""Keeps the rows on which each model was trained, and logs each score with what is known of its rows."""

from __future__ import annotations

import math
import weakref
from collections import deque
from contextlib import suppress
from typing import Any, Callable, NamedTuple

from ..places import Places
from . import agreement, vectors
from .groups import known
from .lineage import VectorLineage
from .rows import RowSet, hashes_of, likeness_by_chance, repeated_share

_MOST_MODELS = 30
_MOST_BATCHES = 5000


class Training:
    def __init__(self, stack: tuple[Any, ...], labels: int, group_names: int) -> None:
        self.stack, self.labels = stack, labels
        self.rows = RowSet()
        # Those with the label -1, which is either a class or says that the row has none.
        self.rows_of_minus_one = RowSet()
        self.repeated_share = 0.0
        self.groups = [RowSet() for _ in range(group_names)]


class Prediction(NamedTuple):
    stack: tuple[Any, ...]
    training: Training | None
    hashes: Any
    # Digests of the vectors that a metric may get of it.
    digests: frozenset[int]
    groups: list[Any]
    # See `likeness_by_chance`.
    chance: float
    has_unique_rows: bool


class Models:
    def __init__(self, project: Places, lineage: VectorLineage) -> None:
        self.project, self.lineage = project, lineage
        # Grows with each fit and each step of gradient descent.
        self.trainings = 0
        self._trained: dict[int, tuple[Any, Training]] = {}
        self._predictions: deque[Prediction] = deque(maxlen=8)
        # The predictions that one line has made since the last training.
        self._batches: deque[Prediction] = deque(maxlen=_MOST_BATCHES)

    def training_of(self, model: Any) -> Training | None:
        reference, training = self._trained.get(id(model), (None, None))
        return training if reference is not None and reference() is model else None

    def start_training(self, model: Any, stack: tuple[Any, ...], labels: int) -> Training:
        self.forget(model)
        training = Training(stack, labels, len(self.lineage.groups))
        self.adopt(model, training)
        return training

    def adopt(self, model: Any, training: Training) -> None:
        self._trained[id(model)] = weakref.ref(model), training
        for key, (reference, _) in list(self._trained.items()):
            if reference() is None or len(self._trained) > _MOST_MODELS:
                del self._trained[key]

    def forget(self, model: Any = None) -> None:
        """Without a model, all are forgotten."""
        if model is None:
            self._trained.clear()
        self._trained.pop(id(model), None)

    def train(self, training: Training, hashes: Any, labels: Any, groups: list[Any], is_used: Any) -> None:
        self.note_training()
        labels = vectors.as_vector(labels)
        is_used = is_used & (labels == labels) & (labels != -100)
        training.rows.add(hashes[is_used & (labels != -1)])
        training.rows_of_minus_one.add(hashes[is_used & (labels == -1)])
        for trained, of_rows in zip(training.groups, groups):
            if of_rows is not None:
                trained.add(known(of_rows[is_used & (labels != -1)]))

    def note_training(self) -> None:
        self.trainings += 1
        self._batches.clear()

    def groups_of(self, rows: Any) -> list[Any]:
        return [groups.of(rows) for groups in self.lineage.groups]

    def predict(self, training: Training | None, rows: Any, output: Any, stack: tuple[Any, ...]) -> None:
        hashes = hashes_of(rows)
        if hashes is None:
            return
        chance, has_unique_rows = 0.0, False
        if training and training.rows.has(hashes).any():
            chance, has_unique_rows = likeness_by_chance(rows, training.rows)
        prediction = Prediction(
            stack, training, hashes, _digests(output), self.groups_of(rows), chance, has_unique_rows
        )
        self._predictions.append(prediction)
        if self._batches and self._batches[-1].stack != stack:
            self._batches.clear()
        self._batches.append(prediction)

    def prediction_in(self, output: Any, *, is_exact: bool = False) -> Prediction | None:
        """The prediction from which this value came, if that is beyond doubt."""
        length, digests = vectors.length_of(output), _digests(output)
        of_length: list[Prediction] = [
            one for one in reversed(self._predictions) if len(one.hashes) == length
        ]
        for prediction in of_length:
            if prediction.digests & digests:
                return prediction
        if is_exact:
            return None
        # It may blend the predictions of several models, which is no matter if all say the same of the rows.
        if len({(int(one.hashes.sum()), _trained_rows_in(one)) for one in of_length}) == 1:
            return of_length[0]
        return None if of_length else self._joined_batches(length)

    def _joined_batches(self, length: int) -> Prediction | None:
        np, batches = vectors.numpy(), list(self._batches)
        if (
            sum(len(one.hashes) for one in batches) != length
            or len({id(one.training) for one in batches}) != 1
        ):
            return None
        groups = [
            None if any(one is None for one in parts) else np.concatenate(parts)
            for parts in zip(*(one.groups for one in batches))
        ]
        return batches[0]._replace(
            hashes=np.concatenate([one.hashes for one in batches]),
            groups=groups,
            chance=max(one.chance for one in batches),
        )

    def log_score(
        self, heading: tuple[Any, ...], labels: Any, output: Any, metric: Callable[[Any], Any] | None = None
    ) -> None:
        """`heading` holds the first fields of the record. `metric` scores the rows with the given numbers."""
        prediction = self.prediction_in(output)
        truth, predicted, are_classes = agreement.comparable(labels, output)
        errors = agreement.errors_of(truth, predicted, are_classes)
        overlap = None
        if prediction and prediction.training and len(prediction.training.rows):
            is_new = ~prediction.training.rows.has(prediction.hashes)
            if (vectors.as_vector(labels) == -1).any():
                is_new &= ~prediction.training.rows_of_minus_one.has(prediction.hashes)
            overlap = _overlap(prediction, prediction.training, is_new, errors, metric)
        # Sums, so that the batches of one pass add up to the same in any order.
        key = (prediction.hashes if prediction else hashes_of(vectors.as_vector(labels))).sum()
        self.project.context.write(
            "score",
            *heading,
            self.trainings,
            len(truth),
            int(key),
            are_classes,
            float(errors.sum()),
            *agreement.excess_over_chance(truth, predicted, are_classes),
            prediction.stack if prediction else (),
            overlap,
        )


def _trained_rows_in(prediction: Prediction) -> int | None:
    return int(prediction.training.rows.has(prediction.hashes).sum()) if prediction.training else None


def _overlap(prediction: Prediction, training: Training, is_new: Any, errors: Any, metric: Any) -> Any:
    on_new_rows = None
    if metric and is_new.any() and not is_new.all():
        with suppress(Exception):
            on_new_rows = number_in(metric(is_new.nonzero()[0]))
    in_trained_groups = tuple(
        int(trained.has(groups).sum()) if groups is not None and len(trained) else None
        for trained, groups in zip(training.groups, prediction.groups)
    )
    return (
        training.stack,
        training.labels,
        len(training.rows) + len(training.rows_of_minus_one),
        int((~is_new).sum()),
        max(prediction.chance, training.repeated_share, repeated_share(prediction.hashes)),
        prediction.has_unique_rows,
        float(errors[~is_new].sum()),
        float((errors**2).sum()),
        on_new_rows,
        in_trained_groups,
    )


def number_in(value: Any) -> float | None:
    """None for a value that is not one finite number."""
    try:
        array = vectors.as_array(value)
        number = float(array.item())
    except Exception:
        return None
    return number if math.isfinite(number) else None


def _digests(output: Any) -> frozenset[int]:
    try:
        array = vectors.as_array(output)
        views = [array] if array.ndim == 1 else [array[:, 0], array[:, -1], array.argmax(1)]
        return frozenset(vectors.digest_of(vectors.sample_of(view), len(array)) for view in views)
    except Exception:
        return frozenset()
