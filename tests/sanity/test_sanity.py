"""`sanity` on projects that need only NumPy, which start quickly."""

import json

import pytest

START = """\
import numpy as np
class Nearest:
    def fit(self, X, y):
        self.X, self.y = X, y
        return self
    def predict(self, X):
        return self.y[((X[:, None] - self.X) ** 2).sum(2).argmin(1)]
rng = np.random.default_rng(0)
X, y = rng.normal(size=(240, 6)), rng.integers(0, 2, 240)
"""
FIRST_LINE = START.count("\n") + 1
COPIED = """\
X, y = np.concatenate([X, X + 0.01, X - 0.01]), np.tile(y, 3)
order = rng.permutation(len(y))
X, y = X[order], y[order]
print("accuracy:", (Nearest().fit(X[:500], y[:500]).predict(X[500:]) == y[500:]).mean())
"""
slow = pytest.mark.slow


def ask(project, code, **options):
    return project.write({"train.py": START + code}).ask("sanity", "python train.py", **options)


def found(answer):
    """Lines count from the end of START."""
    return [(finding.check, finding.line - FIRST_LINE + 1) for finding in answer.findings]


def check(answer, name):
    return next(one for one in answer.checks if one.name == name)


def test_scored_rows_that_were_trained_on_are_found_with_their_size(project):
    answer = ask(
        project,
        "model = Nearest().fit(X[:180], y[:180])\n"
        "print('test accuracy:', (model.predict(X[140:]) == y[140:]).mean())\n",
    )
    assert found(answer) == [("overlap", 1)]
    [finding] = answer.findings
    assert "40 of the 100 rows" in finding.evidence
    assert finding.changes[0].baseline == pytest.approx(0.4 + 0.6 * finding.changes[0].mutant, abs=0.002)


def test_sound_work_passes_in_few_runs(project):
    answer = ask(
        project,
        "X[y == 1] += 1\n"
        "model = Nearest().fit(X[:180], y[:180])\n"
        "print('seen:', (model.predict(X[:50]) == y[:50]).mean())\n"
        "print('accuracy:', (model.predict(X[180:]) == y[180:]).mean())\n",
    )
    assert [one.status for one in answer.checks] == ["passed", "passed", "passed", "not-run", "not-run"]
    assert answer.runs <= 6


@slow
def test_a_leak_is_shown_in_every_format(project):
    project.write({"train.py": START + COPIED})
    ran = project.cli("sanity", ".", "-c", "python train.py", "--strict", "--json-out", project.report_path)
    [finding] = ran.report["findings"]
    assert (ran.code, finding["check"], finding["line"]) == (1, "shuffled-labels", FIRST_LINE)
    assert finding["changes"][0]["mutant"] > 0.9 and "is chance" in finding["evidence"]
    for text in (
        ran.text,
        *(project.cli("report", project.report_path, "--format", f).text for f in ("markdown", "html")),
    ):
        assert f"train.py:{FIRST_LINE}" in text and "np.tile(y, 3)" in text and "Split first" in text
    sarif = json.loads(project.cli("report", project.report_path, "--format", "sarif").text)
    [result] = sarif["runs"][0]["results"]
    assert result["locations"][0]["physicalLocation"]["region"]["startLine"] == FIRST_LINE


@slow
def test_a_project_that_does_not_repeat(project):
    code = COPIED.replace("rng.permutation", "np.random.permutation") + "print('loss:', np.random.random())\n"
    assert found(ask(project, code)) == [("shuffled-labels", 1)]


@slow
def test_the_start_of_an_endless_run(project):
    code = COPIED + "import time\ntime.sleep(600)\n"
    assert found(ask(project, code, for_seconds=4)) == [("shuffled-labels", 1)]


@slow
def test_labels_that_reach_no_known_metric_are_named_by_hand(project):
    code = (
        "genes, ill = rng.normal(size=(120, 3000)), y[:120].copy()\n"
        "strength = genes[ill == 1].mean(0) - genes[ill == 0].mean(0)\n"
        "risk = genes @ (strength * (abs(strength) > 0.4))\n"
        "later = ill[60:]\n"
        "print('auc:', (risk[60:][later > 0][:, None] > risk[60:][later < 1]).mean())\n"
    )
    assert "--label" in check(ask(project, code), "shuffled-labels").reason
    assert "illness" in check(ask(project, code, label="illness"), "shuffled-labels").reason
    assert found(ask(project, code, label="ill")) == [("shuffled-labels", 2)]


@slow
@pytest.mark.parametrize(
    "order, expected", [("rng.permutation(240)", [("overlap", 3)]), ("np.arange(240)", [])]
)
def test_groups_in_a_variable(project, order, expected):
    code = (
        f"patient, order = np.arange(240) // 6, {order}\n"
        "X = X * 2\n"
        "X_train, y_train, X_test, y_test = X[order[:180]], y[order[:180]], X[order[180:]], y[order[180:]]\n"
        "print('accuracy:', (Nearest().fit(X_train, y_train).predict(X_test) == y_test).mean())\n"
    )
    answer = ask(project, code, group=["patient"])
    assert found(answer) == expected and check(answer, "overlap").status != "not-run"
    assert "ward" in check(ask(project, code, group=["ward"]), "overlap").reason


