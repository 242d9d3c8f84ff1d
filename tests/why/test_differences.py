"""Taking the difference between two versions of a file apart, and undoing pieces of it. Nothing is run."""

import ast
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlrepromutate.explanation.describing import describe, grouped
from mlrepromutate.explanation.differences import Carrier, changed_files, in_pieces, undone
from mlrepromutate.sources.history import FileVersion

STATEMENTS = [
    "x = f(a, b)\n",
    "x = f(a, g(b), c=1.)  # why\n",
    "x = f(\n    a,\n    not b,\n)\n",
    "y = (a,)\n",
    "y = (a + b) * 'c#'\n",
    "y = a + \\\n  b\n",
    "if a:\n    y = 1\n",
    "if a:\n  y = 1\n  x = f(a, b)\nelse:\n  y = -2\n",
    'def f(a):\n\t"""Says\n\tit."""\n\tfor b in a:\n\t\treturn b\n',
    "# a remark\n\n",
]
PROGRAMS = st.lists(st.sampled_from(STATEMENTS), max_size=6).map("".join)
ROWS = st.lists(st.text('ab1. ,\t#"', max_size=6), min_size=1, max_size=6).map(
    lambda rows: "\n".join(rows) + "\n"
)


def tree(files):
    return {path: FileVersion.of(text.encode(), 0o100644) for path, text in files.items()}


def pieces(old, new):
    return [piece for file in changed_files(tree(old), tree(new)) for piece in in_pieces(file)]


def text_without(differences, files, path):
    return undone(tree(files), differences)[path].read().decode()


def edits(old, new):
    found = [describe(group) for group in grouped(pieces(old, new))]
    return [(edit.target, edit.line, edit.summary) for edit in found]


@given(PROGRAMS, PROGRAMS)
def test_undoing_every_piece_gives_the_earlier_program(old, new):
    restored = text_without(pieces({"a.py": old}, {"a.py": new}), {"a.py": new}, "a.py")
    assert ast.dump(ast.parse(restored)) == ast.dump(ast.parse(old))


@given(ROWS, ROWS)
def test_undoing_every_piece_gives_the_earlier_data_byte_for_byte(old, new):
    assert text_without(pieces({"a.csv": old}, {"a.csv": new}), {"a.csv": new}, "a.csv") == old


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("a.py", "if a:\n  f('x',1.)\n", '# Why.\nif a:\n\n    f(\n        "x",\n        1.0,\n    )\n'),
        ("a.py", "x = 1\ny = 2\n", "\ufeffx = 1\r\ny = 2\r\n"),
        ("a.json", '{"a":[1,2]}', '{\n  "a": [\n    1,\n    2\n  ]\n}\n'),
        ("a.csv", "1,2\n3,4\n", "1,2\r\n3,4\r\n"),
    ],
)
def test_layout_is_no_difference(path, old, new):
    assert pieces({path: old}, {path: new}) == []


@pytest.mark.parametrize(
    ("old", "new", "line", "summary"),
    [
        ("f(a, rate=0.1)\n", "f(\n    a,\n    rate=0.2,\n)\n", 3, "`0.1` became `0.2`"),
        ("a()\nb()\n", "a()\nif c:\n    d()\nb()\n", 2, "`if c: d()` was added"),
        ("a()\nshuffle(x)\nb()\n", "a()\nb()\n", 2, "`shuffle(x)` was removed"),
        ("for a in b:\n    c()\n    d()\n", "for a in b:\n    c()\nd()\n", 3, "its indentation changed"),
        ("seed(1)\na = 1\nb = 2\n", "a = 1\nb = 2\nseed(1)\n", 3, "`seed(1)` was moved"),
    ],
)
def test_an_edit_has_its_line_and_its_words(old, new, line, summary):
    assert edits({"a.py": old}, {"a.py": new}) == [("a.py", line, summary)]


def test_a_new_version_of_a_data_set_is_one_edit():
    old, new = (
        {"a.csv": "x\n" + "".join(f"{row * scale}.5\n" for row in range(1, 300))} for scale in (1, -1)
    )
    assert edits(old, new) == [("a.csv", 2, "`1.5` became `-1.5`, with changes in 298 more places")]


def test_the_diff_of_an_edit_has_nothing_else():
    body = "if a:\n       f(b,\n         c,\n       )\nx = {}  # why\n# The end.\n"
    [edit] = map(describe, grouped(pieces({"a.py": body.format(1)}, {"a.py": body.format(2)})))
    changed = [line for line in edit.diff.splitlines()[2:] if line[0] in "+-"]
    assert changed == ["-x = 1  # why", "+x = 2  # why"]


def test_a_notebook_counts_by_its_code_and_keeps_its_tags():
    def notebook(rate, count):
        cell = {"cell_type": "code", "metadata": {"tags": ["parameters"]}, "execution_count": count}
        cells = [
            {"cell_type": "markdown", "source": "Hi"},
            cell | {"source": ["%time a()\n", f"rate = {rate}"]},
        ]
        return {"a.ipynb": json.dumps({"cells": cells, "nbformat": 4})}

    assert pieces(notebook(1, 1), notebook(1, 7)) == []
    found = pieces(notebook(1, 1), notebook(2, 7))
    assert (describe(found).cell, describe(found).line) == (2, 2)
    [cell] = json.loads(text_without(found, notebook(2, 7), "a.ipynb"))["cells"]
    assert (cell["source"], cell["metadata"]) == ("%time a()\nrate = 1", {"tags": ["parameters"]})


@pytest.mark.parametrize(
    ("today", "expected"),
    [
        ({"b.py": "import m\nw = m.f(B.T)\nz = 1\n"}, "import m\nw = m.f(B)\nz = 1\n"),
        ({"a.py": "import m\nw = cast(int, m.f(B.T))\n"}, "import m\nw = cast(int, m.f(B))\n"),
        ({"a.py": "import m\n", "b.py": "def g():\n    w = m.f(B.T)\n"}, "def g():\n    w = m.f(B)\n"),
        ({"a.py": "import m\nw = m.f(B.mT)\n"}, "import m\nw = m.f(B)\n"),
        ({"a.py": "import m\nprint(1)\n"}, None),
    ],
    ids=["renamed", "wrapped", "moved", "edited again", "gone"],
)
def test_an_edit_is_undone_in_files_that_changed_since(today, expected):
    before, after = {"a.py": "import m\nw = m.f(B)\n"}, {"a.py": "import m\nw = m.f(B.T)\n"}
    without = Carrier(tree(after), tree(today)).undo(pieces(before, after))
    assert (without and without[max(today)].read().decode()) == expected
