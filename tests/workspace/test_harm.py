"""Projects that a run could damage, or that it might refuse for no good reason."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import MODEL, SCORE, SEEDED

from mlrepromutate.guard.guard_file import Guard, load_guards, save_guard


def test_guards_that_are_saved_at_once_all_stay(project):
    guards = {f"guard-{n}": Guard(command=f"echo {n}", results={"f1": n}) for n in range(40)}
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda name: save_guard(project.root, name, guards[name]), guards))
    assert load_guards(project.root) == guards
    assert os.listdir(project.root) == ["mlrepromutate.guard.json"]


def test_in_place_a_file_that_the_mutant_deletes_comes_back(project):
    removal = f"import model, os\nif model.score() != {SCORE}:\n    os.remove('model.py')\n"
    project.write({"model.py": MODEL, "a.py": removal}).mutate("python a.py", execution_mode="in-place")
    assert (project.root / "model.py").read_text() == MODEL


def test_in_place_extended_attributes_stay(project):
    path = project.write(SEEDED).root / "model.py"
    try:
        os.setxattr(path, "user.origin", b"lab")
    except (AttributeError, OSError):
        pytest.skip("this file system has no extended attributes")
    assert project.verdicts("python strict.py", execution_mode="in-place") == ["killed"]
    assert os.getxattr(path, "user.origin") == b"lab"


def test_a_report_never_overwrites_a_config_with_a_candidate(project):
    project.write({"config.json": '{"seed": 3}'})
    assert project.cli("run", "-c", "true", "--json-out", "config.json").refused("config.json")
    assert (project.root / "config.json").read_text() == '{"seed": 3}'


def test_odd_ignore_rules_links_and_neighbours_are_no_obstacle(project):
    project.write({**SEEDED, ".gitignore": "data\\\n*.[z-a]\n", "../data/limit": "1"})
    (project.root / "loop").symlink_to("loop")
    for number in range(1100):
        (project.root.parent / f"run-{number}").touch()
    assert project.verdicts("cat ../data/limit && python strict.py") == ["killed"]


def test_since_refuses_a_clone_that_lacks_the_common_commit(project):
    commit = "git -c user.name=t -c user.email=t@t.invalid commit -q --allow-empty -m"
    project.write(SEEDED).commit()
    clone = project.elsewhere / "clone"
    done = project.shell(
        f"git branch -M main && git switch -qc work && {commit} a && git switch -q main && {commit} b && "
        f"git clone -q --depth 1 --no-single-branch --branch work file://$PWD {clone}"
    )
    assert done.returncode == 0, done.stderr
    assert project.cli("detect", clone, "--since", "origin/main").refused("shallow")