@slow
def test_duplicates_in_the_data(project):
    np = pytest.importorskip("numpy")
    rng = np.random.default_rng(1)
    rows = np.column_stack([rng.normal(size=(300, 4)), rng.integers(0, 2, 300)])
    np.savetxt(project.root / "data.txt", rng.permutation(np.vstack([rows, rows[:150]])))
    answer = ask(
        project,
        "data = np.loadtxt('data.txt')\n"
        "model = Nearest().fit(data[:300, :4], data[:300, 4])\n"
        "print('accuracy:', (model.predict(data[300:, :4]) == data[300:, 4]).mean())\n",
    )
    assert found(answer) == [("overlap", 2)] and "duplicates" in answer.findings[0].advice


@slow
@pytest.mark.parametrize(
    "rows, total, status",
    [
        (70, "np.mean([part.mean() for part in parts])", "failed"),
        (64, "np.mean([part.mean() for part in parts])", "passed"),
        (64, "sum(part.sum() for part in parts) / (len(parts) * batch_size)", "not-run"),
    ],
)
def test_only_a_batch_size_that_changes_the_reported_number_is_blamed(project, rows, total, status):
    code = (
        f"batch_size, test_errors = 32, X[:{rows}, 0] ** 2\n"
        "parts = [test_errors[at : at + batch_size] for at in range(0, len(test_errors), batch_size)]\n"
        f"print('mse:', {total})\n"
    )
    assert check(ask(project, code), "batch-size").status == status


@slow
def test_a_command_that_asserts_its_score_is_still_checked(project):
    code = (
        "X[y == 1] += 2\n"
        "accuracy = (Nearest().fit(X[:180], y[:180]).predict(X[180:]) == y[180:]).mean()\n"
        "print('accuracy:', accuracy)\n"
        "assert accuracy > 0.9\n"
    )
    assert check(ask(project, code), "shuffled-labels").status == "passed"


@slow
def test_a_metric_that_counts_row_by_row(project):
    code = COPIED.rpartition("print")[0] + (
        "predicted, truth = Nearest().fit(X[:500], y[:500]).predict(X[500:]), y[500:]\n"
        "print('accuracy:', sum(1 for row in range(220) if predicted[row] == truth[row]) / 220)\n"
    )
    assert found(ask(project, code)) == [("shuffled-labels", 1)]


@slow
def test_a_real_file_is_not_left_as_a_shuffled_run_wrote_it(project):
    saved = project.elsewhere / "labels.txt"
    code = (
        "print('accuracy:', (Nearest().fit(X[:180], y[:180]).predict(X[180:]) == y[180:]).mean())\n"
        f"np.savetxt({str(saved)!r}, y)\n"
    )
    assert check(ask(project, code), "shuffled-labels").status == "passed"
    left = saved.read_text()
    project.shell("python train.py")
    assert left == saved.read_text()


@slow
@pytest.mark.parametrize(
    "making",
    [
        "y = rng.integers(0, 2, 60)[np.arange(240) % 60]\nX = X + 2 * y[:, None]\n",
        "X = np.eye(2)[y] @ rng.normal(size=(2, 6)) + X\n",
        "rows = []\nfor label in y:\n    rows.append(rng.normal(label, size=6))\nX = np.array(rows)\n",
        "from sklearn.datasets import make_blobs\nX, y = make_blobs(240, random_state=0)\nX[y == 1] += 5\n",
    ],
)
def test_a_simulation_is_no_leak(project, making):
    scoring = "print('accuracy:', (Nearest().fit(X[:180], y[:180]).predict(X[180:]) == y[180:]).mean())\n"
    assert check(ask(project, making + scoring), "shuffled-labels").status == "passed"


@slow
def test_what_a_fit_on_all_rows_does_inside_is_no_second_finding(project):
    code = (
        "class Thinned(Nearest):\n"
        "    def fit(self, X, y):\n"
        "        self.X, self.y = X[10:], y[10:]\n"
        "        self.inner = Nearest().fit(self.X, self.y)\n"
        "        return self\n"
        "model = Thinned().fit(X, y)\n"
        "print('test accuracy:', (model.predict(X[:80]) == y[:80]).mean())\n"
    )
    assert found(ask(project, code)) == [("overlap", 6)]


@slow
def test_a_blend_of_two_models_is_tied_to_their_rows(project):
    code = (
        "one, other = Nearest().fit(X[:180], y[:180]), Nearest().fit(X[:90], y[:90])\n"
        "blend = (one.predict(X[180:]) + other.predict(X[180:])) / 2\n"
        "print('brier:', ((blend - y[180:]) ** 2).mean())\n"
    )
    assert check(ask(project, code), "overlap").status == "passed"


@pytest.mark.heavy
def test_a_comparison_of_jax_values_that_are_no_arrays_is_watched_without_harm(project):
    script = """
        import jax
        one, other = jax.tree.structure([1]), jax.tree.structure([2])
        print("accuracy:", float(one == other))
    """
    assert not project.write({"a.py": script}).ask("sanity", "python a.py").warnings


def test_rows_of_one_column_that_were_all_trained_on_do_not_pass_as_chance(project):
    answer = ask(
        project,
        "X = X[:, :1]\nprint('test accuracy:', (Nearest().fit(X, y).predict(X[180:]) == y[180:]).mean())\n",
    )
    assert check(answer, "overlap").status == "not-run"
    assert "too few columns" in check(answer, "overlap").reason
