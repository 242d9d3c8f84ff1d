"""`detect` and `run` as a user meets them."""

import subprocess
import sys

import pexpect
import pytest
from support import MODEL, SEEDED, TOOL

import mlrepromutate
from mlrepromutate import MLReproMutateError


def test_a_run_prints_its_verdicts_and_writes_a_report_that_loads(project):
    project.env["API_KEY"] = "not-for-reports"
    ran = project.write(SEEDED).commit().run("python strict.py")
    assert ran.code == 0 and "KILLED     model.py:4  random-seed  7 -> 8" in ran.text
    report = mlrepromutate.load_report(project.report_path)
    assert report.complete and report.summary.score == 1 and len(report.project.git_revision) == 40
    assert "not-for-reports" not in project.report_path.read_text()


def test_the_printed_commands_turn_a_survivor_into_a_kill(project):
    ran = project.write({**SEEDED, "other.py": MODEL}).run("python loose.py", "--python-file", "model.py")
    proof = project.shell(" && ".join(ran.text.splitlines()[-2:]))
    assert "accuracy: 0.32" in ran.text and "1 candidate: 1 KILLED" in proof.stdout


def test_a_failing_baseline_shows_the_end_of_its_output_as_text(project):
    ran = project.write(SEEDED).run(r"printf '\033[2J[bold]no data'; false")
    assert (ran.code, ran.outcomes) == (2, ["baseline_fail"])
    assert r"\x1b[2J[bold]no data" in ran.text and "\x1b" not in ran.text


def test_a_terminal_gets_a_progress_bar(project):
    arguments = project.write(SEEDED).run_arguments("python strict.py")
    shown = pexpect.run(
        " ".join([TOOL, *map(repr, arguments)]), cwd=project.root, env=project.env | {"TERM": "xterm"}
    )
    assert b"0/1" in shown and b"KILLED" in shown


def test_a_change_at_the_end_of_a_long_expression_is_not_cut_off(project):
    listing = "sorted(glob.glob('data/images/training/every-class-that-we-have/*.png'))"
    ran = project.write({"a.py": f"import glob\nfiles = {listing}\n"}).cli("detect")
    assert "have/*.png')) -> …" in ran.text and "have/*.png'))[::-1]" in ran.text


def test_detect_shows_place_id_and_change(project):
    ran = project.write({"[red]\x1b.py": MODEL}).cli("detect", "--json-out", project.report_path)
    assert f"{ran.report['candidates'][0]['id']}  [red]\\x1b.py:4  random.seed([7 -> 8])" in ran.text


def test_without_a_terminal_the_wizard_gives_help(project):
    assert project.cli().refused("Usage")


@pytest.mark.parametrize("argument", ["version", "--version", "--help"])
def test_light_commands_do_not_import_libcst(argument):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", TOOL, argument], capture_output=True, text=True
    )
    assert done.returncode == 0 and "mlrepromutate" in done.stdout and "libcst" not in done.stderr


@pytest.mark.parametrize(
    "options, naming",
    [
        ({"command": None}, "--command is missing"),
        ({"command": "absent -q"}, "'absent' was not found"),
        ({"command": "A=1 ./model.py"}, "not executable"),
        ({"command": "echo 'a"}, "quotation"),
        ({"command": "echo \udcff"}, "not text"),
        ({"command": "true &&"}, "does not parse"),
        ({"operator": "random-sed"}, "did you mean random-seed"),
        ({"python_file": "absent.py"}, "absent.py does not exist"),
        ({"python_file": "../elsewhere.py"}, "not inside"),
        ({"python_file": "model.py", "exclude": "model.py"}, "both"),
        ({"exclude": "a/../../b"}, "--exclude"),
        ({"link": "absent"}, "--link"),
        ({"timeout": float("nan")}, "--timeout"),
        ({"jobs": 0}, "--jobs"),
        ({"min_score": 80}, "fraction"),
        ({"shard": "3/2"}, "--shard"),
        ({"only": "abc"}, "'abc'"),
        ({"candidate_index": 9}, "past the end"),
        ({"since": "main"}, "not in a git repository"),
        ({"execution_mode": "inplace"}, "--execution-mode.*choose from sandbox, in-place"),
        ({"execution_mode": "in-place", "dependency_mode": "resolved"}, "needs --execution-mode sandbox"),
        ({"json_out": "/absent/report.json"}, "--json-out"),
    ],
)
def test_bad_input_is_refused_before_anything_runs(project, options, naming):
    with pytest.raises(MLReproMutateError, match=naming):
        project.write(SEEDED).mutate(**{"command": f"touch {project.elsewhere}/ran"} | options)
    assert not (project.elsewhere / "ran").exists()


@pytest.mark.parametrize(
    "command", ["cd .", "if true; then :; fi", "f() { :; }; f", "f () { :; }", "A='b c' true", "! false"]
)
def test_shell_constructs_are_no_missing_programs(project, command):
    assert project.write({"config.yaml": "seed: 1\n"}).verdicts(command) == ["survived"]


@pytest.mark.parametrize(
    "name, table", [("pyproject.toml", "[tool.mlrepromutate]\n"), ("mlrepromutate.toml", "\ufeff")]
)
def test_the_config_file_counts_and_flags_win(project, name, table):
    project.write(
        {**SEEDED, name: f'{table}command = "python loose.py"\r\noperator = "random-seed"\nmin-score = 1\n'}
    )
    assert project.cli("run").code == 1
    assert project.cli("run", "-c", "python strict.py").code == 0


@pytest.mark.parametrize(
    "config, naming",
    [("timout = 3", "'timout'; did you mean timeout"), ('jobs = "two"', "jobs"), ("=", "cannot be read")],
)
def test_a_bad_config_file_is_named(project, config, naming):
    ran = project.write({"mlrepromutate.toml": config}).cli("detect")
    assert ran.refused(naming) and "mlrepromutate.toml" in ran.text


def test_since_keeps_changed_lines_and_new_files(project):
    project.write({"old.py": MODEL, "lab/é d.py": "A_SEED = 1\nB_SEED = 2\n"}).commit()
    project.write({"lab/é d.py": "# new\nA_SEED = 1\nB_SEED = 5\n", "lab/new.py": "SEED = 9\n"})
    for root in (project.root, project.root / "lab"):
        found = mlrepromutate.detect(root, operator="random-seed", since="HEAD").candidates
        assert [candidate.original for candidate in found] == ["9", "5"]


def test_shards_cover_every_candidate_once(project):
    project.write({f"m{index}.py": MODEL for index in range(5)})
    parts = [project.mutate("true", shard=f"{index}/2") for index in (1, 2)]
    assert sorted(m.target for part in parts for m in part.mutations) == [
        f"m{index}.py" for index in range(5)
    ]
    assert parts[0].shard.fingerprint == parts[1].shard.fingerprint
