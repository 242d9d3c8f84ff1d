"""Failures that the mutation did not cause, and kills that checked no result."""

from support import LOOSE, MODEL, SEEDED, STRICT


def counting(project, script):
    """A script in which `run` says how often the command has started."""
    counter = project.elsewhere / "runs"
    return f"with open({str(counter)!r}, 'a') as log:\n    log.write('.')\n    run = log.tell()\n{script}"


def test_an_outage_after_the_baseline_is_an_error(project):
    project.write({"model.py": MODEL, "a.py": counting(project, LOOSE + "assert run <= 2, '429'\n")})
    (mutation,) = project.mutate("python a.py", plain=True).mutations
    assert mutation.outcome == "error" and "unmutated project no longer passes" in mutation.reason


def test_one_failure_of_the_baseline_is_not_forgiven(project):
    project.write({"model.py": MODEL, "a.py": counting(project, LOOSE + "assert run != 2\n")})
    assert project.verdicts("python a.py", plain=True) == ["baseline_fail"]


def test_with_runs_a_noisy_check_still_kills(project):
    project.write({"model.py": MODEL, "a.py": counting(project, STRICT + "assert run % 7 != 2\n")})
    (mutation,) = project.mutate("python a.py", plain=True, runs=8).mutations
    assert mutation.outcome == "killed" and "p = " in mutation.reason


def test_an_edit_meanwhile_does_not_reach_the_sandbox(project):
    edit = f"open({str(project.root / 'limit.txt')!r}, 'w').write('9')\n"
    check = "assert open('limit.txt').read() == '1'\nopen('limit.txt', 'w').write('1')\n"
    project.write(
        {"model.py": MODEL, "limit.txt": "1", "a.py": counting(project, f"{LOOSE}{check}if run == 2: {edit}")}
    )
    assert project.verdicts("python a.py", plain=True) != ["killed"]


def test_a_check_of_the_source_text_is_told_apart(project):
    project.write(SEEDED).commit()
    (mutation,) = project.mutate("git diff --quiet").mutations
    assert (mutation.outcome, mutation.evidence.cause) == ("killed", "text")


def test_kills_share_their_controls(project):
    draws = "".join(f"assert random.Random({seed}).random() == FIRST[{seed}]\n" for seed in range(5))
    first = "import random\nFIRST = [random.Random(len('.' * n)).random() for n in range(5)]\n"
    project.write({"a.py": counting(project, first + draws)})
    assert project.verdicts("python a.py", plain=True) == ["killed"] * 5
    # The counter lies outside the sandbox, so a last unmutated run follows.
    baselines, watched, failures, controls, last = 2, 1, 2 * 5, 2, 1
    assert len((project.elsewhere / "runs").read_text()) == baselines + watched + failures + controls + last


def test_a_project_that_does_not_repeat_is_told_so(project):
    project.write(
        {
            "model.py": MODEL,
            "a.py": "import model, os\nmodel.score()\nprint('auc:', os.urandom(6).hex().__hash__() / 7e18)\n",
        }
    )
    ran = project.run("python a.py")
    assert ran.report["validation"]["unstable_results"] == ["auc"]
    assert "diagnose" in ran.text and "no visible change" not in ran.text


def test_the_log_folder_has_each_runs_whole_output(project):
    project.write({"model.py": MODEL, "a.py": LOOSE + "print('.' * 50_000)\n"})
    project.mutate("python a.py", log_dir=project.elsewhere)
    logs = [path.read_text() for path in project.elsewhere.rglob("*") if path.is_file()]
    assert sum("." * 50_000 in log for log in logs) >= 3
