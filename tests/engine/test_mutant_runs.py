"""No false SURVIVED: however the command finds the code, it gets the mutant or the outcome is ERROR."""

import os
import shutil
import socket

import pytest
from support import MODEL, SCORE, SEEDED, STRICT

# Under overlays paths are real, so most of this takes no code of ours there.
KINDS = ["copy", pytest.param("overlays", marks=pytest.mark.slow)]
pytestmark = [pytest.mark.usefixtures("sandbox"), pytest.mark.parametrize("sandbox", KINDS, indirect=True)]

FINDER = """\
import sys
from importlib.util import spec_from_file_location

class Finder:
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        if name == "lab":
            return spec_from_file_location(name, {folder!r} + "/__init__.py")

sys.meta_path.append(Finder)
"""
PACKAGE = {
    "code/__init__.py": "",
    "code/model.py": MODEL,
    "checks/strict.py": f"from lab import model\n{STRICT[13:]}",
}


@pytest.fixture
def editable(project):
    """A Python in which the project's src/ is installed by a .pth file."""
    project.write({"src/model.py": MODEL, "checks/strict.py": STRICT})
    python, site = project.new_environment(project.elsewhere / "env")
    (site / "lab.pth").write_text(str(project.root / "src"))
    return python


def test_an_editable_install_by_import_finder(project):
    python, site = project.write(PACKAGE).new_environment(project.elsewhere / "env")
    (site / "__editable___lab_finder.py").write_text(FINDER.format(folder=str(project.root / "code")))
    (site / "lab.pth").write_text("import __editable___lab_finder")
    assert project.verdicts(f"{python} checks/strict.py") == ["killed"]


def test_an_editable_install_by_links(project):
    python, site = project.write(PACKAGE).new_environment(project.elsewhere / "env")
    (site / "lab").mkdir()
    for name in ("__init__.py", "model.py"):
        (site / "lab" / name).symlink_to(project.root / "code" / name)
    assert project.verdicts(f"{python} checks/strict.py") == ["killed"]


@pytest.mark.parametrize(
    "command",
    [
        "{python} checks/strict.py",
        "PYTHONPATH=checks {python} -m strict",
        "export PYTHONPATH=; {python} checks/strict.py",
        "PATH={python.parent}:$PATH; python launch.py",
        "sh run.sh",
    ],
)
def test_an_editable_install_by_path_file(project, editable, command):
    launch = (
        "import subprocess, sys\nsubprocess.run([sys.executable, 'checks/strict.py'], env={}, check=True)\n"
    )
    project.write({"launch.py": launch, "run.sh": "export PYTHONPATH=checks\npython -m strict\n"})
    project.env["PATH"] = f"{editable.parent}:{project.env['PATH']}"
    assert project.verdicts(command.format(python=editable)) == ["killed"]


def test_an_isolated_python_with_an_editable_install(project, editable, sandbox):
    [mutation] = project.mutate(f"{editable} -I checks/strict.py").mutations
    if sandbox == "overlays":
        assert mutation.outcome == "killed"
    else:
        assert mutation.outcome == "error" and "in-place" in mutation.reason
        assert project.verdicts(f"{editable} -I checks/strict.py", execution_mode="in-place") == ["killed"]


@pytest.mark.parametrize(
    "check",
    [
        "import sys; sys.path.insert(0, {alias!r}); import strict",
        "import os, sys; os.chdir({root!r}); exec(open('model.py').read()); assert score() == {score}",
        "import subprocess, sys; subprocess.run([sys.executable, {root!r} + '/strict.py'], check=True)",
        "import os, sys; sys.exit(bool(os.system('python {alias}/strict.py')))",
        "import os, sys; sys.exit(bool(os.system('cd {root} && python -m strict')))",
        "import importlib.util as u; s = u.spec_from_file_location('m', {root!r} + '/model.py')\n"
        "m = u.module_from_spec(s); s.loader.exec_module(m); assert m.score() == {score}",
    ],
)
def test_absolute_paths_in_code(project, check):
    (alias := project.elsewhere / "current").symlink_to(project.root)
    check = check.format(root=str(project.root), alias=str(alias), score=SCORE)
    assert project.write({**SEEDED, "checks/fixed.py": check}).verdicts("python checks/fixed.py") == [
        "killed"
    ]


@pytest.mark.parametrize(
    "spelling", ["'{root}/model.py'", "{escaped}/model.py", '"$DATA/model.py"', "~/link/model.py"]
)
def test_absolute_paths_with_spaces_in_the_command(project, spelling):
    project.root = project.root.rename(project.root.with_name("a b"))
    project.env |= {"DATA": str(project.root), "HOME": str(project.root.parent)}
    path = spelling.format(root=project.root, escaped=str(project.root).replace(" ", "\\ "))
    project.root.with_name("link").symlink_to(project.root)
    assert project.write(SEEDED).verdicts(f"grep -q 'seed(7)' {path}") == ["killed"]


def test_a_config_read_by_its_absolute_path(project, sandbox):
    check = f"assert '7' in open({str(project.root / 'config.yaml')!r}).read()"
    [mutation] = (
        project.write({"config.yaml": "seed: 7\n", "check.py": check}).mutate("python check.py").mutations
    )
    if sandbox == "overlays":
        assert mutation.outcome == "killed"
    else:
        assert mutation.outcome == "error" and "absolute path" in mutation.reason


def test_the_users_sitecustomize_still_runs(project):
    (project.elsewhere / "sitecustomize.py").write_text("import builtins; builtins.READY = True")
    project.env["PYTHONPATH"] = str(project.elsewhere)
    assert project.write({**SEEDED, "check.py": f"assert READY\n{STRICT}"}).verdicts("python check.py") == [
        "killed"
    ]


