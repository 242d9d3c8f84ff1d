import hashlib
import os
import tarfile

import pytest
from msgspec.structs import replace
from support import SEEDED

import mlrepromutate
from corpus import fetch, results, running, tables
from corpus.manifest import CASES, FOLDER, Case
from mlrepromutate.model.errors import MLReproMutateError
from mlrepromutate.model.report import Outcome


@pytest.fixture
def indexed(project, monkeypatch):
    """A case whose source distribution lies in an index on disk."""
    archive = project.elsewhere / "study-1.tar.gz"
    with tarfile.open(archive, "w:gz") as tar:
        tar.add(project.write(SEEDED).root, "study-1")
    digest = hashlib.sha256(archive.read_bytes()).hexdigest()
    (project.elsewhere / "page").write_text(f'<a href="{archive.as_uri()}#sha256={digest}">study</a>')
    real = fetch.urlopen
    page = (project.elsewhere / "page").as_uri()
    monkeypatch.setattr(fetch, "urlopen", lambda url, timeout: real(url if url.startswith("file:") else page))
    monkeypatch.setattr(fetch, "CACHE", project.temp)
    return Case("study", "study", "1", digest, "python strict.py")


def test_a_release_is_unpacked_once(project, indexed):
    root = fetch.unpacked(indexed)
    (project.elsewhere / "study-1.tar.gz").unlink()
    assert fetch.unpacked(indexed) == root and sorted(os.listdir(root)) == sorted(SEEDED)


def test_a_download_with_another_hash_is_refused(project, indexed):
    (project.elsewhere / "study-1.tar.gz").write_bytes(b"tampered")
    with pytest.raises(MLReproMutateError, match="another hash"):
        fetch.unpacked(indexed)
    assert not (project.temp / "study-1").exists()


def test_a_case_runs_once_and_disagreements_are_named(project, monkeypatch):
    project.write({**SEEDED, "idle.py": "import random\nrandom.seed(1)\n"})
    case = Case("study", "study", "1", "", "python strict.py", published={"random-seed": {"killed": 1}})
    monkeypatch.setitem(CASES, "study", case)
    monkeypatch.setitem(results.PUBLISHED_LINES, "study", {"random-seed": {"model.py": [4]}})
    monkeypatch.setattr(running, "prepare", lambda _: fetch.Prepared(project.root, case.command, {}))
    result = running.run_case("study", project.temp, differential=True, sample=None, seed=0)
    assert result.counts["random-seed"] == {"killed": 1, "unexecuted": 1}
    assert (result.published, result.plain) == (results.Comparison(1, ()), results.Comparison(2, ()))

    (project.root / "strict.py").unlink()
    assert running.run_case("study", project.temp, differential=True, sample=None, seed=0) == result

    report = mlrepromutate.load_report(project.temp / "study.json")
    wrong = replace(report, mutations=tuple(replace(m, outcome=Outcome.SURVIVED) for m in report.mutations))
    assert "{'survived': 1}" in results.against_published(case, wrong).disagreements[0]
    assert "model.py:4: survived, but killed" in results.against_plain(wrong, report).disagreements[0]


def test_the_page_shows_the_stored_results():
    assert tables.PAGE.read_text("utf-8") == tables.page()
    assert tables.TABLES.read_text("utf-8") == tables.full_tables()


@pytest.mark.parametrize("name", CASES)
def test_stored_results_are_small_and_free_of_local_paths(name):
    stored = (FOLDER / "results" / f"{name}.json").read_text()
    assert len(stored) < 30_000 and '"/' not in stored and results.load(name).counts


@pytest.mark.heavy
def test_a_real_case_agrees_with_the_published_tool(tmp_path):
    result = running.run_case("rrcf", tmp_path, differential=False, sample=None, seed=0)
    assert result.published == results.Comparison(1, ())
