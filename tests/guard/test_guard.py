import json
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import SEEDED, TOOL

from mlrepromutate.engine.scenario import Run
from mlrepromutate.guard.portable import with_root, without_root
from mlrepromutate.model.report import Execution
from mlrepromutate.mutation.failure import cause_of

FILE = "mlrepromutate.guard.json"


def record(project, script, *flags):
    return project.write({"a.sh": script}).cli("guard", "record", "-c", "bash a.sh", *flags)


def check(project, script, *flags):
    return project.write({"a.sh": script}).cli("guard", "check", *flags)


def stored(project):
    return json.loads((project.root / FILE).read_text())


def edit(project, **fields):
    content = stored(project)
    content["guards"]["default"].update(fields)
    project.write({FILE: json.dumps(content)})


def test_a_guard_turns_a_survivor_into_a_kill(project):
    project.write(SEEDED)
    assert project.cli("guard", "record", "-c", f"python {project.root}/loose.py").code == 0
    assert str(project.root) not in json.dumps(stored(project))
    [mutation] = project.run(f"{TOOL} guard check").mutations
    assert (mutation["outcome"], mutation["evidence"]["cause"]) == ("killed", "check")


def test_what_moved_or_vanished_is_shown_and_noise_is_left_out(project):
    recorded = record(project, "echo f1: 0.5; echo auc: 0.25; echo luck: $RANDOM$RANDOM")
    assert "unstable: luck" in recorded.text
    assert list(stored(project)["guards"]["default"]["results"].items()) == [("auc", 0.25), ("f1", 0.5)]
    assert check(project, "echo auc: 0.2500000001; echo new: 1; echo f1: 0.5").code == 0
    failed = check(project, "echo f1: 0.51")
    rows = [line.split() for line in failed.text.splitlines()]
    assert failed.code == 1 and ["f1", "0.5", "0.51", "+0.01"] in rows and ["auc", "0.25", "(gone)"] in rows


@pytest.mark.parametrize(
    ("script", "naming"),
    [("echo luck: $RANDOM$RANDOM", "luck"), ("echo took 3s", "no result"), ("echo oops; exit 3", "oops")],
)
def test_a_guard_that_could_show_nothing_is_refused(project, script, naming):
    assert record(project, script).refused(naming) and not (project.root / FILE).exists()


def test_an_earlier_result_file_does_not_pass_as_fresh(project):
    record(project, "echo '{\"f1\": 0.5}' > m.json")
    assert check(project, "true").code == 1


def test_only_the_new_part_of_a_growing_file_counts(project):
    script = "test -f log.csv || echo date,f1 > log.csv; echo 2026-01-05,{} >> log.csv"
    record(project, script.format(0.5))
    project.shell(script.format(0.7))
    assert check(project, script.format(0.6)).code == 1
    assert check(project, script.format(0.5)).code == 0
    (project.root / "log.csv").unlink()
    assert check(project, script.format(0.5)).code == 0


def test_named_guards_and_the_users_edits_outlive_a_recording(project):
    script = "echo 'f1 [a]: 0.5'; echo auc: 0.25; echo size: 3"
    record(project, script)
    project.write({"b.txt": "loss: 1"}).cli("guard", "record", "-c", "cat b.txt", "--name", "other")
    edit(project, tolerances={"f1*": {"absolute": 0.1}}, ignore=["size"])
    assert project.cli("guard", "record").code == 0
    assert check(project, script.replace("0.5", "0.55").replace("3", "4")).code == 0
    assert check(project, script.replace("0.25", "0.26")).code == 1
    assert project.cli("guard", "check", "--name", "other").code == 0
    assert project.cli("guard", "check", "--name", "nope").refused("default, other")


@pytest.mark.parametrize(
    ("content", "naming"),
    [
        ("<<<<<<< HEAD", "damaged"),
        ("[]", "version"),
        ('{"version": 4}', "version 4"),
        ('{"version": 1, "guards": {"g": {"command": "true", "results": {}}}}', "no result"),
        ('{"version": 1, "guards": {"g": {"command": "true", "results": {"a": 1, "a": 2}}}}', "twice"),
        ('{"version": 1, "guards": {"g": {"command": "true", "tolerance": {"rel": 1}}}}', "rel"),
    ],
)
def test_a_damaged_file_is_named(project, content, naming):
    refusal = project.write({FILE: content}).cli("guard", "check")
    assert refusal.refused(naming) and FILE in refusal.text


def test_a_damaged_file_is_not_written_over(project):
    assert record(project.write({FILE: "{"}), "echo f1: 1").refused("damaged")
    assert (project.root / FILE).read_text() == "{"


def test_a_run_without_a_verdict_does_not_look_like_a_kill(project):
    record(project, "echo f1: 0.5")
    assert check(project, 'echo offline > "$MLREPROMUTATE_NO_VERDICT"; exit 2').refused("offline")
    assert check(project, "sleep 20", "--timeout", 0.1).refused("--timeout")
    reason = project.temp / "reason"
    project.env["MLREPROMUTATE_NO_VERDICT"] = str(reason)
    assert check(project, "kill -9 $$").code == 2 and "SIGKILL" in reason.read_text()


def test_a_crash_inside_stays_a_crash(project):
    record(project, "echo f1: 0.5")
    for script in ("python -c '{}[1]'", "ulimit -c 0; kill -SEGV $$"):
        failed = check(project, script)
        assert failed.code == 1 and cause_of(Run(Execution(return_code=1, stdout=failed.text))) == "crash"


def test_check_imports_nothing_heavy():
    code = (
        "import sys, mlrepromutate.cli.app, mlrepromutate.reports.guard_text, mlrepromutate.api.opening; "
        "print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"libcst", "numpy", "rich", "yaml", "jinja2"}.isdisjoint(loaded)


@given(
    st.text("ab '\"$\\`;*", min_size=1, max_size=6),
    st.sampled_from(["/old\\ one/a.py", "'/old one/a.py'", '"/old one"/a.py']),
)
def test_a_recorded_path_leads_to_the_copy_whatever_its_name(name, spelling):
    command = with_root(
        without_root(f"printf %s {spelling} /old\\ one2", Path("/old one")), Path("/new", name)
    )
    assert subprocess.check_output(["bash", "-c", command], text=True) == f"/new/{name}/a.py/old one2"
