"""Tells a file that a run added to, as to a log or a list in JSON, from one that it wrote anew."""

import json
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from mlrepromutate.workspace.run_folder import Folder

_COMPARED_BYTES = 1 << 16
_MOST_JSON_BYTES = 4_000_000
_MOST_JSON_FILES = 20


class Before(NamedTuple):
    """A file as it was before a run."""

    size: int
    head: bytes
    # The content of a JSON file, which is written anew even where it only gains an entry.
    data: object = None


def files_before(root: Folder, paths: Iterable[str]) -> dict[str, Before]:
    paths = sorted(paths, key=lambda path: (path.count("/"), path))
    parsed = [path for path in paths if path.endswith(".json")][:_MOST_JSON_FILES]
    return {path: _state(root / path, path in parsed) for path in paths}


def grown_files(root: Folder, earlier: Mapping[str, Before], known: Collection[str]) -> dict[str, Before]:
    """Those that a run added to. The `known` ones have been seen to grow before."""
    grown = {}
    for path, before in earlier.items():
        now = _state(root / path, before.data is not None)
        if before.data is not None and now.data is not None:
            if new_part(before.data, now.data) != now.data:
                grown[path] = before
        elif _has_more_bytes(before, now, path in known):
            grown[path] = before._replace(data=None)
    return grown


def new_part(old: object, new: object) -> object:
    """`new` without the entries that its lists, or its mapping of runs, had in `old` already."""
    if isinstance(old, list) and isinstance(new, list) and 0 < len(old) < len(new):
        if _same(new[: len(old)], old):
            return new[len(old) :]
        if _same(new[-len(old) :], old):
            return new[: -len(old)]
    if isinstance(old, dict) and isinstance(new, dict):
        if old.keys() < new.keys() and all(_same(new[key], old[key]) for key in old):
            return {key: value for key, value in new.items() if key not in old}
        return {key: new_part(old.get(key), value) for key, value in new.items()}
    return new


def _same(one: object, other: object) -> bool:
    """As text, since NaN equals nothing."""
    return repr(one) == repr(other)


def _state(file: Path, is_json: bool) -> Before:
    state = Before(0, b"")
    with suppress(OSError, ValueError, RecursionError), file.open("rb") as opened:
        state = Before(file.stat().st_size, opened.read(_COMPARED_BYTES))
        if is_json and state.size <= _MOST_JSON_BYTES:
            return state._replace(data=json.loads(state.head + opened.read()))
    return state


def _has_more_bytes(before: Before, now: Before, is_known: bool) -> bool:
    if not (before.size and now.size >= before.size and now.head.startswith(before.head)):
        return False
    if is_known:
        return True
    # Where only the heads are compared, a few more bytes may be a longer time in a rewritten file.
    margin = 100 if len(before.head) < before.size else 0
    return now.size > before.size + margin and b"\n" in before.head
