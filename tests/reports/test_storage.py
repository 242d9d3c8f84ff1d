import json
import os
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jsonschema
import msgspec
import pytest
from sample_reports import invoke, one_of_each, saved, scored

from mlrepromutate.cli.schemas import answer_types, published_path
from mlrepromutate.model.errors import MLReproMutateError
from mlrepromutate.reports.schema import schema_of
from mlrepromutate.reports.storage import check_writable, load_report, write_json

STORED = Path(__file__).parent / "stored"
GOOD = msgspec.json.encode(scored(1, 1))


def edited(**fields):
    return json.dumps(json.loads(GOOD) | fields).encode()


def test_a_report_reads_back_as_it_was_written(tmp_path):
    assert load_report(str(saved(one_of_each(), tmp_path / "r.json"))) == one_of_each()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_report_that_powershell_redirected_is_read(tmp_path, encoding):
    (tmp_path / "r.json").write_text(GOOD.decode() + "\r\n", encoding)
    assert load_report(tmp_path / "r.json") == scored(1, 1)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (GOOD[:200], "truncated"),
        (b"\x89PNG\r\n", "not utf-8"),
        (b"[]", "schema_version"),
        (b"[" * 100_000, "nested too deeply"),
        (edited(schema_version=4), "newer than 3"),
        (edited(schema_version=1), "schema_version is 1"),
        (edited(schema_version="3"), "whole number"),
        (edited(mutations=[]), "counts 2 candidates, but it lists 0"),
        (GOOD.replace(b'"outcome":"killed"', b'"outcome":"won"'), "mutations[0].outcome"),
        (b'{"schema_version": 3, "candidates": [], "skipped": []}', "`detect`"),
        (b'{"schema_version": 2}', "missing required field"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_report_is_refused_with_its_name_and_the_cause(tmp_path, content, cause):
    (tmp_path / "bad.json").write_bytes(content)
    with pytest.raises(MLReproMutateError, match=r"bad\.json") as refusal:
        load_report(tmp_path / "bad.json")
    assert cause in str(refusal.value)


@pytest.mark.parametrize(("name", "cause"), [("absent.json", "No such file"), (".", "Is a directory")])
def test_what_is_no_file_is_refused(tmp_path, name, cause):
    with pytest.raises(MLReproMutateError, match=cause):
        load_report(tmp_path / name)


def test_the_score_comes_from_the_verdicts(tmp_path):
    (tmp_path / "r.json").write_bytes(GOOD.replace(b'"score":0.5', b'"score":1.0'))
    assert load_report(tmp_path / "r.json").summary.score == 0.5


def test_version_2_is_read():
    report = load_report(STORED / "report-2.json")
    assert [(m.operator, m.location, m.original, m.replacement, m.outcome) for m in report.mutations] == [
        ("random-seed", "model.py:3", "7", "8", "timeout"),
        ("random-seed", "model.py:9", "3", "4", "survived"),
        ("data-split", "model.py:8", "y", "None", "survived"),
        ("cv-fold-count", "model.py:7", "5", "6", "killed"),
        ("dependency-pin", "requirements.txt:1", "six==1.16.0", "six>=1.16.0", "equivalent"),
    ]
    assert (report.complete, report.summary.score, len({m.id for m in report.mutations})) == (True, 1 / 3, 5)


@pytest.mark.parametrize("format", ["terminal", "markdown", "html", "sarif", "junit"])
@pytest.mark.parametrize("stored", ["report-2.json", "report-3.json"])
def test_reports_of_earlier_releases_render(stored, format):
    assert "model.py" in invoke("report", STORED / stored, "--format", format).output


@pytest.mark.parametrize("format", ["terminal", "markdown", "html"])
@pytest.mark.parametrize(("stored", "said"), [("spread-1.json", "ResNet"), ("diagnose-1.json", "train.py:8")])
def test_answers_of_version_1_render(stored, said, format):
    assert said in invoke("report", STORED / stored, "--format", format).output


@pytest.mark.parametrize(("name", "answer_type"), answer_types().items())
def test_the_published_schema_is_current(name, answer_type):
    published = published_path(name).read_text("utf-8")
    assert published == schema_of(name, answer_type), "run python -m mlrepromutate.cli.schemas"


def test_the_schema_accepts_reports_and_nothing_less():
    validator = jsonschema.Draft202012Validator(json.loads(published_path("run").read_bytes()))
    validator.validate(json.loads((STORED / "report-3.json").read_bytes()))
    validator.validate(json.loads(msgspec.json.encode(one_of_each())))
    assert not validator.is_valid(json.loads(edited(schema_version=2)))
    assert not validator.is_valid(json.loads(edited(mutations=[{"id": "a"}])))


def test_a_path_that_is_not_text_costs_no_report(tmp_path):
    report = scored(1, 1, path=os.fsdecode(b"/caf\xe9"))
    assert load_report(saved(report, tmp_path / "r.json")).project.path == "/caf?"


def test_a_link_is_written_through(tmp_path):
    (tmp_path / "latest.json").symlink_to("real.json")
    write_json(scored(1, 0), tmp_path / "latest.json")
    assert (tmp_path / "latest.json").is_symlink() and load_report(tmp_path / "real.json") == scored(1, 0)


def test_a_pipe_stays_a_pipe(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    check_writable(pipe, "--json-out")
    with ThreadPoolExecutor() as pool:
        read = pool.submit(load_report, pipe)
        write_json(scored(1, 0), pipe)
    assert read.result() == scored(1, 0) and stat.S_ISFIFO(pipe.stat().st_mode)


def test_stdout_that_is_appended_to_a_file_loses_nothing(tmp_path):
    script = "from mlrepromutate.reports.storage import *; write_output(b'report', Path('/dev/stdout'))"
    (tmp_path / "log").write_text("earlier ")
    with (tmp_path / "log").open("a") as log:
        subprocess.run([sys.executable, "-c", script], stdout=log, check=True)
    assert (tmp_path / "log").read_text() == "earlier report"


@pytest.mark.parametrize(
    ("name", "cause"),
    [(".", "is a folder"), ("no/r.json", "does not exist"), ("x" * 300, "too long")],
    ids=len,
)
def test_an_unwritable_path_is_refused_early(tmp_path, name, cause):
    with pytest.raises(MLReproMutateError, match=f"--json-out: .*{cause}"):
        check_writable(tmp_path / name, "--json-out")


def test_checking_a_path_leaves_nothing_behind(tmp_path):
    check_writable(tmp_path / "r.json", "--json-out")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("kind", ["diagnose", "spread"])
@pytest.mark.parametrize("command", [("ci", "--min-score", 0), ("merge", "--json-out", os.devnull)])
def test_the_answer_to_another_question_is_no_report(tmp_path, kind, command):
    (tmp_path / "other.json").write_text(json.dumps({"kind": kind, "schema_version": 1}))
    with pytest.raises(MLReproMutateError, match=rf"other\.json was written by `{kind}`"):
        invoke(*command, tmp_path / "other.json")


def test_an_unknown_kind_is_refused(tmp_path):
    (tmp_path / "other.json").write_text('{"kind": "Pod"}')
    with pytest.raises(MLReproMutateError, match=r"'Pod', is none of .*run, diagnose"):
        invoke("report", tmp_path / "other.json")


def test_a_format_that_the_kind_lacks_is_refused(tmp_path):
    with pytest.raises(MLReproMutateError, match="no latex format; choose from terminal, markdown"):
        invoke("report", STORED / "report-3.json", "--output", tmp_path / "table.tex")
    assert not (tmp_path / "table.tex").exists()


def test_history_takes_no_stored_file():
    with pytest.raises(MLReproMutateError, match="takes a project's folder"):
        invoke("history", STORED / "report-3.json")
