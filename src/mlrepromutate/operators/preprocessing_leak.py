"""preprocessing-leak: a transformer is fitted again, on the held-out data."""

import re
from collections.abc import Iterator

from mlrepromutate.operators.base import Example, Finding, Operator
from mlrepromutate.operators.changes import rename, rewrite, together
from mlrepromutate.sources.project import Project
from mlrepromutate.sources.python import shapes
from mlrepromutate.sources.python.code import Code
from mlrepromutate.sources.python.counterparts import HeldOutRows, Impossible, held_out_words_in
from mlrepromutate.sources.python.nodes import Call, Expression, Scope
from mlrepromutate.sources.python.origins import is_one_term, means_the_same_at
from mlrepromutate.sources.python.row_cuts import cut_of
from mlrepromutate.sources.python.splitters import encodes_labels
from mlrepromutate.sources.python.transformers import Transformer, Transformers
from mlrepromutate.sources.python.unseen_rows import is_held_out, is_unseen
from mlrepromutate.sources.settings import snake_case

# Where no fit is in sight, these names tell that it learns from its rows, and needs no labels.
_SCALER = re.compile(r"(.*_)?(scalers?|imputers?|pca|svd|normalizer|preprocessor|standardizer)(_.*)?")
# These tell it only among scikit-learn's conventions, since geometry and distributions have transforms too.
_STEP = re.compile(
    r"scal(er|ing)|imput|pca|svd|nmf|normali[sz]|standardi[sz]|preproc|pipe|whiten|reduc|transform|tfm|step"
)
_CONVENTIONS = re.compile("sklearn|fit_transform")
_SPARK = re.compile("pyspark")
_WITHOUT_FIT_TRANSFORM = re.compile(r"(torch|torchvision|matplotlib|pyproj|pandas|PIL|shapely)\.")


def find(project: Project) -> Iterator[Finding]:
    code, known = project.shared(Code), project.shared(Transformers)
    for call in code.calls("transform"):
        data, written = call.argument("X", "raw_documents", position=0), call.receiver
        if not (data and written and call.label == "transform") or {written.text, data.text} & {
            "self",
            "super()",
        }:
            continue
        transformer = known.behind(written)
        if code.is_meant_to_fail(call.site) or not _can_be_fitted(code, known, transformer, data):
            continue
        is_for_labels = "LabelEncoder" in transformer.names or encodes_labels(code, written)
        is_idle = is_for_labels or known.learns_nothing(transformer)
        if is_unseen(code, data, transformer) and not (is_idle or known.learns_its_columns(transformer)):
            yield from _fitted_again(code, known, transformer, call, data)


def _can_be_fitted(code: Code, known: Transformers, transformer: Transformer, data: Expression) -> bool:
    """By its class or a fit, and seldom by its name: a mutant that is refused would count as caught."""
    document = transformer.written.document
    if any(map(_WITHOUT_FIT_TRANSFORM.match, transformer.names)) or document.mentions(_SPARK):
        return False
    if _has_a_fit(known, transformer) or any(name.startswith("sklearn.") for name in transformer.names):
        return True
    if transformer.classes and not any(kind.bases for kind in transformer.classes):
        return False
    is_made_here = any(maker.label[:1].isupper() for maker in transformer.makers)
    is_fitted_here = any(fit.site.scope is data.site.scope for fit in transformer.fits)
    names = [snake_case(name) for name in transformer.names]
    if transformer.fits:
        is_a_step = any(map(_STEP.search, names)) and data.name.lower() != "y"
        return is_made_here or is_fitted_here or is_a_step or is_held_out(code, data)
    is_a_step = (
        _is_looped_over(code, transformer.written)
        and any(map(_STEP.search, names))
        and document.mentions(_CONVENTIONS)
    )
    alike = known.namesakes(transformer)
    may_refuse = alike.classes and (not _has_a_fit(known, alike) or known.needs_labels(alike))
    return is_a_step or (any(map(_SCALER.fullmatch, names)) and not may_refuse)


def _is_looped_over(code: Code, name: Expression) -> bool:
    return any(shapes.is_a_loop(binding.site) for binding in code.names.bindings(name))


def _has_a_fit(known: Transformers, transformer: Transformer) -> bool:
    return bool(known.method(transformer, "fit") or known.method(transformer, "fit_transform"))


def _fitted_again(
    code: Code, known: Transformers, transformer: Transformer, call: Call, data: Expression
) -> Iterator[Finding]:
    description = f"Fit {' '.join(transformer.written.text.split())} again on the held-out data"
    own = known.method(transformer, "fit_transform")
    if not _takes_the_arguments(call, known.method(transformer, "transform"), own):
        return
    lacks_labels = not _passes_labels(call) and _needs_labels(known, transformer)
    labels = _labels_of(code, transformer, data) if lacks_labels else ""
    if lacks_labels and (not labels or len(call.arguments) > 1 or call.keywords):
        return
    if transformer.classes and not own and not any(kind.bases for kind in transformer.classes):
        fits = known.method(transformer, "fit")
        if all(map(shapes.returns_self, fits)) and data.text.isidentifier() and not labels:
            yield rename(call.function, f"fit({data.text}).transform", description)
    elif not labels:
        yield rename(call.function, "fit_transform", description)
    elif is_one_term(data):
        with_labels = rewrite(data, f"{data.text}, {labels}", description)
        yield together(rename(call.function, "fit_transform", description), with_labels)


