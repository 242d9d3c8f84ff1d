"""Every answer as data: on standard output, true to its schema, and shown again by `report`."""

import json
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
from sample_reports import invoke, one_of_each, saved

from mlrepromutate.cli.app import COMMANDS, app
from mlrepromutate.cli.schemas import answer_types
from mlrepromutate.reports.storage import newest_version

TRAIN = "import random\nrandom.seed(1)\nprint('accuracy:', random.random())\n"


def answer_of(project, command, *arguments, schema=None):
    tool = Path(sys.executable).with_name("mlrepromutate")
    words = [tool, *command.replace("guard-", "guard ").split(), *arguments, "--json-out", "-"]
    answer = json.loads(subprocess.run(words, cwd=project.root, capture_output=True).stdout)
    jsonschema.validate(answer, json.loads(invoke("schema", schema or command).output))
    return answer


def test_a_gate_as_data(project, tmp_path):
    gate = answer_of(project, "ci", saved(one_of_each(), tmp_path / "r.json"), "--min-score", "0.9")
    assert not gate["holds"] and "below the minimum" in gate["reasons"][0] and gate["score"] == 1 / 3


def test_every_command_takes_json_out_and_has_a_schema():
    commands = {name: app.get_command(None, name) for name in COMMANDS if name not in ("guard", "schema")}
    commands |= {f"guard-{name}": one for name, one in app.get_command(None, "guard").commands.items()}
    for name, command in commands.items():
        assert any("--json-out" in parameter.opts for parameter in command.params), name
        assert name == "report" or json.loads(invoke("schema", name).output)["$defs"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("stored", "name"), [("report-2", "run"), ("spread-1", "spread"), ("diagnose-1", "diagnose")]
)
def test_report_writes_an_old_answer_in_the_newest_version(project, stored, name):
    old = Path(__file__).parents[1] / "reports" / "stored" / f"{stored}.json"
    answer = answer_of(project, "report", old, schema=name)
    assert answer["schema_version"] == newest_version(answer_types()[name])


@pytest.mark.slow
def test_listings_as_data(project):
    project.write({"a.py": TRAIN, "seeds.json": '["Where is my order?"]'})
    assert answer_of(project, "operators", "random-seed")["operators"][0]["name"] == "random-seed"
    assert answer_of(project, "detect")["candidates"] and answer_of(project, "expand", "seeds.json")["cases"]
    report = answer_of(project, "run", "-c", "python a.py", "--shard", "1/1")
    project.write({"r.json": json.dumps(report)})
    assert answer_of(project, "merge", "r.json")["summary"] == report["summary"]
    assert answer_of(project, "history")["runs"][-1]["survived"] == 2


@pytest.mark.slow
def test_the_answers_of_a_guard_render(project, tmp_path):
    project.write({"a.py": TRAIN})
    recorded = answer_of(project, "guard-record", "-c", "python a.py", "--this-machine")
    assert answer_of(project, "guard-workflow")["path"].endswith("mlrepromutate.yml")
    checked = answer_of(project.write({"a.py": TRAIN.replace("1", "2")}), "guard-check")
    for answer, number in ((recorded, "0.134"), (checked, "0.956")):
        (tmp_path / "answer.json").write_text(json.dumps(answer))
        for format in ("terminal", "markdown", "html"):
            assert number in invoke("report", tmp_path / "answer.json", "--format", format).output
