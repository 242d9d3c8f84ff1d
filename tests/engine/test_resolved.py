"""Pins in real environments."""

import sys

import pytest
from support import MODEL
from wheels import OFFLINE, write_wheel


@pytest.fixture
def resolved(project):
    for name, version in [("moving", "1.0"), ("moving", "1.1"), ("still", "2.0")]:
        write_wheel(project.root / "wheels", name, version)
    project.write({"requirements.txt": OFFLINE + "moving==1.0\nstill==2.0\n"})
    project.write({"check.py": "import moving\nprint('score:', moving.VERSION)\n"})
    return lambda command, operator="dependency-pin": project.mutate(
        command, operator, dependency_mode="resolved", resolver="uv"
    )


def test_a_survivor_shows_the_versions_and_results_that_moved(resolved):
    moved, still = resolved("python check.py").mutations
    assert (moved.outcome, still.outcome, still.execution) == ("survived", "equivalent", None)
    assert moved.result_metadata["moved_versions"] == {"moving": ("1.0", "1.1")}
    assert [(change.baseline, change.mutant) for change in moved.evidence.changes] == [(1.0, 1.1)]


def test_a_launcher_from_another_environment_is_fine(project, resolved):
    launch = "import subprocess; assert b'1.0' in subprocess.check_output(['python', 'check.py'])"
    assert resolved(f'{sys.executable} -c "{launch}"').mutations[0].outcome == "killed"


def test_project_code_in_another_environment_is_an_error(project, resolved):
    project.write({"test_nothing.py": "def test_nothing(): pass\n"})
    project.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    moved, still = resolved("pytest -q").mutations
    assert (moved.outcome, still.outcome) == ("error", "equivalent") and sys.prefix in moved.reason


def test_a_baseline_that_fails_in_the_pinned_environment_says_so(resolved):
    report = resolved("python -c 'import pytest'")
    assert [m.outcome for m in report.mutations] == ["baseline_fail"] * 2
    assert "environment built from requirements.txt" in report.baseline_failure


def test_what_cannot_be_resolved_gets_no_run(project, resolved):
    project.write({"requirements.txt": OFFLINE + "absent==1\n", "environment.yml": "dependencies: [a=1.0]\n"})
    report = resolved("false")
    assert [m.outcome for m in report.mutations] == ["error", "invalid"] and report.complete


def test_other_operators_run_in_the_users_environment(project, resolved):
    project.write({"model.py": MODEL})
    report = resolved("python model.py", ["dependency-pin", "random-seed"])
    assert [m.outcome for m in report.mutations] == ["survived", "equivalent", "survived"]
