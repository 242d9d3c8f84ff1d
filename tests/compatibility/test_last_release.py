"""Files that the released commits wrote. The guards in `released/COMMIT` are of `released/experiment.py`."""

import json
import shutil
from pathlib import Path

import pytest
from support import REPOSITORY

from mlrepromutate import llm
from mlrepromutate.results.paths import GUARD_FILE

HERE = Path(__file__).parent
RELEASED = HERE / "released"


def test_released_json_keys_remain():
    def keys(schema):
        types = json.loads(schema.read_text())["$defs"]
        return {(name, key) for name, type_ in types.items() for key in type_.get("properties", ())}

    assert keys(RELEASED / "report.schema.json") <= keys(
        REPOSITORY / "src/mlrepromutate/reports/report.schema.json"
    )


def with_guard_of(commit, project):
    shutil.copy(RELEASED / "experiment.py", project.root)
    shutil.copy(RELEASED / commit / GUARD_FILE, project.root)
    return project


@pytest.mark.parametrize(
    ("commit", "not_compared"),
    [("21463b3", {"large.bin", "long.log [hash]", "wandb/run/summary.json: recall"}), ("5ca04b6", set())],
)
def test_an_old_guard_holds_and_names_what_it_cannot_compare(project, commit, not_compared):
    ran = with_guard_of(commit, project).cli("guard", "check", "--json-out", project.report_path)
    assert ran.code == 0, ran.text
    assert set(ran.report["guards"][0]["not_compared"]) == not_compared
    assert all(name in ran.text for name in not_compared)


@pytest.mark.parametrize("commit", ["21463b3", "5ca04b6"])
def test_an_old_guard_notices_each_kind_of_move(project, commit):
    project.env["CHANGED"] = "printed table saved series long binary comma stream repeated unit small matrix"
    ran = with_guard_of(commit, project).cli("guard", "check", "--json-out", project.report_path)
    is_first = commit == "21463b3"
    assert {change["name"] for change in ran.report["changes"]} == {
        "accuracy",
        "table.csv: loss [forest]",
        "runs/*-*/metrics.json: f1" if is_first else "runs/*/metrics.json: f1",
        "loss [mean]",
        "loss [order-weighted mean]",
        "long.log: first",
        "model.bin",
        "Genauigkeit[1]",
        "auc #2" if is_first else "auc (stderr)",
        "score [forest] #2",
        "fit",
        "p-value",
        "levels.csv: test [forest]" if is_first else "levels.csv: test loss [forest]",
    }


def test_an_old_guard_outlives_the_recording_of_another(project):
    with_guard_of("21463b3", project)
    assert project.cli("guard", "record", "--name", "new", "-c", "echo f1: 0.5").code == 0
    assert project.cli("guard", "check").code == 0


def test_a_new_recording_drops_the_absolute_tolerance_that_was_the_default(project):
    with_guard_of("5ca04b6", project).write({"experiment.py": "print('p-value: 3e-40')"})
    assert project.cli("guard", "record", "--this-machine").code == 0
    assert project.write({"experiment.py": "print('p-value: 8e-13')"}).cli("guard", "check").code == 1


def test_a_version_1_suite_baseline_is_compared_with():
    comparison = llm.diff(llm.load_suite(RELEASED / "suite.yaml").run(), RELEASED / "suite.baseline.json")
    assert (comparison.shared, comparison.before, comparison.moved) == (2, 50, [])
