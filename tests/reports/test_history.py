import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from sample_reports import invoke, mutation, report_of, scored

from mlrepromutate.model.errors import MLReproMutateError
from mlrepromutate.reports.history import history_path, past_runs, record_run


def newly_survived(project):
    return [[(new.id, new.was_killed) for new in run.new_survivors] for run in past_runs(project, 20)]


def execute(script):
    history_path().parent.mkdir(exist_ok=True)
    with closing(sqlite3.connect(history_path())) as database:
        database.executescript(script)


def test_history_shows_the_score_over_time_and_what_newly_survived(tmp_path):
    record_run(report_of(mutation("a", "killed"), mutation("b"), path=tmp_path))
    record_run(scored(9, 1, path=tmp_path / "another"))
    record_run(report_of(mutation("a"), mutation("b"), mutation("c"), path=tmp_path, command="it's; --"))
    _, first, second, *new = invoke("history", tmp_path).output.splitlines()
    assert "50% DANGEROUS" in first and " 0% DANGEROUS" in second and "it's; --" in second
    assert [line.split()[2] for line in new] == ["a.py:4", "c.py:4"]
    assert "was killed" in new[0] and "new candidate" in new[1]


def test_a_partial_run_makes_no_old_survivor_new(tmp_path):
    record_run(report_of(mutation("a"), mutation("b"), mutation("c", "killed"), path=tmp_path))
    record_run(report_of(mutation("a", "timeout"), path=tmp_path, planned=3))
    record_run(report_of(mutation("a"), mutation("b"), mutation("c"), path=tmp_path))
    assert newly_survived(tmp_path) == [[], [], [("c", True)]]
    assert "(incomplete)" in invoke("history", tmp_path, "--limit", 2).output.splitlines()[1]


def test_runs_that_end_together_are_all_kept(tmp_path):
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(record_run, [scored(n, 1, path=tmp_path) for n in range(6)]))
    assert sorted(run.killed for run in past_runs(tmp_path, 20)) == list(range(6))


def test_without_runs_it_says_so(tmp_path):
    assert "No runs" in invoke("history", tmp_path).output
    with pytest.raises(MLReproMutateError, match="does not exist"):
        invoke("history", tmp_path / "typo")


def test_a_cache_that_cannot_be_written_fails_no_run(tmp_path):
    history_path().parent.write_text("a file in the folder's place")
    record_run(scored(1, 1, path=tmp_path))
    assert past_runs(tmp_path, 20) == []


@pytest.mark.parametrize("cause", ["not a database", "newer than 1"])
def test_a_damaged_or_newer_history_is_left_alone_and_named(tmp_path, cause):
    execute("PRAGMA user_version = 2")
    if cause == "not a database":
        history_path().write_bytes(b"damaged" * 100)
    before = history_path().read_bytes()
    record_run(scored(1, 1, path=tmp_path))
    assert history_path().read_bytes() == before
    with pytest.raises(MLReproMutateError, match=f"history.sqlite.*{cause}"):
        invoke("history", tmp_path)


def test_a_history_of_version_1_is_read_and_continued():
    execute((Path(__file__).parent / "stored" / "history-1.sql").read_text())
    record_run(report_of(mutation("a"), mutation("b"), path="/study"))
    assert [run.score for run in past_runs(Path("/study"), 20)] == [1, 0.5, 0]
    assert newly_survived(Path("/study")) == [[], [("a", True)], [("b", True)]]
