"""Whatever a run writes, the user's files stay as they are. Only files that a test made are at stake."""

import shlex
import socket
import tempfile
from pathlib import Path

import pytest
from support import LOOSE, MODEL, SCORE, SEEDED, TOOL, has_overlays

from mlrepromutate.model.errors import MLReproMutateError
from mlrepromutate.workspace.containment import Boundary
from mlrepromutate.workspace.likely_places import likely_places

PRECIOUS = "a month of training"
SAVES = """\
import json, os, sqlite3, model
score = model.score()
json.dump({"auc": score}, open(os.path.expanduser("~/metrics.json"), "w"))
json.dump({"f1": score}, open("../beside/metrics.json", "w"))
json.dump({"r2": score}, open("results/metrics.json", "w"))
with sqlite3.connect(os.path.expanduser("~/runs.db")) as runs:
    runs.execute("create table if not exists runs (score)")
    runs.execute("insert into runs values (?)", [score])
    assert runs.execute("select count(*) from runs").fetchone() <= (2,)
"""
# A user who has no rights to mount, and one who may not make namespaces either, as in Docker.
AS_ORDINARY_USER = "unshare -U --map-user=1000 --map-group=1000"
WITHOUT_NAMESPACES = (
    "unshare -Ur sh -c 'for kind in user mnt; do echo 0 > /proc/sys/user/max_${kind}_namespaces; done; "
    'exec "$@"\' -'
)
needs_namespaces = pytest.mark.skipif(not has_overlays(), reason="this machine forbids namespaces")


def files_of(project):
    """Everything that the test made, without the temporary folder and the tool's own history."""
    tops = (project.root.parent, project.elsewhere, project.temp.parent / "store")
    found = (path for top in tops for path in top.rglob("*") if "__pycache__" not in path.parts)
    return {path: path.is_file() and (path.read_bytes(), path.stat().st_mtime_ns) for path in found}


@pytest.fixture
def trained(project):
    """The user has run a script that saves in the home folder, beside the project, and behind a link."""
    project.contained().write({"model.py": MODEL, "train.py": SAVES, "../beside/notes": PRECIOUS})
    (store := project.temp.parent / "store").mkdir()
    (project.root / "results").symlink_to(store)
    project.shell("python train.py")
    (project.root / "../beside/metrics.json").write_text(PRECIOUS)
    return project


def test_results_are_read_wherever_they_are_written_and_no_run_sees_another(trained, sandbox):
    before = files_of(trained)
    [mutation] = trained.mutate("python train.py").mutations
    names = {change.name for change in mutation.evidence.changes}
    assert {"~/metrics.json: auc", "../beside/metrics.json: f1", "results/metrics.json: r2"} <= names
    assert files_of(trained) == before and not list(trained.temp.iterdir())


@pytest.mark.parametrize(
    "harm",
    [
        "echo x > {home}/runs.db",
        "rm -r ../beside/",
        "mv results/metrics.json {home}/moved",
        "truncate -s 0 ~/metrics.json",
        "mkdir {root}/new && cp train.py {root}/model.py",
        "rm -r linked/*",
        "python -I -c \"import shutil; shutil.rmtree('{root}/../beside')\"",
        "(setsid env -i sh -c 'echo x > {home}/runs.db')",
    ],
)
def test_no_program_changes_a_real_file(trained, sandbox, harm):
    before = files_of(trained.write({"linked/data": PRECIOUS}))
    (script := trained.temp.parent / "harm.sh").write_text(
        harm.format(home=trained.elsewhere, root=trained.root)
    )
    run = trained.run_once(f"sh {script}", options={"link": ("linked",)})
    assert files_of(trained) == before
    assert run.passed or sandbox == "copy"


@pytest.mark.slow
def test_a_refused_write_is_named_and_can_be_allowed(project):
    project.contained().env["MLREPROMUTATE_SANDBOX"] = "copy"
    (store := project.temp.parent / "store").mkdir()
    project.write({"model.py": MODEL, "a.py": f"open({str(store / 'model.txt')!r}, 'w').write('1')\n{LOOSE}"})
    refused = project.cli("spread", "-c", "python a.py", "--seeds", 2)
    assert refused.refused("model.txt") and f"--allow-write {store}" in " ".join(refused.text.split())
    assert project.run_once("python a.py", options={"allow_write": (str(store),)}).passed
    assert (store / "model.txt").exists()


@pytest.mark.heavy
def test_libraries_that_save_from_compiled_code(trained, sandbox):
    program = """\
        import os, lightgbm, numpy, safetensors.numpy, torch, xgboost
        rows, labels = numpy.eye(4), [0, 1, 0, 1]
        torch.save(torch.ones(2), "../beside/notes")
        safetensors.numpy.save_file({"rows": rows}, "results/model.safetensors")
        xgboost.train({}, xgboost.DMatrix(rows, labels), 1).save_model(os.path.expanduser("~/metrics.json"))
        lightgbm.train({}, lightgbm.Dataset(rows, labels), 1).save_model("results/metrics.json")
        """
    before = files_of(trained.write({"a.py": program}))
    run = trained.run_once("python a.py")
    assert run.passed and len(run.written) == 4, run.execution.stderr
    assert files_of(trained) == before


