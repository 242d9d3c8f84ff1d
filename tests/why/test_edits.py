"""`why --since` and `--claim`, on real repositories."""

import hashlib
import json
import signal
import subprocess

import pytest
from support import TOOL, wait_for

import mlrepromutate
from benchmarks.why import measure
from mlrepromutate import MLReproMutateError

TRAIN = "from model import RATE\nprint('accuracy:', RATE / 2)\n"
slow = pytest.mark.slow


def commit(project, files=()):
    return project.write(dict(files)).commit().shell("git rev-parse HEAD").stdout.strip()


def rates(project, *values):
    """One commit for each, and their hashes."""
    project.write({"train.py": TRAIN, ".gitignore": "__pycache__\n"})
    return [
        commit(project, {"model.py": f"RATE = {rate}\n# {number}\n"}) for number, rate in enumerate(values)
    ]


def why(project, command="python train.py", **options):
    return project.ask("why", command, **options)


def places(answer):
    return [(cause.kind, cause.target, cause.line, cause.commit) for cause in answer.causes]


def test_the_line_is_named_in_every_format_and_nothing_is_touched(project):
    first, _, guilty, _ = rates(project, 0.8, 0.8, "0.6  # <b>", "0.6  # <b>")
    before = project.contents()
    ran = project.cli("why", "-c", "python train.py", "--since", first, "--json-out", project.report_path)
    assert (
        f"accuracy fell from 0.4 to 0.3 because of model.py:1, `0.8` became `0.6`, in commit {guilty[:7]}"
        in ran.text
    )
    assert "Undone alone, it gives 0.4 again." in ran.text and ran.code == 0
    assert project.contents() == before
    assert [(one["position"], one["value"]) for one in ran.report["tried"]] == [
        (0, 0.4),
        (1, 0.4),
        (2, 0.3),
        (3, 0.3),
    ]
    markdown, page = (
        project.cli("report", project.report_path, "--format", one).text for one in ("markdown", "html")
    )
    assert "+RATE = 0.6  # <b>" in markdown and "+RATE = 0.6  # &lt;b&gt;" in page and "<svg" in page


@slow
@pytest.mark.parametrize(
    "name",
    [
        "a-notebook",
        "causes-that-act-only-together",
        "a-cause-that-a-later-one-hides",
        "a-cause-that-an-earlier-one-hides",
        "an-edit-that-was-taken-back",
        "a-cause-among-broken-commits",
        "reformatted-in-the-same-commit",
        "renamed-in-the-same-commit",
        "on-a-merged-branch",
        "three-causes",
    ],
)
def test_made_up_histories(name, tmp_path):
    outcome = measure(name, tmp_path)
    assert outcome.found == outcome.planted


@slow
def test_one_cause_among_1000_commits_takes_few_runs(tmp_path):
    outcome = measure("one-of-1000-commits-unseeded", tmp_path)
    assert outcome.found == outcome.planted and outcome.runs <= 25


@slow
def test_commits_that_touch_nothing_read_cost_no_run(project):
    first, _ = rates(project, 0.8, 0.6)
    for number in range(8):
        commit(project, {"notes.md": str(number)})
    assert [one.position for one in why(project, since=first).tried] == [0, 1, 9]


@slow
def test_an_added_block_keeps_its_commit_after_a_harmless_edit_inside_it(project):
    [first] = rates(project, 0.8)
    guilty = commit(project, {"model.py": "RATE = 0.8\nif RATE > 0.5:\n    RATE /= 2\n"})
    commit(project, {"model.py": "RATE = 0.8\nif RATE > 0.6:\n    RATE /= 2\n"})
    answer = why(project, since=first)
    assert places(answer) == [("edit", "model.py", 2, guilty)] and answer.causes[0].proof == "alone"


@slow
def test_a_file_that_only_another_program_reads(project):
    first = commit(project, {"run.sh": "echo accuracy: $(cat rate)\n", "rate": "0.5\n"})
    guilty = commit(project, {"rate": "0.7\n"})
    commit(project, {"notes.md": "a"})
    assert places(why(project, "sh run.sh", since=first)) == [("edit", "rate", 1, guilty)]


@slow
def test_an_untracked_script_runs_on_old_commits_and_untracked_settings_are_a_cause(project):
    first = commit(
        project,
        {"model.py": "import os\nRATE = float(open('rate').read()) if os.path.exists('rate') else 1\n"},
    )
    project.write({"train.py": TRAIN, "rate": "0.5"})
    assert places(why(project, since=first)) == [("edit", "rate", None, None)]


