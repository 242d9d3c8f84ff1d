import json

import pytest

from benchmarks.diagnose import CASES, diagnose, patches_wanted

QUICK = (
    "a seed that is parsed and never used",
    "PYTHONHASHSEED set too late",
    "listdir",
    "a seed from the clock in each fold",
    "a checkpoint that is taken up",
    "timers under any name",
    "a folder named by date and chance",
    "futures as they complete",
)
HEAVY_LIBRARIES = ("torch", "gymnasium", "optuna", "polars")
UNSEEDED = {"train.py": "import random\nprint('accuracy:', random.random())\n"}


def marks_of(name):
    code = CASES[name].get("command", "") + "".join(CASES[name]["files"].values())
    if any(library in code for library in HEAVY_LIBRARIES):
        return [pytest.mark.heavy]
    return [] if name in QUICK else [pytest.mark.slow]


@pytest.mark.parametrize("name", [pytest.param(name, marks=marks_of(name)) for name in CASES])
def test_the_planted_causes_are_found_and_patched_without_harm(project, name):
    outcome = diagnose(name, project.root)
    assert outcome.found == outcome.planted
    assert CASES[name].get("says", "") in outcome.advice
    assert (outcome.patched, outcome.faults_of_the_patch) == (patches_wanted(name, outcome.planted), [])
    if not outcome.planted:
        assert outcome.runs <= 12 and not outcome.limits


def test_a_checkpoint_is_saved_state_also_in_a_dated_folder(project):
    script = """
        import glob, os, time, uuid
        epochs = sum(int(open(path).read()) for path in glob.glob("runs/*/last")) + 1
        folder = f"runs/{time.strftime('%Y%m%d')}-{uuid.uuid4()}"
        os.makedirs(folder, exist_ok=True)
        open(f"{folder}/last", "w").write(str(epochs))
        print("loss:", 1 / epochs)
    """
    causes = project.write({"a.py": script}).ask("diagnose", "python a.py").causes
    assert [cause.source for cause in causes] == ["saved-state"]


@pytest.mark.parametrize(
    ("score", "seeded"), [("random.random()", "train.py"), ("random.random() + model.weight", "model.py")]
)
def test_a_module_that_draws_as_it_is_imported_is_seeded_only_if_that_matters(project, score, seeded):
    model = "import random\nweight = random.random()\n"
    project.write({"model.py": model, "train.py": f"import random, model\nprint('accuracy:', {score})\n"})
    diagnosis = project.ask("diagnose", "python train.py", patch=project.elsewhere / "fix.patch")
    assert [line for line in diagnosis.patch.splitlines() if line.startswith("+++")] == [f"+++ b/{seeded}"]
    assert diagnosis.repeats_with_patch


@pytest.mark.heavy
def test_a_notebook_gets_its_cell_its_line_and_a_patch(project):
    import nbformat
    from nbformat.v4 import new_code_cell, new_notebook

    cells = ["import random", "rows = 10\nscore = random.random()", "print('accuracy:', score)"]
    nbformat.write(new_notebook(cells=list(map(new_code_cell, cells))), project.root / "a.ipynb")
    command = "jupyter nbconvert --to notebook --execute a.ipynb --output executed.ipynb"
    (cause,) = project.ask("diagnose", command, patch=project.elsewhere / "fix.patch").causes
    assert (cause.source, cause.location, cause.is_patched) == ("entropy", "a.ipynb:cell 2:2", True)


def test_the_answer_is_stored_rendered_and_gated_on(project):
    before, stored = project.write(UNSEEDED).contents(), project.report_path
    ran = project.cli("diagnose", "-c", "python train.py", "--strict", "--json-out", stored)
    assert ran.code == 1 and "train.py:2" in ran.text and project.contents() == before
    assert (ran.report["kind"], ran.report["schema_version"], ran.report["repeats"]) == ("diagnose", 1, False)
    for form in ("terminal", "markdown", "html"):
        assert "train.py:2" in project.cli("report", stored, "--format", form).text
    stored.write_text(json.dumps(ran.report | {"schema_version": 2}))
    assert project.cli("report", stored).refused("version")


@pytest.mark.parametrize(
    "command, flags, naming",
    [
        ("true", [], "no result"),
        ("echo broken; false", [], "broken"),
        ("sleep 60", ["--timeout", 0.5], "--for"),
    ],
)
def test_a_command_that_cannot_be_diagnosed_is_told_why(project, command, flags, naming):
    assert project.cli("diagnose", "-c", command, *flags).refused(naming)


@pytest.mark.slow
def test_the_start_of_an_endless_run_is_enough(project):
    loop = "import itertools, random, time\nfor step in itertools.count():\n"
    project.write(
        {"train.py": loop + "    print(f'step {step} loss {random.random()}')\n    time.sleep(0.05)\n"}
    )
    (cause,) = project.ask("diagnose", "python train.py", for_seconds=1.5).causes
    assert (cause.source, cause.line) == ("entropy", 3)
