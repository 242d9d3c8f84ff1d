"""How training rows were cut from more data: by a split, a slice, an index or a sample."""

import ast
import re
from functools import cache
from typing import NamedTuple

from mlrepromutate.sources.python.code import Code
from mlrepromutate.sources.python.nodes import Call, Expression, last_name
from mlrepromutate.sources.python.origins import assigned_values, unpacked_from, unpacked_names
from mlrepromutate.sources.python.splitters import is_held_out_name
from mlrepromutate.sources.settings import snake_case

TRAINING_WORD = re.compile(r"(?i:train(ing)?)(?!e[rd]|able)|(?<![a-z])[xy]?(?P<short>trn?)(?![a-z])")
_NOT_ROWS = re.compile(
    r"(n|num|is|use)_.*|verbose|roles|device|lr"
    r"|.*(size|len|epochs?|steps|config|cfg|args|params|options|ratio|frac|time|loss|fn|cols?|columns|names)"
)
_COLUMNS = re.compile("col|feat|name|key|target|label|var", re.IGNORECASE)
_ROW_INDEX = re.compile("idx|ind(s|ex|ices)?(_|$)|ixs?$|mask|perm|order|rows", re.IGNORECASE)
_TAKING_METHODS = {"sample", "head", "query", "take"}
_TAKING_FUNCTIONS = {"Subset", "_safe_indexing", "safe_indexing"}


class Cut(NamedTuple):
    whole: Expression
    # Data with the same cuts has the same rows.
    rows: str
    # What else the subscript selects, as `[:, 2]` of `X[train, 2]`.
    columns: str = ""
    # Whether it says by itself that the rows are for training, as `X[train]` does.
    is_for_training: bool = False


def names_a_setting(name: str) -> bool:
    return bool(_NOT_ROWS.fullmatch(snake_case(name)))


@cache
def names_training_rows(name: str) -> bool:
    return bool(TRAINING_WORD.search(name)) and not names_a_setting(name)


def names_columns(name: str) -> bool:
    return bool(_COLUMNS.search(name))


def names_an_index(name: str) -> bool:
    return bool(_ROW_INDEX.search(name))


def split_of(code: Code, name: Expression) -> tuple[Call, int] | None:
    """The split whose training part a name holds, and its place among the results."""
    split, position = unpacked_from(code, name) or (None, 0)
    if split is None or position % 2:
        return None
    if all(other.startswith("_") for other in unpacked_names(code, name)[1::2]):
        return None  # It only draws a sample, and holds nothing out.
    if split.label == "train_test_split" and not is_held_out_name(name.name):
        return split, position
    is_alike = split.label.endswith("_train_test_split") or (split.label == "random_split" and not position)
    return (split, position) if is_alike and names_training_rows(name.name) else None


def cut_of(code: Code, data: Expression) -> Cut | None:
    if found := split_of(code, data):
        split, position = found
        whole = split.argument(position=position // 2)
        return Cut(whole, split.text, is_for_training=True) if whole else None
    if call := data.as_call:
        return _taken_by(call)
    if not isinstance(node := data.node, ast.Subscript):
        return None
    first, *others = node.slice.elts or [node.slice] if isinstance(node.slice, ast.Tuple) else [node.slice]
    rows, whole = data.at(first), data.at(node.value)
    if not _chooses_rows(code, rows):
        return None
    columns = ", ".join(data.at(other).text for other in others)
    if columns.strip(":,. "):
        columns = f"[:, {columns}]"
    else:
        whole, columns = whole.parts[0] if whole.name in ("iloc", "loc") and whole.parts else whole, ""
    if isinstance(first, ast.Slice):
        is_for_training = first.lower is None and any(map(TRAINING_WORD.search, rows.names))
    else:
        is_for_training = any(map(names_training_rows, rows.names))
    return Cut(whole, rows.text, columns, is_for_training)


def _taken_by(call: Call) -> Cut | None:
    given = call.arguments
    if call.label in _TAKING_FUNCTIONS and len(given) == 2:
        return Cut(given[0], given[1].text, is_for_training=any(map(names_training_rows, given[1].names)))
    drops_rows = call.label == "drop" and len(given) == 1 and given[0].name == "index"
    is_of_a_library = call.function.text.startswith(("np.", "numpy.", "random.", "torch."))
    if call.receiver and (call.label in _TAKING_METHODS or drops_rows) and not is_of_a_library:
        return Cut(call.at(call.receiver.node), ", ".join(argument.text for argument in given))
    return None


def _chooses_rows(code: Code, index: Expression) -> bool:
    match node := index.node:
        case ast.Slice():
            return node.step is None and (node.lower is None) != (node.upper is None)
        case ast.Compare() | ast.UnaryOp(op=ast.Invert()) | ast.BinOp(op=ast.BitAnd() | ast.BitOr()):
            return True
        case ast.Subscript(value=ast.Name(id=name), slice=ast.Slice()):
            return names_an_index(name)
        case ast.Constant():
            return False
    name = last_name(node)
    if names_columns(name) and not names_an_index(name):
        return False
    is_a_mask = any(isinstance(value.node, ast.Compare) for value in assigned_values(code, index))
    return names_an_index(name) or names_training_rows(name) or is_a_mask
