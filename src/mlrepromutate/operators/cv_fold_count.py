"""cv-fold-count: one more fold."""

import re
from collections.abc import Iterator

from mlrepromutate.operators.base import Example, Finding, Operator
from mlrepromutate.operators.changes import add_argument, set_argument, set_value
from mlrepromutate.sources.project import Project
from mlrepromutate.sources.python.code import Code
from mlrepromutate.sources.python.flow import Flow
from mlrepromutate.sources.python.nodes import Call, Each, Named
from mlrepromutate.sources.python.splitters import K_FOLDS, PACKAGES, REPEATED, SHUFFLE_SPLITS
from mlrepromutate.sources.settings import Setting, file_settings, named_settings, python_settings, snake_case

_COUNT = (
    r"(.*_)?((n|nb|num|k|cv)_?folds?|(cv|cross_?val\w*)_((n_)?splits|size))(_(cv|inner|outer))?|fold_count"
)
_FOLDS = rf"((inner|outer)_)?cv|{_COUNT}|((.*_)?(inner|outer|test)_?)?folds"
_IN_CODE = re.compile(_FOLDS)
_IS_A_COUNT = re.compile(rf"{_COUNT}|n_splits")
# In code, `n_splits` also counts chunks and the cuts of a tree, and `k` anything at all.
_MAYBE_FOLDS = re.compile(r"(.*_)?(n|num)_splits|N_SPLITS|k")
_SPLITTER = re.compile(r"(^|_)(k?folds?|cv|cross_?val\w*|bootstrap)(_|$)")
_OF_DATA = re.compile(r"(?i)(?<!un)(?<!mani)fold(?!er)|cross.?val|model_selection|holdout|test_size")
_IN_CONFIGS = re.compile(rf"{_FOLDS}|(.*_)?(n|num)_splits")
_NFOLD_POSITION = {"xgboost": 3, "lightgbm": 4}
_TAKING_CV = (
    "cross_val_score", "cross_validate", "cross_val_predict", "learning_curve", "validation_curve",
    "permutation_test_score", "GridSearchCV", "RandomizedSearchCV", "HalvingGridSearchCV",
    "HalvingRandomSearchCV", "LassoCV", "ElasticNetCV", "LogisticRegressionCV", "RFECV",
    "CalibratedClassifierCV",
)  # fmt: skip
# The keyword, its position, and its default.
_DEFAULTS: dict[str, tuple[str, int | None, int]] = {
    **dict.fromkeys((*K_FOLDS, *REPEATED, "TimeSeriesSplit", "GroupShuffleSplit"), ("n_splits", 0, 5)),
    **dict.fromkeys(("ShuffleSplit", "StratifiedShuffleSplit"), ("n_splits", 0, 10)),
    **dict.fromkeys(_TAKING_CV, ("cv", None, 5)),
}


def find(project: Project) -> Iterator[Finding]:
    configured = file_settings(project, "fold|cv|splits", _IN_CONFIGS.fullmatch)
    by_name = [
        *_in_code(project),
        *(folds for folds in configured if folds.value != 1 and not folds.is_listed),
    ]
    for setting in [*by_name, *_given_to_splitters(project)]:
        if type(folds := setting.value) is int and 0 < folds < 10**9:
            description = f"Change the number of folds from {folds} to {folds + 1}"
            yield set_value(
                setting, folds + 1, description, original_n_splits=folds, mutated_n_splits=folds + 1
            )
    yield from _defaults(project.shared(Code))


def _in_code(project: Project) -> Iterator[Setting]:
    code = project.shared(Code)
    flow = Flow(code)
    counts = [
        named for named in code.named(_IS_A_COUNT.fullmatch) if named.kind in ("keyword", "entry", "default")
    ]
    # A count of 1 is a single split. Under other names it is an index, or what a test expects to be refused.
    ones = {
        (one.value.document, one.value.span[0]) for one in counts if not code.is_meant_to_fail(one.value.site)
    }
    settings = [*named_settings(project, flow, _IN_CODE.fullmatch)]
    for named in code.named(_MAYBE_FOLDS.fullmatch, everywhere=True):
        if _counts_folds(code, named):
            settings += python_settings(project, flow.literals(named.value))
    for grid in code.named(_IN_CODE.fullmatch):
        if grid.kind == "entry" and grid.name != "folds":
            settings += python_settings(project, flow.literals(Each(grid.value)))
    return (folds for folds in settings if folds.value != 1 or (folds.document, folds.start) in ones)


