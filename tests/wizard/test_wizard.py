import json
import os
import re
import shutil

import pexpect
import pytest
from support import MODEL, REPOSITORY, SEEDED, TOOL

from mlrepromutate import detect
from mlrepromutate.cli.wizard import suggestions
from mlrepromutate.sources.likely_commands import experiments

ENTER, UP = "\r", "\x1b[A"


@pytest.fixture
def wizard(project):
    environment = project.env | {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"}
    terminal = pexpect.spawn(
        TOOL, cwd=project.root, env=environment, encoding="utf-8", dimensions=(50, 200), timeout=120
    )

    def answer(question, keys=ENTER):
        terminal.expect_exact(question)
        shown = terminal.before
        terminal.send(keys)
        return re.sub(r"\x1b\[[\d;?]*[a-zA-Z]", "", shown)

    def finish():
        shown = terminal.read()
        terminal.close()
        return terminal.exitstatus, shown

    terminal.answer, terminal.finish = answer, finish
    yield terminal
    terminal.close(force=True)


def test_from_a_survivor_to_a_guard_that_kills_it(project, wizard):
    project.write(
        {"model.py": MODEL, "train.py": SEEDED["loose.py"], "mlrepromutate.toml": "operator = 'random-seed'"}
    )
    wizard.answer("Project folder")
    wizard.answer("Tests or other checks", UP + ENTER)
    wizard.answer("random-seed (1)")
    wizard.answer("All files (1)")
    wizard.answer("python train.py")
    wizard.answer("in-place")
    preview = wizard.answer("Run it?")
    assert "model.py:4" in preview and "7 -> 8" in preview
    assert "mlrepromutate run . --command 'python train.py'\r\n" in preview
    assert "accuracy" in wizard.answer("Record a guard")
    status, shown = wizard.finish()
    assert status == 0 and "Score before: 0%. With the guard: 100%." in shown
    assert (
        "accuracy"
        in json.loads((project.root / "mlrepromutate.guard.json").read_text())["guards"]["default"]["results"]
    )


def test_bad_answers_are_asked_again_and_the_printed_command_is_the_same_run(project, wizard):
    project.write({f"my app/{name}": text for name, text in SEEDED.items()})
    project.write({"my app/requirements.txt": "six==1.16.0\n", "my app/big data/a.bin": b""})
    os.truncate(project.root / "my app/big data/a.bin", 30_000_000)
    before = sorted(project.root.rglob("*"))
    wizard.answer("Project folder", f"my appx{ENTER}")
    wizard.answer("no such folder", f"\x7f{ENTER}")
    wizard.answer("Tests or other checks", UP + ENTER)
    wizard.answer("dependency-pin (1)")
    wizard.answer("All files", f"model{ENTER}")
    wizard.answer("Type another", UP + ENTER)
    wizard.answer("Type another", f"pithon{ENTER}")
    wizard.answer("was not found", f"\x15python strict.py{ENTER}")
    wizard.answer("in-place")
    wizard.answer("big data (30.0 MB)", f" {ENTER}")
    [line] = re.findall(r"mlrepromutate run .*?(?=\r)", wizard.answer("Run it?", f"n{ENTER}"))
    assert line.endswith("--python-file model.py --exclude 'big data'")
    assert wizard.finish()[0] == 0 and sorted(project.root.rglob("*")) == before
    assert "KILLED" in project.shell(f"{line} --operator random-seed").stdout


@pytest.mark.parametrize(("question", "key"), [("Project folder", "\x04"), ("random-seed (1)", "\x03")])
def test_leaving_is_clean(project, wizard, question, key):
    project.write(SEEDED)
    if question != "Project folder":
        wizard.answer("Project folder")
        wizard.answer("Tests or other checks", UP + ENTER)
    wizard.answer(question, key)
    status, shown = wizard.finish()
    assert status == 130 and "Cancelled" in shown and "Traceback" not in shown


def test_a_project_without_candidates(wizard):
    wizard.answer("Project folder")
    wizard.answer("Tests or other checks", UP + ENTER)
    status, shown = wizard.finish()
    assert status == 0 and "Nothing to mutate" in shown


def test_commands_come_from_what_the_project_has(project):
    files = {"model.py": MODEL, "tests/test_a.py": "", "Makefile": "check:\n\ttrue", "validate.py": ""}
    project.write({**files, ".venv/pyvenv.cfg": "", ".venv/bin/python": ""})
    assert suggestions.commands(project.root, detect(project.root).candidates) == [
        ".venv/bin/python -m pytest -q",
        "make check",
        ".venv/bin/python validate.py",
        ".venv/bin/python model.py",
    ]


def test_the_offered_guard_replaces_no_other(project):
    project.cli("guard", "record", "-c", "echo f1: 0.5")
    assert suggestions.guard_name(project.root, "echo f1: 0.5") == "default"
    assert suggestions.guard_name(project.root, "python train.py") == "guard-2"


@pytest.mark.slow
def test_from_an_experiment_that_does_not_repeat_to_a_workflow(project, wizard):
    shutil.copytree(REPOSITORY / "examples/unrepeatable", project.root, dirs_exist_ok=True)
    project.commit()
    wizard.answer("Project folder")
    wizard.answer("An experiment")
    wizard.answer("python train.py")
    assert "train.py:" in wizard.answer("Apply this patch")
    wizard.answer("Which results matter?")
    assert "--result" in wizard.answer("Prove it")
    assert "Score 100%" in wizard.answer("Write a GitHub Actions workflow")
    assert wizard.finish()[0] == 0 and project.cli("guard", "check").code == 0
    assert "guard check" in (project.root / ".github/workflows/mlrepromutate.yml").read_text()


def test_experiments_come_from_the_readme(project):
    readme = (
        "$ python train.py --lr 1 \\\n  --seed 2  # quick\nRun `python fit.py`.\npython train.py <data>\n"
    )
    project.write({"README.md": readme + "python gone.py\n", "train.py": "", "src/fit.py": ""})
    assert experiments(project.root, []) == [
        "python train.py --lr 1 --seed 2",
        "cd src && python fit.py",
        "python train.py",
    ]
