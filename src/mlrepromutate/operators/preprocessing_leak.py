"""preprocessing-leak: a transformer is fitted again, on the held-out data."""

import re
from collections import defaultdict
from collections.abc import Iterator

from mlrepromutate.operators.base import Example, Finding, Operator
from mlrepromutate.operators.changes import rename
from mlrepromutate.operators.splitters import encodes_labels, is_held_out_name
from mlrepromutate.sources.project import Project
from mlrepromutate.sources.python.code import Code
from mlrepromutate.sources.python.flow import Flow
from mlrepromutate.sources.python.nodes import Call, Expression
from mlrepromutate.sources.python.origins import assigned_values, calls_behind, unpacked_from
from mlrepromutate.sources.settings import snake_case

_SCORING = re.compile(
    r"_?((predict|score|evaluate)(_\w+)?|decision_function|infer|inference|validate|transform)"
)
_FITTING = re.compile("fit|train|^test_")
_TRAINING = re.compile("train", re.IGNORECASE)
# What learns from the values of its rows, unlike a checker of inputs or a pretrained embedder.
_LEARNING = re.compile(
    r"scal|imput|pca|svd|nmf|normali[sz]|standardi[sz]|preproc|pipe|encod|whiten|reduc|transform|tfm",
    re.IGNORECASE,
)
_MOST_FITS = 20
_TRANSFORMER = re.compile(r"(.*_)?(scale|scaler|imputer|pca|svd|normalizer|preprocessor|standardizer)(_.*)?")
_OWN_COLUMNS = re.compile(
    r"vectori[sz]er|tfidf(?!transformer)|one_?hot|\bohe\b|(label|feature)_?binarizer|\bmlb\b|variance_?threshold|kbins",
    re.IGNORECASE,
)
_UNSUPERVISED = re.compile(
    r"sklearn\.(preprocessing|decomposition|impute|feature_extraction)\.(?!TargetEncoder)"
)


def find(project: Project) -> Iterator[Finding]:
    code = project.shared(Code)
    fits: defaultdict[tuple[str, str], list[Call]] = defaultdict(list)
    for fit in code.calls("fit", "fit_transform", "partial_fit"):
        if fit.receiver:
            fits[fit.document.path, fit.receiver.text].append(fit)
    for call in code.calls("transform"):
        data, transformer = call.argument("X", "raw_documents", position=0), call.receiver
        if not (data and transformer and call.label == "transform") or len(call.arguments) > 1:
            continue
        own_fits = [
            *fits[call.document.path, transformer.text][-_MOST_FITS:],
            *_fits_behind(code, transformer),
        ]
        is_new = _is_held_out(code, data) or _is_unseen(code, data, transformer, own_fits)
        can_refit = is_new and _can_refit(code, transformer, set(map(_has_labels, own_fits)))
        if can_refit and not (_learns_its_columns(code, transformer) or encodes_labels(code, transformer)):
            yield rename(call.function, "fit_transform", f"Fit {transformer.text} again on the held-out data")


def _is_unseen(code: Code, data: Expression, transformer: Expression, fits: list[Call]) -> bool:
    """Whether the function fits on something else, or applies what was fitted elsewhere."""
    if _TRAINING.search(data.text):
        return False
    if nearby := [fit for fit in fits if fit.site.scope is data.site.scope]:
        return all(_fits_other_rows(fit, data) for fit in nearby)
    function = data.site.scope.name.rpartition(".")[2]
    if function and not _FITTING.search(function) and _TRANSFORMER.fullmatch(snake_case(transformer.name)):
        return True
    is_scoring = _SCORING.fullmatch(function)
    return bool(
        is_scoring and _LEARNING.search(" ".join([transformer.text, *code.names.dotted(transformer)]))
    )


def _fits_other_rows(fit: Call, data: Expression) -> bool:
    """On training data, on a part of this data, or in a branch that need not run."""
    fitted = fit.argument("X", position=0)
    if fitted and (_TRAINING.search(fitted.text) or fitted.text.startswith(f"{data.text}[")):
        return True
    is_in_a_branch = fit.site.block is not None or fit.label == "fit_transform"
    return is_in_a_branch and fit.site.block is not data.site.block


def _has_labels(fit: Call) -> bool:
    return fit.argument("y", position=1) is not None


def _fits_behind(code: Code, transformer: Expression) -> Iterator[Call]:
    """As in `scaler = StandardScaler().fit(X)`."""
    for value in [transformer, *(binding.value for binding in code.names.bindings(transformer))]:
        if value and (call := value.as_call) and call.label == "fit":
            yield call


def _learns_its_columns(code: Code, transformer: Expression) -> bool:
    """Fitted again, such a transformer gives other columns, which the model refuses whatever the checks."""
    makers = list(calls_behind(code, transformer))
    if not makers:
        return bool(_OWN_COLUMNS.search(transformer.text))
    for maker in makers:
        components = maker.argument("n_components", position=0) if "PCA" in maker.label else None
        sizes = [literal.node.value for literal in Flow(code).literals(components)] if components else []
        keeps_a_share = any(isinstance(size, float | str) for size in sizes)
        if keeps_a_share or _OWN_COLUMNS.search(" ".join([maker.label, *code.names.dotted(maker.function)])):
            return True
    return False


def _can_refit(code: Code, transformer: Expression, labelled: set[bool]) -> bool:
    """Whether it has a `fit_transform` that needs no labels."""
    dotted = code.names.dotted(transformer)
    if any(map(_UNSUPERVISED.match, dotted)):
        return True
    if any(name.startswith("pyspark.") for name in dotted):
        return False
    for kind in code.names.definitions(transformer):
        if kind.is_class and not (kind.bases or "fit_transform" in kind.bindings):
            return False
    if labelled == {False}:
        return True
    name = snake_case(transformer.name)
    # A scaler ignores the labels that it is given. A preprocessor may hold a step that needs them.
    return bool(_TRANSFORMER.fullmatch(name)) and not (labelled and "preprocessor" in name)


def _is_held_out(code: Code, data: Expression) -> bool:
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
        Example(
            "The branch that does not fit",
            "if training:\n    X = sc.fit_transform(X)\nelse:\n    X = sc.transform(X)\n",
            (("transform", "fit_transform"),),
        ),
        Example(
            "Known by its result", "X_test = scaler.transform(rows)\n", (("transform", "fit_transform"),)
        ),
        Example(
            "A scaler that was fitted elsewhere",
            "def normalize(rows, scaler):\n    return scaler.transform(rows)\n",
            (("transform", "fit_transform"),),
        ),
        Example("The training data", "scaler.fit(X_train)\nscaler.transform(X_train)\n"),
        Example(
            "A vectorizer, whose new columns the model would refuse",
            "words = TfidfVectorizer().fit(train_texts)\nwords.transform(test_texts)\n",
        ),
        Example("An encoder of labels", "le.fit(y_train)\nle.transform(y_test)\n"),
        Example("A transformer that needs labels", "best.fit(X_train, y_train)\nbest.transform(X_test)\n"),
        Example("pandas and images", 'test.groupby("id").transform("mean")\nself.transform(test_image)\n'),
    ),
)