def _counts_folds(code: Code, named: Named) -> bool:
    """By the name of what takes it, or of something that splits, by what its file is about."""
    call = named.owner if isinstance(named.owner, Call) and named.kind == "keyword" else None
    owner = call.label if call else named.value.label.rpartition(".")[0] if named.kind == "default" else ""
    # scikit-learn's names count only where they are scikit-learn's.
    if owner in _DEFAULTS:
        return False
    words = "_".join(map(snake_case, owner.split(".")))
    if _SPLITTER.search(words) or named.name == "N_SPLITS":
        return True
    if named.name == "k" or not (
        re.search("split|cross|evaluat", words) or named.kind in ("entry", "option", "default")
    ):
        return False
    definitions = code.names.bindings(call.function) if call else []
    documents = [named.value.document, *(binding.site.document for binding in definitions)]
    return any(document.mentions(_OF_DATA) for document in documents)


def _defaults(code: Code) -> Iterator[Finding]:
    """Numbers of folds that nobody wrote, and that scikit-learn has changed before."""
    for call, name in code.calls_of(("sklearn",), *_DEFAULTS):
        keyword, position, folds = _DEFAULTS[name]
        given = call.argument(keyword, position=position)
        if (given is None or given.is_constant(None)) and not call.may_have_more:
            description = f"Change the number of folds from the default of {folds} to {folds + 1}"
            counts = {"original_n_splits": folds, "mutated_n_splits": folds + 1}
            if given:
                yield set_argument(given, str(folds + 1), description, **counts)
            else:
                yield add_argument(call, keyword, str(folds + 1), description, **counts)


def _given_to_splitters(project: Project) -> Iterator[Setting]:
    code = project.shared(Code)
    splitters = (*K_FOLDS, *REPEATED, *SHUFFLE_SPLITS, "TimeSeriesSplit", "check_cv")
    counts = [
        call.argument("n_splits", position=0)
        for call, _ in code.calls_of(PACKAGES, *splitters, everywhere=True)
    ]
    for package, position in _NFOLD_POSITION.items():
        counts += [
            call.argument(position=position) for call, _ in code.calls_of((package,), "cv", everywhere=True)
        ]
    flow = Flow(code)
    for count in filter(None, counts):
        yield from python_settings(project, flow.literals(count))


_FIVE = (("5", "6"),)
OPERATOR = Operator(
    name="cv-fold-count",
    category="evaluation_protocol",
    summary="N folds of cross-validation become N+1.",
    advice="Assert the number of fold scores, or compare the cross-validated score with its recorded value.",
    find=find,
    examples=(
        Example(
            "A splitter", "from sklearn.model_selection import KFold\nfolds = KFold(5, shuffle=True)\n", _FIVE
        ),
        Example(
            "A constant",
            "import sklearn.model_selection as ms\nK = 5\nms.TimeSeriesSplit(n_splits=K)\nms.GroupKFold(K)\n",
            _FIVE,
        ),
        Example(
            "A default",
            "from sklearn.model_selection import cross_val_score\ncross_val_score(model, X, y)\n",
            (("cross_val_score(model, X, y)", "cross_val_score(model, X, y, cv=6)"),),
        ),
        Example("A search", "search = GridSearchCV(model, grid, cv=5, n_jobs=2)\n", _FIVE),
        Example("XGBoost and LightGBM", "import xgboost as xgb\nxgb.cv(params, data, 100, 5)\n", _FIVE),
        Example("A config file", "[evaluation]\nn_splits = 5\n", _FIVE, path="config.toml"),
        Example("Another class of that name", "from origami import KFold\nKFold(n_splits=5)\n"),
        Example("The index of a fold, and chunks", "fold = 3\nchunks = divide(rows, n_splits=4)\n"),
        Example("A splitter of your own", "PurgedFolds(n_splits=5)\n", _FIVE),
        Example("A `k` that counts folds", "def cross_validation(rows, k=5): ...\n", _FIVE),
        Example("A grid", 'grid = {"cv": [5]}\n', _FIVE),
        Example("The cuts of a tree", "def make_splitter(n_splits=5): ...\n"),
        Example("A description of other work", "PaperMetadata(cv_folds=10)\n"),
    ),
)
