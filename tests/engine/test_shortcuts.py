"""Groups, forks and workers give the verdicts of --plain."""

import random
import socket
import sys
from pathlib import Path

import pytest
from support import MODEL, SEEDED, STRICT

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="runs are forked only on Linux")
THREE_SEEDS = "import random\nrandom.seed(1)\nrandom.seed(2)\nrandom.seed(3)\n"


@pytest.fixture
def library(project):
    """Installs `library`, which is slow enough to import for forks to pay."""

    def install(source=""):
        (project.elsewhere / "library.py").write_text(f"import os, time\ntime.sleep(0.4)\n{source}")
        project.env["PYTHONPATH"] = str(project.elsewhere)

    install()
    return install


def forked(report):
    return [mutation.result_metadata["forked"] for mutation in report.mutations]


def generated_project(chance):
    """Modules whose seeds are checked, printed, only run, never called or never imported."""
    files, check = {}, ["import library, subprocess, sys"]
    forms = [
        "def draw():\n    return random.Random({0}).random()\n",
        "SEED = {0}\ndef draw():\n    return random.Random(SEED).random()\n",
        "def draw(seed={0}):\n    return random.Random(seed).random()\n",
    ]
    uses = [
        "import {0}; assert {0}.draw() == {1}",
        "import {0}; print('{0} loss:', {0}.draw())",
        "import {0}; {0}.draw()",
        "import {0}",
        "",
        "assert '{2}' in open('{0}.py').read()",
        "subprocess.run([sys.executable, '-E', '-c', 'import {0}; assert {0}.draw() == {1}'], check=True)",
    ]
    for index in range(6):
        seed = chance.randrange(100, 900)
        files[f"m{index}.py"] = "import random\n" + chance.choice(forms).format(seed)
        [use] = chance.choices(uses, [2, 2, 1, 3, 3, 1, 0.5])
        check.append(use.format(f"m{index}", random.Random(seed).random(), seed))
    return files | {"check.py": "\n".join(check)}


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (1, 2, 3))])
@pytest.mark.slow
def test_generated_projects_agree_with_plain(project, library, seed):
    project.write(generated_project(random.Random(seed)))
    fast, plain = (project.mutate("python check.py", plain=plain).mutations for plain in (False, True))
    assert len(plain) == 6
    assert [(m.outcome, m.evidence.changes) for m in fast] == [(m.outcome, m.evidence.changes) for m in plain]


def test_a_group_is_bisected_down_to_its_one_kill(project):
    project.write({f"m{index:02}.py": "SEED = 1\n" for index in range(16)})
    log = project.elsewhere / "runs"
    project.write(
        {"check.py": f"open({str(log)!r}, 'a').write('.')\nimport m11\nassert vars(m11)['SEED'] == 1\n"}
    )
    assert project.verdicts("python check.py", jobs=1) == ["survived"] * 11 + ["killed"] + ["survived"] * 4
    first_runs, bisection, confirmation, last = 3, 9, 3, 1
    assert len(log.read_text()) <= first_runs + bisection + confirmation + last


def test_a_check_that_compares_two_sources_is_not_fooled_by_a_group(project):
    project.write({"a.py": MODEL, "b.py": MODEL})
    assert project.verdicts('test "$(grep seed a.py)" = "$(grep seed b.py)"') == ["killed", "killed"]


@pytest.mark.parametrize(
    "operator, source, check",
    [
        ("random-seed", "A_SEED = 1\nB_SEED = 1\n", "getattr(m, 'A' + '_SEED') == vars(m)['B_SEED']"),
        ("random-seed", "def a(seed=1): ...\ndef b(seed=1): ...\n", "m.a.__defaults__ == m.b.__defaults__"),
        (
            "metric-averaging",
            "".join(
                f"def {name}(y, average='macro'):\n    from sklearn.metrics import f1_score\n"
                "    return f1_score(y, y, average=average)\n"
                for name in "ab"
            ),
            "inspect.signature(m.a) == inspect.signature(m.b)",
        ),
    ],
)
def test_a_check_that_compares_by_reflection_is_not_fooled_by_a_group(project, operator, source, check):
    project.write({"m.py": source, "check.py": f"import inspect, m\nassert {check}\n"})
    assert project.verdicts("python check.py", operator=operator) == ["killed", "killed"]


def test_constants_and_defaults_that_are_only_loaded_share_a_run(project):
    project.write({"m.py": "SEED = 1\ndef a(seed=1): ...\ndef b(seed=1): ...\n", "check.py": "import m\n"})
    mutations = project.mutate("python check.py").mutations
    assert [(m.evidence.reached, m.result_metadata["group_size"]) for m in mutations] == [(False, 3)] * 3


def test_a_long_temporary_folder_leaves_room_for_sockets(project):
    long = project.temp / ("x" * 70)
    long.mkdir()
    project.env["TMPDIR"] = str(long)
    check = "import multiprocessing.connection as c, os\nc.Listener(family='AF_UNIX')\n"
    check += "print(os.environ['TMPDIR'], os.path.realpath(os.environ['TMPDIR']))\n"
    ran = project.write({**SEEDED, "check.py": check + STRICT}).run("python check.py")
    assert ran.outcomes == ["killed"]
    given, real = map(Path, ran.report["validation"]["baseline"]["stdout"].split())
    assert real.is_relative_to(long) and not given.parent.is_symlink() and not list(long.iterdir())


