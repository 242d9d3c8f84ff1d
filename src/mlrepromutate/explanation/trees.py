"""The project's files as they are now and as each commit has them, as far as `why` may change them."""

from collections.abc import Collection
from functools import lru_cache

from mlrepromutate.engine.job import Job
from mlrepromutate.results.paths import GUARD_FILE
from mlrepromutate.sources.history import GitHistory, Tree

# A commit's hash, or None for the files as they are now.
Revision = str | None


class Trees:
    def __init__(self, job: Job, history: GitHistory, read: Collection[str]) -> None:
        """Of the untracked files, only those in `read` count as uncommitted work."""
        self.history, self._job = history, job
        self.head = history.commit_named("HEAD") or ""
        tracked, untracked = history.working_tree() if self.head else ({}, set())
        self.today = self._own(tracked | self._on_disk(untracked & set(read)))
        # Today's files that stand in where a commit has none, as a data set that git did not hold then.
        self._filling: Tree = {}
        self._of_commit = lru_cache(maxsize=16)(self._read_commit)

    def at(self, revision: Revision) -> Tree:
        return self.today if revision is None else self._filling | self._of_commit(revision)

    def fill_in(self, paths: Collection[str]) -> None:
        self._filling |= {path: self.today[path] for path in paths}

    def revision_of(self, revision: Revision) -> Revision:
        """Where nothing is uncommitted, the files as they are now are the last commit."""
        return self.head if revision is None and self.at(self.head) == self.today else revision

    def _read_commit(self, commit: str) -> Tree:
        tree = self._own(self.history.tree(commit))
        # A file that git has stopped tracking is still part of today's project.
        untracked_since = self._on_disk(tree.keys() - self.today.keys())
        self.today |= untracked_since
        self.fill_in(untracked_since)
        return tree

    def _on_disk(self, paths: Collection[str]) -> Tree:
        return {path: version for path in paths if (version := self.history.on_disk(path))}

    def _own(self, tree: Tree) -> Tree:
        options = self._job.options
        left_alone = tuple(f"{path}/" for path in (GUARD_FILE, *options.exclude, *options.link))
        return {
            path: version
            for path, version in tree.items()
            if not (f"{path}/".startswith(left_alone) or self._job.is_own_output(path))
        }
