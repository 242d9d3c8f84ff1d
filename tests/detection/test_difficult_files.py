"""A file that cannot be read is named, and the rest is still read."""

import pytest
from detecting import Found, notebook

GOOD = {"good.py": "seed = 7"}
UNREADABLE = {
    "python2.py": ("print 'seed'", "line 1"),
    "broken.py": ("seed = 1\ndef (", "line 2"),
    "null.py": ("seed = 1\0", "null"),
    "latin.py": (b"seed = 1\n\n\n'\xe9'", "line 4"),
    "coding.py": ("# coding: klingon\nseed = 1", "klingon"),
    "not_text.py": ("# coding: hex\nseed = 1", "hex"),
    "huge.py": ("seed = 1\n" * 300_000, "2 MB"),
    "brackets.py": ("seed = " + "(" * 5000 + ")" * 5000, "nested"),
    "sum.py": ("seed = 1" + " + 1" * 100_000, "nested"),
    "signs.py": ("seed = " + "-" * 100_000 + "1", "nested"),
    "broken_and_deep.py": ("def (\nseed = " + "-" * 100_000 + "1", "line 1"),
    "broken.yaml": ("seed: 1\nlist: [", "YAML"),
    "deep.yaml": ("seed: " + "[" * 100_000, "nest"),
    "broken.toml": ("seed = = 1", "TOML"),
    "deep.toml": ("seed = " + "[" * 2000 + "]" * 2000, "nested"),
    "broken.json": ('{"seed": 1,}', "JSON"),
    "deep.json": ('{"seed": ' + "[" * 100_000, "nested"),
    "broken.ipynb": ('{"cells": [', "JSON"),
    "old.ipynb": ('{"worksheets": [{"name": ""}]}', "format 3"),
    "cell.ipynb": (notebook("x = 1", "def ("), "cell 2"),
}


def test_each_unreadable_file_is_listed_with_its_reason(tmp_path):
    found = Found(tmp_path, GOOD | {path: content for path, (content, _) in UNREADABLE.items()})
    assert found.edits == [("7", "8")]
    assert set(found.skipped) == set(UNREADABLE)
    assert {path: reason for path, reason in found.skipped.items() if UNREADABLE[path][1] not in reason} == {}


def test_long_and_deep_code_that_python_accepts_is_read(tmp_path):
    seeded = "import random\nrandom.seed(7)\n"
    files = {
        "sum.py": "import random\nrandom.seed(7" + " + x" * 900 + ")",
        "chain.py": seeded + "model" + ".to(x)" * 450 + ".seed(x)",
        "branches.py": seeded + "if x: pass\n" + "elif x: pass\n" * 900,
        "aliases.py": seeded + "".join(f"a{n + 1} = a{n}\n" for n in range(3000)) + "a3000.seed(x)",
        "constants.py": "import random\na0 = 7\n"
        + "".join(f"a{n + 1} = a{n}\n" for n in range(3000))
        + "random.seed(a3000)",
        "laughs.yaml": "seed: 7\na0: &a0 [x]\n"
        + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(99)),
        "deep.sh": "x --seed 7\n" + "(" * 3000 + " x " + ")" * 3000,
    }
    found = Found(tmp_path, files, "random-seed")
    assert ([c.target for c in found.candidates], found.skipped) == (sorted(files), {})
    assert Found(tmp_path, {}).skipped == {}


NEWER = [
    "type É[T] = list[\n    T]; seed = 7",
    "def f[É: int](x, seed=7): ...",
    "def f[\n    T,\n](x, seed=7): ...",
    "class A[T = int]:\n    seed = 7",
    "class A[T](Base): seed = 7",
    'print(f"é{row["name"]!r:>{width}}" "b", seed=7)',
    'f(f"{\n    x  # why\n}", seed=7)',
    'f(t"{x}", seed=7)',
    "try: ...\nexcept A, B: seed = 7",
]


def test_syntax_of_newer_pythons_is_read(tmp_path):
    files = {f"{index}.py": source.replace("\n", "\r\n") for index, source in enumerate(NEWER)}
    files["a.ipynb"] = notebook("%ls\n" + NEWER[0])
    found = Found(tmp_path, files, "random-seed")
    assert found.skipped == {}
    assert found.sources == [source.replace("7", "8").encode() for source in files.values()]


@pytest.mark.parametrize("is_inside", [True, False])
def test_a_link_is_never_a_target(tmp_path, is_inside):
    root = tmp_path / "project"
    root.mkdir()
    (tmp_path / "outside.py").write_text("seed = 1")
    (root / "link.py").symlink_to("good.py" if is_inside else "../outside.py")
    found = Found(root, GOOD)
    assert ([c.target for c in found.candidates], [*found.skipped]) == (
        ["good.py"],
        [] if is_inside else ["link.py"],
    )