@pytest.mark.heavy
def test_a_refused_checkpoint_is_named_though_torch_names_no_file(project):
    project.contained().env["MLREPROMUTATE_SANDBOX"] = "copy"
    run = project.run_once(f'python -c \'import torch; torch.save(1, "{project.elsewhere}" + "/a.pt")\'')
    assert f"--allow-write {project.elsewhere}" in run.obstacle


def test_a_file_outside_that_repeats_a_printed_value_is_no_second_result(project, sandbox):
    run = project.contained().run_once("echo loss: 0.25; echo 0.25 > ~/cache.txt; echo 0.5 > ~/score.txt")
    assert run.results.values == {"loss": 0.25, "~/score.txt": 0.5}


@pytest.mark.slow
def test_a_check_leaves_the_real_outputs(project, sandbox):
    project.contained().cli("guard", "record", "--this-machine", "-c", "echo loss: 0.25 | tee model.txt")
    assert project.write({"model.txt": PRECIOUS}).cli("guard", "check").code == 0
    assert (project.root / "model.txt").read_text() == PRECIOUS


@pytest.mark.parametrize("place", ["the project", "shared memory"])
def test_the_temporary_folder_may_lie_anywhere(project, sandbox, place, monkeypatch):
    parent = project.root if place == "the project" else Path("/dev/shm")
    if not parent.is_dir():
        pytest.skip("this system has no /dev/shm")
    with tempfile.TemporaryDirectory(dir=parent) as folder:
        monkeypatch.setattr(tempfile, "tempdir", folder)
        assert project.run_once("echo 1 > a.txt").written == ("a.txt",)
    assert not list(project.root.iterdir())


def test_folders_that_the_code_names_are_prepared_for_writes(project):
    (project.elsewhere / "users").mkdir()
    project.write({"a.py": f"#!/usr/bin/env python\nout = f'{project.elsewhere}/users/{{name}}/model.pt'"})
    places = likely_places(Boundary(project.root, (), {}), f"python a.py --log={project.temp}/a", ["a.py"])
    assert places[-2:] == [project.temp, project.elsewhere / "users"]


def test_all_writes_can_be_allowed(project, sandbox):
    mark = project.contained().temp.parent / "mark"
    run = project.run_once(f"echo x > {mark}; echo x > output", options={"allow_write": ("/",)})
    assert run.passed and mark.exists() and not (project.root / "output").exists()


def test_a_write_that_only_the_mutant_makes_is_no_kill(project):
    project.contained().env["MLREPROMUTATE_SANDBOX"] = "copy"
    best = str(project.elsewhere / "best.db")
    saving = f"import model, sqlite3\nif model.score() != {SCORE}:\n    sqlite3.connect({best!r})\n"
    [mutation] = project.write({"model.py": MODEL, "a.py": saving}).mutate("python a.py").mutations
    assert mutation.outcome == "error" and "best.db" in mutation.reason


@pytest.mark.slow
def test_allowed_writes_are_real_and_end_as_the_unmutated_project_leaves_them(project, sandbox):
    (project.write({**SEEDED, "out/old": ""}).root / "results").symlink_to(project.elsewhere)
    project.mutate(
        "python loose.py | tee out/score > results/score", allow_write=["out", str(project.elsewhere)]
    )
    assert (project.elsewhere / "score").read_text() == f"accuracy: {SCORE}\n"
    assert (project.root / "out/score").read_text() == f"accuracy: {SCORE}\n"


def test_in_place_only_writes_in_the_project_are_real(project, sandbox):
    project.contained().write(SEEDED)
    report = project.mutate("python loose.py | tee score.txt > ~/score.txt", execution_mode="in-place")
    assert any(change.name.startswith("~/score.txt") for change in report.mutations[0].evidence.changes)
    assert (project.root / "score.txt").exists() and not list(project.elsewhere.iterdir())


def test_a_download_is_made_once_and_other_caches_last_for_one_run(project, sandbox):
    del project.contained().env["XDG_CACHE_HOME"]
    fetch = "mkdir -p ~/.cache/torch/hub && echo >> ~/.cache/torch/hub/count && mkdir ~/.cache/features"
    for _ in range(2):
        assert project.run_once(fetch).passed
    left = [str(path.relative_to(project.elsewhere)) for path in sorted(project.elsewhere.rglob("*"))]
    assert left == [".cache", ".cache/torch", ".cache/torch/hub", ".cache/torch/hub/count"]
    assert (project.elsewhere / left[-1]).read_text() == "\n\n"


