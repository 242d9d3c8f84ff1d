"""Timeouts, signals and resuming."""

import json
import signal
import sys

import psutil
import pytest
from support import MODEL, SCORE, wait_for

STUBBORN = """\
import os, signal, subprocess, sys, time
if sys.argv[1:]:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    open(sys.argv[1], "w").write(str(os.getpid()))
    time.sleep(60)
import model
if model.score() != {score}:
    subprocess.Popen(f"{{sys.executable}} check.py {pid_file} &", shell=True, start_new_session=True)
    time.sleep(60)
"""


def is_gone(pid_file):
    try:
        return psutil.Process(int(pid_file.read_text())).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture
def stubborn(project):
    """Under model.py's mutant, the check hangs, and so does an orphan that ignores SIGTERM."""
    pid_file = project.elsewhere / "pid"
    project.write(
        {"a.py": MODEL, "model.py": MODEL, "check.py": STUBBORN.format(score=SCORE, pid_file=pid_file)}
    )
    return pid_file


def interrupted(project, pid_file, number, *flags):
    tool = project.start("python check.py", "--plain", *flags)
    wait_for(lambda: pid_file.exists() and pid_file.read_text())
    tool.send_signal(number)
    return tool.wait(30)


def test_a_timeout_ends_the_whole_tree(project, stubborn):
    assert project.verdicts("python check.py", timeout=2, plain=True) == ["survived", "timeout"]
    assert is_gone(stubborn)


def test_no_process_outlives_a_killed_tool(project, stubborn):
    interrupted(project, stubborn, signal.SIGKILL)
    wait_for(lambda: is_gone(stubborn), 30)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux shows another process's limits")
def test_a_daemon_that_leaves_its_parent_session_and_variables_is_ended(project):
    pid_file = project.elsewhere / "pid"
    marked = "while [ $(ulimit -x) = unlimited ]; do sleep 0.01; done"
    daemon = f"(setsid env -i /bin/sh -c 'echo $$ > {pid_file}; exec sleep 60' &)"
    assert project.run_once(f"{marked}; {daemon}; until [ -s {pid_file} ]; do :; done", timeout=30).passed
    assert is_gone(pid_file)


@pytest.mark.parametrize(
    "number, mode", [(signal.SIGINT, "sandbox"), (signal.SIGTERM, "in-place"), (signal.SIGHUP, "in-place")]
)
def test_a_signal_cleans_up_and_reports_what_was_finished(project, stubborn, number, mode):
    assert interrupted(project, stubborn, number, "--execution-mode", mode) == 128 + number
    assert is_gone(stubborn) and not list(project.temp.iterdir())
    assert (project.root / "model.py").read_text() == MODEL
    report = json.loads(project.report_path.read_text())
    assert (report["complete"], report["summary"]["candidates"]) == (False, 2)
    assert [m["target"] for m in report["mutations"]] == ["a.py"]


@pytest.mark.parametrize(
    "change, said",
    [
        (None, "Resuming with 1 verdict"),
        ("file", "notes.txt has changed"),
        ("variable", "environment variables"),
    ],
)
@pytest.mark.parametrize("mode", ["sandbox", "in-place"])
@pytest.mark.slow
def test_resume(project, change, said, mode):
    log, go = project.elsewhere / "log", project.elsewhere / "go"
    check = f"""\
        import a, model, os, time
        open("output.txt", "w").write(str(time.time()))
        open({str(log)!r}, "a").write("a" * (a.score() != {SCORE}) + "m" * (model.score() != {SCORE}))
        while model.score() != {SCORE} and not os.path.exists({str(go)!r}):
            time.sleep(0.05)
        """
    project.write({"a.py": MODEL, "model.py": MODEL, "check.py": check})
    flags = ("--plain", "--execution-mode", mode)
    tool = project.start("python check.py", *flags)
    wait_for(lambda: log.exists() and log.read_text() == "am")
    tool.terminate()
    tool.wait(30)
    go.touch()
    project.write({"notes.txt": "new"} if change == "file" else {})
    project.env |= {"BATCH_SIZE": "8"} if change == "variable" else {}
    resumed = project.run("python check.py", *flags, "--resume")
    assert (
        said in resumed.text and resumed.outcomes == ["survived", "survived"] and resumed.report["complete"]
    )
    assert log.read_text() == ("amam" if change else "amm")
