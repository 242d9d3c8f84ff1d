import json
import logging

import numpy
import pandas
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import classification_report
from support import read_results

from mlrepromutate.results.headline import headline


def printed(stdout, stderr=""):
    return read_results(str(stdout), stderr).values


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("accuracy: 0.93", {"accuracy": 0.93}),
        ("AUC: 0.97 (+/- 0.07) [KNN]", {"AUC [KNN]": 0.97, "AUC ± [KNN]": 0.07}),
        ("Accuracy = 93.5%", {"Accuracy": 93.5}),
        ("loss -1.5e-3 n 12,000", {"loss": -0.0015, "n": 12000}),
        ("The geometric mean is 0.940", {"geometric mean": 0.94}),
        ("The IBA using alpha=0.1 and the mean: 0.884", {"IBA using alpha=0.1 and the mean": 0.884}),
        ("accuracy 0.9 and loss 0.3", {"accuracy": 0.9, "loss": 0.3}),
        ("class 0: 0.5", {"class 0": 0.5}),
        ("top-1: 0.3 recall@10 0.4 R^2: 0.5 f1=0.6", {"top-1": 0.3, "recall@10": 0.4, "R^2": 0.5, "f1": 0.6}),
        ("rf: acc=0.9, f1=0.8", {"rf: acc": 0.9, "rf: f1": 0.8}),
        ("score: 0.93 (+/- 0.02)", {"score": 0.93, "score ±": 0.02}),
        ("mean 0.9 min 0.8 max 1.0", {"mean": 0.9, "min": 0.8, "max": 1.0}),
        ("150 samples, 4 features", {"samples": 150, "features": 4}),
        ("error rate: 0.1\ntime series score: 0.2", {"error rate": 0.1, "time series score": 0.2}),
        ("loss: tensor(0.3, device='cuda:0', grad_fn=<AddBackward0>)", {"loss": 0.3}),
        ("loss: nan\nbound: -inf", {"loss": "nan", "bound": "-inf"}),
        ("\x1b[1maccuracy\x1b[0m: 0.9\r\n", {"accuracy": 0.9}),
        ("best model: forest\nconverged: True\ndevice: cpu", {"best model": "forest", "converged": "True"}),
        ("accuracy on /my project/data/test.csv: 0.9", {"accuracy on": 0.9}),
        ("0.93", {"printed value": 0.93}),
        ("Scores:\n[0.9 0.8\n 0.7]", {"Scores[0]": 0.9, "Scores[1]": 0.8, "Scores[2]": 0.7}),
        ("loss 0.5\nloss 0.4", {"loss": 0.5, "loss #2": 0.4}),
        ("Epoch 1/2 loss 0.5\nepoch: 2, loss=0.4", {"loss [epoch 1]": 0.5, "loss [epoch 2]": 0.4}),
        ("Accuracy (seed=42): 0.9\nloss over seeds: 0.1", {"Accuracy": 0.9, "loss over seeds": 0.1}),
        ("Timings: fit 0.1, predict 0.2", {"Timings: fit": 0.1, "Timings: predict": 0.2}),
        ("P/R/F1: 12/30/17", {"P/R/F1[0]": 12, "P/R/F1[1]": 30, "P/R/F1[2]": 17}),
        ("ATE: 0.12m, drift: -3 ms, 900 it/s", {"ATE": 0.12, "drift": -3, "it/s": 900}),
        ("train: 0.9 (3s)", {"train": 0.9, "train with unit": 3}),
        (
            "complete in 2m 3s, change point: 2019-03-04",
            {"complete in": "2m 3s", "change point": "2019-03-04"},
        ),
        ("Jan 12\nweights: 20120115", {"Jan": 12, "weights": 20120115}),
        ("p = 0,005; MAE 1.234,5; acc: 93,5%", {"p": 0.005, "MAE": 1234.5, "acc": 93.5}),
        ("shape (3,4)", {"shape[0]": 3, "shape[1]": 4}),
        ("{'seed_42': 0.9, 'per_seed': [0.8], 'seeds': [1]}", {"seed_*": 0.9, "per_seed[0]": 0.8}),
        (
            "Loss after iteration 0: 0.4\nLoss after iteration 9: 0.1",
            {"Loss [iteration 0]": 0.4, "Loss [iteration 9]": 0.1},
        ),
        ("accuracy after 20 epochs is 0.9", {"accuracy [epoch 20]": 0.9}),
        ("Score for fold 2: 0.9", {"Score [fold 2]": 0.9}),
        (
            "  fit ....... 0.7\n  split ... 31 up / 17 down\n  gap....... 2.5%",
            {"fit": 0.7, "split": 31, "down": 17, "gap": 2.5},
        ),
        ("converged ..... True", {"converged": "True"}),
        ("Loaded 600 rows (420 train / 180 test).", {"Loaded … rows": 600, "train": 420, "test": 180}),
        ("f1: 0.9 (0.8 average)", {"f1": 0.9, "average": 0.8}),
        ("INFO:my-model:Accuracy: 89.3", {"Accuracy": 89.3}),
        (
            "a.py:3: UserWarning: old\nSee the manual.\nf1: 0.5\n  df.drop([2], axis=1)\n  auc 0.7",
            {"f1": 0.5, "auc": 0.7},
        ),
        ("Accuracy = 80% (56/70)", {"Accuracy[0]": 80, "Accuracy[1]": 56, "Accuracy[2]": 70}),
        ("best epoch: 7", {"best epoch": 7}),
        ("Best: {'C': np.float64(1.0), 'kernel': 'rbf'}", {"Best.C": 1.0, "Best.kernel": "rbf"}),
        ("{'eval_loss': 0.3}", {"eval_loss": 0.3}),
        ('{\n  "test": {\n    "f1": 0.5\n  }\n}', {"test.f1": 0.5}),
        ("| model | acc | time |\n|---|---|---|\n| rf | 0.9 | 1 |", {"acc [rf]": 0.9, "time [rf]": 1}),
        ("┃ Test metric ┃ DataLoader 0 ┃\n┡━━━╇━━━┩\n│ test_acc │ 0.91 │", {"test_acc": 0.91}),
        (" 1/32 [>....] - ETA: 3s - loss: 0.9\n32/32 [=====] - loss: 0.3", {"loss": 0.3}),
        ("1/2 ━━━━ 0s 2ms/step - loss: 0.9\b\b\r2/2 ━━━━ 2ms/step - loss: 0.3", {"ms/step": 2, "loss": 0.3}),
        ("Epoch 0/0  ━━━━━━ 32/32 0:00:01 • 0:00:00 49.91it/s loss: 0.2", {"loss": 0.2}),
        ("\r100%|███| 3/3 [00:00<00:00, 16.50it/s, loss=0.6]", {"loss": 0.6}),
        ("\r 67%|██ | 2/3 [00:00<00:00, 16.50it/s, loss=0.6]auc: 0.7", {"auc": 0.7}),
        ("2026-01-05 19:52:57.123 | INFO     | __main__:main:12 - auc: 0.7", {"auc": 0.7}),
        ("Training finished in 3 seconds: accuracy 0.9", {"Training finished in": 3, "accuracy": 0.9}),
    ],
)
def test_a_number_gets_the_name_that_a_reader_would_give_it(text, expected):
    assert printed(text) == expected
    assert printed("", stderr=text) == expected


