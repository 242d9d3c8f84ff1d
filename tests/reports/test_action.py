"""action.yml, with its scripts run as GitHub's runner would run them."""

import os
import re
import subprocess
import sys

import pytest
import yaml
from support import REPOSITORY, SEEDED

from mlrepromutate.engine.circumstances import Circumstances
from mlrepromutate.guard.guard_file import Guard
from mlrepromutate.guard.workflow import workflow_for

ACTION = yaml.safe_load((REPOSITORY / "action.yml").read_text())
STEPS = {step["id"]: step for step in ACTION["runs"]["steps"]}
EXPRESSION = re.compile(r"\$\{\{ (.*?) \}\}")


def run_step(project, name, **inputs):
    known = {
        f"inputs.{key}": inputs.get(key.replace("-", "_"), spec["default"])
        for key, spec in ACTION["inputs"].items()
    }
    known["steps.python.outputs.python-path"] = inputs.get("python", sys.executable)
    variables = {
        key: EXPRESSION.sub(lambda found: known[found[1]], text) for key, text in STEPS[name]["env"].items()
    }
    variables |= {
        f"GITHUB_{file}": str(project.elsewhere / file) for file in ("OUTPUT", "PATH", "STEP_SUMMARY")
    }
    variables |= {"RUNNER_TEMP": str(project.elsewhere), "GITHUB_ACTION_PATH": str(REPOSITORY)}
    return subprocess.run(
        ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", STEPS[name]["run"]],
        cwd=project.root,
        env=project.env | variables,
        capture_output=True,
        text=True,
    )


def test_no_input_is_pasted_into_a_script():
    assert not any("${{" in step.get("run", "") for step in STEPS.values())


def test_it_runs_in_place_and_gates_on_the_score(project):
    project.write(SEEDED | {"other.py": SEEDED["model.py"], "it's $(odd)/more.py": SEEDED["model.py"]})
    command, arguments = "pwd > where.txt; python strict.py", '--no-tests\n--exclude "it\'s $(odd)"'
    done = run_step(project, "run", command=command, arguments=arguments, min_score="0.6")
    assert done.returncode == 1, done.stderr
    assert (project.elsewhere / "OUTPUT").read_text() == "score=0.5\n"
    assert (project.root / "where.txt").read_text().strip() == str(project.root)
    assert "Score 50%" in (project.elsewhere / "STEP_SUMMARY").read_text()


@pytest.mark.slow
def test_it_gates_on_new_survivors(project):
    project.write(SEEDED)
    assert run_step(project, "run", command="python loose.py", report="old.json").returncode == 0
    assert run_step(project, "run", command="python loose.py", baseline="old.json").returncode == 0
    done = run_step(
        project.write({"new.py": SEEDED["model.py"]}), "run", command="python loose.py", baseline="old.json"
    )
    assert done.returncode == 1 and "New SURVIVED: new.py" in done.stdout
    assert "New SURVIVED: model.py" not in done.stdout
    same = run_step(project, "run", command="python loose.py", baseline="old.json", report="./old.json")
    assert same.returncode == 2 and "the same file" in same.stderr


@pytest.mark.slow
def test_an_audit_leaves_a_summary_and_a_page_and_gates_if_asked(project):
    project.write({"train.py": "import random\nprint('loss:', random.random())\n"})
    done = run_step(project, "run", mode="audit", command="python train.py", arguments="--strict --seeds 3")
    assert done.returncode == 1, done.stderr
    assert "train.py:2" in (project.elsewhere / "STEP_SUMMARY").read_text()
    assert "train.py" in (project.root / "mlrepromutate-audit.html").read_text()


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        ({"baseline": "gone.json"}, "gone.json"),
        ({"arguments": "'a"}, "quote"),
        ({"mode": "guard"}, "neither audit nor run"),
        ({"mode": "audit", "min_score": "1"}, "--strict"),
    ],
)
def test_bad_inputs_are_refused_before_the_run(project, inputs, cause):
    done = run_step(project.write(SEEDED), "run", command="touch ran", **inputs)
    assert done.returncode == 2 and cause in done.stderr and not (project.root / "ran").exists()


@pytest.mark.heavy
def test_it_installs_this_repository_and_shows_only_its_command(project):
    # As in a container, this Python starts only where it is told of its library.
    python = project.elsewhere / "python/bin/python"
    python.parent.mkdir(parents=True)
    python.write_text(f'#!/bin/bash\n[[ $LD_LIBRARY_PATH == *bin/../lib ]] && exec {sys.executable} "$@"\n')
    python.chmod(0o755)
    done = run_step(project.write(SEEDED), "install", python=str(python))
    assert done.returncode == 0, done.stderr
    folder = (project.elsewhere / "PATH").read_text().strip()
    assert os.listdir(folder) == ["mlrepromutate"]
    project.env["PATH"] = f"{folder}{os.pathsep}{project.env['PATH']}"
    assert run_step(project, "run", command="python strict.py", min_score="1").returncode == 0
    assert "<h1 " in project.shell("mlrepromutate report mlrepromutate-report.json --format html").stdout


@pytest.mark.heavy
def test_actionlint_accepts_the_action_and_the_manuals_workflows(project):
    # actionlint reads only the interface of an action, so its steps go into a workflow as well.
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}
    workflows = [yaml.safe_dump({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"steps": job}})]
    blocks = re.findall(r"```yaml\n(.*?)```", (REPOSITORY / "docs" / "ci.md").read_text(), re.DOTALL)
    workflows += [re.sub(r"OWNER/mlrepromutate@\w+", "./", block) for block in blocks if "runs-on" in block]
    guard = Guard(
        command=".venv/bin/python train.py",
        results={"loss": 1},
        recorded_with=Circumstances(
            python="3.10.2", gpu="H100", packages={"torch": "2.13.0+cpu", "numpy": "2.1"}
        ),
    )
    workflows.append(workflow_for([guard], project.root).text)
    for command in (
        "uv run a.py --token $HF_TOKEN",
        "conda run -n study python a.py",
        "micromamba run python a.py",
    ):
        workflows.insert(0, workflow_for([Guard(command=command, results={})], project.root).text)
    assert "numpy==2.1" in workflows[-1] and "'3.10'" in workflows[-1]
    project.write({f".github/workflows/{n}.yml": text for n, text in enumerate(workflows)})
    project.write({"action.yml": (REPOSITORY / "action.yml").read_bytes()}).commit()
    done = project.shell("actionlint")
    assert (done.returncode, done.stdout + done.stderr) == (0, "") and len(workflows) > 1
