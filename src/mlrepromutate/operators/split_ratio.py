"""split-ratio: another share of the data is held out."""

import re
from collections.abc import Iterator
from functools import cache

from mlrepromutate.operators.base import Example, Finding, Operator
from mlrepromutate.operators.changes import set_value
from mlrepromutate.operators.splitters import PACKAGES, SHUFFLE_SPLITS
from mlrepromutate.sources.document import Document
from mlrepromutate.sources.project import Project
from mlrepromutate.sources.python.code import Code
from mlrepromutate.sources.python.flow import Flow
from mlrepromutate.sources.settings import Setting, file_settings, named_settings, python_settings

_PART = r"(test|train|training|val|valid|validation|dev|eval|holdout|calib|calibration|conformalize)"
_SHARE = r"(size|split|ratio|frac|fraction|pct|share|proportion)"
_RATIO = re.compile(rf"({_PART}_){{1,2}}(set_|split_)?{_SHARE}|split_(ratio|frac|fraction|size)")
_TRAINING_SHARE = re.compile(rf"train(ing)?_?{_SHARE}", re.IGNORECASE)


def find(project: Project) -> Iterator[Finding]:
    @cache
    def may_grow(document: Document) -> bool:
        """Where the training share is fixed too, a larger part would not fit."""
        return not _TRAINING_SHARE.search(document.text)

    for setting in _shares(project):
        old = setting.value
        if isinstance(old, float) and 0 < old < 1:
            grows = old <= 0.5 and may_grow(setting.document)
            new = round(old + 0.1 if grows else old - 0.1 if old > 0.15 else old / 2, 12)
        elif type(old) is int and 1 < old < 10**12:
            new = old - max(1, old // 10)
        else:
            continue
        yield set_value(
            setting, new, f"Change the split from {old} to {new}", original_size=old, mutated_size=new
        )


def _shares(project: Project) -> Iterator[Setting]:
    """By name only fractions count, since a whole `test_size` may be a number of pixels."""
    code = project.shared(Code)
    named = named_settings(project, Flow(code, is_base=_RATIO.fullmatch), _RATIO.fullmatch)
    for setting in [*named, *file_settings(project, rf"{_PART}.?{_SHARE}|split", _RATIO.fullmatch)]:
        if isinstance(setting.value, float):
            yield setting
    flow = Flow(code)
    for call, _ in code.calls_of(
        PACKAGES, "train_test_split", "TimeSeriesSplit", *SHUFFLE_SPLITS, everywhere=True
    ):
        for size in filter(None, [call.argument("test_size"), call.argument("train_size")]):
            yield from python_settings(project, flow.literals(size))


_SPLIT = "from sklearn.model_selection import train_test_split\n"
OPERATOR = Operator(
    name="split-ratio",
    category="data_splitting",
    summary="`test_size`, `train_size` or their like moves by a tenth.",
    advice="Assert the sizes of the parts, or compare the held-out score with its recorded value.",
    find=find,
    examples=(
        Example("A fraction", _SPLIT + "train_test_split(X, y, test_size=0.2)\n", (("0.2", "0.3"),)),
        Example(
            "Both parts, which shrink so that they still fit",
            _SPLIT + "train_test_split(X, y, train_size=0.75, test_size=0.25)\n",
            (("0.75", "0.65"), ("0.25", "0.15")),
        ),
        Example("A number of rows", _SPLIT + "train_test_split(X, test_size=500)\n", (("500", "450"),)),
        Example("A split by hand", "train_size = int(0.8 * len(data))\n", (("0.8", "0.7"),)),
        Example("A config file", '{"data": {"val_ratio": 0.1}}\n', (("0.1", "0.2"),), path="config.json"),
        Example("Sizes of other things", "test_size = 224\ntest_batch_size = 64\ntrain_size = len(data)\n"),
    ),
)