@slow
def test_a_project_in_a_folder_of_its_repository(project):
    first = commit(project, {"app/train.py": TRAIN, "app/model.py": "RATE = 1\n"})
    guilty = commit(project, {"app/model.py": "RATE = 3\n"})
    project.write({"app/train.py": TRAIN.replace("2", "4")})
    answer = mlrepromutate.why(project.root / "app", "python train.py", since=first)
    assert sorted(places(answer)) == [("edit", "model.py", 1, guilty), ("edit", "train.py", 2, None)]


@slow
def test_a_cache_of_todays_code_does_not_answer_for_the_earlier_code(project):
    cached = """\
        import os
        from model import RATE
        if not os.path.exists("cache"):
            open("cache", "w").write(str(RATE))
        print("accuracy:", open("cache").read())
        """
    first = commit(project, {"train.py": cached, "model.py": "RATE = 0.8\n", ".gitignore": "cache\n"})
    guilty = commit(project, {"model.py": "RATE = 0.6\n"})
    project.shell("python train.py")
    assert places(why(project, since=first)) == [("edit", "model.py", 1, guilty)]


@slow
def test_an_earlier_commit_that_does_not_repeat(project):
    drawing = "import random\nprint('accuracy:', random.random())\n"
    first = commit(project, {"train.py": drawing})
    guilty = commit(project, {"train.py": drawing.replace("\n", "\nrandom.seed(99)\n", 1)})
    answer = why(project, since=first)
    assert places(answer) == [("edit", "train.py", 2, guilty)] and "held still" in " ".join(answer.warnings)


@slow
def test_a_large_move_shows_through_noise_that_cannot_be_held(project):
    counter = project.elsewhere / "count"
    noise = f"open({str(counter)!r}, 'a').write('x')\nRATE += len(open({str(counter)!r}).read()) % 2 / 500\n"
    first = commit(project, {"train.py": TRAIN.replace("print", f"{noise}print"), "model.py": "RATE = 0.8\n"})
    guilty = commit(project, {"model.py": "RATE = 0.2\n"})
    assert places(why(project, since=first)) == [("edit", "model.py", 1, guilty)]


@slow
def test_a_renamed_metric_and_a_printed_setting_are_no_causes(project):
    first = commit(project, {"train.py": "print('epochs:', 3)\nprint('acc:', 0.9 / 2)\n"})
    commit(project, {"train.py": "print('epochs:', 4)\nprint('accuracy:', 0.9 / 2)\n"})
    guilty = commit(project, {"train.py": "print('epochs:', 4)\nprint('accuracy:', 0.7 / 2)\n"})
    assert places(why(project, since=first)) == [("edit", "train.py", 2, guilty)]


@slow
def test_a_run_of_days_counts_by_its_start(project):
    endless = """\
        import itertools, time
        from model import RATE
        for step in itertools.count(1):
            print(f"step {step} loss: {RATE / step:.5f}")
            time.sleep(0.1)
        """
    first = commit(project, {"train.py": endless, "model.py": "RATE = 0.8\n"})
    guilty = commit(project, {"model.py": "RATE = 0.6\n"})
    assert places(why(project, since=first, for_seconds=2)) == [("edit", "model.py", 1, guilty)]


@slow
def test_ctrl_c_gives_the_range_that_is_left(project):
    mark = project.elsewhere / "waiting"
    waits = f"0.6; open({str(mark)!r}, 'w'); __import__('time').sleep(99)"
    commits = rates(project, 0.8, 0.8, 0.8, 0.8, 0.8, waits, waits, 0.6)
    arguments = [
        TOOL,
        "why",
        "-c",
        "python train.py",
        "--since",
        commits[0],
        "--json-out",
        project.report_path,
    ]
    with subprocess.Popen(
        arguments, cwd=project.root, env=project.env, stdout=subprocess.PIPE, text=True
    ) as tool:
        wait_for(mark.exists)
        tool.send_signal(signal.SIGINT)
        shown = tool.stdout.read()
    report = json.loads(project.report_path.read_text())
    assert (tool.returncode, report["complete"], report["range_left"][1]) == (130, False, None)
    assert report["range_left"][0] in commits[3:5] and f"--since {report['range_left'][0][:7]}" in shown


