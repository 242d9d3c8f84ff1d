"""drop-last: a loader of held-out data leaves out its last batch, so some rows are never scored."""

import re
from collections.abc import Iterator

from mlrepromutate.operators.base import Example, Finding, Operator
from mlrepromutate.operators.changes import add_argument, negate, rewrite, set_argument
from mlrepromutate.sources.project import Project
from mlrepromutate.sources.python.code import Code
from mlrepromutate.sources.python.flow import Flow
from mlrepromutate.sources.python.nodes import Call, Expression, Function, Scope
from mlrepromutate.sources.python.origins import assigned_values, options_behind
from mlrepromutate.sources.python.splitters import is_held_out_name, is_training_name

_DROP = "Drop the last batch of the held-out data"
_KEEP = "Keep the last batch of the held-out data"
_LOADER = re.compile(r".*(loader|DL)", re.IGNORECASE)
# Their loaders are made from torch's, and take its keywords.
_TORCH_LIBRARIES = ("torch_geometric.", "dgl.", "monai.", "torchdata.", "fastai.", "ignite.")
_HELD_OUT_SPLIT = re.compile(r"""train=False|(split|mode|subset|phase)=["'](test|val|dev|eval)""")
_SCORING = re.compile(r"_?(predict|evaluate|validate|infer|inference)(_.*)?")
_MAKES_TEST_LOADERS = re.compile(r"test_(data_?)?loaders?")
_TRAINING_KEY = re.compile(r"""["']train(ing)?["']\s*:\s*$""")
_MOST_STEPS = 30


def find(project: Project) -> Iterator[Finding]:
    code = project.shared(Code)
    for loader in code.calls(*filter(_LOADER.fullmatch, code.called_names())):
        if _takes_drop_last(code, loader) and _is_held_out(code, loader) and _has_batches(code, loader):
            yield from _flipped(code, loader)


def _flipped(code: Code, loader: Call) -> Iterator[Finding]:
    given = _setting(code, loader, "drop_last")
    values = {literal.node.value for literal in Flow(code).literals(given, _MOST_STEPS)} if given else {False}
    new_value, description = ("False", _KEEP) if values == {True} else ("True", _DROP)
    if written := loader.argument("drop_last"):
        if values in ({True}, {False}):
            yield set_argument(written, new_value, description)
        else:
            yield negate(written, "Flip whether the last batch of the held-out data is dropped")
    elif not loader.options:
        yield add_argument(loader, "drop_last", new_value, description)
    elif len(loader.options) == 1:
        # A second `drop_last`, beside one among the options, would be refused.
        [options] = loader.options
        yield rewrite(options, f"dict({options.text}, drop_last={new_value})", description)


def _setting(code: Code, loader: Call, keyword: str, position: int | None = None) -> Expression | None:
    """An argument, also where it is one of the `**options`."""
    among_options = (options_behind(code, options).get(keyword) for options in loader.options)
    given = loader.argument(keyword, position=position) or next(filter(None, among_options), None)
    return None if given and given.is_constant(None) and keyword != "batch_size" else given


def _takes_drop_last(code: Code, loader: Call) -> bool:
    if loader.argument("drop_last"):
        return True
    if own := code.names.definitions(loader.function):
        return all(_passes_it_on(code, definition) for definition in own)
    imported = code.names.dotted(loader.function)
    if any(dotted.startswith(_TORCH_LIBRARIES) for dotted in imported):
        return loader.label.endswith(("Loader", "dataloader"))
    return any(name.rpartition(".")[2] == "DataLoader" for name in [loader.label, *imported])


def _passes_it_on(code: Code, definition: Scope) -> bool:
    """Whether the project's own loader has that parameter, or leaves its keywords to torch's."""
    initializers = [binding.defined for binding in code.names.members(definition, "__init__", definition)]
    functions = [*filter(None, initializers)] if definition.is_class else [definition]
    parameters = [name for function in functions for name in function.parameters]
    if "drop_last" in parameters:
        return True
    for function in functions:
        rest = function.node.args.kwarg if isinstance(function.node, Function) else None
        for call in code.calls("DataLoader", everywhere=True) if rest else ():
            if rest and call.site.scope is function and "drop_last" not in call.keywords:
                return [options.text for options in call.options] == [rest.arg]
    is_from_torch = any(base.name == "DataLoader" for base in definition.bases)
    return is_from_torch and not functions


def _is_held_out(code: Code, loader: Call) -> bool:
    """By the first of these that names a part: the data, the loader, the data's source, and the function."""
    start = loader.span[0]
    if _TRAINING_KEY.search(loader.document.text, loader.document.lines_around(start, start)[0], start):
        return False
    data = loader.argument("dataset", position=0)
    sources = [data, *assigned_values(code, data)] if data else []
    if any(source.as_call and _HELD_OUT_SPLIT.search(source.text) for source in [loader, *sources]):
        return True
    function = loader.site.scope.name.rpartition(".")[2]
    is_a_test = function.startswith("test_") and not _MAKES_TEST_LOADERS.fullmatch(function)
    for names in (
        data.names if data else [],
        loader.site.assigned_names,
        [name for source in sources for name in source.names if not name.endswith("split")],
        [] if is_a_test else [function],
    ):
        is_held_out, is_training = any(map(is_held_out_name, names)), any(map(is_training_name, names))
        if is_held_out != is_training:
            return is_held_out
    return bool(_SCORING.fullmatch(function))


def _has_batches(code: Code, loader: Call) -> bool:
    """With one row or all rows in a batch, nothing would be dropped."""
    if _setting(code, loader, "batch_sampler"):
        return False
    size = _setting(code, loader, "batch_size", position=1)
    if size is None:
        return loader.may_have_more or loader.label != "DataLoader"
    values = {literal.node.value for literal in Flow(code).literals(size, _MOST_STEPS)}
    if size.text in ("1", "None") or size.text.startswith("len("):
        return False
    # A default of 1 says little of what callers and the command line give.
    return not (size.name.isupper() and values and values <= {1, None})


OPERATOR = Operator(
    name="drop-last",
    category="evaluation_protocol",
    summary="A loader of test or validation data drops its last batch, or keeps one that it dropped.",
    advice="Assert that the number of scored rows is the size of the held-out data.",
    find=find,
    examples=(
        Example(
            "A test loader",
            "loader = DataLoader(test_set, batch_size=32)\n",
            (("DataLoader(test_set, batch_size=32)", "DataLoader(test_set, batch_size=32, drop_last=True)"),),
        ),
        Example(
            "Said outright", "val_loader = DataLoader(data, 32, drop_last=False)\n", (("False", "True"),)
        ),
        Example("Dropped already", "DataLoader(val_set, 32, drop_last=True)\n", (("True", "False"),)),
        Example(
            "With options, which may hold it already",
            'options = {"batch_size": 32, "drop_last": True}\nDataLoader(val_set, **options)\n',
            (("options", "dict(options, drop_last=False)"),),
        ),
        Example(
            "Known by where its data comes from",
            "rows = MNIST(root, train=False)\nDataLoader(rows, 32, drop_last=False)\n",
            (("False", "True"),),
        ),
        Example(
            "A loader of your own",
            "def make_loader(rows, drop_last=False): ...\nmake_loader(test_set)\n",
            (("make_loader(test_set)", "make_loader(test_set, drop_last=True)"),),
        ),
        Example("One that would refuse it", "def make_loader(rows): ...\nmake_loader(test_set)\n"),
        Example("Training data, and batches of one", "DataLoader(train_set, 32)\nDataLoader(test_set)\n"),
    ),
)
