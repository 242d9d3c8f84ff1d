"""`why` with other packages, from a real resolver, and with a run from another machine."""

import json
import shutil
from pathlib import Path
from zipfile import ZipFile

import pytest
from wheels import OFFLINE, write_wheel

from mlrepromutate import MLReproMutateError

pytestmark = pytest.mark.slow

SOLVING = """\
    import plotter, solver
    version = solver.VERSION
    print("solver", version, plotter.VERSION)

    def train(start):
        step = solver.fit(start)
        return step + 1

    print("loss:", train(0.21))
    """
READING = """\
    import os
    from pathlib import Path
    user = os.environ["WHO"]
    password = os.environ["DB_PASSWORD"]
    print("started by", user)
    folder = Path(__file__).resolve().parent
    rows = [float(line.split(",")[1]) for line in open(folder / "rows.csv")]
    print("loss:", sum(rows))
    """


def environment(project, name, **versions):
    python, site_packages = project.new_environment(project.temp.parent / name)
    for package, version in versions.items():
        ZipFile(project.root / f"wheels/{package}-{version}-py3-none-any.whl").extractall(site_packages)
    return python


@pytest.fixture
def releases(project):
    """solver moves the result in 1.4. Its release 1.2 cannot be installed, and 1.3 cannot be imported."""
    project.write({"train.py": SOLVING, "requirements.txt": OFFLINE})
    for minor in range(7):
        code = "import gone\n" if minor == 3 else f"def fit(x): return x * {2 if minor < 4 else 3}\n"
        write_wheel(project.root / "wheels", "solver", f"1.{minor}", code=code)
    project.write({"wheels/solver-1.2-py3-none-any.whl": "no archive"})
    for version in ("1.0", "2.0"):
        write_wheel(project.root / "wheels", "plotter", version)
    old = environment(project, "old", solver="1.0", plotter="1.0")
    new = environment(project, "new", solver="1.6", plotter="2.0")
    project.env["PATH"] = f"{new.parent}:{project.env['PATH']}"
    return old


def test_the_package_its_releases_and_the_statement_that_matters(project, releases):
    before = sorted(releases.parents[1].rglob("*"))
    [cause] = project.ask("why", "python train.py", old_python=releases).causes
    assert (cause.package, cause.versions, cause.line, cause.proof) == ("solver", ("1.1", "1.4"), 6, "alone")
    assert "2 releases between could not be installed or run" in cause.summary
    assert sorted(releases.parents[1].rglob("*")) == before


def test_a_later_release_that_moves_the_result_again_is_named_too(project, releases):
    write_wheel(project.root / "wheels", "solver", "1.4", code="def fit(x): return x * 5\n")
    [cause] = project.ask("why", "python train.py", old_python=releases).causes
    assert "from 1.1 to 1.4, and again from 1.4 to 1.5" in cause.summary


def test_an_edit_and_a_package_together(project, releases):
    project.commit().write({"train.py": SOLVING.replace("+ 1", "+ 2")})
    answer = project.ask("why", "python train.py", old_python=releases, since="HEAD")
    assert [(cause.kind, cause.line) for cause in answer.causes] == [("edit", 7), ("package", 6)]


def test_a_command_that_names_its_own_python_is_refused(project, releases):
    with pytest.raises(MLReproMutateError, match="let it call plain `python`"):
        project.ask("why", f"{project.temp.parent}/new/bin/python train.py", old_python=releases)


def test_the_saved_run_holds_no_data_and_leads_to_the_file_that_differs(project):
    saved = project.elsewhere / "theirs.json"
    project.write({"train.py": READING, "rows.csv": "Jane Roe,0.125\nJohn Doe,0.5\n"})
    project.env |= {"WHO": "first-person", "DB_PASSWORD": "correct-horse-9"}
    project.ask("why", "python train.py", save=saved)
    assert not any(
        text in saved.read_text() for text in ("Roe", "0.125", "first-person", "horse", str(project.root))
    )
    project.root = Path(shutil.move(project.root, project.root.with_name("other")))
    project.env |= {"WHO": "second-person"}
    assert project.ask("why", "python train.py", against=saved).changes == ()
    project.write({"rows.csv": "Jane Roe,0.25\nJohn Doe,0.5\n"})
    [cause] = project.ask("why", "python train.py", against=saved).causes
    assert (cause.kind, cause.line, cause.differences[0]) == ("machine", 7, "changed files: rows.csv")


def test_two_machines_compare_although_the_project_does_not_repeat(project):
    saved = project.elsewhere / "theirs.json"
    drawing = "import os, random\nx = random.random()\nx *= int(os.environ['N'])\nprint('loss:', x)\n"
    project.write({"train.py": drawing}).env["N"] = "2"
    project.ask("why", "python train.py", save=saved)
    project.env["N"] = "3"
    [cause] = project.ask("why", "python train.py", against=saved).causes
    assert (cause.line, cause.differences) == (3, ("variables that the code reads: N 2 -> 3",))


def test_a_saved_run_is_checked_and_its_command_is_never_run(project):
    saved = project.elsewhere / "theirs.json"
    stored = {
        "kind": "why-run",
        "schema_version": 1,
        "command": "echo hi",
        "results": {},
        "circumstances": {},
    }
    for changed, said in [
        ({}, "--command is needed; the other machine ran: echo hi"),
        ({"schema_version": 2}, "reads up to 1"),
        ({"kind": "why"}, "was not written by `mlrepromutate why --save`"),
        ({"statements": {"a.py": {"k": "0:zz"}}}, "theirs.json"),
    ]:
        saved.write_text(json.dumps(stored | changed))
        with pytest.raises(MLReproMutateError, match=said):
            project.ask("why", None, against=saved)
    project.write({"train.py": "print('loss: 1')\n"})
    with pytest.raises(MLReproMutateError, match="would be lost"):
        project.ask("why", "python train.py", save=project.root / "train.py")
