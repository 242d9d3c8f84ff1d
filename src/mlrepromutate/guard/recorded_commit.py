"""Finds the commit whose files a guard was recorded with."""

import hashlib
from contextlib import suppress

import msgspec

from mlrepromutate.guard.guard_file import Guard
from mlrepromutate.results.paths import GUARD_FILE
from mlrepromutate.sources.decoding import decode
from mlrepromutate.sources.history import GitHistory, Tree, Unavailable

_MOST_COMMITS_COMPARED = 200


def recorded_commit(history: GitHistory, name: str, guard: Guard) -> str | None:
    """The one that brought these results. None without git.

    A guard may be committed together with a later edit, or not at all. Then it is an earlier commit
    whose files have the recorded digests.
    """
    brought = history.commit_named("HEAD")
    if brought is None:
        return None
    for commit in history.commits_of(GUARD_FILE):
        if _results_at(history, commit, name) != guard.results:
            break
        brought = commit
    digests = guard.recorded_with.files
    before = history.touching(history.main_line(brought), digests)[-_MOST_COMMITS_COMPARED:]
    tracked = {path: digests[path] for path in digests.keys() & history.tree(brought).keys()}
    checked_out = history.commit_named(guard.recorded_with.commit or brought) or brought
    likeliest = [brought, checked_out, *reversed(before)]
    matching = (commit for commit in likeliest if _has(history.tree(commit), tracked))
    return next(matching, brought)


def _results_at(history: GitHistory, commit: str, name: str) -> object:
    with suppress(ValueError, KeyError, TypeError):
        stored = decode(GUARD_FILE, history.content_at(commit, GUARD_FILE) or b"")
        return msgspec.json.decode(stored.text)["guards"][name]["results"]
    return None


def _has(tree: Tree, digests: dict[str, str]) -> bool:
    with suppress(KeyError, Unavailable):
        return all(
            hashlib.sha256(tree[path].read()).hexdigest().startswith(digests[path]) for path in digests
        )
    return False
