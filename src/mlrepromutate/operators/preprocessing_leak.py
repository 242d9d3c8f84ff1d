"""preprocessing-leak: a transformer is fitted again, on the held-out data."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator

from mlrepromutate.operators.base import Example, Finding, Operator
from mlrepromutate.operators.changes import rename
from mlrepromutate.sources.project import Project
from mlrepromutate.sources.python.code import Code
from mlrepromutate.sources.python.nodes import Call, Expr, last_name
from mlrepromutate.sources.settings import snake_case

_HELD_OUT = re.compile(
    r"(^|_)(x?(test|val|valid|te)|testing|validation|tst|dev|eval|holdout|held_?out|unseen|calib|(test|val)set)(_|$)"
)
_SCORING = re.compile(r"_?((predict|score|evaluate)(_\w+)?|decision_function|infer|inference|validate)")
_TRANSFORMER = re.compile(r"(.*_)?(scaler|vectorizer|imputer|pca|normalizer|preprocessor|tfidf)(_.*)?")
_UNSUPERVISED = re.compile(
    r"sklearn\.(preprocessing|decomposition|impute|feature_extraction)\.(?!TargetEncoder)"
)


def find(project: Project) -> Iterator[Finding]:
    code = project.shared(Code)
    # Whether each fit of a receiver was given labels, by file.
    fits: defaultdict[tuple[str, str], set[bool]] = defaultdict(set)
    for fit in code.calls("fit", "fit_transform", "partial_fit"):
        if fit.receiver:
            fits[fit.document.path, fit.receiver.text].add(_has_labels(fit))
    for call in code.calls("transform"):
        data, transformer = call.argument("X", "raw_documents", position=0), call.receiver
        if not (data and transformer and call.label == "transform" and _is_held_out(code, data)):
            continue
        labelled = fits[call.document.path, transformer.text] | set(
            map(_has_labels, _fits_behind(code, transformer))
        )
        if len(call.node.args + call.node.keywords) == 1 and _can_refit(code, transformer, labelled):
            yield rename(call.function, "fit_transform", f"Fit {transformer.text} again on the held-out data")


def _has_labels(fit: Call) -> bool:
    return fit.argument("y", position=1) is not None


def _fits_behind(code: Code, transformer: Expr[ast.expr]) -> Iterator[Call]:
    """As in `scaler = StandardScaler().fit(X)`."""
    for value in [transformer, *(binding.value for binding in code.names.bindings(transformer))]:
        if value and isinstance(value.node, ast.Call) and last_name(value.node.func) == "fit":
            yield Call(value.node, value.site)


def _can_refit(code: Code, transformer: Expr[ast.expr], labelled: set[bool]) -> bool:
    """Whether it has a `fit_transform` that needs no labels."""
    dotted = code.names.dotted(transformer)
    if any(map(_UNSUPERVISED.match, dotted)):
        return True
    if any(name.startswith("pyspark.") for name in dotted):
        return False
    for kind in code.names.definitions(transformer):
        if not (kind.bases or "fit_transform" in kind.bindings):
            return False
    if labelled:
        return labelled == {False}
    return bool(_TRANSFORMER.fullmatch(snake_case(last_name(transformer.node))))


def _is_held_out(code: Code, data: Expr[ast.expr]) -> bool:
    """By a name within it, by the function that it is given to, or by its place in a split."""
    if _SCORING.fullmatch(data.site.scope.name.rpartition(".")[2]):
        return True
    if any(_HELD_OUT.search(snake_case(last_name(node))) for node in ast.walk(data.node)):
        return True
    for binding in code.names.bindings(data):
        match binding.site.statement:
            case ast.Assign(targets=[ast.Tuple(elts=parts)], value=ast.Call(func=function)):
                if last_name(function) == "train_test_split" and binding.name in map(last_name, parts[1::2]):
                    return True
    return False


OPERATOR = Operator(
    name="preprocessing-leak",
    category="data_leakage",
    summary="A fitted transformer's `transform` of held-out data becomes `fit_transform`.",
    advice="Assert that scoring leaves the transformer's fitted statistics as they were.",
    find=find,
    examples=(
        Example(
            "A scaler",
            "X_train = sc.fit_transform(X_train)\nX_test = sc.transform(X_test)\n",
            (("transform", "fit_transform"),),
        ),
        Example(
            "Held out by `train_test_split`",
            "a, b = train_test_split(X)\npca = PCA(2).fit(a)\npca.transform(a)\npca.transform(b)\n",
            (("transform", "fit_transform"),),
        ),
        Example("The training data", "scaler.fit(X_train)\nscaler.transform(X_train)\n"),
        Example("A transformer that needs labels", "best.fit(X_train, y_train)\nbest.transform(X_test)\n"),
        Example("pandas and images", 'test.groupby("id").transform("mean")\nself.transform(test_image)\n'),
    ),
)
