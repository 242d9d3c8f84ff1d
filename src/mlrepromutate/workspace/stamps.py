"""Which files of a tree a run wrote, told by their metadata."""

import math
import os
import stat
from pathlib import Path
from typing import NamedTuple

from mlrepromutate.sources.listing import STATE_FOLDER, is_environment

BYTECODE_FOLDER = "__pycache__"
_NO_RESULTS = {".git", ".hypothesis", ".mypy_cache", ".pytest_cache", ".ruff_cache", BYTECODE_FOLDER}


class Stamp(NamedTuple):
    mode: int
    size: int = 0
    modified_ns: int = 0
    # Moves even where a program puts the modification time back.
    changed_ns: int = 0


Stamps = dict[str, Stamp]
# None stands for an entry that is gone.
Differences = dict[str, Stamp | None]


def take_stamps(root: Path, most: float = math.inf, below: str = "") -> Stamps:
    """Every entry by relative POSIX path, parents first. Links and environments are not entered."""
    stamps: Stamps = {}
    folders = [(str(root / below), f"{below}/" if below else "")]
    while folders and len(stamps) < most:
        folder, prefix = folders.pop()
        try:
            entries = list(os.scandir(folder))
        except OSError:
            continue
        if (
            prefix
            and any(e.name in ("pyvenv.cfg", "conda-meta") for e in entries)
            and is_environment(Path(folder))
        ):
            continue
        for entry in entries:
            path = prefix + entry.name
            if _is_left_out(path):
                continue
            try:
                status = entry.stat(follow_symlinks=False)
            except OSError:
                continue
            if entry.name != BYTECODE_FOLDER:
                stamps[path] = stamp_of(status)
            if stat.S_ISDIR(status.st_mode):
                folders.append((entry.path, path + "/"))
    return stamps


def stamps_at(root: Path, path: str, most: float = math.inf) -> Stamps:
    """The part of `take_stamps(root)` that is this path or lies below it."""
    # What lies behind a folder that became a link is not part of the tree.
    if (
        _is_left_out(path)
        or not os.path.lexists(root / path)
        or (root / path).parent.resolve() != (root / path).parent
    ):
        return {}
    status = (root / path).lstat()
    own = {} if os.path.basename(path) == BYTECODE_FOLDER else {path: stamp_of(status)}
    return own | take_stamps(root, most, path) if stat.S_ISDIR(status.st_mode) else own


def _is_left_out(path: str) -> bool:
    return path == STATE_FOLDER or path.endswith(".git/objects") or _is_bytecode(path)


def stamp_of(status: os.stat_result) -> Stamp:
    if stat.S_ISDIR(status.st_mode):
        return Stamp(status.st_mode)
    return Stamp(status.st_mode, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def _is_bytecode(path: str) -> bool:
    """Not all of __pycache__: numba keeps code there that holds the values of other modules' constants."""
    return path.endswith(".pyc") and BYTECODE_FOLDER in path


def is_tool_cache(path: str) -> bool:
    return not _NO_RESULTS.isdisjoint(path.split("/"))


def is_mere_copy(stamp: Stamp, original: Path) -> bool:
    """An overlay copies a file as soon as it is opened for writing, as SQLite does even to read."""
    try:
        status = original.stat()
    except OSError:
        return False
    return (stamp.size, stamp.modified_ns) == (status.st_size, status.st_mtime_ns)