@pytest.mark.parametrize("command", ["python check.py", "sh used.sh"])
def test_files_that_the_command_does_not_use_share_a_run(project, command):
    check = "open('pyproject.toml').read()\nassert '7' in open('used.yaml').read()"
    project.write({"check.py": check, "used.yaml": "seed: 7\n", "used.sh": "python check.py --seed 3\n"})
    project.write(
        {f"configs/{n}.yaml": "seed: 1\n" for n in range(30)} | {"other.sh": "python a.py --seed 1\n"}
    )
    project.write({"pyproject.toml": "[project]\ndependencies = ['a==1', 'b==2', 'c==3']\n"})
    mutations = project.mutate(command, ["random-seed", "dependency-pin"]).mutations
    alone = {m.target: m.outcome for m in mutations if "group_size" not in m.result_metadata}
    assert alone == {"used.yaml": "killed"} | ({"used.sh": "survived"} if "sh" in command else {})
    reached = {m.target: m.evidence.reached for m in mutations}
    assert (reached["other.sh"], reached["configs/0.yaml"], reached["used.yaml"]) == (False, None, None)


def test_edits_that_overlap_go_into_separate_groups(project):
    project.write({"a.py": MODEL, "b.py": MODEL, "check.py": ""})
    mutations = project.mutate("python check.py", ["random-seed", "seed-removal"]).mutations
    assert [(m.outcome, m.result_metadata["group_size"]) for m in mutations] == [("survived", 2)] * 4


@on_linux
def test_a_fork_has_the_arguments_handlers_and_status_of_a_cold_run(project, library):
    check = "import atexit, library, sys\natexit.register(print, 'arguments:', len(sys.argv))\n"
    project.write({**SEEDED, "check.py": check + THREE_SEEDS + STRICT})
    report = project.mutate("python check.py 'a b'", jobs=1)
    assert [m.outcome for m in report.mutations] == ["survived"] * 3 + ["killed"]
    assert forked(report) == [True, True, True, False]
    assert report.mutations[0].execution.stdout == "arguments: 2\n"


@on_linux
def test_forks_get_fresh_entropy(project, library):
    draws = "print(random.random(), numpy.random.rand())\n"
    project.write({"check.py": f"import library, random, numpy.random\n{draws}{THREE_SEEDS}"})
    report = project.mutate("python check.py", jobs=1)
    assert all(forked(report))
    assert len({draw for m in report.mutations for draw in m.execution.stdout.split()}) == 6


@on_linux
@pytest.mark.parametrize(
    "source, before, why",
    [
        ("MODE = os.environ.get('MODE')", "import os; os.environ['MODE'] = 'on'", "too little time"),
        (
            "import threading; threading.Thread(target=time.sleep, args=[9], daemon=True).start()",
            "",
            "thread",
        ),
        ("import sys; MODE = getattr(sys, 'mode', None)", "import sys; sys.mode = 'on'", "unmutated fork"),
    ],
)
@pytest.mark.slow
def test_in_doubt_runs_are_cold(project, library, source, before, why):
    library(source)
    check = f"{before}\nimport library\nassert getattr(library, 'MODE', 'on') == 'on'\n{THREE_SEEDS}"
    report = project.write({"check.py": check}).mutate("python check.py", jobs=1)
    assert [m.outcome for m in report.mutations] == ["survived"] * 3
    assert not any(forked(report)) and why in project.said


@on_linux
def test_a_library_that_reads_the_projects_config_is_not_preloaded(project, library):
    library("CONFIG = open('config.yaml').read()")
    project.write(
        {
            "config.yaml": "seed: 7\n",
            "check.py": f"import library\nassert '7' in library.CONFIG\n{THREE_SEEDS}",
        }
    )
    assert project.verdicts("python check.py", jobs=1) == ["survived"] * 3 + ["killed"]


@pytest.mark.parametrize("command", ["python check.py", "python check.py || true"])
@pytest.mark.slow
def test_a_fixed_port_makes_runs_take_turns(project, command):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = free.getsockname()
    server = f"import socket, time\nserver = socket.create_server({address})\ntime.sleep(0.5)\n"
    project.write({"check.py": THREE_SEEDS + server})
    assert project.verdicts(command, jobs=2) == ["survived"] * 3
    assert "one at a time" in project.said


@pytest.mark.parametrize("command", ["python write.py {0}", "python loose.py > {0}"])
def test_a_shared_file_makes_runs_take_turns(project, command):
    project.write({**SEEDED, "write.py": "import model, sys\nopen(sys.argv[1] + '.txt', 'w').write('x')\n"})
    project.mutate(command.format(project.elsewhere / "scores"), jobs=2)
    assert "one at a time" in project.said and "scores" in project.said


def test_baselines_and_mutants_get_the_same_thread_settings(project):
    check = "import os\nprint('width:', os.environ.get('OMP_NUM_THREADS', 0))\n"
    report = project.write({"check.py": check + THREE_SEEDS}).mutate("python check.py", jobs=2)
    assert {m.execution.stdout for m in report.mutations} == {report.validation.baseline.stdout}
