import re
import runpy
import shutil
import sys

import pytest
from support import REPOSITORY

from mlrepromutate.model.candidates import apply_edits
from mlrepromutate.model.options import Options
from mlrepromutate.operators.catalog import choose_operators
from mlrepromutate.operators.search import find_mutants
from mlrepromutate.sources.project import Project

EXAMPLES = REPOSITORY / "examples"
WITHOUT_LIBRARIES = ["random-seed", "dependency-pin"]
WITH_SCIKIT_LEARN = [
    "cv-fold-count", "data-order", "data-split", "hyperparameter", "metric-averaging", "preprocessing-leak",
    "seed-removal", "split-ratio", "test-leak",
]  # fmt: skip
WITH_HEAVY_LIBRARIES = ["artifact-pin", "determinism-flag", "eval-mode", "sampling"]
SLOW_TO_START = [
    *(pytest.param(name, marks=pytest.mark.slow) for name in WITH_SCIKIT_LEARN),
    *(pytest.param(name, marks=pytest.mark.heavy) for name in WITH_HEAVY_LIBRARIES),
]


def copy_of(example, project):
    shutil.copytree(
        EXAMPLES / example, project.root, ignore=shutil.ignore_patterns("__pycache__"), dirs_exist_ok=True
    )
    return project


@pytest.mark.parametrize("example", WITHOUT_LIBRARIES + SLOW_TO_START)
@pytest.mark.parametrize("check, outcome", [("unguarded", "survived"), ("guarded", "killed")])
@pytest.mark.slow
def test_the_command_in_the_readme(project, example, check, outcome):
    flags = ["--dependency-mode", "resolved"] if example == "dependency-pin" else []
    ran = copy_of(example, project).run(f"python validate_{check}.py", *flags, operator=example)
    assert (ran.code, set(ran.outcomes)) == (0, {outcome}), ran.text
    if outcome == "killed":
        assert all("AssertionError" in mutation["execution"]["stderr"] for mutation in ran.mutations)


@pytest.mark.parametrize("example", WITH_SCIKIT_LEARN)
def test_each_mutant_changes_the_result_and_only_the_guarded_check_fails(project, example, monkeypatch):
    """In this process, which imports scikit-learn once for all of them."""

    def run(script):
        try:
            return runpy.run_path(str(project.root / script))
        finally:
            sys.modules.pop("experiment", None)

    monkeypatch.syspath_prepend(copy_of(example, project).root)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    experiment = project.root / "experiment.py"
    source, result = experiment.read_bytes(), run("experiment.py")["run"]()
    run("validate_guarded.py")
    mutants = find_mutants(Project(project.root, Options()), choose_operators([example]))
    assert {mutant.candidate.target for mutant in mutants} == {"experiment.py"}
    for mutant in mutants:
        experiment.write_bytes(apply_edits(source, mutant.edits))
        assert run("experiment.py")["run"]() != result
        run("validate_unguarded.py")
        with pytest.raises(AssertionError):
            run("validate_guarded.py")


def test_every_example_is_listed_and_tested():
    folders = {path.name for path in EXAMPLES.iterdir() if path.is_dir()}
    assert set(re.findall(r"^\| \[([\w-]+)\]", (EXAMPLES / "README.md").read_text(), re.MULTILINE)) == folders
    assert folders - {"leaky", "prompt-suite", "unrepeatable"} == {
        *WITHOUT_LIBRARIES,
        *WITH_SCIKIT_LEARN,
        *WITH_HEAVY_LIBRARIES,
    }


def test_the_example_wheels_are_those_that_their_script_writes(project):
    before = copy_of("dependency-pin", project).contents()
    runpy.run_path(str(project.root / "wheels/make_wheels.py"))
    assert project.contents() == before
