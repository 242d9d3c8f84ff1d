import gzip
import io
import json
import pickle
import zipfile

import numpy
import pytest
from support import read_results

from mlrepromutate.guard.old_formats import OldExpectation
from mlrepromutate.results.compare import Expectation


@pytest.fixture
def written(project):
    def read(files):
        return read_results(root=project.write(files).root, written=files).values

    return read


def npy(array, save=numpy.save):
    buffer = io.BytesIO()
    save(buffer, array)
    return buffer.getvalue()


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("m.json", '{"test": {"f1": 0.5, "loss": NaN}, "seed": 1}', {": test.f1": 0.5, ": test.loss": "nan"}),
        (
            "m.json",
            '{"best": "rf", "out": "/tmp/a", "on": "2026-01-05", "ate": "0.12m"}',
            {": best": "rf", ": on": "2026-01-05", ": ate": 0.12},
        ),
        ("m.json", b'\xef\xbb\xbf{"f1": 0.5}\r\n', {": f1": 0.5}),
        ("m.json", "[0.5, 0.25]", {"[0]": 0.5, "[1]": 0.25}),
        ("m.jsonl", '{"loss": 0.5}\n{"loss": 0.25}\n', {": loss[0]": 0.5, ": loss[1]": 0.25}),
        ("m.json.gz", gzip.compress(b'{"f1": 0.5}', mtime=0), {": f1": 0.5}),
        ("m.yaml", "f1: 1e-3\nfolds: [0.5]\n", {": f1": 0.001, ": folds[0]": 0.5}),
        ("m.csv", "model,acc\nrf,0.9\nsvm,0.8\n", {": acc [rf]": 0.9, ": acc [svm]": 0.8}),
        ("m.csv", "metric;value\r\nacc;0.9\r\n", {": acc": 0.9}),
        ("m.csv", "Results\n# made by a, b\nmodel;acc\n \nrf;0,9\n", {": acc [rf]": 0.9}),
        ("m.csv", "acc,0.9\nelapsed,1\n", {": acc": 0.9, ": elapsed": 1}),
        ("m.tsv", "epoch\tloss\n1\t0.5\n", {": loss [epoch 1]": 0.5}),
        ("m.csv", "label\ncat\ndog\n", {": label[0]": "cat", ": label[1]": "dog"}),
        ("score.txt", "0.5\n", {"": 0.5}),
        ("order.txt", "cat\ndog\n", {"[0]": "cat", "[1]": "dog"}),
        ("train.log", "2026-01-05 10:00:00 INFO started\n2026-01-05 10:00:01 INFO f1: 0.5\n", {": f1": 0.5}),
        ("a.npy", npy(numpy.array([0.5, numpy.inf], ">f4")), {"[0]": 0.5, "[1]": "inf"}),
        ("a.npy", npy(numpy.int8(-3)), {"": -3}),
        ("a.npz", npy([2], numpy.savez_compressed), {": arr_0[0]": 2}),
        ("a.ipynb", '{"cells": [{"source": "n = 3", "outputs": [{"text": ["f1: 0.5"]}]}]}', {": f1": 0.5}),
        ("copy_of_train.py", "folds = 5", {}),
        (".coverage", "1", {}),
    ],
)
def test_files_are_read_by_value(written, name, content, expected):
    assert written({name: content}) == {name + rest: value for rest, value in expected.items()}


@pytest.mark.parametrize("name", ["a.png", "a.json", "a.yaml", "a.npy", "a.npz", "a.gz", "a.txt", "a.csv"])
def test_what_cannot_be_read_is_hashed(written, name):
    one, same, other = (written({name: b"\xff{\0" + end}) for end in (b"1", b"1", b"2"))
    assert one == same != other and list(one) == list(other) == [name]


def test_nothing_is_unpickled(written, tmp_path):
    trap = Trap(tmp_path / "sprung")
    yaml = f"a: !!python/object/apply:open ['{trap.path}', w]"
    results = written({"a.pkl": pickle.dumps(trap), "a.npy": npy(numpy.array([trap])), "a.yaml": yaml})
    assert {"a.pkl", "a.npy"} <= results.keys() and not trap.path.exists()


def test_the_time_of_writing_is_no_part_of_a_hash(written):
    def saved_at(second):
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            archive.writestr(zipfile.ZipInfo("weights", (2026, 1, 5, 0, 0, second)), "abc")
        pdf = f"%PDF-1.4 /CreationDate (D:202601050000{second})"
        return written(
            {"a.pt": buffer.getvalue(), "a.pdf": pdf, "a.gz": gzip.compress(b"\xff", mtime=second)}
        )

    assert saved_at(10) == saved_at(20) and len(saved_at(10)) == 3


