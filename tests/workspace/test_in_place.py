"""The checkout always gets its bytes back."""

import json
import os
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import MODEL, SEEDED, bare_workspace

import mlrepromutate
from benchmarks.faults import Round
from mlrepromutate.model.candidates import Edit
from mlrepromutate.sources.decoding import decode
from mlrepromutate.workspace.editing import CannotEdit, EditedFile
from mlrepromutate.workspace.in_place import claimed
from mlrepromutate.workspace.journal import Journal

EDIT = Edit("model.py", MODEL.index("7"), b"7", b"8")
MUTATED = MODEL.replace("7", "8")
TEXT = st.text(st.sampled_from("a7 é\t\n\r\x0c\x85#'"), max_size=30)
SAVED_AS = {
    "utf-8": "",
    "utf-8-sig": "\u2028",
    "utf-16": "\U0001f600",
    "utf-32": "",
    "latin-1": "# coding: latin-1\n",
}


@given(st.sampled_from(list(SAVED_AS)), TEXT, TEXT, TEXT, TEXT, st.sampled_from([0o644, 0o444, 0o755]))
def test_applying_and_undoing_is_exact(tmp_path_factory, encoding, left, old, new, right, mode):
    root, left = tmp_path_factory.mktemp("work").resolve() / "a/b/c/project", SAVED_AS[encoding] + left
    root.mkdir(parents=True)
    original = (left + old + right).encode(encoding)
    (root / "a.py").write_bytes(original)
    (root / "a.py").chmod(mode)
    edits = [decode("a.py", original, coding_line=True).edit(len(left), len(left + old), new)]
    sandbox = bare_workspace(root, ["a.py"], tmp_path_factory.mktemp("home").resolve() / "0")
    with claimed(root, pytest.fail):
        for workspace in (sandbox, bare_workspace(root, ["a.py"])):
            workspace.open()
            file = workspace.root / "a.py"
            with workspace.mutated(edits):
                assert (file.read_bytes(), file.stat().st_mode & 0o777) == (
                    (left + new + right).encode(encoding),
                    mode,
                )
            assert (file.read_bytes(), file.stat().st_mode & 0o777) == (original, mode)


@pytest.mark.parametrize("seed", range(3))
def test_the_next_command_recovers_from_a_kill_at_any_moment(tmp_path, seed):
    played = Round(tmp_path.resolve(), random.Random(seed), launcher=[])
    played.kill_and_recover()
    assert played.is_intact() and not played.left_a_process


def left_mutated(project):
    (project.write(SEEDED).root / ".mlrepromutate").mkdir()
    Journal(project.root).apply([EditedFile("model.py", MODEL.encode(), MUTATED.encode())])


def test_a_version_1_journal_is_restored_and_the_user_is_told(project):
    stored = {"path": "a.py", "original": "U0VFRCA9IDEK", "mutated": "U0VFRCA9IDIK"}
    journal = json.dumps({"format_version": 1, "files": [stored]})
    project.write({"a.py": "SEED = 2\n", ".mlrepromutate/journal.json": journal})
    assert "Restored a.py" in project.cli("detect").text
    assert (project.root / "a.py").read_text() == "SEED = 1\n"


@pytest.mark.parametrize(
    "journal, naming",
    [
        ("{", "damaged"),
        ('{"format_version": 2}', "newer"),
        ('{"format_version": 1, "files": [{"path": "../a", "original": "", "mutated": ""}]}', "outside"),
    ],
)
def test_a_journal_that_cannot_be_trusted_is_kept_and_named(project, journal, naming):
    project.write({".mlrepromutate/journal.json": journal})
    with pytest.raises(mlrepromutate.MLReproMutateError, match=naming):
        mlrepromutate.detect(project.root)
    assert (project.root / ".mlrepromutate/journal.json").read_text() == journal


@pytest.mark.parametrize(
    "saved, kept, told",
    [
        (f"# new\n{MUTATED}", f"# new\n{MODEL}", "line 4 was taken out"),
        (
            MUTATED.replace("(8)", "(8)  # why"),
            MUTATED.replace("(8)", "(8)  # why"),
            "line 4 may still be in it",
        ),
    ],
)
def test_an_edit_saved_meanwhile_is_kept(project, saved, kept, told):
    left_mutated(project)
    project.write({"model.py": saved})
    with pytest.warns(UserWarning, match=told):
        mlrepromutate.detect(project.root)
    assert (project.root / "model.py").read_text() == kept
    assert [backup.read_text() for backup in project.root.glob(".mlrepromutate/*.original")] == [MODEL]


def test_a_file_that_changed_between_mutants_is_left_alone(project):
    with claimed(project.write(SEEDED).root, pytest.fail):
        checkout = bare_workspace(project.root, [EDIT.path])
        project.write({"model.py": MODEL + "# new\n"})
        with pytest.raises(CannotEdit, match="changed"), checkout.mutated([EDIT]):
            pass
    assert (project.root / "model.py").read_text() == MODEL + "# new\n"


def test_a_live_run_is_neither_joined_nor_undone(project):
    with (
        claimed(project.write(SEEDED).root, pytest.fail),
        bare_workspace(project.root, [EDIT.path]).mutated([EDIT]),
    ):
        assert project.run("true").refused("locked")
        assert "under way" in project.cli("detect").text
        assert (project.root / "model.py").read_text() == MUTATED


def test_a_hard_link_never_sees_the_mutant_and_stays_linked(project):
    os.link(project.write(SEEDED).root / "model.py", other := project.elsewhere / "model.py")
    assert project.verdicts(f"grep -q 7 {other}", execution_mode="in-place") == ["survived"]
    assert other.samefile(project.root / "model.py")


def test_files_that_stay_are_listed_and_hold_the_unmutated_results(project):
    report = project.write(SEEDED).mutate("python loose.py > scores.txt", execution_mode="in-place")
    assert report.files_written == ("scores.txt",) and report.mutations[0].evidence.changes
    assert (project.root / "scores.txt").read_text() == project.shell("python loose.py").stdout
