"""Where a project says how much of its data is held out."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

from mlrepromutate.sources.project import Project
from mlrepromutate.sources.python.code import Code
from mlrepromutate.sources.python.flow import Flow
from mlrepromutate.sources.python.nodes import Expression, Scope
from mlrepromutate.sources.python.origins import elements_of, shares_in
from mlrepromutate.sources.python.splitters import (
    PACKAGES,
    SHUFFLE_SPLITS,
    is_held_out_name,
    is_training_name,
)
from mlrepromutate.sources.settings import Setting, file_settings, named_settings, python_settings, snake_case

_PART = r"(test|train|training|val|valid|validation|dev|eval|holdout|calib|calibration|conformalize)"
_SHARE = r"(size|split|ratio|rate|frac|fraction|pct|percent|percentage|portion|share|proportion)"
_RATIO = re.compile(
    rf"(?!.*(drop|sampl|mask|err|learn|success|noise))((.*_)?{_PART}_(set_|split_|data_)?{_SHARE}"
    rf"|split_size|(.*_)?split_(ratio|frac|fraction)|(frac|fraction|ratio|pct|percent)_{_PART})"
)
_ROWS = re.compile(
    rf"(n|nb|num|len)_?{_PART}(_(rows|samples|examples))?|{_PART}_(set_|data_)?(size|len|length|num|count|end)"
    r"|split(_(idx|index|point|at))?"
)
_SIZES = re.compile(
    rf"({_PART}_){{2,3}}(split|ratio|size|frac)s?|(data_|dataset_)?splits?(_(size|ratio|frac|fraction|length)s?)?"
)
_IMAGES = re.compile("image|img|pixel|resize|crop", re.IGNORECASE)
_SPLITTING = re.compile("split|train|val_size", re.IGNORECASE)
_CAP = re.compile(r"(.*[:._])?(max|limit)\w*", re.IGNORECASE)
_FRACTION = re.compile(r"\d+(\.0?)? ?/ ?\d+")
_MOST_STEPS = 50


def named_shares(project: Project) -> Iterator[Setting]:
    """Fractions and numbers of rows, known by their names or by the function that takes them."""
    code = project.shared(Code)
    named = [*named_settings(project, Flow(code), _RATIO.fullmatch)]
    # The 0.8 of `int(0.8 * n)`. A whole number in such a term is no size.
    factors = named_settings(project, Flow(code, is_base=_RATIO.fullmatch), _RATIO.fullmatch)
    yield from (setting for setting in factors if isinstance(setting.value, float))
    for setting in [*named, *file_settings(project, rf"{_PART}.?{_SHARE}|split|_{_PART}", _RATIO.fullmatch)]:
        if setting.text == "0" and setting.name.endswith(("split", "ratio", "frac", "fraction")):
            yield replace(setting, value=0.0)
        elif isinstance(setting.value, float) or _counts_rows(setting):
            yield setting
    flow = Flow(code)
    splitters = ("train_test_split", "TimeSeriesSplit", *SHUFFLE_SPLITS)
    for call, _ in code.calls_of(PACKAGES, *splitters, everywhere=True):
        for size in filter(None, [call.argument("test_size"), call.argument("train_size")]):
            yield from filter(_is_no_cap, python_settings(project, flow.literals(size)))
    for call, _ in code.calls_of(("skorch",), "ValidSplit", "CVSplit", everywhere=True):
        if size_or_folds := call.argument("cv", position=0):
            sizes = python_settings(project, flow.literals(size_or_folds))
            yield from (share for share in sizes if isinstance(share.value, float))


def _is_no_cap(size: Setting) -> bool:
    """`train_size=MAX_ROWS` takes a sample, and holds nothing out."""
    return isinstance(size.value, float) or not _CAP.fullmatch(size.anchor)


def _counts_rows(setting: Setting) -> bool:
    is_size = setting.name in ("test_size", "train_size", "val_size", "valid_size", "validation_size")
    # In a file that splits nothing, `test_size` may be how much a test makes up.
    is_size = is_size and (bool(setting.keys) or setting.document.mentions(_SPLITTING))
    return (
        is_size and _is_no_cap(setting) and not setting.is_listed and not setting.document.mentions(_IMAGES)
    )


def lists_of_sizes(project: Project) -> Iterator[list[Setting]]:
    """Sizes that divide one whole among them, such as `[0.8, 0.1, 0.1]`."""
    code = project.shared(Code)
    lists = [call.argument("lengths", position=1) for call in code.calls("random_split", everywhere=True)]
    for sizes in filter(None, lists):
        yield [size for element in elements_of(code, sizes) for size in _one_number(project, element)]
    named = code.named(lambda name: _SIZES.fullmatch(snake_case(name)), everywhere=True)
    written = [
        [size for element in elements_of(code, sizes.value) for size in _one_number(project, element)]
        for sizes in named
    ]
    listed = (
        setting for setting in file_settings(project, "split|train", _SIZES.fullmatch) if setting.is_listed
    )
    written += [list(sizes) for _, sizes in groupby(listed, key=lambda size: (size.document, size.keys[:-1]))]
    yield from filter(_looks_like_a_split, written)


def _looks_like_a_split(sizes: list[Setting]) -> bool:
    """Not the folds to run, nor the widths into which a tensor is cut."""
    values = [size.value for size in sizes if isinstance(size.value, int | float)]
    if len(values) != len(sizes) or len(values) not in (2, 3):
        return False
    is_named_for_parts = "train" in sizes[0].anchor.rpartition(":")[2].rpartition(".")[2].lower()
    return round(sum(values), 6) in (1, 100) or is_named_for_parts


def _one_number(project: Project, size: Expression) -> list[Setting]:
    """The literal that an element of a list stands for, or the fraction with which it is computed."""
    code = project.shared(Code)
    numbers = list(python_settings(project, Flow(code).literals(size, _MOST_STEPS)))
    if not numbers and size.as_call:
        numbers = [share for share in _computed_with(project, size) if isinstance(share.value, float)]
    return numbers if len(numbers) == 1 and type(numbers[0].value) in (int, float) else []


def splits_by_hand(project: Project) -> Iterator[list[Setting]]:
    """The 0.9 of `rows[:int(n * 0.9)]` and the 10 of `n // 10`. Those in one list mark the same cut."""
    code = project.shared(Code)
    sizes = [bound for sliced, bound in code.open_slices() if _is_a_part(sliced, bound)]
    # In `y = y[: n // 2]` no name tells, but the labels must be cut where the data is.
    known = {(size.site.scope, size.text) for size in sizes}
    scopes = {scope for scope, _ in known}
    sizes += [
        bound
        for _, bound in code.open_slices()
        if bound.site.scope in scopes and (bound.site.scope, bound.text) in known
    ]
    counts = code.named(lambda name: _ROWS.fullmatch(snake_case(name)), everywhere=True)
    sizes += [count.value for count in counts if count.kind == "variable" and _is_about_parts(count.value)]
    ratios = code.named(lambda name: _RATIO.fullmatch(snake_case(name)), everywhere=True)
    sizes += [ratio.value for ratio in ratios if _FRACTION.fullmatch(ratio.value.text)]
    for call in code.calls("random_split", everywhere=True):
        if lengths := call.argument("lengths", position=1):
            sizes += elements_of(code, lengths)
    cuts: defaultdict[tuple[Scope, object], dict[int, Setting]] = defaultdict(dict)
    for size in sizes:
        for share in _computed_with(project, size):
            cuts[size.site.scope, share.value][share.start] = share
    for shares in cuts.values():
        yield list(shares.values())


def _is_a_part(sliced: Expression, bound: Expression) -> bool:
    if "subsample" in bound.text:
        return False
    return any(map(_names_a_part, [*sliced.site.assigned_names, *bound.names])) and not bound.text.isdigit()


def _is_about_parts(count: Expression) -> bool:
    """A bare `split` also cuts tensors and strings. If it cuts data, a slice names the part."""
    return _names_a_part(count.label)


def _names_a_part(name: str) -> bool:
    return is_held_out_name(name) or is_training_name(name)


def _computed_with(project: Project, size: Expression) -> Iterator[Setting]:
    code = project.shared(Code)
    for value, is_divisor in shares_in(code, size):
        if is_divisor and value.name:
            continue  # Such as a batch size, or a number of folds.
        for setting in python_settings(project, Flow(code).literals(value, _MOST_STEPS)):
            number = setting.value
            is_fraction = isinstance(number, float) and 0 < number < 1
            if (type(number) is int and 1 < number < 100) if is_divisor else is_fraction:
                yield setting
