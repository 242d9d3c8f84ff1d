"""Measures how well predictions agree with labels, whatever metric the project computes from them."""

from __future__ import annotations

from typing import Any

from .vectors import as_array, as_vector, numpy

_MOST_CLASSES = 1000
_MOST_ROWS = 50_000


def comparable(labels: Any, predictions: Any) -> tuple[Any, Any, bool]:
    """Both as vectors of numbers, and whether the predictions are classes."""
    np, labels, scores = numpy(), as_vector(labels), as_array(predictions)
    classes = np.unique(labels)
    is_whole = labels.dtype.kind != "f" or bool((classes == classes.round()).all())
    has_classes = is_whole and len(classes) <= _MOST_CLASSES
    if scores.ndim == 2 and scores.shape[1] > 1 and has_classes:
        best = scores.argmax(1)
        predicted = classes[best] if len(classes) == scores.shape[1] else best
    else:
        predicted = as_vector(scores)
    if "U" in (labels.dtype.kind, predicted.dtype.kind):
        labels = np.searchsorted(classes, labels)
        predicted = np.searchsorted(classes, predicted) if predicted.dtype.kind == "U" else predicted
    labels, predicted = labels.astype(float), predicted.astype(float)
    return labels, predicted, has_classes and bool((predicted == predicted.round()).all())


def excess_over_chance(labels: Any, predicted: Any, are_classes: bool) -> tuple[float, float]:
    """By how much they agree more than in a random order, and the variance of that over all orders."""
    np, step = numpy(), 1 + len(labels) // _MOST_ROWS
    labels, predicted = labels[::step], predicted[::step]
    rows = len(labels)
    if rows < 2:
        return 0.0, 0.0
    if are_classes:
        classes, numbers = np.unique(np.concatenate([labels, predicted]), return_inverse=True)
        ours, theirs = (np.bincount(half, minlength=len(classes)) / rows for half in numbers.reshape(2, -1))
        both = ours * theirs
        variance = (both.sum() - (both * (ours + theirs)).sum() + both.sum() ** 2) * rows**2 / (rows - 1)
        return float((labels == predicted).sum() - rows * both.sum()), max(0.0, float(variance))
    ours, theirs = _centred_ranks(labels), _centred_ranks(predicted)
    return float((ours * theirs).sum()), float((ours**2).sum() * (theirs**2).sum() / (rows - 1))


def errors_of(labels: Any, predicted: Any, are_classes: bool) -> Any:
    errors = (labels != predicted) * 1.0 if are_classes else (labels - predicted) ** 2
    return numpy().nan_to_num(errors, posinf=0.0).clip(max=1e100)


def _centred_ranks(values: Any) -> Any:
    _, numbers, counts = numpy().unique(values, return_inverse=True, return_counts=True)
    return (counts.cumsum() - counts / 2)[numbers] / len(values) - 0.5
