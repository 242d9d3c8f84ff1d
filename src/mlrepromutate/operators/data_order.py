"""data-order: files are listed, or rows are drawn, in another order."""

import ast
import re
from collections.abc import Iterator
from dataclasses import replace

from mlrepromutate.operators.base import Example, Finding, Operator
from mlrepromutate.operators.changes import rewrite, set_argument, set_value, together
from mlrepromutate.operators.splitters import K_FOLDS, PACKAGES
from mlrepromutate.sources.project import Project
from mlrepromutate.sources.python.code import Code
from mlrepromutate.sources.python.flow import Flow
from mlrepromutate.sources.python.nodes import Call, Expr, last_name
from mlrepromutate.sources.settings import file_settings

_LISTINGS = {"glob", "iglob", "rglob", "listdir", "scandir", "iterdir", "list_files", "namelist"}
_LOADER = re.compile(r".*(loader|sampler|iterator|batches|dataset)\w*|flow(_from_\w+)?|fit", re.IGNORECASE)
_OWN = re.compile("loader|sampler|dataset|batch|split", re.IGNORECASE)
_MOST_STEPS = 20
_KEEPING_ELEMENTS = {"list", "set", "tuple", "filter", "map", "chain", "next"}


def find(project: Project) -> Iterator[Finding]:
    code = project.shared(Code)
    yield from _sorted_listings(code)
    yield from _shuffles(code)
    for setting in file_settings(project, "shuffle", "shuffle".__eq__):
        # Elsewhere it may reach a splitter that refuses the other value.
        if isinstance(setting.value, bool) and re.search("loader|data", setting.section, re.IGNORECASE):
            finding = set_value(setting, not setting.value, _description(setting.value))
            yield replace(finding, is_random=not setting.value)


def _sorted_listings(code: Code) -> Iterator[Finding]:
    for call in code.calls("sorted", "natsorted"):
        is_sorting = not {"builtins.sorted", "natsort.natsorted"}.isdisjoint(code.names.dotted(call.function))
        if is_sorting and (files := call.argument(position=0)) and _is_listing(code, files):
            yield rewrite(call, f"{call.text}[::-1]", "List the files in reverse order")
    for call in code.calls("sort"):
        is_plain = not call.node.args and all(keyword.arg == "key" for keyword in call.node.keywords)
        if is_plain and call.is_statement and call.receiver and _is_listing(code, call.receiver):
            opening = call.document.text.index("(", call.function.span[1]) - call.span[0] + 1
            flag = "reverse=True, " if call.node.keywords else "reverse=True"
            yield rewrite(
                call, call.text[:opening] + flag + call.text[opening:], "List the files in reverse order"
            )


def _is_listing(code: Code, files: Expr[ast.expr]) -> bool:
    """Whether the collection is made from what the file system lists."""
    origins = [files]
    for origin in origins:  # Grows while it is read.
        if isinstance(node := origin.node, ast.Call) and last_name(node.func) in _LISTINGS:
            return True
        if isinstance(node, ast.Call) and "os.walk" in code.names.dotted(origin.at(node.func)):
            return True
        origins += _made_from(code, origin)[: _MOST_STEPS - len(origins)]
    return False


def _made_from(code: Code, collection: Expr[ast.expr]) -> list[Expr[ast.expr]]:
    match node := collection.node:
        case ast.ListComp() | ast.SetComp() | ast.GeneratorExp():
            return [collection.at(loop.iter) for loop in node.generators]
        case ast.Call(func=function) if last_name(function) in _KEEPING_ELEMENTS:
            return [*map(collection.at, node.args)]
        case ast.BinOp(op=ast.Add()):
            return [collection.at(node.left), collection.at(node.right)]
        case ast.List():
            return [collection.at(part.value) for part in node.elts if isinstance(part, ast.Starred)]
    bindings = [binding for binding in code.names.bindings(collection) if binding.kind == "value"]
    # `for root, folders, files in os.walk(top)` gives its names no value of their own.
    loops = [Expr(b.site.statement.iter, b.site) for b in bindings if isinstance(b.site.statement, ast.For)]
    return loops + [binding.value for binding in bindings if binding.value]