@pytest.mark.parametrize(
    "line",
    [
        "2026-12-25T19:52:57+00:00",
        "Fri Dec 25 19:52:57 2026",
        "25 December 2026",
        "12/25/26 7:52 PM",
        "saved to /tmp/run1/2/model-3.pt",
        "in /" + "folder/" * 20 + "end",
        "wrote outputs/17/metrics.json",
        "<Model object at 0x7f3a5c2d1e50>",
        "seed: 42",
        "Seed set to 42",
        "numpy 1.26.4",
        "/env/fit_loop.py: PossibleUserWarning: The number of batches (32) is small",
        "/env/site-packages/lightning/pytorch/data_connector.py:434: Consider `num_workers=15`.",
        "train.py:12: UserWarning: only 3 members\n  KFold(n_splits=5)",
    ],
)
def test_a_prefix_path_version_or_seed_is_no_value_and_hides_none(line):
    assert printed(f"{line}\naccuracy: 0.9") == {"accuracy": 0.9}


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("1 1 fizz\n2 2\n53 / 100", "printed share"),
        ("Epoch 1 : 20 / 100\nEpoch 2 : 53 / 100", "printed share [epoch 2]"),
        ("Test set: Average loss: 0.1, Accuracy: 5300/10000 (53%)", "Accuracy share"),
        ("Got 53 out of 100 correct", "correct share"),
    ],
)
def test_a_count_out_of_a_total_leads_as_a_share(text, name):
    results = printed(text)
    assert results[name] == 0.53 and name in headline(results, most=2)


@pytest.mark.parametrize(
    "line",
    [
        "Reading 3/10",
        "Epoch 3/10",
        "Train Epoch: 1 [320/60000 (1%)]\tLoss: 0.3",
        "loss 0.3 3/10",
        "F1: 1/2/3",
    ],
)
def test_progress_is_no_share(line):
    assert not any("share" in name for name in printed(line))


@pytest.mark.parametrize("between", ["", "+------------+------+\n"])
def test_a_row_of_words_is_no_header(between):
    rows = ["| batch      | 128  |", "| optimiser  | adam |", "| accuracy   | 0.91 |"]
    without_header = f"\n{between}".join(rows)
    assert printed(without_header) == {"batch": 128, "accuracy": 0.91}
    with_header = f"|            | best |\n+============+======+\n{without_header}"
    assert printed(with_header) == {"best [batch]": 128, "best [accuracy]": 0.91}


