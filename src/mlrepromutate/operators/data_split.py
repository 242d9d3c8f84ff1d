"""data-split: a split no longer keeps its classes in proportion, or its groups apart."""

import re
from collections.abc import Iterator
from dataclasses import replace

from mlrepromutate.operators.base import Example, Finding, Operator
from mlrepromutate.operators.changes import rename, set_argument, set_value, together
from mlrepromutate.sources.project import Project
from mlrepromutate.sources.python import shapes
from mlrepromutate.sources.python.code import Code
from mlrepromutate.sources.python.flow import Flow
from mlrepromutate.sources.python.nodes import Call, Expr, Expression, Site
from mlrepromutate.sources.python.origins import assigned_values
from mlrepromutate.sources.python.splitters import PACKAGES
from mlrepromutate.sources.settings import file_settings, named_settings

_SWITCH = re.compile(r"(use_)?stratif(y|ied)(_(split|cv|k_?folds?|bootstrap|sampl(e|es|ing)))?")
_UNDONE = "Split without stratifying"
_MOST_STEPS = 20
# Each plain splitter takes the same arguments, but for the two that leave groups out.
_PLAIN = {
    "StratifiedKFold": "KFold",
    "GroupKFold": "KFold",
    "StratifiedGroupKFold": "KFold",
    "RepeatedStratifiedKFold": "RepeatedKFold",
    "StratifiedShuffleSplit": "ShuffleSplit",
    "GroupShuffleSplit": "ShuffleSplit",
    "LeaveOneGroupOut": "KFold",
    "LeavePGroupsOut": "KFold",
}


def find(project: Project) -> Iterator[Finding]:
    code = project.shared(Code)
    labels = [
        call.argument("stratify") for call, _ in code.calls_of(PACKAGES, "train_test_split", "resample")
    ]
    labels += [call.argument("stratify_by_column") for call in code.calls("train_test_split")]
    for named in code.named(lambda name: name in ("stratify", "stratified")):
        # scikit-learn's name counts only where it is scikit-learn's.
        is_other_splitter = named.kind == "keyword" and not named.value.label.startswith("train_test_split.")
        if is_other_splitter and _is_computed_here(code, named.name, named.value):
            if named.name == "stratify":
                labels.append(named.value)
            else:
                yield set_argument(named.value, "False", _UNDONE, original_stratify=named.value.text)
    for argument in labels:
        if argument and not argument.is_constant(None):
            yield set_argument(argument, "None", _UNDONE, original_stratify=argument.text)
    switches = [*named_settings(project, Flow(code), _SWITCH.fullmatch)]
    for switch in [*switches, *file_settings(project, "stratif", _SWITCH.fullmatch)]:
        if switch.value is True:
            yield set_value(switch, False, _UNDONE, original_stratify=switch.text)
    for call, name in code.calls_of(("sklearn",), *_PLAIN):
        yield from _made_plain(code, call, name)


def _is_computed_here(code: Code, keyword: str, value: Expression) -> bool:
    """Neither handed on, nor a literal, which is changed where it stands."""
    # The None of `labels if is_classifier else None` is no switch.
    is_chosen = any(shapes.branches_of(origin) for origin in [value, *assigned_values(code, value)])
    is_handed_on = value.name.strip("_") == keyword and not is_chosen
    literals = (
        one for one in Flow(code).literals(value, _MOST_STEPS) if not (is_chosen and one.is_constant(None))
    )
    return not (is_handed_on or any(literals))


def _made_plain(code: Code, call: Call, name: str) -> Iterator[Finding]:
    plain = _PLAIN[name]
    if call.function.text.isidentifier():
        yield from _renamed_and_imported(code, call, name)
    elif call.receiver and any(dotted.startswith("sklearn.") for dotted in code.names.dotted(call.receiver)):
        # Only scikit-learn's own module is sure to have the plain one too.
        yield _renamed(call, name, plain)


def _renamed(call: Call, name: str, spelling: str) -> Finding:
    finding = rename(call.function, spelling, f"Replace {name} with {_PLAIN[name]}", original_stratify=name)
    if name == "LeavePGroupsOut":
        return replace(finding, end=call.span[1], replacement=f"{spelling}()")
    return finding


def _renamed_and_imported(code: Code, call: Call, name: str) -> Iterator[Finding]:
    """The import joins the statement that brought the old name, so it runs whenever that one does."""
    plain, module = _PLAIN[name], call.site.scope.module
    meanings, bindings = code.meanings_of_name(plain, call)
    is_right = f"sklearn.model_selection.{plain}" in meanings
    if is_right and all(_has_run(binding.site, call.site) for binding in bindings):
        yield _renamed(call, name, plain)
        return
    is_taken = f"builtins.{plain}" not in meanings or plain in module.bindings
    spelling, suffix = (f"Plain{plain}", f" as Plain{plain}") if is_taken else (plain, "")
    own = [binding for binding in code.names.bindings(call.function) if binding.site.scope.module is module]
    sites = [binding.site for binding in own or module.bindings.get("*", [])]
    statements = [Expr(site.statement, site) for site in sites if site.can_be_followed]
    addition = f"; from sklearn.model_selection import {plain}{suffix}"
    imports = [
        Finding(old.document, old.span[1], old.span[1], addition, f"Import {plain}") for old in statements
    ]
    if imports:
        yield together(_renamed(call, name, spelling), *imports)


def _has_run(site: Site, before: Site) -> bool:
    return site.order < before.order and (site.block is None or site.block is before.block)


_SPLIT = "from sklearn.model_selection import train_test_split\n"
OPERATOR = Operator(
    name="data-split",
    category="data_splitting",
    summary="`stratify=` becomes None, and a stratified or grouped splitter becomes a plain one.",
    advice="Assert the share of each class in the split, and that no group is on both sides.",
    find=find,
    examples=(
        Example(
            "A stratified split",
            _SPLIT + 'train_test_split(X, y, stratify=df["label"])\n',
            (('df["label"]', "None"),),
        ),
        Example(
            "A stratified splitter, whose replacement is imported",
            "from sklearn.model_selection import StratifiedKFold\ncv = StratifiedKFold(5)\n",
            (("StratifiedKFold", "KFold"),),
        ),
        Example(
            "A grouped splitter",
            "from sklearn import model_selection\ncv = model_selection.LeavePGroupsOut(n_groups=2)\n",
            (("LeavePGroupsOut(n_groups=2)", "KFold()"),),
        ),
        Example("A switch", "lgb.cv(params, data, stratified=True)\n", (("True", "False"),)),
        Example("A split that is not stratified", _SPLIT + "train_test_split(X, y, stratify=None)\n"),
        Example(
            "Your own function", "def train_test_split(X, stratify): ...\n\ntrain_test_split(X, stratify=y)\n"
        ),
        Example(
            "A splitter of your own",
            "Folds(stratified=is_classifier(model))\n",
            (("is_classifier(model)", "False"),),
        ),
    ),
)
