import pytest

from mlrepromutate.engine.holding import Holding

NUMBERS = """\
    import multiprocessing, random, subprocess, sys, time
    def task(number):
        time.sleep(random.SystemRandom().random() / 100)
        return random.random()
    child = [sys.executable, "-c", "import random; print(random.random())"]
    numbers = [random.random(), *(float(subprocess.check_output(child)) for _ in range(2))]
    with multiprocessing.get_context("fork").Pool(int(open("workers").read())) as pool:
        print(*numbers, *pool.map(task, range(6)))
"""


def test_held_numbers_differ_among_processes_and_tasks_and_not_with_the_count_of_workers(project):
    outputs = [
        project.write({"a.py": NUMBERS, "workers": count}).run_once("python a.py", parts=(Holding(),))
        for count in ("1", "3")
    ]
    [printed] = {run.execution.stdout for run in outputs}
    assert len(set(printed.split())) == 9


@pytest.mark.slow
def test_forks_are_held_at_the_values_of_cold_runs(project):
    project.write({"a.py": "import numpy.random, random\nprint('loss:', random.random())"})
    diagnosis = project.ask("diagnose", "python a.py")
    # Where they differ, the search starts again with cold runs, and takes twice as many.
    assert [cause.line for cause in diagnosis.causes] == [2] and diagnosis.runs <= 11


def test_what_ranks_print_comes_rank_by_rank(project):
    launcher = """\
        import os, subprocess, sys
        late_first = "import os, time; n = int(os.environ['LOCAL_RANK']); time.sleep(0.2 - n / 10); print(n)"
        command = [sys.executable, "-c", late_first]
        ranks = [subprocess.Popen(command, env={**os.environ, "LOCAL_RANK": n}) for n in "012"]
        [process.wait() for process in ranks]
    """
    assert project.write({"a.py": launcher}).run_once("python a.py").execution.stdout.split() == [
        "0",
        "1",
        "2",
    ]


@pytest.mark.slow
def test_a_temporary_folder_with_an_accent_is_no_cause(project):
    (project.temp / "données").mkdir()
    project.env["TMPDIR"] = str(project.temp / "données")
    project.write({"a.py": "import random\nrandom.seed(1)\nprint('loss:', random.random())\n"})
    ran = project.cli("diagnose", "-c", "python a.py", "--json-out", project.report_path)
    assert (ran.report["causes"], ran.report["limits"]) == ([], [])
