"""Past runs, in a SQLite file in the user's cache folder."""

import os
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import platformdirs

from mlrepromutate.model.errors import MLReproMutateError
from mlrepromutate.model.listings import NewSurvivor, PastRun
from mlrepromutate.model.report import Outcome, Report
from mlrepromutate.model.text import one_line
from mlrepromutate.reports.detection import edit_text

HISTORY_VERSION = 1
_TABLES = (
    """CREATE TABLE runs (
        id INTEGER PRIMARY KEY, project BLOB NOT NULL, finished TEXT NOT NULL, revision TEXT,
        command TEXT NOT NULL, remark TEXT NOT NULL,
        candidates INTEGER NOT NULL, killed INTEGER NOT NULL, survived INTEGER NOT NULL, score REAL)""",
    "CREATE INDEX runs_of_a_project ON runs (project)",
    # The latest verdict on each candidate, so that a run of a few candidates hides nothing from the next.
    """CREATE TABLE verdicts (
        project BLOB, candidate TEXT, survived INTEGER NOT NULL,
        PRIMARY KEY (project, candidate)) WITHOUT ROWID""",
    """CREATE TABLE new_survivors (
        run INTEGER NOT NULL REFERENCES runs, candidate TEXT NOT NULL, location TEXT NOT NULL,
        operator TEXT NOT NULL, edit TEXT NOT NULL, was_killed INTEGER NOT NULL)""",
    "CREATE INDEX new_survivors_of_a_run ON new_survivors (run)",
    f"PRAGMA user_version = {HISTORY_VERSION}",
)


def history_path() -> Path:
    return platformdirs.user_cache_path("mlrepromutate") / "history.sqlite"


def record_run(report: Report) -> None:
    """Never raises: a history that cannot be written is not worth a failed run."""
    with suppress(Exception):
        history_path().parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(history_path(), timeout=3, isolation_level=None)) as database:
            database.execute("BEGIN IMMEDIATE")
            if not _has_tables(database):
                for statement in _TABLES:
                    database.execute(statement)
            _insert(database, report)
            database.execute("COMMIT")


def _insert(database: sqlite3.Connection, report: Report) -> None:
    project, summary = _key(report.project.path), report.summary
    run = database.execute(
        "INSERT INTO runs VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (
            *(project, report.generated_at_utc, report.project.git_revision),
            *(one_line(report.validation.command, 1000), _remark(report), summary.candidates),
            *(summary.outcomes["killed"], summary.outcomes["survived"], summary.score),
        ),
    ).lastrowid
    before = dict(database.execute("SELECT candidate, survived FROM verdicts WHERE project = ?", [project]))
    for m in report.mutations:
        survived = m.outcome is Outcome.SURVIVED
        if survived or m.outcome is Outcome.KILLED:
            database.execute("INSERT OR REPLACE INTO verdicts VALUES (?, ?, ?)", (project, m.id, survived))
        if survived and before and not before.get(m.id):
            row = (run, m.id, one_line(m.location), m.operator, edit_text(m), m.id in before)
            database.execute("INSERT INTO new_survivors VALUES (?, ?, ?, ?, ?, ?)", row)


def _remark(report: Report) -> str:
    if report.baseline_failure is not None:
        return "baseline failed"
    if not report.complete:
        return "incomplete"
    return f"shard {report.shard.index}/{report.shard.count}" if report.shard else ""


def past_runs(project: Path, limit: int) -> list[PastRun]:
    """The latest runs, oldest first."""
    path = history_path()
    if not path.exists():
        return []
    try:
        with closing(sqlite3.connect(path)) as database:
            if not _has_tables(database):
                return []
            query = "SELECT * FROM runs WHERE project = ? ORDER BY id DESC LIMIT ?"
            rows = database.execute(query, (_key(project), limit)).fetchall()
            return [PastRun(*row[2:], _new_survivors(database, row[0])) for row in reversed(rows)]  # type: ignore[call-arg]
    except sqlite3.Error as error:
        raise MLReproMutateError(
            f"cannot read the history {path}: {error}; delete it to start anew"
        ) from None


def _new_survivors(database: sqlite3.Connection, run: int) -> tuple[NewSurvivor, ...]:
    query = "SELECT * FROM new_survivors WHERE run = ? ORDER BY was_killed DESC, rowid"
    return tuple(NewSurvivor(*row[1:]) for row in database.execute(query, [run]))


def _has_tables(database: sqlite3.Connection) -> bool:
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if version > HISTORY_VERSION:
        raise MLReproMutateError(
            f"the history {history_path()} has version {version}, "
            f"which is newer than {HISTORY_VERSION}; upgrade mlrepromutate"
        )
    return bool(version)


def _key(project: str | Path) -> bytes:
    return os.fsencode(os.path.realpath(project))
