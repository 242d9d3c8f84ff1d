"""What every question gets from the one session."""

import json
import os
import signal
import subprocess
from contextlib import contextmanager
from dataclasses import replace
from unittest import mock

import pytest
from support import SEEDED, TOOL, wait_for

import mlrepromutate
from mlrepromutate.engine.baseline import compare
from mlrepromutate.engine.job import Job
from mlrepromutate.engine.machines import CoreCount
from mlrepromutate.engine.session import Session
from mlrepromutate.execution.stopping import Stop
from mlrepromutate.model.options import Options

QUESTIONS = [["diagnose"], ["spread"], ["run"], ["guard", "record"]]


@contextmanager
def session_for(project, script, **options):
    project.write({"a.py": script})
    job = Job(project.root, Options(command="python a.py", **options), Stop(), lambda _: None)
    with mock.patch.dict(os.environ, project.env, clear=True), Session(job) as session:
        yield session


def test_equal_scenarios_share_a_run_unless_a_repeat_is_asked_for(project):
    with session_for(project, "import random\nprint('loss:', random.random())\n") as session:
        first, second = session.run([session.plain, replace(session.plain, label="other")])
        assert first is second is session.run_one(session.plain) and session.runs_made == 1
        assert session.run_one(session.plain, repeat=True).results.values != first.results.values


def test_plain_runs_have_the_users_threads(project):
    project.env.pop("OMP_NUM_THREADS", None)
    script = "import os\nprint('score:', os.environ.get('OMP_NUM_THREADS', 0))\n"
    with session_for(project, script, jobs=2) as session:
        assert session.baseline.expected.values == {"score": 0}
        # A share of the cores would change this result, so later runs do not get one either.
        session.speed_up(20)
        assert compare(session.baseline, session.run_one(session.baseline.scenario)) == ()


def test_a_part_that_changes_results_is_left_out_with_a_warning(project):
    with session_for(project, "import os\nprint('score:', os.cpu_count())\n") as session:
        plain = session.baseline.scenario
        run = session.watch(session.baseline, plain.with_parts(CoreCount(count=999)), plain)
        assert run.results.values == {"score": os.cpu_count()} and "watched less" in session.warnings[0]


def test_the_steady_baseline_holds_what_plain_runs_vary(project):
    with session_for(project, "import random\nprint('loss:', random.random())\n") as session:
        assert session.baseline.unstable == ("loss",)
        assert list(session.steady_baseline.expected.values) == ["loss"] and "held" in session.warnings[0]


@pytest.mark.parametrize("question", QUESTIONS, ids=" ".join)
def test_a_failing_command_leaves_json(project, question):
    ran = project.write(SEEDED).cli(*question, "-c", "exit 3", "--json-out", project.report_path)
    assert ran.code == 2 and "status 3" in (ran.report["failure"] or ran.report["baseline_failure"])


@pytest.mark.parametrize("question", QUESTIONS, ids=" ".join)
def test_a_budget_ends_even_the_first_run(project, question):
    done = project.write(SEEDED).shell(
        f"{TOOL} {' '.join(question)} -c 'sleep 600' --budget 0.5 --json-out -"
    )
    answer = json.loads(done.stdout)
    assert not answer["complete"] and "budget" in answer["warnings"][-1] and "Traceback" not in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("question", QUESTIONS, ids=" ".join)
def test_ctrl_c_leaves_json(project, question):
    arguments = [TOOL, *question, "-c", "sleep 600", "--json-out", project.report_path]
    with subprocess.Popen(arguments, cwd=project.write(SEEDED).root, env=project.env) as process:
        wait_for(project.report_path.exists)
        project.report_path.unlink()
        process.send_signal(signal.SIGINT)
    assert process.returncode == 130 and not json.loads(project.report_path.read_text())["complete"]


def test_a_question_takes_only_its_own_options(project):
    with pytest.raises(mlrepromutate.MLReproMutateError, match="unknown key 'operator'"):
        mlrepromutate.diagnose(project.root, "true", operator="nope")


def test_a_guard_keeps_the_configured_time_limit(project):
    project.write({"mlrepromutate.toml": "timeout = 0.3\n"})
    assert project.cli("guard", "record", "-c", "sleep 600").refused("time limit")
