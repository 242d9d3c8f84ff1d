"""Output that is long, odd or random: it is read whole, or the reader says what it left out."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import read_results

PIECES = [
    "1",
    "0.5",
    "-3e-4",
    " ",
    " " * 50,
    ",",
    ";",
    "\t",
    "\n",
    "\r",
    "|",
    ":",
    "=",
    '"',
    "[",
    "]",
    "{",
    "}",
    "loss",
    "%",
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=60).map("".join)


def read_file(folder, name, text, **rules):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(text.encode())
    return read_results(root=folder, written=[name], **rules).values


@pytest.mark.parametrize(
    "template",
    [
        "MAE: @ minutes",
        "mae_minutes: @",
        "a=1 " * 7500 + "accuracy=@",
        "step done\n" * 15_000 + "accuracy: @\n" + "saved\n" * 15_000,
    ],
    ids=["unit", "name", "long line", "long log"],
)
def test_a_changed_value_is_seen(template):
    before, after = (read_results(template.replace("@", value)).values for value in ("4.32", "4.91"))
    assert 4.32 in before.values() and 4.91 in after.values()


@pytest.mark.parametrize(
    "text",
    [
        "model,loss\nforest,1234.5\n",
        "\ufeffmodel,loss\r\nforest,1234.5\r\n",
        "Results of the study\nmodel,loss\nforest,1234.5\n",
        "sep=;\nmodel;loss\nforest;1234.5\n",
        "model;loss\nforest;1.234,5\n",
        ",test\nmodel,loss\nforest,1234.5\n",
    ],
)
def test_a_table_keeps_its_names_and_numbers_however_it_was_saved(tmp_path, text):
    values = read_file(tmp_path, "table.csv", text)
    assert [value for name, value in values.items() if "loss" in name] == [1234.5]


@given(TEXTS, st.sampled_from(["a.csv", "a.tsv", "a.txt", "a.json", "a.jsonl", "a.yaml"]))
def test_any_file_is_read_the_same_way_twice(tmp_path_factory, text, name):
    folder = tmp_path_factory.mktemp("fuzz")
    assert read_file(folder, name, text) == read_file(folder, name, text)


@given(TEXTS)
def test_no_printed_text_hides_a_later_result(text):
    assert 0.8125 in read_results(f"{text}\n\nfinal accuracy: 0.8125\n").values.values()


def test_a_folder_has_one_name_whatever_its_random_id(tmp_path):
    paths = [f"runs/20260105-095959-{suffix}/metrics.json" for suffix in ("3fa85f64", "12345678", "1234e567")]
    assert {name for path in paths for name in read_file(tmp_path, path, '{"f1": 0.5}')} == {
        "runs/*/metrics.json: f1"
    }


def test_the_start_and_the_end_of_a_huge_output_are_read(project):
    script = """\
        import os
        print("first: 1", flush=True)
        for _ in range(30):
            os.write(1, b"working, and working on\\n" * 40_000)
        print("last: 2")
        """
    run = project.write({"a.py": script}).run_once("python a.py")
    assert run.results.values == {"first": 1, "last": 2}
    assert run.execution.stdout.endswith("last: 2\n") and "printed more than 8 MB" in run.results.unread[0]


def test_a_bare_value_in_a_notebook_is_named_by_its_cell(tmp_path):
    def cell(source, shown):
        return {
            "source": source,
            "outputs": [{"output_type": "execute_result", "data": {"text/plain": shown}}],
        }

    cells = [cell("f1 = 0.5\nf1", "0.5"), cell("clf.score(X[:10], y)", "np.float64(0.9)"), cell("1 + 1", "2")]
    values = read_file(tmp_path, "a.ipynb", json.dumps({"cells": cells}))
    assert values == {"a.ipynb: f1": 0.5, "a.ipynb: clf.score": 0.9, "a.ipynb": 2}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "f1;n\n0,91;1.200\n"),
        ("a.csv", "f1;n\n0,91;1 200\n"),
        ("a.csv", "f1,n\n(%),[rows]\n0.91,1200\n"),
        ("a.txt", "f1: 0.91\rn: 1200\r"),
    ],
)
def test_files_as_spreadsheets_and_other_systems_save_them(tmp_path, name, text):
    assert read_file(tmp_path, name, text) == {f"{name}: f1": 0.91, f"{name}: n": 1200}


def test_the_words_around_a_path_are_a_result(tmp_path):
    text = json.dumps({"answer": "see /usr/share/dict", "folder": "/tmp/run1"})
    assert read_file(tmp_path, "a.json", text) == {"a.json: answer": "see *"}
