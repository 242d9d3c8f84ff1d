"""In a large sandbox, notifications show what a search would, and a reset undoes it."""

import random
import subprocess

import pytest
from support import bare_workspace

from mlrepromutate.workspace import tracking
from mlrepromutate.workspace.stamps import take_stamps

ACTIONS = [
    "echo new > {a}/new.txt", "echo more >> {a}/0.txt", "rm {a}/1.txt", "rm -r {a}", "mv {a} {b}/moved",
    "mkdir -p {a}/x/y && touch {a}/x/y/z", "chmod 600 {a}/0.txt", "rm -r {a} && ln -s {out} {a}",
    "mv {a}/0.txt {b}/1.txt", "mkdir -p {a}/__pycache__ && echo 1 >> {a}/__pycache__/f.nbi",
    "rm -r {a} && mkdir {a} && echo other > {a}/0.txt", "cp -p {b}/1.txt {a}/0.txt",
]  # fmt: skip
FOLDERS = ["one", "two", "two/deep"]


def files_of(root):
    return {p.relative_to(root): p.read_bytes() for p in root.rglob("*") if p.is_file()}


@pytest.mark.parametrize("seed", range(10))
def test_notifications_agree_with_a_search(project, monkeypatch, seed):
    monkeypatch.setattr(tracking, "LEAST_FILES_FOR_NOTIFICATIONS", 0)
    project.write({f"{folder}/{n}.txt": f"{folder}{n}" for folder in FOLDERS for n in range(2)})
    sandbox = bare_workspace(project.root, (), project.temp / "0")
    sandbox.open()
    monkeypatch.setattr(tracking, "take_stamps", None)
    chance = random.Random(seed)
    for _ in range(15):
        before = take_stamps(sandbox.root)
        # The link comes last, so that nothing is written through it.
        for action in sorted(chance.sample(ACTIONS, 2), key=lambda action: "ln -s" in action):
            a, b = chance.sample(FOLDERS, 2)
            script = action.format(a=a, b=b, out=project.elsewhere)
            subprocess.run(script, shell=True, cwd=sandbox.root, capture_output=True)
        now = take_stamps(sandbox.root)
        assert sandbox._tree.differences() == {
            p: now.get(p) for p in {*now, *before} if now.get(p) != before.get(p)
        }
        sandbox._reset()
        assert files_of(sandbox.root) == files_of(project.root)
