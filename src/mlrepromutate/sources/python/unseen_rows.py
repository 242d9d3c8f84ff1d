"""Whether a transformer is applied to other rows than it was fitted on."""

import ast
import re

from mlrepromutate.sources.listing import is_test_file
from mlrepromutate.sources.python.code import Code
from mlrepromutate.sources.python.nodes import Call, Expression, Site
from mlrepromutate.sources.python.origins import assigned_values, holder_of, means_the_same_at, unpacked_from
from mlrepromutate.sources.python.row_cuts import cut_of, names_training_rows
from mlrepromutate.sources.python.splitters import is_held_out_name
from mlrepromutate.sources.python.transformers import Transformer

_FITTING = re.compile("(^|_)(re)?fit(_|$)|train|^test_|^__init__|inverse|^plot")
_TRAINING = re.compile("train", re.IGNORECASE)
_MOST_STEPS = 40


def is_unseen(code: Code, data: Expression, transformer: Transformer) -> bool:
    nearby = [fit for fit in transformer.fits if _is_in(fit.site, data.site)]
    if is_held_out(code, data):
        return not any(_is_given(code, fit, data) and not _may_be_skipped(fit, data) for fit in nearby)
    if _TRAINING.search(" ".join([data.text, *data.site.assigned_names])) or _is_prepared_from_training_rows(
        code, data
    ):
        return False
    function = data.site.scope.name
    # Fitted on it in each of several branches, it is fitted on it whichever runs.
    if sum(fit.label == "fit" and _is_given(code, fit, data) for fit in nearby) > 1:
        return False
    if nearby:
        return all(_fits_other_rows(code, fit, data) for fit in nearby)
    if is_test_file(data.document.path) and not (data.site.scope.parent and data.site.scope.parent.is_class):
        return False
    # Such as `scaler = fit_on(X)`.
    if any("fit" in maker.label and _is_in(maker.site, data.site) for maker in transformer.makers):
        return False
    # It was fitted elsewhere, and this is where it is used.
    return bool(function) and not _FITTING.search(function.rpartition(".")[2])


def _is_prepared_from_training_rows(code: Code, data: Expression) -> bool:
    """Not so `rows = scale(rows, train_mean)`: only the first argument of each step counts."""
    for _ in range(_MOST_STEPS):
        call, values = data.as_call, assigned_values(code, data)
        if names_training_rows(data.name) or not (values or (call and call.arguments)):
            break
        data = call.arguments[0] if call else values[0]
    return names_training_rows(data.name)


def _is_in(site: Site, other: Site) -> bool:
    """A comprehension bears the name of its function."""
    return site.scope.name == other.scope.name and site.scope.path == other.scope.path


def is_held_out(code: Code, data: Expression) -> bool:
    """By its name, its result's or its source's, or by its place among the results of `train_test_split`."""
    if any(map(is_held_out_name, data.names)):
        return True
    names = [
        *data.site.assigned_names,
        *(name for value in assigned_values(code, data) for name in value.names),
    ]
    if any(map(is_held_out_name, names)) and not _TRAINING.search(" ".join([data.text, *names])):
        return True
    split, position = unpacked_from(code, data) or (None, 0)
    return split is not None and split.label == "train_test_split" and position % 2 == 1


def _is_given(code: Code, fit: Call, data: Expression) -> bool:
    fitted = fit.argument("X", position=0)
    if fitted is None or fitted.text != data.text:
        return False
    # In `X = sc.fit_transform(X)` the name is assigned anew, but from the same rows.
    return fit.label == "fit_transform" or means_the_same_at(code, fitted, data)


def _fits_other_rows(code: Code, fit: Call, data: Expression) -> bool:
    fitted = fit.argument("X", position=0)
    if fitted is None:
        return False
    if fitted.text == data.text or _may_be_skipped(fit, data):
        return _may_be_skipped(fit, data)
    theirs, own = _ancestors(code, fitted), _ancestors(code, data)
    cuts = [cut_of(code, origin) for origin in [fitted, *assigned_values(code, fitted)]]
    if holder_of(fitted).text == data.text:
        return True
    if _TRAINING.search(fitted.text) or any(cut and cut.whole.text in own for cut in cuts):
        return fitted.text not in own or data.text in theirs
    return bool(theirs and own) and theirs.isdisjoint(own)


def _may_be_skipped(fit: Call, data: Expression) -> bool:
    """Whether the fit is in a branch of its own, as in `if training:`."""
    if _FITTING.search(data.site.scope.name.rpartition(".")[2]) or is_test_file(data.document.path):
        return False
    if fit.site.statement is data.site.statement:
        return fit.label == "fit_transform" and " else " in " ".join(data.at(fit.site.statement).text.split())
    is_in_a_branch = fit.site.block is not None or fit.label == "fit_transform"
    return is_in_a_branch and fit.site.block is not data.site.block


def _ancestors(code: Code, data: Expression) -> set[str]:
    """The variables that it is made from, itself among them, but for modules, functions and numbers."""
    origins, found = [data], set()
    for origin in origins:  # Grows while it is read.
        sources = assigned_values(code, origin)
        if isinstance(origin.node, ast.Name) or origin.text.startswith("self."):
            bindings = code.names.bindings(origin)
            is_code = any(binding.kind in ("import", "definition") for binding in bindings)
            is_a_number = any(isinstance(source.node, ast.Constant) for source in sources)
            if is_code or is_a_number or origin.text == "self":
                continue
            found.add(origin.text)
        split, _ = unpacked_from(code, origin) or (None, 0)
        sources += [split.at(split.node)] if split else []
        keywords = origin.as_call.arguments if origin.as_call else []
        origins += [*(sources or origin.parts), *keywords][: _MOST_STEPS - len(origins)]
    return found
