"""A mutant is valid code, changes no other byte, and does not fail merely for its form."""

import ast
import codecs

import pytest
from detecting import Found
from hypothesis import given
from hypothesis import strategies as st

EVERYTHING = '''\
"""Docstring é."""
from __future__ import annotations
import os, random, torch
from sklearn.model_selection import (
    StratifiedKFold, train_test_split,  # why
)
é = "ü"; random.seed(7); model.eval()
if é: torch.manual_seed(
    7,
)
def f():
    model.eval()
folds = StratifiedKFold(5, shuffle=True, random_state=(
    7))
train_test_split(X, test_size=.2, stratify=df[
    "é"
], shuffle=True)
load_dataset("é", revision=(
    "abc"),  # pinned
    split=sorted(f for f in os.listdir())[0])
load_dataset(
    "é",
    revision="abc"
)
model = (net or other).cuda(
).eval()
'''
LINE_ENDS = ["\n", "\r\n", "\r"]


@pytest.mark.parametrize("line_end", LINE_ENDS)
@pytest.mark.parametrize(
    "head, encoding",
    [("", "utf-8"), ("", "utf-8-sig"), ("# coding: latin-1\n", "latin-1"), ("\f\n# \u2028\n", "utf-8")],
)
def test_every_way_of_saving_gives_the_same_valid_mutants(tmp_path, head, encoding, line_end):
    def saved(text):
        return (head + text).replace("\n", line_end).encode(encoding)

    clean = Found(tmp_path / "clean", {"a.py": EVERYTHING})
    found = Found(tmp_path / "saved", {"a.py": saved(EVERYTHING)})
    assert len(clean.sources) == 18
    assert found.sources == [saved(source.decode()) for source in clean.sources]
    found.assert_valid()


def test_lines_stay_where_they_were(tmp_path):
    found = Found(tmp_path, {"a.py": EVERYTHING})
    assert {source.count(b"\n") for source in found.sources} == {EVERYTHING.count("\n")}


@given(
    st.text(st.characters(codec="utf-8", exclude_characters="\0\r\n\\'"), max_size=1500),
    st.sampled_from(LINE_ENDS),
)
def test_only_the_literal_changes_whatever_stands_before_it(tmp_path_factory, text, line_end):
    def source(seed):
        return codecs.BOM_UTF8 + f"#!{line_end}'{text}'{line_end}'{text}'; seed = {seed}".encode()

    assert Found(tmp_path_factory.mktemp("p"), {"a.py": source(7)}, "random-seed").sources == [source(8)]


DATA = """
from sklearn.datasets import make_classification
X, y = make_classification(120)
groups = [row % 6 for row in range(120)]
"""
REAL = {
    "splitters": """
from sklearn.model_selection import StratifiedKFold, StratifiedGroupKFold as Grouped, LeavePGroupsOut
import sklearn.model_selection as ms
for cv in (
    StratifiedKFold(3, shuffle=True, random_state=0), Grouped(n_splits=3), LeavePGroupsOut(2),
    ms.GroupShuffleSplit(2, test_size=0.3), ms.RepeatedStratifiedKFold(n_repeats=2), ms.LeaveOneGroupOut(),
):
    list(cv.split(X, y, groups))
""",
    "a name that is taken or imported too late": """
KFold = "mine"
def f():
    from sklearn.model_selection import StratifiedKFold, StratifiedShuffleSplit
    list(StratifiedKFold().split(X, y)), list(StratifiedShuffleSplit().split(X, y))
    assert KFold == "mine"
f()
from sklearn.model_selection import ShuffleSplit
""",
    "splits": """
from sklearn.model_selection import train_test_split
train_test_split(X, y, stratify=y, shuffle=True, random_state=4294967295, train_size=0.5, test_size=0.5)
train_test_split(X, y, shuffle=False, train_size=100, test_size=20)
""",
    "transformers and metrics": """
from sklearn.feature_selection import SelectKBest
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.preprocessing import StandardScaler
X_test = X[:20]
scaler, best = StandardScaler().fit(X, y), SelectKBest(k=2).fit(X, y)
scaler.transform(X_test), best.transform(X_test)
f1_score(y, y, average="binary")
roc_auc_score([0, 1, 2], [[1, 0, 0], [0, 1, 0], [0, 0, 1]], multi_class="ovo", average="macro")
""",
    "fits on data that was prepared after the split": """
from sklearn.decomposition import PCA
from sklearn.naive_bayes import GaussianNB
X_train, X_test, y_train, y_test = X[:80], X[80:], y[:80], y[80:]
pca = PCA(3)
X_train = pca.fit_transform(X_train)
too_early = GaussianNB().fit(X_train, y_train)
X_test = pca.transform(X_test)
model = GaussianNB().fit(X_train, y_train, sample_weight=[1] * 80)
too_early.score(X_test, y_test), model.score(X_test, y_test)
""",
    "a cut whose labels have no telling name": """
X_train, X_test, y_test = X[: len(y) // 2], X[len(y) // 2 :], y[len(y) // 2 :]
labels = y[: len(y) // 2]
assert len(X_train) == len(labels)
""",
    "rows that are followed from their cut": """
import numpy as np, pandas as pd
from sklearn.feature_selection import SelectKBest
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import StandardScaler
frame = pd.DataFrame(X[:, :3], columns=["a", "b", "c"]).assign(label=y)
train_columns = ["a", "b"]
def masked(frame):
    train, test = frame[frame.index < 80], frame[frame.index >= 80]
    return GaussianNB().fit(train[train_columns].values, train["label"]).predict(test[train_columns].values)
def late(X, y):
    train_rows = np.arange(80)
    scaler = StandardScaler()
    scaled = scaler.fit_transform(
        X[train_rows]
    )
    return GaussianNB().fit(scaled, y[train_rows]).predict(scaler.transform(X[80:]))
def selected(X_train, X_test, y_train, y_test):
    best = SelectKBest(k=2)
    few = best.fit_transform(X_train, y_train)
    return GaussianNB().fit(few, y_train).score(best.transform(X_test), y_test)
def sized_by_the_training_rows(X_train, X_test):
    y_train = (X_train[:, 0] + np.zeros(80)) > 0
    return GaussianNB().fit(X_train.reshape(80, -1), y_train).predict(X_test)
masked(frame), late(X, y), selected(X[:80], X[80:], y[:80], y[80:])
sized_by_the_training_rows(X[:80], X[80:])
""",
}


