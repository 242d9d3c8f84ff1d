"""The files in `released` were written by commit 21463b3, but for the two that it was run on."""

import json
import shutil
from pathlib import Path

import pytest
from support import REPOSITORY

from mlrepromutate import llm

HERE = Path(__file__).parent
RELEASED = HERE / "released"


def test_released_json_keys_remain():
    def keys(schema):
        types = json.loads(schema.read_text())["$defs"]
        return {(name, key) for name, type_ in types.items() for key in type_.get("properties", ())}

    assert keys(RELEASED / "report.schema.json") <= keys(
        REPOSITORY / "src/mlrepromutate/reports/report.schema.json"
    )


@pytest.mark.parametrize("changed", ["", "printed", "table", "saved", "series", "long", "binary"])
def test_a_version_1_guard_holds_and_fails_as_it_did(project, changed):
    shutil.copytree(RELEASED, project.root, dirs_exist_ok=True)
    project.env["CHANGED"] = changed
    ran = project.cli("guard", "check")
    assert ran.code == bool(changed), ran.text


def test_a_version_1_guard_outlives_the_recording_of_another(project):
    shutil.copytree(RELEASED, project.root, dirs_exist_ok=True)
    assert project.cli("guard", "record", "--name", "new", "-c", "echo f1: 0.5").code == 0
    assert project.cli("guard", "check").code == 0


def test_a_version_1_suite_baseline_is_compared_with():
    comparison = llm.diff(llm.load_suite(RELEASED / "suite.yaml").run(), RELEASED / "suite.baseline.json")
    assert (comparison.shared, comparison.before, comparison.moved) == (2, 50, [])
