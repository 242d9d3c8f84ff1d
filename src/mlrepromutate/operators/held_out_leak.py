"""test-leak: a model is fitted on held-out rows."""

import re
from collections.abc import Callable, Iterator
from functools import partial

from mlrepromutate.operators.base import Example, Finding, Operator
from mlrepromutate.operators.changes import set_argument, together
from mlrepromutate.sources.project import Project
from mlrepromutate.sources.python.code import Code
from mlrepromutate.sources.python.counterparts import (
    AllRows,
    HeldOutRows,
    Impossible,
    Rewriting,
    comes_from_training_rows,
    held_out_words_in,
)
from mlrepromutate.sources.python.nodes import Call, Expr, Expression
from mlrepromutate.sources.python.row_cuts import names_a_setting, names_training_rows, split_of
from mlrepromutate.sources.python.splitters import encodes_labels, is_held_out_name

# Each has one entry for each row, so all of them must change together.
_BY_ROW = ("X", "x", "y", "sample_weight", "groups", "group")
_INDEX = re.compile("idx|indices")
_WEIGHTS = re.compile("sample_weight")
_MODEL = re.compile(r".*(model|module|net|task)\w*", re.IGNORECASE)
# Keywords that name the data on which the fit is scored, which may be the training data too.
_FOR_SCORING = re.compile(r"(eval|val|valid|validation|tuning)_.*|callbacks")


def find(project: Project) -> Iterator[Finding]:
    code = project.shared(Code)
    for call in code.calls("fit"):
        if not call.receiver or not call.arguments or code.is_meant_to_fail(call.site):
            continue
        data = _data_of(code, call)
        if not any(comes_from_training_rows(code, rows) for rows in data) or _INDEX.search(data[0].name):
            continue
        if is_held_out_name(call.arguments[0].name) and not call.keywords:
            continue  # It compares the two parts, as a monitor of drift does.
        if not (_may_hide_weights(call) or encodes_labels(code, call.receiver)):
            whole = _aligned(data, partial(AllRows, code))
            is_plain = whole and not any(rows.repeats_steps for rows in whole)
            changes = ([] if is_plain else _with_held_out_rows(code, data)) or [*map(_with_all_rows, whole)]
            if changes:
                yield together(*changes)


def _may_hide_weights(fit: Call) -> bool:
    """Weights among `**options` would no longer be as many as the rows."""
    if not fit.may_have_more:
        return False
    function = fit.site.scope.node
    if function and fit.site.scope.name:
        return bool(_WEIGHTS.search(Expr(function, fit.site).text))
    return fit.document.mentions(_WEIGHTS)


def _data_of(code: Code, fit: Call) -> list[Expression]:
    """The arguments that hold the rows to fit on."""
    by_position = fit.arguments[: len(fit.arguments) - len(fit.keywords) - len(fit.options)]
    if fit.receiver and "trainer" in fit.receiver.name.lower() and by_position:
        by_position = by_position[0 if any(map(names_training_rows, by_position[0].names)) else 1 :]
    data = [argument for argument in by_position if _may_be_rows(argument)]
    for keyword in fit.keywords:
        argument = fit.argument(keyword)
        if argument is None or argument.is_constant(None) or _FOR_SCORING.fullmatch(keyword):
            continue
        if keyword in _BY_ROW or any(map(names_training_rows, argument.names)) or split_of(code, argument):
            data.append(argument)
    return data


def _may_be_rows(argument: Expression) -> bool:
    """Not the model or the validation data of `trainer.fit(model, train, val)`, nor a number."""
    if any(map(names_training_rows, argument.names)):
        return True
    is_other = _MODEL.fullmatch(argument.name) or any(map(is_held_out_name, argument.names))
    return bool(argument.names) and not (is_other or names_a_setting(argument.name))


def _aligned(data: list[Expression], rewrite: Callable[[Expression], Rewriting]) -> list[Rewriting]:
    """All of the arguments for other rows, or none unless they still have the same rows."""
    try:
        rewritten = [*map(rewrite, data)]
    except Impossible:
        return []
    cuts = {frozenset(rows.cuts) for rows in rewritten}
    return rewritten if len(cuts) == 1 else []


def _with_all_rows(rows: Rewriting) -> Finding:
    """Within a selection of columns, such as `train[features].values`, only `train` is replaced."""
    part, text = rows.data, rows.text
    while part.parts and part.parts[0].span[0] == part.span[0]:
        selection = part.text.removeprefix(part.parts[0].text)
        if not (selection[0] in ".[(" and text.endswith(selection)):
            break
        part, text = part.parts[0], text.removesuffix(selection)
    return set_argument(part, text, "Fit on the data from before the split")


def _with_held_out_rows(code: Code, data: list[Expression]) -> list[Finding]:
    """For data that was prepared after the split, or that was never in one piece."""
    unweighted = [argument for argument in data if argument.label != "fit.sample_weight"]
    for word in held_out_words_in(data[0].document):
        rewrite = partial(HeldOutRows, code, word=word)
        if rewritten := _aligned(unweighted, rewrite):
            rewritten = _aligned(data, rewrite) or rewritten
            weights = [argument for argument in data if argument not in unweighted]
            weights = weights if len(rewritten) < len(data) else []
            description = "Fit on the held-out data" + (", which has no weights" if weights else "")
            changes = [set_argument(rows.data, rows.text, description) for rows in rewritten]
            return changes + [set_argument(argument, "None", description) for argument in weights]
    return []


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
        Example(
            "Arguments with a star",
            _SPLIT + "model.fit(*(\n    X_train, y_train))\n",
            (("*(\n    X_train, y_train)", "*(X, y)"),),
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
            "Steps that the held-out data has not been through yet",
            _SPLIT + "X_train = sc.fit_transform(X_train)\nmodel.fit(X_train, y_train)\n",
            (("X_train", "sc.transform(X_test)"),),
        ),
        Example(
            "Held-out labels that were thrown away",
            "a, b, c, _ = train_test_split(*(X, y))\nmodel.fit(a, c)\n",
            (("a", "b"),),
        ),
        Example(
            "Cut twice",
            "for train, test in KFold(3).split(X):\n    a, b = X[train, :5], y[train]\n"
            "    keep = a[:, 0] > 0\n    model.fit(a[keep], b[keep])\n",
            (("a[keep]", "X[:, :5]"),),
        ),
        Example(
            "Training data whose columns no other rows would get",
            _SPLIT + "X_train = pd.get_dummies(X_train)\nmodel.fit(X_train, y_train)\n",
        ),
        Example(
            "A column that was added after the split",
            "train, test = train_test_split(df)\ntrain['one'] = test['one'] = 1\nPCA(1).fit(train)\n",
            (("train", "test"),),
        ),
        Example("A comparison of the parts", _SPLIT + "monitor.fit(X_test, y_test, X_train, y_train)\n"),
        Example("A filter", "train_mask = y != 0\nmodel.fit(X[train_mask], y[train_mask])\n"),
        Example("Data and labels that were cut differently", "model.fit(X[train], y[1:][train_labelled])\n"),
        Example(
            "Held-out data that is not there yet, or may be None",
            "model.fit(X_train)\nX_test = load()\n\ndef run(train, test=None):\n    model.fit(train)\n",
        ),
    ),
)
