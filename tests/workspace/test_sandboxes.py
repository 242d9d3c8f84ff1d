"""What a run finds in the project: placed and absent files, and the code as it was at the start."""

import os
import subprocess
from contextlib import contextmanager
from unittest import mock

import pytest
from support import has_overlays

from mlrepromutate.model.candidates import LINK_MODE, Edit, PlacedFile
from mlrepromutate.model.options import Options
from mlrepromutate.workspace.editing import CannotEdit
from mlrepromutate.workspace.launchers import launcher_in
from mlrepromutate.workspace.opening import WorkspaceRequest, open_workspaces

PLACED = [
    PlacedFile("a.py", b"seed = 1\n"),
    PlacedFile("gone/deep/b.py", None),
    PlacedFile("folder/file", None),
    PlacedFile("folder/other", b""),
    PlacedFile("file", None),
    PlacedFile("file/run.sh", b"echo ran\n", 0o755),
    PlacedFile("link", b"a.py", LINK_MODE),
]


@contextmanager
def opened(project, **options):
    request = WorkspaceRequest(project.root, Options(**options), (), lambda: None, print)
    with mock.patch.dict(os.environ, project.env, clear=True), open_workspaces(request) as workspaces:
        workspace = workspaces.new("0")
        workspace.open()
        yield workspace
        workspace.close()


def words_from(workspace, script):
    arguments = [*workspace.containment.prepare(), "/bin/sh", "-ec", script]
    return subprocess.check_output(arguments, cwd=workspace.root, text=True).split()


def test_the_sandbox_is_of_the_kind_that_the_machine_allows(project, sandbox):
    with opened(project) as workspace, workspace.mutated(()):
        assert (words_from(workspace, "pwd -P") == [str(project.root)]) == (sandbox == "overlays")


@pytest.mark.parametrize(
    "command, expected",
    [
        ('docker run -v "$PWD":/work lab python train.py', "docker"),
        ("cd a && /usr/bin/srun python train.py", "srun"),
        ("bash scripts/submit.sh", "sbatch"),
        ("make train", "podman"),
        ("bash scripts/local.sh", None),
        ("python train.py --docker false", None),
    ],
)
def test_work_that_is_handed_to_a_service_gets_a_copy(project, command, expected):
    scripts = {"scripts/submit.sh": "sbatch -W job", "scripts/local.sh": "# not in docker yet\npython a.py"}
    project.write({**scripts, "Makefile": "train:\n\t@podman run lab\n"})
    assert launcher_in(command, project.root, scripts) == expected
    with opened(project, command=command) as workspace:
        assert (workspace.root == project.root) == (expected is None and has_overlays())


def test_placed_files_last_for_one_run(project, sandbox):
    project.write({"a.py": "today", "gone/deep/b.py": "", "folder/file": "", "file": ""})
    with opened(project) as workspace:
        with workspace.mutated([Edit("a.py", 7, b"1", b"2")], files=PLACED):
            seen = words_from(workspace, "cat link; file/run.sh; ls . folder")
            assert " ".join(seen) == "seed = 2 ran .: a.py file folder link folder: other"
            assert workspace.written() == {}
        with workspace.mutated(()):
            seen = words_from(workspace, "find . -type f -o -type l | sort; cat a.py")
            assert seen == ["./a.py", "./file", "./folder/file", "./gone/deep/b.py", "today"]


def test_bytecode_lasts_from_run_to_run_unless_its_source_was_edited(project, sandbox):
    project.write({"lab/same.py": "", "lab/edited.py": "print(1)"})
    importing = "python -c 'import lab.same, lab.edited'"
    with opened(project) as workspace:
        for digit in "23":
            with workspace.mutated([Edit("lab/edited.py", 6, b"1", digit.encode())]):
                assert words_from(workspace, importing) == [digit]
        with workspace.mutated(()):
            assert words_from(workspace, f"ls lab/__pycache__ | cut -d. -f1; {importing}") == ["same", "1"]
    assert not list(project.root.rglob("*.pyc"))


def test_no_file_is_placed_in_the_checkout(project):
    with opened(project, execution_mode="in-place") as checkout, pytest.raises(CannotEdit, match="sandbox"):
        checkout.mutated((), files=PLACED).__enter__()


def test_excluded_files_and_numbas_caches_are_absent(project, sandbox):
    project.write({"data/raw/a": "", "data/b": "", "__pycache__/f.nbi": "", "__pycache__/a.pyc": ""})
    with opened(project, exclude=("data/raw",)) as workspace, workspace.mutated(()):
        assert words_from(workspace, "find . -type f | sort") == ["./__pycache__/a.pyc", "./data/b"]


def test_a_later_edit_of_the_users_is_kept_out_or_noticed(project, sandbox):
    project.write({"code.py": "old", "data.bin": bytes(3_000_000)})
    with opened(project) as workspace:
        project.write({"code.py": "new", "data.bin": b"new"})
        with workspace.mutated(()):
            code, size = words_from(workspace, "cat code.py; echo; wc -c < data.bin")
            workspace.note_run((), ())
        assert code == "old"
        assert workspace.changed_meanwhile == (set() if size == "3000000" else {"data.bin"})


def test_a_file_that_is_only_opened_for_writing_is_not_written(project, sandbox):
    project.write({"table.db": "rows", "log.txt": "line"})
    with opened(project) as workspace, workspace.mutated(()):
        words_from(workspace, ": <> table.db; echo more >> log.txt")
        assert list(workspace.written()) == ["log.txt"]
        assert workspace.locate("log.txt").read_text() == "linemore\n"
