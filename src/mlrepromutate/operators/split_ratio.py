"""split-ratio: another share of the data is held out."""

import re
from collections.abc import Iterator
from math import isclose

from mlrepromutate.operators.base import Example, Finding, Operator
from mlrepromutate.operators.changes import add_argument, set_value, together
from mlrepromutate.operators.shares import lists_of_sizes, named_shares, splits_by_hand
from mlrepromutate.sources.project import Project
from mlrepromutate.sources.python.code import Code
from mlrepromutate.sources.python.splitters import is_held_out_name
from mlrepromutate.sources.settings import Setting

_TRAINING_SHARE = re.compile(r"train(ing)?_?(size|split|ratio|frac|pct|share|proportion)", re.IGNORECASE)
_NEIGHBOURING_LINES = 10

# Where a literal stands.
_Place = tuple[str, int, int]


def find(project: Project) -> Iterator[Finding]:
    shares: dict[_Place, Setting] = {}
    for share in named_shares(project):
        shares.setdefault(_place(share), share)
    lists = [sizes for sizes in lists_of_sizes(project) if len(sizes) > 1]
    partners = _partners([*_neighbours([shares[place] for place in sorted(shares)]), *lists])
    for share in shares.values():
        yield from _moved(share, partners)
    for sizes in lists:
        if shares.keys().isdisjoint(map(_place, sizes)):
            yield from _moved(max(sizes, key=_size), partners)
    taken = {*shares, *(_place(size) for sizes in lists for size in sizes)}
    for cut in splits_by_hand(project):
        if taken.isdisjoint(map(_place, cut)):
            taken.update(map(_place, cut))
            first, *others = (_with_another_share(share) for share in cut)
            yield together(first, *others)
    yield from _defaults(project.shared(Code))


def _place(share: Setting) -> _Place:
    return share.document.path, share.document.cell or 0, share.start


def _size(share: Setting) -> float:
    return share.value if isinstance(share.value, int | float) else 0


def _moved(share: Setting, partners: dict[_Place, Setting]) -> Iterator[Finding]:
    old = _size(share)
    if isinstance(old, float) and 0 < old < 1:
        new = _other_fraction(share)
    elif share.value == 0 and isinstance(share.value, float) and is_held_out_name(share.name):
        new = 0.1
    elif type(old) is int and 1 < old < 10**12:
        new = old - max(1, old // 10)
    elif type(old) is int and old == 1 and share.name == "test_size":
        new = 2
    else:
        return
    finding = _changed(share, new)
    if partner := partners.get(_place(share)):
        finding = together(
            finding, set_value(partner, round(_size(partner) + old - new, 12), finding.description)
        )
    yield finding


def _other_fraction(share: Setting) -> float:
    old = _size(share)
    # Where the training share is fixed too, a larger part would not fit.
    if old <= 0.5 and not share.document.mentions(_TRAINING_SHARE):
        return round(old + 0.1, 12)
    return round(old - 0.1 if old > 0.15 else old / 2, 12)


def _with_another_share(share: Setting) -> Finding:
    """A fraction moves by a tenth, and a divisor grows by one."""
    return _changed(share, _other_fraction(share) if isinstance(share.value, float) else _size(share) + 1)


def _changed(share: Setting, new: float) -> Finding:
    description = f"Change the split from {share.value} to {new}"
    return set_value(share, new, description, original_size=share.value, mutated_size=new)


def _neighbours(shares: list[Setting]) -> Iterator[list[Setting]]:
    """Two or three fractions that stand together and sum to 1 usually have to."""
    for count in (2, 3):
        for start in range(len(shares) - count + 1):
            parts = shares[start : start + count]
            is_together = (
                parts[0].document is parts[-1].document
                and parts[-1].line_number - parts[0].line_number < _NEIGHBOURING_LINES
            )
            if is_together and isclose(sum(map(_size, parts)), 1):
                yield parts


def _partners(wholes: list[list[Setting]]) -> dict[_Place, Setting]:
    """For each part of a whole, the largest other part, which makes up for its move."""
    partners = {}
    for parts in wholes:
        for part in parts:
            if others := [other for other in parts if _place(other) != _place(part)]:
                partners[_place(part)] = max(others, key=_size)
    return partners


def _defaults(code: Code) -> Iterator[Finding]:
    for call, _ in code.calls_of(("sklearn",), "train_test_split"):
        if not (call.options or call.argument("test_size", "train_size")):
            description = "Change the split from the default of 0.25 to 0.35"
            yield add_argument(call, "test_size", "0.35", description, original_size=0.25, mutated_size=0.35)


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
            "Both parts, each of which makes up for the other",
            _SPLIT + "train_test_split(X, y, train_size=0.75, test_size=0.25)\n",
            (("0.75", "0.65"), ("0.25", "0.15")),
        ),
        Example("A number of rows", _SPLIT + "train_test_split(X, test_size=500)\n", (("500", "450"),)),
        Example(
            "The default",
            _SPLIT + "train_test_split(X, y)\n",
            (("train_test_split(X, y)", "train_test_split(X, y, test_size=0.35)"),),
        ),
        Example(
            "A split by hand, whose two sides move together",
            "train = rows[: int(n * 0.9)]\nval = rows[int(n * 0.9) :]\n",
            (("0.9", "0.8"),),
        ),
        Example("Switched off", "def load(val_split=0.0): ...\n", (("0.0", "0.1"),)),
        Example("skorch", "from skorch.dataset import ValidSplit\nValidSplit(0.2)\n", (("0.2", "0.3"),)),
        Example("A cap on the rows", _SPLIT + "MAX_ROWS = 5000\ntrain_test_split(X, train_size=MAX_ROWS)\n"),
        Example("A third", _SPLIT + "train_test_split(X, y, test_size=1 / 3)\n", (("3", "4"),)),
        Example("A divisor", "n_test = len(rows) // 10\n", (("10", "11"),)),
        Example("A list of sizes, which keeps its sum", "random_split(data, [80, 20])\n", (("80", "72"),)),
        Example(
            "The same in a config file", "split: [0.8, 0.1, 0.1]\n", (("0.8", "0.7"),), path="config.yaml"
        ),
        Example("A config file", '{"data": {"val_ratio": 0.1}}\n', (("0.1", "0.2"),), path="config.json"),
        Example(
            "Sizes of other things",
            "resize(image, test_size=224)\ntest_batch_size = 64\ntrain_size = len(data)\nleft = x[: n // "
            "2]\n",
        ),
    ),
)
