"""Every answer as data: on standard output, true to its schema, and shown again by `report`."""

import json
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
from sample_reports import invoke, one_of_each, saved

TRAIN = "import random\nrandom.seed(1)\nprint('accuracy:', random.random())\n"


def answer_of(project, command, *arguments):
    tool = Path(sys.executable).with_name("mlrepromutate")
    words = [tool, *command.replace("guard-", "guard ").split(), *arguments, "--json-out", "-"]
    answer = json.loads(subprocess.run(words, cwd=project.root, capture_output=True).stdout)
    jsonschema.validate(answer, json.loads(invoke("schema", command).output))
    return answer


def test_a_gate_as_data(project, tmp_path):
    gate = answer_of(project, "ci", saved(one_of_each(), tmp_path / "r.json"), "--min-score", "0.9")
    assert not gate["holds"] and "below the minimum" in gate["reasons"][0] and gate["score"] == 1 / 3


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
    checked = answer_of(project.write({"a.py": TRAIN.replace("1", "2")}), "guard-check")
    for answer, number in ((recorded, "0.134"), (checked, "0.956")):
        (tmp_path / "answer.json").write_text(json.dumps(answer))
        for format in ("terminal", "markdown", "html"):
            assert number in invoke("report", tmp_path / "answer.json", "--format", format).output