def _shuffles(code: Code) -> Iterator[Finding]:
    """In calls of splits and loaders, and as the default of the project's own that shuffle by themselves."""
    splits = {call.node for call, _ in code.calls_of(PACKAGES, "train_test_split", *K_FOLDS)}
    flow, handed_on = Flow(code), set()
    for named in code.named("shuffle".__eq__):
        if named.value.is_constant(None):
            continue
        if isinstance(call := named.owner, Call) and (call.node in splits or _is_loader(code, call)):
            handed_on |= {literal.node for literal in flow.literals(named.value)}
            yield from _flipped(code, call, named.value, is_split=call.node in splits)
    for named in code.named("shuffle".__eq__):
        default, is_on = named.value, named.value.is_constant(True)
        is_own = named.kind == "default" and default.node not in handed_on and _OWN.search(default.label)
        if is_own and (is_on or default.is_constant(False)):
            yield replace(rewrite(default, str(not is_on), _description(is_on)), is_random=not is_on)


def _is_loader(code: Code, call: Call) -> bool:
    factory = last_name(call.node.func.func) if isinstance(call.node.func, ast.Call) else ""
    names = [
        call.label or factory,
        *(dotted.rpartition(".")[2] for dotted in code.names.dotted(call.function)),
    ]
    return any(
        map(_LOADER.fullmatch, [call.site.scope.name.split(".")[0]] if call.label == "__init__" else names)
    )


def _flipped(code: Code, call: Call, shuffle: Expr[ast.expr], is_split: bool) -> Iterator[Finding]:
    values = {literal.node.value for literal in Flow(code).literals(shuffle, _MOST_STEPS)}
    # What a split refuses without shuffling, and a loader with it.
    refused = (
        _given(call, "stratify" if _is_split_function(code, call) else "random_state") if is_split else []
    )
    may_turn_on = not _given(call, "sampler", "batch_sampler")
    is_random = not _given(call, "random_state", "seed", "generator")
    if values == {False}:
        if may_turn_on:
            yield replace(set_argument(shuffle, "True", _description(False)), is_random=is_random)
    elif is_split and not all(keyword.arg for keyword in call.node.keywords):
        return  # `**options` may hold what is refused.
    elif values == {True} or refused or not may_turn_on:
        note = "".join(f", and so set {argument.label.rpartition('.')[2]} to None" for argument in refused)
        finding = set_argument(shuffle, "False", _description(True) + note)
        yield together(
            finding, *(set_argument(argument, "None", finding.description) for argument in refused)
        )
    else:
        operand = shuffle.text if last_name(shuffle.node) else f"({shuffle.text})"
        yield replace(rewrite(shuffle, f"not {operand}", "Flip shuffling"), is_random=is_random)


def _is_split_function(code: Code, call: Call) -> bool:
    return any(dotted.endswith("train_test_split") for dotted in code.names.dotted(call.function))


def _given(call: Call, *keywords: str) -> list[Expr[ast.expr]]:
    return [
        argument for argument in map(call.argument, keywords) if argument and not argument.is_constant(None)
    ]


def _description(is_on: bool) -> str:
    return "Turn shuffling off" if is_on else "Turn shuffling on"


OPERATOR = Operator(
    name="data-order",
    category="data_order",
    summary="A sorted directory listing is reversed, or `shuffle=` of a split or loader is flipped.",
    advice="Assert which items come first, or compare a result that depends on the order with a record.",
    find=find,
    examples=(
        Example(
            "A listing",
            'files = sorted(glob("*.csv"))\n',
            (('sorted(glob("*.csv"))', 'sorted(glob("*.csv"))[::-1]'),),
        ),
        Example(
            "Sorted in place",
            "files = os.listdir(folder)\nfiles.sort()\n",
            (("files.sort()", "files.sort(reverse=True)"),),
        ),
        Example("A loader", "loader = DataLoader(data, shuffle=False)\n", (("False", "True"),)),
        Example(
            "A splitter, whose `random_state` goes too, since it would be refused",
            "from sklearn.model_selection import KFold\ncv = KFold(5, shuffle=True, random_state=7)\n",
            (("True", "False"),),
        ),
        Example(
            "A value that is not known",
            "DataLoader(data, shuffle=is_train)\n",
            (("is_train", "not is_train"),),
        ),
        Example(
            "The default of your own sampler",
            "class Sampler:\n    def __init__(self, shuffle=True):\n        self.shuffle = shuffle\n",
            (("True", "False"),),
        ),
        Example("Something else that is sorted", "best = sorted(scores)\n"),
        Example("A loader with a sampler", "loader = DataLoader(data, shuffle=False, sampler=sampler)\n"),
    ),
)
