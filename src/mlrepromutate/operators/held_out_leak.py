"""test-leak: a model is fitted on held-out rows."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from mlrepromutate.operators.base import Example, Finding, Operator
from mlrepromutate.operators.changes import set_argument, together
from mlrepromutate.operators.counterparts import (
    HELD_OUT_WORDS,
    comes_from_training_rows,
    held_out_counterpart,
    names_a_setting,
    names_training_rows,
)
from mlrepromutate.operators.rewriting import cst, tree_of
from mlrepromutate.operators.splitters import encodes_labels, is_held_out_name, is_training_name
from mlrepromutate.sources.project import Project
from mlrepromutate.sources.python.code import Code
from mlrepromutate.sources.python.nodes import Call, Expression
from mlrepromutate.sources.python.origins import (
    assigned_values,
    is_one_term,
    means_the_same_at,
    unpacked_from,
)

# Each has one entry for each row, so all of them must change together.
_BY_ROW = ("X", "x", "y", "sample_weight", "groups", "group")
_WEIGHTS = re.compile("sample_weight")
_MODEL = re.compile(r".*(model|module|net|task)\w*", re.IGNORECASE)
# Keywords that name the data on which the fit is scored, which may be the training data too.
_FOR_SCORING = re.compile(r"(eval|val|valid|validation|tuning)_.*|callbacks")
_MOST_LEVELS = 5


class _Part(NamedTuple):
    """Training data as it is written in the call, and all the data from which it was split."""

    written: Expression
    whole: Expression


def find(project: Project) -> Iterator[Finding]:
    code = project.shared(Code)
    for call in code.calls("fit"):
        may_have_weights = call.may_have_more and call.document.mentions(_WEIGHTS)
        if call.receiver and not (may_have_weights or encodes_labels(code, call.receiver)):
            data = _data_of(call)
            changes = _with_all_rows(code, data) or _with_held_out_rows(code, data)
            if changes:
                yield together(*changes)


def _data_of(fit: Call) -> list[Expression]:
    """The arguments that hold the rows to fit on."""
    by_position = fit.arguments[: len(fit.arguments) - len(fit.keywords) - len(fit.options)]
    data = [argument for argument in by_position if _may_be_rows(argument)]
    for keyword in fit.keywords:
        argument = fit.argument(keyword)
        if argument is None or argument.is_constant(None) or _FOR_SCORING.fullmatch(keyword):
            continue
        if keyword in _BY_ROW or names_training_rows(argument):
            data.append(argument)
    return data


def _may_be_rows(argument: Expression) -> bool:
    """Not the model or the validation data of `trainer.fit(model, train, val)`, nor a number."""
    if names_training_rows(argument):
        return True
    is_other = _MODEL.fullmatch(argument.name) or any(map(is_held_out_name, argument.names))
    return bool(argument.names) and not (is_other or names_a_setting(argument.name))


def _with_all_rows(code: Code, data: list[Expression]) -> list[Finding]:
    parts = [_part_in(code, argument) for argument in data]
    usable = [part for part in parts if part and _can_stand_in(code, part)]
    if len(usable) < len(data):
        return []
    description = "Fit on the data from before the split"
    return [set_argument(part.written, part.whole.text, description) for part in usable]


def _with_held_out_rows(code: Code, data: list[Expression]) -> list[Finding]:
    """For data that was prepared after the split, or that was never in one piece."""
    rows = [argument for argument in data if argument.label != "fit.sample_weight"]
    if not all(comes_from_training_rows(code, argument) for argument in rows):
        return []
    for word in HELD_OUT_WORDS:
        if not all(held_out_counterpart(code, argument, word) for argument in rows):
            continue
        texts = [held_out_counterpart(code, argument, word) for argument in data]
        if any(texts):
            description = "Fit on the held-out data" + ("" if all(texts) else ", which has no weights")
            changes = sorted(zip(data, texts, strict=True), key=lambda change: change[1] is None)
            return [set_argument(argument, text or "None", description) for argument, text in changes]
    return []


def _part_in(code: Code, data: Expression) -> _Part | None:
    """Also within a selection of columns, as `train` is in `train[features].values`."""
    for _ in range(_MOST_LEVELS):
        if whole := _whole_of(code, data):
            return _Part(data, whole)
        if call := data.as_call:
            if not call.receiver:
                return None
            data = data.at(call.receiver.node)
        elif data.parts and is_one_term(data):
            data = data.parts[0]
        else:
            return None
    return None


def _whole_of(code: Code, data: Expression) -> Expression | None:
    split, position = unpacked_from(code, data) or (None, 0)
    if split and split.label == "train_test_split":
        return split.argument(position=position // 2) if position % 2 == 0 else None
    values = assigned_values(code, data)
    if len(values) == 1 and len(code.names.bindings(data)) == 1:
        return _rows_taken_from(values[0], is_for_training=is_training_name(data.name))
    return _rows_taken_from(data, is_for_training=any(map(is_training_name, data.names)))


def _rows_taken_from(data: Expression, is_for_training: bool) -> Expression | None:
    """`X` for `X[train]` and `X.iloc[train]`, and for `X[:n]` if that is known to be for training."""
    if not data.text.endswith("]") or not (is_for_training or any(map(is_training_name, data.names))):
        return None
    match tree_of(data):
        case cst.Subscript(slice=[cst.SubscriptElement(cst.Index(cst.Name(rows)))]) if is_training_name(rows):
            pass
        case cst.Subscript(slice=[cst.SubscriptElement(cst.Slice(lower=None, step=None))]) if is_for_training:
            pass
        case _:
            return None
    whole = data.parts[0]
    if whole.name in ("iloc", "loc"):
        whole = whole.parts[0]
    return None if is_training_name(whole.name) else whole


def _can_stand_in(code: Code, part: _Part) -> bool:
    is_on_one_line = len(part.whole.text.splitlines()) == 1
    return is_one_term(part.whole) and is_on_one_line and means_the_same_at(code, part.whole, part.written)


_SPLIT = "X_train, X_test, y_train, y_test = train_test_split(X, y)\n"
OPERATOR = Operator(
    name="test-leak",
    category="data_leakage",
    summary="A model is fitted on the data from before the split, or else on the held-out data.",
    advice="Assert that no held-out row is fitted on, or compare the score with its recorded value.",
    find=find,
    examples=(
        Example("After `train_test_split`", _SPLIT + "model.fit(X_train, y_train)\n", (("X_train", "X"),)),
        Example(
            "In a fold",
            "for train, test in KFold(3).split(X):\n    model.fit(X[train], y[train])\n",
            (("X[train]", "X"),),
        ),
        Example("Split by hand", "train = X[:80]\nscaler.fit(train)\n", (("train", "X"),)),
        Example(
            "Data that was prepared after the split",
            _SPLIT + "X_train, X_test = scale(X_train), scale(X_test)\nmodel.fit(X_train, y_train)\n",
            (("X_train", "X_test"),),
        ),
        Example(
            "Data that was resampled",
            _SPLIT + "rows, labels = SMOTE().fit_resample(X_train, y_train)\nmodel.fit(rows, labels)\n",
            (("rows", "X_test"),),
        ),
        Example(
            "A choice of the training rows",
            "train, test = load()\ntrain = train.sample(100)\nmodel.fit(train)\n",
            (("train", "test"),),
        ),
        Example(
            "Data that only the training part has a name for",
            _SPLIT + "scaled = scale(X_train)\nmodel.fit(scaled, y_train, verbose)\n",
            (("scaled", "scale(X_test)"),),
        ),
        Example(
            "Loaders",
            "def run(train_loader, val_loader):\n    trainer.fit(model, train_loader, val_loader)\n",
            (("train_loader", "val_loader"),),
        ),
        Example(
            "Parts with keys",
            'model.fit(data["train"])\nmodel.score(data["test"])\n',
            (('data["train"]', 'data["test"]'),),
        ),
        Example(
            "Training data whose columns the held-out data lacks",
            _SPLIT + "X_train = pca.fit_transform(X_train)\nmodel.fit(X_train, y_train)\n",
        ),
        Example(
            "Held-out data that is not there yet, or may be None",
            "model.fit(X_train)\nX_test = load()\n\ndef run(train, test=None):\n    model.fit(train)\n",
        ),
    ),
)