def test_two_framed_tables_keep_their_own_headers():
    table = "+----+-----+\n| on | {} |\n+----+-----+\n| rf | 0.9 |\n+----+-----+\n"
    assert printed(table.format("acc") + table.format("auc")) == {"acc [rf]": 0.9, "auc [rf]": 0.9}


def test_a_name_does_not_depend_on_the_mutated_choice():
    assert printed("Seed 42: acc 0.9\n5-fold score: 0.8") == printed("Seed 43: acc 0.9\n6-fold score: 0.8")
    assert list(printed("Seed 42: acc 0.9\n5-fold score: 0.8").values()) == [0.9, 0.8]


@pytest.mark.parametrize(
    "layout",
    [
        logging.BASIC_FORMAT,
        "%(asctime)s - %(name)s - %(levelname)s - %(message)s",
        "[%(asctime)s][%(name)s][%(levelname)s] - %(message)s",
        "%(asctime)s %(process)d %(levelname)s %(filename)s:%(lineno)d %(message)s",
        "%(levelname)s [%(filename)s:%(lineno)d] %(message)s",
        "%(asctime)s [%(process)d] %(message)s",
        "%(created)f %(message)s",
        "%(asctime)s %(message)s",
    ],
)
def test_log_prefixes_are_dropped(layout):
    record = logging.LogRecord("train", logging.INFO, "/a/train.py", 12, "val accuracy: 0.91", (), None)
    assert printed(logging.Formatter(layout).format(record)) == {"val accuracy": 0.91}


def test_an_empty_line_of_torchruns_log_holds_no_result():
    assert not read_results(stderr="W0312 16:11:30.203000 24679 torch/distributed/run.py:874] \n").values


def test_a_classification_report_is_read_cell_by_cell():
    results = printed(classification_report([0, 0, 1, 1], [0, 1, 1, 1], target_names=["class 0", "sick"]))
    assert results["accuracy"] == 0.75
    assert (results["recall [class 0]"], results["precision [sick]"]) == (0.5, 0.67)
    assert results["f1-score [weighted avg]"] == 0.73


def test_pandas_tables():
    frame = pandas.DataFrame({"model": ["rf", "svm"], "r2": [0.91, -0.88]})
    by_model = {"r2 [rf]": 0.91, "r2 [svm]": -0.88}
    assert printed(frame.set_index("model")) == by_model
    assert printed(frame.to_string(index=False)) == by_model
    assert printed(frame.groupby("model").agg(["max"])) == {"r2 max [rf]": 0.91, "r2 max [svm]": -0.88}
    assert printed(frame)["r2 [1]"] == -0.88
    assert printed(f"{frame.describe()}\n{frame.max(numeric_only=True)}")["r2"] == 0.91


def test_a_long_series_is_condensed_but_every_member_counts():
    losses = numpy.linspace(1, 0, 5000)
    before = printed("\n".join(f"step {step} loss {loss:.4f}" for step, loss in enumerate(losses)))
    losses[[2000, 3000]] = losses[[3000, 2000]]
    after = printed("\n".join(f"step {step} loss {loss:.4f}" for step, loss in enumerate(losses)))
    assert len(before) < 30 and before["loss [last]"] == 0
    assert before["loss [order-weighted mean]"] != pytest.approx(after["loss [order-weighted mean]"])


@pytest.mark.parametrize("flags", ["-q", "-v --durations=0", "-rA"])
def test_pytest_adds_nothing_to_what_the_tests_print(project, flags):
    test = """
        import warnings, pytest
        def test_first(): warnings.warn("3 members")
        @pytest.mark.parametrize("n", [0.5])
        def test_score(n): print("accuracy:", n)
        @pytest.mark.skip(reason="needs 2 cards")
        def test_skipped(): pass
        """
    project.write({"test_a.py": test})
    done = project.shell(f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python -m pytest -s {flags}")
    assert printed(done.stdout, done.stderr) == {"accuracy": 0.5}


@given(
    st.floats(-1e300, 1e300),
    st.sampled_from(["auc: {}", "auc={}", "auc {}", "The auc is {}.", "{{'auc': {}}}"]),
)
def test_any_float_is_read_exactly(number, template):
    assert printed(template.format(number)) == {"auc": number}


@given(
    st.lists(
        st.sampled_from([*" \t\r\n[]{}():=,|%'\"-./e", "  ", "1", "9e999", "nan", "loss", "epoch", "\ud800"])
    )
)
def test_any_output_gives_valid_json(pieces):
    results = printed("".join(pieces))
    assert json.loads(json.dumps(results, allow_nan=False, ensure_ascii=False).encode()) == results


def test_the_sections_of_a_framed_log_are_read_each_for_itself():
    log = "| train/   |     |\n|    loss  | 0.5 |\n| eval/    |     |\n|    loss  | 0.7 |"
    assert printed(log) == {"loss": 0.5, "loss #2": 0.7}
