"""Guards of a run's first seconds, on other machines, and beside what earlier runs saved."""

import pytest
from support import SCORE

ENDLESS = """
    import itertools, random, time
    random.seed(7)
    open("checkpoint.txt", "w").write("cut short")
    for step in itertools.count():
        print(f"step {step} loss {random.random():.6f}")
        time.sleep(0.1)
"""
CACHED = """
    import os, random
    if not os.path.exists("cache.txt"):
        random.seed(7)
        open("cache.txt", "w").write(str(random.random()))
    print("accuracy:", open("cache.txt").read())
"""


def record(project, *flags):
    ran = project.cli("guard", "record", "-c", "python a.py", *flags)
    assert ran.code == 0, ran.text
    return ran


@pytest.mark.slow
def test_the_start_of_an_endless_run_is_guarded(project):
    project.write({"a.py": ENDLESS, "checkpoint.txt": "three days of training"})
    record(project, "--for", 1.5, "--this-machine", "--runs", 2)
    assert project.cli("guard", "check").code == 0
    assert project.verdicts("mlrepromutate guard check") == ["killed"]
    project.write({"a.py": ENDLESS.replace("itertools.count()", "range(1)")})
    assert project.cli("guard", "check").code == 1
    assert (project.root / "checkpoint.txt").read_text() == "three days of training"


def test_a_cache_from_recording_hides_no_mutant(project):
    record(project.write({"a.py": CACHED}))
    project.shell("python a.py")
    assert project.verdicts("mlrepromutate guard check") == ["killed"]


def test_a_failed_check_says_what_differs(project):
    record(project.write({"a.py": "print('f1:', open('scores.csv').read())", "scores.csv": "0.5"}))
    ran = project.write({"scores.csv": "0.6"}).cli("guard", "check")
    assert ran.code == 1 and "scores.csv" in ran.text and "mlrepromutate why" in ran.text


@pytest.mark.parametrize("flags, status", [([], 0), (["--this-machine"], 1)])
def test_drift_with_the_count_of_threads_gets_a_tolerance(project, flags, status):
    script = "import os\nprint('loss:', 0.51234 + 1e-4 * int(os.environ['OMP_NUM_THREADS']))\n"
    project.env["OMP_NUM_THREADS"] = "1"
    record(project.write({"a.py": script}), *flags)
    project.env["OMP_NUM_THREADS"] = "5"
    assert project.cli("guard", "check").code == status
    assert project.write({"a.py": script.replace("0.51", "0.53")}).cli("guard", "check").code == 1


def test_a_random_mutant_that_moves_a_result_only_at_times_shows_that_move(project):
    script = f"""
        import os, random
        random.seed(7)
        is_unseeded = random.random() != {SCORE}
        is_first = is_unseeded and not os.path.exists({str(project.elsewhere / "seen")!r})
        if is_first:
            os.mkdir({str(project.elsewhere / "seen")!r})
        print("accuracy:", 0.811 if is_first else 0.81)
    """
    record(project.write({"a.py": script}))
    (mutation,) = project.mutate("mlrepromutate guard check", operator="seed-removal", jobs=1).mutations
    assert mutation.outcome == "survived" and "only by luck" in mutation.evidence.advice
    assert [change.mutant for change in mutation.evidence.changes] == [0.811]


def test_a_result_that_comes_after_the_recorded_ones_is_not_missed_in_a_mutant(project):
    script = """
        import random, time
        random.seed(7)
        print("accuracy: 0.5")
        if random.random() == {} and {}:
            print("loss: 0.25")
        time.sleep(60)
    """
    record(project.write({"a.py": script.format(SCORE, False)}), "--for", 1, "--this-machine", "--runs", 2)
    project.write({"a.py": script.format(SCORE, True)})
    (mutation,) = project.mutate("mlrepromutate guard check").mutations
    assert mutation.outcome == "survived" and not mutation.evidence.changes


@pytest.mark.slow
def test_a_trackers_files_are_no_saved_state(project):
    script = "from tensorboardX import SummaryWriter\nwith SummaryWriter() as log: log.add_scalar('f1', 0.5)"
    logs = "import os\nopen(f'events.out.tfevents.1.host.{os.getpid()}', 'w')\n"
    assert "earlier run" not in record(project.write({"a.py": logs + script}), "--this-machine").text


def test_a_model_that_is_saved_under_the_next_number_is_not_said_to_be_loaded(project):
    script = "import glob\nopen(f'model_{len(glob.glob(\"*.bin\"))}.bin', 'w')\nprint('f1: 0.5')"
    said = " ".join(record(project.write({"a.py": script}), "--this-machine").text.split())
    assert "left `model_0.bin`, the command reads it or does not write it again" in said


def test_a_model_that_notes_its_commit_does_not_fail_the_next_one(project):
    script = """
        import pickle, subprocess, zipfile
        commit, weight = subprocess.getoutput("git rev-parse HEAD"), {}
        pickle.dump((commit, weight), open("model.pkl", "wb"))
        with zipfile.ZipFile("model.pth", "w") as archive:
            archive.writestr("settings", commit)
            archive.writestr("weights", str(weight))
        print("f1: 0.5")
    """
    record(project.write({"a.py": script.format(1)}).commit(), "--this-machine")
    assert project.commit().cli("guard", "check").code == 0
    checked = project.write({"a.py": script.format(2)}).commit().cli("guard", "check")
    assert checked.code == 1 and "model.pth" in checked.text