@pytest.mark.filterwarnings("ignore:The groups parameter")
@pytest.mark.parametrize("name, count", [*zip(REAL, [14, 4, 9, 3, 3, 1, 5], strict=True)])
def test_scikit_learn_runs_every_mutant(tmp_path, name, count):
    sources = Found(tmp_path, {"a.py": DATA + REAL[name]}).sources
    assert len(sources) == count
    for source in sources:
        exec(source, {})


@pytest.mark.parametrize(
    "before, after",
    [
        ("load(revision=r)", "load()"),
        ("load(a, revision=r,)", "load(a, )"),
        ("load(revision=(r) , *rest, **more)", "load(*rest, **more)"),
        ("load(a, \\\r\n  revision=r \\\r\n, b=1)", "load(a, \\\r\n  \r\nb=1)"),
        ("load(a,  # why\r\n  revision=r  # a, b\r\n  , b=1)", "load(a,  # why\r\n  \r\nb=1)"),
        ("load(revision=r, b=(" + "'a' " * 5000 + "))", "load(b=(" + "'a' " * 5000 + "))"),
        ("load(revision=" + "(" * 150 + "r" + ")" * 150 + ")", "load()"),
    ],
    ids=range(7),
)
def test_an_argument_goes_with_its_comma(tmp_path, before, after):
    [source] = Found(tmp_path, {"a.py": before}, "artifact-pin").sources
    assert ast.dump(ast.parse(source)) == ast.dump(ast.parse(after))
    assert source.count(b"\n") == before.count("\n")


def test_sampling_never_meets_a_temperature_of_zero(tmp_path):
    files = {
        "a.py": "T = 0\nmodel.generate(do_sample=False, temperature=T)",
        "b.yaml": "- {do_sample: false, temperature: 0.0}\n- {temperature: 0}",
        "c.sh": "a do_sample=false temperature=0\nb do_sample=false temperature=0",
    }
    assert Found(tmp_path, files, "sampling").sources == [
        b"T = 1\nmodel.generate(do_sample=True, temperature=T)",
        b"- {do_sample: true, temperature: 1.0}\n- {temperature: 0}",
        b"- {do_sample: false, temperature: 0.0}\n- {temperature: 1}",
        b"a do_sample=true temperature=1\nb do_sample=false temperature=0",
        b"a do_sample=false temperature=0\nb do_sample=true temperature=1",
    ]


@pytest.mark.parametrize(
    "operator, source, is_random, needs_cold_start",
    [
        ("random-seed", "SVC(random_state=7)", False, False),
        ("seed-removal", "SVC(random_state=7)", True, False),
        ("sampling", "generate(do_sample=False)", True, False),
        ("determinism-flag", "import os; os.environ['PYTHONHASHSEED'] = '0'; os.system(c)", True, True),
        ("data-order", "DataLoader(data, shuffle=False)", True, False),
        ("data-order", "DataLoader(data, shuffle=False, generator=g)", False, False),
        ("data-order", "DataLoader(data, shuffle=True)", False, False),
    ],
)
def test_a_mutant_says_how_it_must_be_run(tmp_path, operator, source, is_random, needs_cold_start):
    [mutant] = Found(tmp_path, {"a.py": source}, operator).mutants
    assert (mutant.is_random, mutant.needs_cold_start) == (is_random, needs_cold_start)


@pytest.mark.parametrize(
    ("operator", "source", "diff"),
    [
        (
            "data-order",
            "train_test_split(X, stratify=y, shuffle=True)",
            "-train_test_split(X, stratify=y, shuffle=True)\n"
            "+train_test_split(X, stratify=None, shuffle=False)",
        ),
        (
            "sampling",
            "generate(\n  temperature=0,\n  do_sample=False,\n)",
            "-  do_sample=False,\n+  do_sample=True,\n-  temperature=0,\n+  temperature=1,",
        ),
        (
            "data-split",
            "GroupKFold()",
            "-GroupKFold()\n+KFold()\n-{0}\n+{0}; from sklearn.model_selection import KFold",
        ),
    ],
)
def test_the_diff_shows_all_that_changes_together(tmp_path, operator, source, diff):
    imports = "from sklearn.model_selection import GroupKFold, train_test_split"
    [candidate] = Found(tmp_path, {"a.py": f"{imports}\n{source}\n"}, operator).candidates
    assert candidate.diff == diff.format(imports)
