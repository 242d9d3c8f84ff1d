BEGIN TRANSACTION;
CREATE TABLE new_survivors (
        run INTEGER NOT NULL REFERENCES runs, candidate TEXT NOT NULL, location TEXT NOT NULL,
        operator TEXT NOT NULL, edit TEXT NOT NULL, was_killed INTEGER NOT NULL);
INSERT INTO "new_survivors" VALUES(2,'a','a.py:4','random-seed','7 -> 8',1);
CREATE TABLE runs (
        id INTEGER PRIMARY KEY, project BLOB NOT NULL, finished TEXT NOT NULL, revision TEXT,
        command TEXT NOT NULL, remark TEXT NOT NULL,
        candidates INTEGER NOT NULL, killed INTEGER NOT NULL, survived INTEGER NOT NULL, score REAL);
INSERT INTO "runs" VALUES(1,X'2F7374756479','2026-03-01T10:20:30+00:00',NULL,'python check.py','',2,2,0,1.0);
INSERT INTO "runs" VALUES(2,X'2F7374756479','2026-03-01T10:20:30+00:00',NULL,'python check.py','',2,1,1,0.5);
CREATE TABLE verdicts (
        project BLOB, candidate TEXT, survived INTEGER NOT NULL,
        PRIMARY KEY (project, candidate)) WITHOUT ROWID;
INSERT INTO "verdicts" VALUES(X'2F7374756479','a',1);
INSERT INTO "verdicts" VALUES(X'2F7374756479','b',0);
CREATE INDEX runs_of_a_project ON runs (project);
CREATE INDEX new_survivors_of_a_run ON new_survivors (run);
COMMIT;
PRAGMA user_version = 1;