@slow
def test_a_claim_is_found_in_a_short_stretch_and_the_latest_one_counts(project):
    commits = rates(project, 0.5, 1.8246, 0.5, 0.5, 0.5, 1.8244, 0.5, 0.5, 0.5, 0.5)
    answer = why(project, claim="accuracy=91.2%")
    assert (answer.claim.commit, answer.claim.value, answer.claim.untried_later) == (commits[5], 0.9122, 0)
    assert places(answer) == [("edit", "model.py", 1, commits[6])]


@slow
def test_a_claim_that_no_commit_gives_says_how_near_it_came(project):
    commits = rates(project, 0.5, 1.8, 0.7)
    ran = project.cli("why", "-c", "python train.py", "--claim", "accuracy=0.912")
    assert f"nearest is 0.9, with commit {commits[1][:7]}" in ran.text and "3 were run" in ran.text


@slow
def test_a_guard_that_was_committed_together_with_a_later_edit(project):
    rates(project, 0.8)
    project.ask("record_guard", "python train.py", this_machine=True)
    guilty = commit(project, {"model.py": "RATE = 0.6\n"})
    assert places(why(project, None)) == [("edit", "model.py", 1, guilty)]


@slow
def test_what_git_does_not_hold_is_unknown_with_the_move_that_is_left(project):
    reading = TRAIN.replace("2", "float(open('data/a').read())")
    commit(project, {"train.py": reading, "model.py": "RATE = 8\n", "data/a": "10", ".gitignore": "data\n"})
    project.ask("record_guard", "python train.py", this_machine=True)
    commit(project)
    project.write({"model.py": "RATE = 6\n", "data/a": "20"})
    edit, unknown = why(project, None).causes
    assert (edit.target, edit.restores, unknown.kind) == ("model.py", False, "unknown")
    assert [(one.baseline, one.mutant) for one in unknown.changes] == [(0.8, 0.4)]
    assert "data/a" in unknown.differences[0]


def test_a_shallow_clone_says_what_to_do(project):
    first, _ = rates(project, 0.8, 0.6)
    project.shell(f"git clone -q --depth 1 file://$PWD {project.elsewhere}/shallow")
    with pytest.raises(MLReproMutateError, match="git fetch --unshallow"):
        mlrepromutate.why(project.elsewhere / "shallow", "python train.py", since=first)


@slow
def test_a_large_file_comes_from_the_store_of_git_lfs_or_is_asked_for(project):
    digest = hashlib.sha256(b"0.8\n").hexdigest()
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{digest}\nsize 4\n"
    first = commit(project, {"train.py": "print('accuracy:', float(open('rate').read()))\n", "rate": pointer})
    with pytest.raises(MLReproMutateError, match="git lfs pull"):
        why(project, since=first)
    guilty = commit(project, {"rate": "0.6\n"})
    with pytest.raises(MLReproMutateError, match="git lfs fetch --all"):
        why(project, since=first)
    project.write({f".git/lfs/objects/{digest[:2]}/{digest[2:4]}/{digest}": "0.8\n"})
    assert places(why(project, since=first)) == [("edit", "rate", 1, guilty)]


@slow
def test_a_line_in_a_submodule_and_one_that_is_not_there(project):
    inner = "cd lib && git init -q && git add -A && git -c user.name=t -c user.email=t@t.invalid commit -qm c"
    project.write({"train.py": TRAIN.replace("model", "lib.model"), "lib/model.py": "RATE = 0.8\n"}).shell(
        inner
    )
    first = commit(project)
    project.write({"lib/model.py": "RATE = 0.6\n"}).shell(inner)
    guilty = commit(project)
    assert places(why(project, since=first)) == [("edit", "lib/model.py", 1, guilty)]
    project.shell("rm -rf lib && mkdir lib")
    with pytest.raises(MLReproMutateError, match="git submodule update --init"):
        why(project, since=first)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({}, "--old-python PATH"),
        ({"since": "HEAD"}, "--since needs git"),
        ({"since": "HEAD", "claim": "a=1"}, "cannot be combined"),
        ({"claim": "accuracy"}, "accuracy=0.81"),
        ({"old_python": "nowhere"}, "--old-python: 'nowhere' was not found"),
        ({"against": "nowhere.json"}, "nowhere.json"),
    ],
)
def test_bad_input_is_named(project, options, said):
    with pytest.raises(MLReproMutateError, match=said):
        why(project, **options)