def test_a_binary_file_that_holds_the_projects_path_is_noise(written, project):
    assert written({"a.pkl": pickle.dumps({"out": str(project.root / "out")})}) == {}


def test_a_large_array_shows_a_real_change_and_no_rounding(written):
    array = numpy.random.default_rng(0).normal(size=(100, 50))
    before = written({"a.npy": npy(array)})
    assert not Expectation(before).changes(written({"a.npy": npy(array * (1 + 1e-9))}))
    array[[40, 60]] = array[[60, 40]]
    assert Expectation(before).changes(written({"a.npy": npy(array)}))


def test_the_middle_of_a_long_log_is_read(written):
    filler = ("so it goes on " * 100 + "\n") * 1000
    assert written({"a.log": f"{filler}accuracy: 0.5\n{filler}"}) == {"a.log: accuracy": 0.5}


def test_deep_and_self_repeating_data_stays_small(written):
    laughs = "a0: &a0 [1]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(40))
    assert len(written({"a.yaml": laughs, "a.json": "[" * 100_000})) == 2


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("outputs/2026-01-05/09-59-59/m.json", "outputs/2026-01-06/10-00-01/m.json"),
        ("runs/20260105_095959/m.json", "runs/20260105_100001/m.json"),
        ("runs/2026-01-05T09:59:59.123456/m.json", "runs/2026-01-05T10:00:01.654321/m.json"),
        ("m_1767607199.json", "m_1767607201.json"),
        ("lightning_logs/version_9/m.json", "lightning_logs/version_10/m.json"),
        ("runs/Jan05_09-59-59_one/m.json", "runs/Jan06_10-00-01_other/m.json"),
        ("out/seed_42/m.json", "out/seed_43/m.json"),
        ("out/3f2a9c1e/m.json", "out/12345678/m.json"),
    ],
)
def test_a_folder_that_is_new_in_each_run_is_matched(written, one, other):
    [change] = Expectation(written({one: '{"f1": 0.5}'})).changes(written({other: '{"f1": 0.6}'}))
    assert (change.baseline, change.mutant) == (0.5, 0.6)


def test_an_mlflow_store_gives_its_metrics_alone(written):
    run = "mlruns/812345678901234567/3f2a9c1e3f2a9c1e3f2a9c1e3f2a9c1e"
    files = {
        "mlruns/812345678901234567/meta.yaml": "name: e",
        f"{run}/meta.yaml": "run_name: brave-owl-12\nstatus: 3",
        f"{run}/params/folds": "5",
        f"{run}/tags/mlflow.user": "me",
        f"{run}/metrics/val/acc": "1767607199000 0.9 0\n",
        f"{run}/metrics/loss": "1767607199000 0.5 0\n1767607199001 0.25 1\n",
    }
    assert written(files) == {
        "mlruns/*/*/metrics/val/acc": 0.9,
        "mlruns/*/*/metrics/loss [step 0]": 0.5,
        "mlruns/*/*/metrics/loss [step 1]": 0.25,
    }


def test_a_file_that_is_gone_is_no_error(tmp_path):
    assert read_results(root=tmp_path, written=["gone.json"]).values == {}


def test_a_compiled_program_is_no_result(written):
    files = {"train": b"\x7fELF\x02\x01\0\0", "libfit.a": b"!<arch>\n\0", "model.bin": b"\0\x01"}
    assert list(written(files)) == ["model.bin"]


def test_a_notebook_names_a_printed_call_and_gives_no_size_of_a_figure(written):
    outputs = [
        {"output_type": "stream", "name": "stdout", "text": "[0.8 0.9]\n"},
        {"output_type": "display_data", "data": {"text/plain": "<Figure size 640x480 with 2 Axes>"}},
    ]
    cell = {"source": "print(cross_val_score(model, X, y))", "outputs": outputs}
    assert written({"a.ipynb": json.dumps({"cells": [cell]})}) == {
        "a.ipynb: cross_val_score[0]": 0.8,
        "a.ipynb: cross_val_score[1]": 0.9,
    }


def test_an_old_guard_does_not_miss_a_program_or_the_size_of_a_figure(project):
    files = {"train": b"\x7fELF\x02\x01\0\0"}
    now = read_results("accuracy: 0.9", root=project.write(files).root, written=files)
    unread = {"train": "sha256:0123", "a.ipynb: <Figure size 640x480 with": 1}
    old = OldExpectation({"accuracy": 0.9, **unread}, reading=2)
    assert old.not_compared(now) == list(unread) and not old.changes(old.aligned(now))