def _passes_labels(call: Call) -> bool:
    labels = call.argument("y", position=1)
    return labels is not None and snake_case(labels.name).partition("_")[0] == "y"


def _takes_the_arguments(call: Call, transforms: list[Scope], fit_transforms: list[Scope]) -> bool:
    """Whether what the call gives besides its data would mean the same to `fit_transform`."""
    by_position = len(call.node.args)
    if by_position + len(call.keywords) == 1 or (_passes_labels(call) and len(call.arguments) == 2):
        return True
    return bool(transforms and fit_transforms) and all(
        old.parameters[2 : by_position + 1] == new.parameters[2 : by_position + 1]
        and set(call.keywords) <= set(new.parameters)
        for old in transforms
        for new in fit_transforms
    )


def _needs_labels(known: Transformers, transformer: Transformer) -> bool:
    """By custom every step is handed the labels, so where its class is unknown, its name decides."""
    if (needs := known.needs_labels(transformer)) is not None:
        return needs
    return bool(transformer.fits) and not any(
        _SCALER.fullmatch(snake_case(name)) for name in transformer.names
    )


def _labels_of(code: Code, transformer: Transformer, data: Expression) -> str:
    """`y_test` for `X_test`, after a fit on `X_train` and `y_train`."""
    for fit in transformer.fits:
        rows, labels = fit.argument("X", position=0), fit.argument("y", position=1)
        if rows and labels and (alike := _cut_alike(code, rows, labels, data)):
            return alike
        for word in held_out_words_in(data.document) if fit.site.scope is data.site.scope else ():
            try:
                if rows and labels and HeldOutRows(code, rows, word).text == data.text:
                    return HeldOutRows(code, labels, word).text
            except Impossible:
                continue
    return ""


def _cut_alike(code: Code, rows: Expression, labels: Expression, data: Expression) -> str:
    """`y[400:]` for `X[400:]`, and `y` for `X`, after a fit on `X[:100]` and `y[:100]`."""
    of_rows, of_labels, own = (cut_of(code, part) for part in (rows, labels, data))
    if not (of_rows and of_labels and of_rows.rows == of_labels.rows and shapes.is_subscripted(labels)):
        return ""
    if of_labels.columns or not means_the_same_at(code, of_labels.whole, data):
        return ""
    if data.text == of_rows.whole.text:
        return of_labels.whole.text
    is_alike = own and own.whole.text == of_rows.whole.text and shapes.is_subscripted(data)
    return f"{labels.parts[0].text}[{own.rows}]" if own and is_alike else ""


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
        Example(
            "Known by its fit",
            "class Model:\n    def fit(self, X, y):\n        self.a = {0: PCA(2).fit(X, y)}\n"
            "    def predict(self, X):\n        return self.a[0].transform(X)\n"
            "model = Model()\nmodel.fit(X, y)\nmodel.predict(X)\n",
            (("transform", "fit_transform"),),
        ),
        Example(
            "A transformer that needs labels, which are at hand",
            "X_train, X_test, y_train, y_test = train_test_split(X, y)\n"
            "best = SelectKBest(k=2).fit(X_train, y_train)\nbest.transform(X_test)\n",
            (("transform", "fit_transform"),),
        ),
        Example(
            "Labels that are cut as the data is",
            "best = SelectKBest(k=2).fit(X[:100], y[:100])\nbest.transform(X[400:, :])\n",
            (("transform", "fit_transform"),),
        ),
        Example(
            "A class of your own, without `fit_transform`",
            "class Centering:\n    def fit(self, X):\n        self.mean = X.mean()\n        return self\n"
            "    def transform(self, X):\n        return X - self.mean\n"
            "Centering().fit(X_train).transform(X_test)\n",
            (("transform", "fit(X_test).transform"),),
        ),
        Example(
            "A transformer that learns nothing",
            "from sklearn.preprocessing import Normalizer\nNormalizer().fit(X_train).transform(X_test)\n",
        ),
        Example(
            "A scaler of your own, which has no fit",
            "class ActionScaler:\n    def transform(self, x): ...\n"
            "def act(x, config):\n    return config.scaler.transform(x)\n",
        ),
        Example("The training data", "scaler.fit(X_train)\nscaler.transform(X_train)\n"),
        Example(
            "A vectorizer, whose new columns the model would refuse",
            "words = TfidfVectorizer().fit(train_texts)\nwords.transform(test_texts)\n",
        ),
        Example("An encoder of labels", "le.fit(y_train)\nle.transform(y_test)\n"),
        Example(
            "Labels that are needed, and not at hand", "best.fit(X_train, y_train)\nbest.transform(X_test)\n"
        ),
        Example("pandas and images", 'test.groupby("id").transform("mean")\nself.transform(test_image)\n'),
    ),
)