@pytest.mark.parametrize("mode", ["sandbox", "in-place"])
@pytest.mark.parametrize("flag", ["", "-I"])
def test_an_installed_copy_is_an_error_that_names_it(project, mode, flag):
    project.write({"src/model.py": MODEL + "random.seed(1)\n", "checks/strict.py": STRICT})
    python, site = project.new_environment(project.root / ".venv")
    (site / "model.py").write_text(MODEL)
    mutations = project.mutate(f"{python} {flag} checks/strict.py", execution_mode=mode).mutations
    assert [m.outcome for m in mutations] == ["error", "error"]
    assert ".venv/lib" in mutations[0].reason and "pip install -e" in mutations[0].reason


def test_a_namesake_or_a_freshly_installed_mutant_is_no_shadow(project):
    project.write({"tools/random.py": MODEL, "src/model.py": MODEL, "checks/loose.py": SEEDED["loose.py"]})
    command = "cp src/model.py $TMPDIR && PYTHONPATH=$TMPDIR python checks/loose.py"
    installed, namesake = project.mutate(command).mutations
    assert (installed.outcome, namesake.outcome) == ("survived", "survived")
    assert installed.evidence.changes and namesake.evidence.reached is False


def test_a_command_that_undoes_the_mutation_is_an_error(project):
    assert project.write(SEEDED).commit().verdicts("git checkout . && python strict.py") == ["error"]


@pytest.mark.parametrize(
    "command", ["python -E strict.py", "python -X pycache_prefix=../cache strict.py", "python -m pytest -q"]
)
def test_bytecode_is_never_stale(project, command):
    project.write({**SEEDED, "test_model.py": f"{MODEL}\ndef test_score():\n    assert score() == {SCORE}\n"})
    project.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    target = "model.py" if "strict" in command else "test_model.py"
    assert project.verdicts(command, execution_mode="in-place", python_file=target) == ["killed"]
    assert project.shell(command).returncode == 0


def test_nothing_that_one_run_leaves_is_seen_by_the_next(project):
    project.write({**SEEDED, "data/kept.txt": "kept", "gone/file.txt": "x", "second.py": MODEL}).commit()
    command = """set -e
        test "$(cat data/kept.txt)" = kept; echo more >> data/kept.txt; rm -r gone
        mkdir out ../beside $TMPDIR/cache
        mkdir -p __pycache__; (set -C; : > __pycache__/compiled.nbi)
        chmod 500 out; git tag once; python loose.py"""
    before = project.contents()
    assert project.verdicts(command, plain=True) == ["survived", "survived"]
    assert project.contents() == before and not list(project.temp.iterdir())


def test_the_sandbox_works_like_the_project(project):
    (project.root.parent / "data").mkdir()
    (project.root.parent / "data" / "table.csv").write_text("1\n")
    project.write({**SEEDED, "venv/__init__.py": "", "big/weights": "w"})
    (project.root / "table.csv").symlink_to("../data/table.csv")
    (project.root / "alias.py").symlink_to(project.root / "model.py")
    (project.root / "dangling").symlink_to("nowhere")
    project.commit()
    os.mkfifo(project.root / "queue")
    with socket.socket(socket.AF_UNIX) as server, pytest.MonkeyPatch.context() as patch:
        patch.chdir(project.root)
        server.bind("service")
    command = """set -e
        cat table.csv ../data/table.csv; test -p queue; test -S service; test -f big/weights
        test -f venv/__init__.py
        git diff --quiet table.csv; git log -1; grep -q 'seed(7)' alias.py"""
    assert project.verdicts(command, link="big") == ["killed"]


@pytest.mark.parametrize("layout", ["work tree", "subfolder"])
def test_git_works_where_the_repository_is_elsewhere(project, layout):
    repository = project.write({f"lab/{name}": text for name, text in SEEDED.items()}).commit().root
    if layout == "work tree":
        project.shell(f"git worktree add -q {project.elsewhere}/tree")
    project.root = project.elsewhere / "tree" if layout == "work tree" else repository / "lab"
    assert project.verdicts("git tag once && git diff --quiet -- .") == ["killed"]
    assert project.shell("git tag").stdout == ""


def test_a_candidate_in_a_linked_folder_is_still_mutated_in_the_copy(project, sandbox):
    project.write({"data/model.py": MODEL, "data/strict.py": STRICT, "data/big": "x"})
    is_shared = "-L" if sandbox == "copy" else "-f"
    assert project.verdicts(f"test {is_shared} data/big && cd data && python -m strict", link="data") == [
        "killed"
    ]


def test_a_command_that_is_allowed_to_install_the_copy_gets_a_warning(project, sandbox):
    python, site = project.write(SEEDED).new_environment(project.elsewhere / "env")
    report = project.mutate(f"pwd > {site}/lab.pth && {python} strict.py")
    assert [m.outcome for m in report.mutations] == ["killed"]
    assert any("pip install -e ." in warning for warning in report.warnings) == (sandbox == "copy")


@pytest.mark.heavy
def test_the_oldest_python_that_a_project_may_use(project):
    python = shutil.which("python3.8")
    assert python, "python3.8 must be on PATH"
    project.write(
        {**SEEDED, "other.py": MODEL, "check.py": f"import slow_library, random\nrandom.seed(1)\n{STRICT}"}
    )
    (project.elsewhere / "slow_library.py").write_text("import time; time.sleep(0.5)")
    project.env["PYTHONPATH"] = str(project.elsewhere)
    mutations = project.mutate(f"{python} check.py", jobs=1).mutations
    found = [(m.outcome, m.evidence.reached, m.result_metadata["forked"]) for m in mutations]
    assert found == [("survived", True, True), ("killed", True, False), ("survived", False, True)]
