"""No false KILLED: the mutation has to be why the command failed."""

import pytest
from support import MODEL, SCORE, SEEDED


def counted(project, body):
    """A check in which `run` counts its own runs from 1, and `mutated` says whether the mutant is in."""
    return project.write(
        {
            "model.py": MODEL,
            "check.py": f"""\
                import itertools, os, sys, model
                mutated = model.score() != {SCORE}
                for run in itertools.count(1):
                    try:
                        os.mkdir({str(project.elsewhere)!r} + f"/{{run}}")
                        break
                    except FileExistsError:
                        pass
                {body}
                """,
        }
    )


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_baseline_that_passes_only_once_says_why(project, jobs):
    report = counted(project, "assert run == 1").mutate("python check.py", jobs=jobs)
    assert [m.outcome for m in report.mutations] == ["baseline_fail"]
    assert "passed once" in report.baseline_failure and report.validation.baseline.return_code == 1


def test_a_failure_that_does_not_repeat_is_unstable(project):
    [mutation] = counted(project, "assert run != 4").mutate("python check.py", plain=True).mutations
    assert mutation.outcome == "error" and "unstable" in mutation.reason


def test_a_kill_is_withdrawn_when_the_unmutated_project_fails_too(project):
    [mutation] = (
        counted(project, "assert run < 4").mutate("python check.py", execution_mode="in-place").mutations
    )
    assert mutation.outcome == "error" and "no longer passes" in mutation.reason


@pytest.mark.parametrize(
    "ending, outcome, cause",
    [
        ("os.kill(os.getpid(), 9)", "error", None),
        ("sys.exit(137)", "error", None),
        ("raise OSError(28, os.strerror(28))", "error", None),
        ("open(os.environ['MLREPROMUTATE_NO_VERDICT'], 'w').write('no model')", "error", None),
        ("os.kill(os.getpid(), 11)", "killed", "crash"),
        ("assert False", "killed", "check"),
    ],
)
def test_how_a_mutant_ends(project, ending, outcome, cause):
    [mutation] = counted(project, f"if mutated: {ending}").mutate("python check.py").mutations
    assert (mutation.outcome, mutation.evidence.cause) == (outcome, cause)


@pytest.mark.parametrize(
    "failing, outcome, caught", [("{4, 6}", "killed", (2, 3)), ("{5}", "survived", (1, 3))]
)
def test_a_random_mutant_is_judged_by_most_of_its_runs(project, failing, outcome, caught):
    report = counted(project, f"assert run not in {failing}").mutate(
        "python check.py", "seed-removal", plain=True
    )
    assert [(m.outcome, m.evidence.caught) for m in report.mutations] == [(outcome, caught)]


def test_a_command_that_fails_only_under_the_probe_is_judged_without_it(project):
    project.write({**SEEDED, "check.py": "import strict\nassert type(compile) is type(len)\n"})
    [mutation] = project.mutate("python check.py").mutations
    assert (mutation.outcome, mutation.evidence.reached) == ("killed", None)


def test_output_keeps_its_head_and_tail(project):
    loud = "print('first'); print(('noise ' * 20 + '\\n') * 100_000); import strict"
    [mutation] = project.write({**SEEDED, "loud.py": loud}).mutate("python loud.py 2>&1").mutations
    output = mutation.execution.stdout
    assert output.startswith("first") and output.endswith("AssertionError\n") and len(output) < 10_000
