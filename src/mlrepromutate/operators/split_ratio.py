"""split-ratio: another share of the data is held out."""

import re
from collections.abc import Iterator
from math import isclose

from mlrepromutate.operators.base import Example, Finding, Operator
from mlrepromutate.operators.changes import set_value, together
from mlrepromutate.operators.splitters import PACKAGES, SHUFFLE_SPLITS
from mlrepromutate.sources.project import Project
from mlrepromutate.sources.python.code import Code
from mlrepromutate.sources.python.flow import Flow
from mlrepromutate.sources.settings import Setting, file_settings, named_settings, python_settings

_PART = r"(test|train|training|val|valid|validation|dev|eval|holdout|calib|calibration|conformalize)"
_SHARE = r"(size|split|ratio|frac|fraction|pct|share|proportion)"
_RATIO = re.compile(rf"(.*_)?{_PART}_(set_|split_)?{_SHARE}|split_(ratio|frac|fraction|size)")
_IMAGES = re.compile("image|img|pixel|resize|crop", re.IGNORECASE)
_TRAINING_SHARE = re.compile(rf"train(ing)?_?{_SHARE}", re.IGNORECASE)


def find(project: Project) -> Iterator[Finding]:
    shares: dict[tuple[str, int, int], Setting] = {}
    for share in _shares(project):
        shares.setdefault((share.document.path, share.document.cell or 0, share.start), share)
    partners = _partners([shares[place] for place in sorted(shares)])
    for setting in shares.values():
        old = setting.value
        if isinstance(old, float) and 0 < old < 1:
            # Where the training share is fixed too, a larger part would not fit.
            grows = old <= 0.5 and not setting.document.mentions(_TRAINING_SHARE)
            new = round(old + 0.1 if grows else old - 0.1 if old > 0.15 else old / 2, 12)
        elif type(old) is int and 1 < old < 10**12:
            new = old - max(1, old // 10)
        elif type(old) is int and old == 1 and setting.name == "test_size":
            new = 2
        else:
            continue
        description = f"Change the split from {old} to {new}"
        finding = set_value(setting, new, description, original_size=old, mutated_size=new)
        if (partner := partners.get(setting)) and isinstance(partner.value, float):
            rest = set_value(partner, round(partner.value + old - new, 12), description)
            finding = together(finding, rest)
        yield finding


def _partners(shares: list[Setting]) -> dict[Setting, Setting]:
    """Three neighbouring shares that sum to 1 usually have to, so the largest other makes up for a move."""
    partners = {}
    for parts in zip(shares, shares[1:], shares[2:], strict=False):
        size = {part: part.value for part in parts if isinstance(part.value, float)}
        is_together = (
            parts[0].document is parts[2].document and parts[2].line_number - parts[0].line_number < 10
        )
        if is_together and len(size) == 3 and isclose(sum(size.values()), 1):
            for part in parts:
                partners[part] = max((other for other in parts if other != part), key=size.__getitem__)
    return partners


def _shares(project: Project) -> Iterator[Setting]:
    code = project.shared(Code)
    named = [*named_settings(project, Flow(code), _RATIO.fullmatch)]
    # The 0.8 of `int(0.8 * n)`. A whole number in such a term is no size.
    factors = named_settings(project, Flow(code, is_base=_RATIO.fullmatch), _RATIO.fullmatch)
    yield from (setting for setting in factors if isinstance(setting.value, float))
    for setting in [*named, *file_settings(project, rf"{_PART}.?{_SHARE}|split", _RATIO.fullmatch)]:
        if isinstance(setting.value, float) or _counts_rows(setting):
            yield setting
    flow = Flow(code)
    for call, _ in code.calls_of(
        PACKAGES, "train_test_split", "TimeSeriesSplit", *SHUFFLE_SPLITS, everywhere=True
    ):
        for size in filter(None, [call.argument("test_size"), call.argument("train_size")]):
            yield from python_settings(project, flow.literals(size))


def _counts_rows(setting: Setting) -> bool:
    is_size = setting.name in ("test_size", "train_size", "val_size", "valid_size", "validation_size")
    return is_size and not setting.is_listed and not setting.document.mentions(_IMAGES)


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
        Example(
            "Sizes of other things",
            "resize(image, test_size=224)\ntest_batch_size = 64\ntrain_size = len(data)\n",
        ),
    ),
)
