"""data-order: files are listed, or rows are drawn, in another order."""

import re
from collections.abc import Iterator

from mlrepromutate.operators.base import Example, Finding, Operator
from mlrepromutate.operators.changes import rewrite
from mlrepromutate.operators.rewriting import call_tree_of, code_of, cst, reversed_list, with_argument
from mlrepromutate.operators.shuffling import flipped_switches
from mlrepromutate.sources.project import Project
from mlrepromutate.sources.python.code import Code
from mlrepromutate.sources.python.nodes import Expression
from mlrepromutate.sources.python.origins import collections_behind

_LISTINGS = {"glob", "iglob", "rglob", "listdir", "scandir", "iterdir", "list_files", "namelist"}
_SORTING = {"builtins.sorted", "natsort.natsorted", "numpy.sort"}
_SOURCE_FILES = re.compile(r"""\.(py|ipynb|md|rst|ya?ml|toml|html|onnx|ckpt|safetensors)["']""")
_DOCUMENTATION = re.compile(r"mkdocs|zensical|(import|from) (sphinx|pdoc)")
_TOOLING = re.compile(
    r"(setup|noxfile|tasks)\.py|(\.\w+|ci|docs?)/(?!.*(example|tutorial|guide|galler)).*\.py"
)
_REVERSED = "List the files in reverse order"


def find(project: Project) -> Iterator[Finding]:
    yield from _sorted_listings(project.shared(Code))
    yield from flipped_switches(project)


def _sorted_listings(code: Code) -> Iterator[Finding]:
    for call in code.calls("sorted", "natsorted", "sort"):
        is_sorting = not _SORTING.isdisjoint(code.names.dotted(call.function))
        if is_sorting and (files := call.argument(position=0)) and _is_listing(code, files):
            yield rewrite(call, code_of(reversed_list(call_tree_of(call)), call.text), _REVERSED)
    for call in code.calls("sort"):
        if call.is_statement and call.receiver and _is_listing(code, call.receiver):
            match tree := call_tree_of(call):
                case cst.Call(args=[] | [cst.Arg(keyword=cst.Name("key"))]):
                    backwards = with_argument(tree, "True", keyword="reverse")
                    yield rewrite(call, code_of(backwards, call.text), _REVERSED)


def _is_listing(code: Code, files: Expression) -> bool:
    """Whether it is made from what the file system lists, and is not of code, pages or weights."""
    origins = collections_behind(code, files)
    # A test sorts a listing to compare it.
    if files.site.scope.name.rpartition(".")[2].lstrip("_").startswith(("test_", "assert", "plot", "print")):
        return False
    if _TOOLING.fullmatch(files.document.path):
        return False
    if files.document.mentions(_DOCUMENTATION) or any(
        _SOURCE_FILES.search(origin.text) for origin in origins
    ):
        return False
    calls = filter(None, (origin.as_call for origin in origins))
    return any(call.label in _LISTINGS or "os.walk" in code.names.dotted(call.function) for call in calls)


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
        Example("A generator of data", "make_blobs(100, shuffle=True)\n", (("True", "False"),)),
        Example("A switch with a longer name", "def load(shuffle_train=True): ...\n", (("True", "False"),)),
        Example(
            "A default that reaches a splitter, and so is changed there, with the `random_state`",
            "def folds(shuffle=True):\n    return KFold(shuffle=shuffle, random_state=0)\n",
            (("shuffle", "False"),),
        ),
        Example(
            "Compression, and layers", 'file.create_dataset("x", shuffle=True)\nNet(pixel_shuffle=True)\n'
        ),
        Example(
            "A layer of your own", "class Mixer(nn.Module):\n    def __init__(self, shuffle=True): ...\n"
        ),
        Example("Something else that is sorted", 'best = sorted(scores)\nsorted(glob("*.py"))\n'),
        Example(
            "A stream, which cannot be shuffled",
            "class Rows(IterableDataset): ...\n\nloader = DataLoader(Rows(), shuffle=False)\n",
        ),
        Example("A loader with a sampler", "loader = DataLoader(data, shuffle=False, sampler=sampler)\n"),
        Example("A data set that splits itself", "rows.split([0.7], shuffle=True)\n", (("True", "False"),)),
    ),
)