def test_renames_shared_memory_devices_and_sockets_work(project, sandbox):
    program = """\
        import multiprocessing, os, pathlib, socket, tempfile
        os.rename("old", "new")
        pathlib.Path("new/deep").rename("deep")
        os.replace(tempfile.mkstemp()[1], "deep/moved")
        assert (os.listdir("new"), sorted(os.listdir("deep"))) == ([], ["file", "moved"])
        with multiprocessing.Pool(1) as pool:
            pool.starmap(os.rename, [("deep", "again")])
        open("/dev/null", "w").write(str(open("/dev/urandom", "rb").read(1)))
        os.openpty()
        socket.socket(socket.AF_UNIX).connect("../service")
        """
    project.contained().write({"old/deep/file": "", "a.py": program})
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(project.root.parent / "service"))
        server.listen()
        run = project.run_once("python a.py")
    assert run.passed, run.execution.stderr
    assert (project.root / "old/deep/file").exists()


def test_installed_libraries_are_compiled_once(project, sandbox):
    python, site = project.contained().new_environment(project.elsewhere / "env")
    (site / "library.py").write_text("")
    assert project.run_once(f"{python} -c 'import library'").passed
    assert len(list(site.glob("__pycache__/library.*.pyc"))) == 1


@needs_namespaces
@pytest.mark.slow
@pytest.mark.parametrize(
    "launcher", ["", AS_ORDINARY_USER, WITHOUT_NAMESPACES], ids=["as is", "user", "docker"]
)
def test_forks_are_contained(trained, launcher):
    (library := trained.temp.parent / "library").mkdir()
    (library / "slow_library.py").write_text(
        "import os, time; time.sleep(1); open(os.path.expanduser('~/imported'), 'w')"
    )
    rights = "assert os.getuid() == 0 or 'CapEff:\\t0000000000000000' in open('/proc/self/status').read()\n"
    trained.write(
        {"train.py": f"import slow_library\n{SAVES}{rights}", "model.py": MODEL + "random.seed(1)\n" * 4}
    )
    before = files_of(trained)
    arguments = shlex.join(trained.run_arguments("python train.py", "--jobs", 1))
    done = trained.shell(f"PYTHONPATH={library} {launcher} {TOOL} {arguments}")
    report = trained.report_path.read_text()
    assert '"forked": true' in report and '"survived": 5' in report, done.stdout + done.stderr
    assert files_of(trained) == before


@needs_namespaces
@pytest.mark.slow
@pytest.mark.parametrize("launcher", [AS_ORDINARY_USER, WITHOUT_NAMESPACES], ids=["user", "docker"])
def test_the_tool_can_be_the_command_of_a_run(trained, launcher):
    trained.write({"a.py": f"import os\nopen(os.path.expanduser('~/runs.db'), 'w').write('1')\n{LOOSE}"})
    assert trained.cli("guard", "record", "-c", "python a.py").code == 0
    before = files_of(trained)
    arguments = shlex.join(trained.run_arguments(f"true && {TOOL} guard check"))
    done = trained.shell(f"{launcher} {TOOL} {arguments}")
    assert '"killed": 1' in trained.report_path.read_text(), done.stdout + done.stderr
    assert files_of(trained) == before


@pytest.mark.slow
@needs_namespaces
@pytest.mark.parametrize("place", ["~/disk", "data"])
def test_a_folder_with_a_mount_below_it(trained, place):
    """The mount is made in a namespace of the test's own, and inherited as one that cannot be lifted."""
    trained.shell(f"mkdir {place}")
    before = files_of(trained)
    command = shlex.quote(f"grep -q rows {place}/file && echo x > {place}/new && python train.py")
    tool = f"{AS_ORDINARY_USER} {TOOL} run -c {command} --operator random-seed"
    script = f"mount -t tmpfs disk {place} && echo rows > {place}/file && {tool} && ! test -e {place}/new"
    done = trained.shell(f"unshare -Urm sh -c {shlex.quote(script)}")
    assert done.returncode == 0 and "1 SURVIVED" in done.stdout, done.stdout + done.stderr
    assert files_of(trained) == before


@pytest.mark.slow
@needs_namespaces
@pytest.mark.parametrize("size", ["64k", "4m"])
def test_a_full_temporary_folder_is_named(project, size):
    project.write(SEEDED)
    tool = f"{TOOL} spread --seeds 2 -c 'python loose.py; head -c 5000000 /dev/zero > big; true'"
    script = f"mount -t tmpfs -o size={size} disk {project.temp} && {tool}"
    done = project.shell(f"unshare -Urm sh -c {shlex.quote(script)}")
    said = " ".join((done.stdout + done.stderr).split())
    assert done.returncode == 2 and f"{project.temp} is full" in said and "Traceback" not in said, said


def test_where_nothing_contains_a_run_the_user_must_allow_all_writes(project, monkeypatch):
    """A missing launcher stands for a kernel that has neither means."""
    monkeypatch.setattr("mlrepromutate.workspace.containment._ENCLOSURE", Path("/no/such/file"))
    with pytest.raises(MLReproMutateError, match=r"add --allow-write /$"):
        project.run_once("true")
    assert project.run_once("true", options={"allow_write": ("/",)}).passed
