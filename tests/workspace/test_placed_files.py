import os

import pytest

from mlrepromutate.model.candidates import LINK_MODE, Edit, PlacedFile
from mlrepromutate.workspace.editing import CannotEdit
from mlrepromutate.workspace.in_place import Checkout
from mlrepromutate.workspace.sandbox import Sandbox
from mlrepromutate.workspace.stamps import take_stamps, written_files

PLACED = [
    PlacedFile("a.py", b"seed = 1\n"),
    PlacedFile("gone.py", None),
    PlacedFile("new/run.sh", b"true\n", 0o755),
    PlacedFile("link", b"a.py", LINK_MODE),
]


def test_placed_files_last_for_one_run(project):
    root = project.write({"a.py": "today\n", "gone.py": ""}).root
    sandbox = Sandbox(root, project.temp / "0", (), (), (), lambda: None, take_stamps(root))
    sandbox.open()
    with sandbox.mutated([Edit("a.py", 7, b"1", b"2")], files=PLACED):
        assert (sandbox.root / "link").read_text() == "seed = 2\n"
        assert os.access(sandbox.root / "new/run.sh", os.X_OK)
        assert not (sandbox.root / "gone.py").exists()
        assert written_files({}, sandbox.tree.differences()) == []
    with sandbox.mutated(()):
        assert sorted(os.listdir(sandbox.root)) == ["a.py", "gone.py"]
        assert (sandbox.root / "a.py").read_text() == "today\n"


def test_no_file_is_placed_in_the_checkout(project):
    with (
        pytest.raises(CannotEdit, match="sandbox"),
        Checkout(project.root, (), print).mutated((), files=PLACED),
    ):
        pass
