"""What a guard says when it records, and when it fails."""

import json

import pytest
from support import SEEDED

from mlrepromutate.engine.circumstances import Circumstances, differences
from mlrepromutate.model.guard import CheckedGuard, GuardCheck
from mlrepromutate.model.report import Change
from mlrepromutate.reports.guard_text import check_lines

ONE_LINE_TEST = {"tests/test_results.py": "from mlrepromutate.testing import test_guard\n"}


def record(project, command="python a.py"):
    ran = project.cli("guard", "record", "-c", command, "--this-machine")
    assert ran.code == 0, ran.text
    return ran


def test_the_headline_leads_and_the_rest_is_folded():
    changes = [
        Change("config.json: learning_rate", 0.1, 0.2),
        *(Change(f"loss [epoch {epoch}]", 1 / epoch, 2 / epoch) for epoch in range(1, 41)),
        Change("out/all_results.json: eval_accuracy", 0.9, 0.5),
    ]
    guard = CheckedGuard(name="default", command="x", holds=False, compared=50, changes=tuple(changes))
    lines = [" ".join(line.split()) for line in check_lines(GuardCheck(guards=(guard,)))]
    assert lines[2:5] == [
        "eval_accuracy 0.9 0.5 -0.4",
        "loss [epoch 40] 0.025 0.05 +0.025 and 39 more of its series",
        "and 1 setting",
    ]
    assert lines[-2].endswith("mlrepromutate why") and lines[-1].endswith("mlrepromutate guard record")


def test_another_gpu_is_named():
    assert list(differences(Circumstances(gpu="A100"), Circumstances(gpu="T4"))) == ["GPU: A100 -> T4"]
    assert list(differences(Circumstances(gpu="A100"), Circumstances())) == ["GPU: A100 -> none"]


def test_variables_that_differ_are_named_without_private_values(project):
    script = """\
        import os
        dict(os.environ), os.environ.get("HUB_TOKEN"), os.getenv("LOGIN"), os.getenv("FAST")
        print("accuracy:", 0.1 * int(os.environ["WIDTH"]))
        print("loss:", float("nan"))
        """
    private = {"HUB_TOKEN": "Xq7Lm2Rv9Tz4", "LOGIN": "hunter2"}
    project.env |= {"WIDTH": "4", "UNUSED": "1", **private}
    assert "NaN or infinite: loss" in record(project.write({"a.py": script}).commit()).text
    stored = (project.root / "mlrepromutate.guard.json").read_text()
    commit = json.loads(stored)["guards"]["default"]["recorded_with"]["commit"]
    assert commit == project.shell("git rev-parse HEAD").stdout.strip()

    project.env |= {"WIDTH": "5", "UNUSED": "2", "FAST": "1", "HUB_TOKEN": "Bn6KXq7Lm2Rv"}
    failed = project.cli("guard", "check", "--json-out", project.report_path)
    assert "FAST (unset) -> 1, HUB_TOKEN has another value, WIDTH 4 -> 5" in failed.text
    assert (failed.code, failed.report["holds"], len(failed.report["changes"])) == (1, False, 1)
    assert not any(word in stored + failed.text for word in ("UNUSED", "Bn6K", *private.values()))


@pytest.mark.slow
def test_a_guard_is_a_pytest_test_in_one_line(project):
    record(project.write({**SEEDED, **ONE_LINE_TEST}), "python loose.py")
    assert "1 passed" in project.shell("cd tests && pytest -q").stdout
    [mutation] = project.run("pytest -q").mutations
    assert (mutation["outcome"], mutation["evidence"]["cause"]) == ("killed", "check")

    said = project.write({"model.py": "def score(): return 0.5"}).shell("pytest -q").stdout
    assert all(words in said for words in ("1 failed", "accuracy", "0.5", "mlrepromutate guard record"))


@pytest.mark.slow
def test_a_guard_of_the_tests_does_not_check_itself(project):
    record(project.write({**ONE_LINE_TEST, "test_a.py": "def test(): print('f1: 0.5')"}), "pytest -qs")
    assert project.cli("guard", "check", "--timeout", 60).code == 0


@pytest.mark.slow
@pytest.mark.parametrize("is_committed", [False, True])
def test_an_edit_is_named_that_only_another_program_read(project, is_committed):
    record(project.write({"score.in": "accuracy: 0.9\n"}).commit(), "cat score.in")
    project.write({"score.in": "accuracy: 0.8\n"})
    if is_committed:
        project.commit()
    index = (project.root / ".git/index").read_bytes()
    ran = project.cli("guard", "check")
    assert ran.code == 1 and "as they were" not in ran.text
    assert any(line.endswith(": score.in") for line in ran.text.splitlines())
    assert (project.root / ".git/index").read_bytes() == index
