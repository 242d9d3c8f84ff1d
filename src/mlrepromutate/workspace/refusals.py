"""Refuses writes, where they cannot be caught: with Landlock on Linux, and sandbox-exec on macOS.

So that ordinary programs still run, they get mirrors of the home folder, of cache and config folders, and of
the project's parents. A mirror is a folder of links to the real entries: they can be read, and new entries
can be made beside them.
"""

import json
import os
import re
import stat
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from mlrepromutate.workspace.containment import Boundary, Containment, is_within, real_path
from mlrepromutate.workspace.scratch import remove
from mlrepromutate.workspace.stamps import Stamp, stamp_of

_MIRRORED_PARENTS = 3
# Of more entries than this, folders are linked first.
_MOST_ENTRIES = 50_000
_IN_THE_HOME_FOLDER = (".cache", ".config", ".local/share", ".local/state", "Library/Caches")
# `mamba run` and `micromamba run` do not start unless they can take a lock there.
_MAMBAS_LOCKS = ("~/.cache/mamba/proc", "$XDG_CACHE_HOME/mamba/proc", "~/.mamba/proc")
# The variables that tell libraries where to keep their caches and settings.
PLACES_OF_LIBRARIES = re.compile(r"XDG_\w+_HOME|\w*(CACHE|CONFIG)_?(DIR|HOME|PATH|ROOT)")
_SYSTEM_FOLDERS = (Path("/dev"), Path("/proc"))


class Refusals(Containment):
    has_mirrors = True

    def __init__(self, boundary: Boundary, folder: Path, *, is_enforced: bool = True) -> None:
        """The copy of the project stands at `stored(project)`, unless runs are made in place."""
        super().__init__(boundary, folder)
        self._is_enforced = is_enforced
        self._is_in_place = boundary.project in boundary.writable
        self._mirrored: set[Path] = set()
        # By each folder on the way to a mirror, its entries, and for each link among them where it leads.
        self._entries: dict[Path, dict[str, Path | None]] = {}
        for name, value in os.environ.items():
            names_a_place = name == "HOME" or PLACES_OF_LIBRARIES.fullmatch(name)
            if names_a_place and os.path.isabs(value) and self._mirror(value):
                self.variables[name] = str(self.stored(real_path(value)))
        for name in _IN_THE_HOME_FOLDER:
            if os.path.isdir(real_path(f"~/{name}")):
                self._mirror(f"~/{name}")
        for place in map(os.path.expandvars, _MAMBAS_LOCKS):
            if os.path.isdir(real_path(place)):
                self._mirror(place)
        # `uv run` does not start with a cache that it cannot write.
        self.variables["UV_NO_CACHE"] = "1"
        if not self._is_in_place:
            self._mirrored.update(mirrored_parents(boundary.project))

    def reset(self) -> None:
        self._entries = self._entries or self._listed_entries()
        for folder, entries in sorted(self._entries.items()):
            self.stored(folder).mkdir(parents=True, exist_ok=True)
            _restore_links(self.stored(folder), entries)

    def prepare(self) -> list[str]:
        writable = [str(path) for path in (*self.boundary.writable, *_SYSTEM_FOLDERS)]
        if not self._is_enforced:
            return []
        if sys.platform == "darwin":
            return ["/usr/bin/sandbox-exec", "-p", seatbelt_profile(writable)]
        return self._enclosing({"writable": writable})

    def caught(self) -> dict[Path, Stamp]:
        return dict(self._files_in(Path(self.boundary.project.anchor)))

    def refuses(self, real: Path) -> bool:
        return self._is_enforced and not (self.boundary.allows(real) or is_within(real, _SYSTEM_FOLDERS))

    def _mirror(self, place: str) -> bool:
        real = real_path(place)
        if is_within(real, [self.boundary.project, *self.boundary.writable]) or os.path.isfile(real):
            return False
        self._mirrored.add(real)
        return True

    def _listed_entries(self) -> dict[Path, dict[str, Path | None]]:
        own = set(self._mirrored) if self._is_in_place else {*self._mirrored, self.boundary.project}
        own |= {parent for place in own for parent in place.parents}
        listed: dict[Path, dict[str, Path | None]] = {}
        for folder in own - {self.boundary.project}:
            entries = listed[folder] = {place.name: None for place in own if place.parent == folder}
            if not is_within(folder, self._mirrored):
                continue
            with suppress(OSError):
                found = sorted(os.scandir(folder), key=lambda entry: entry.is_file(follow_symlinks=False))
                for entry in found[:_MOST_ENTRIES]:
                    entries.setdefault(entry.name, self._destination(entry, own))
            # The sandbox keeps a private repository there.
            if ".git" in entries and folder in self.boundary.project.parents and not self._is_in_place:
                entries[".git"] = None
        return listed

    def _destination(self, entry: os.DirEntry[str], own: set[Path]) -> Path:
        """A link to the project, or to a folder with a mirror, leads to the copy."""
        if not entry.is_symlink():
            return Path(entry.path)
        real = real_path(entry.path)
        is_in_the_copy = not self._is_in_place and is_within(real, [self.boundary.project])
        return self.stored(real) if is_in_the_copy or real in own & self._mirrored else Path(entry.path)

    def _files_in(self, folder: Path) -> Iterator[tuple[Path, Stamp]]:
        with suppress(OSError):
            for entry in list(os.scandir(self.stored(folder))):
                if entry.is_symlink() or entry.name == ".git" or folder / entry.name == self.boundary.project:
                    continue
                status = entry.stat()
                if stat.S_ISDIR(status.st_mode):
                    yield from self._files_in(folder / entry.name)
                else:
                    yield folder / entry.name, stamp_of(status)


def mirrored_parents(project: Path) -> list[Path]:
    """So `../data` leads where it did. They reach up to the repository that the project is a folder of."""
    parents = list(project.parents)[:-1]
    repository = outer_repository(project)
    depth = parents.index(repository.parent) + 1 if repository else 0
    return parents[: max(_MIRRORED_PARENTS, depth)]


def outer_repository(project: Path) -> Path | None:
    if (project / ".git").exists():
        return None
    return next(
        (parent / ".git" for parent in list(project.parents)[:-1] if (parent / ".git").exists()), None
    )


def seatbelt_profile(writable: list[str]) -> str:
    """In the language of sandbox-exec, where the last rule that matches decides."""
    places = " ".join(f"(subpath {json.dumps(path, ensure_ascii=False)})" for path in writable)
    return f"(version 1) (allow default) (deny file-write*) (allow file-write* {places})"


def _restore_links(folder: Path, entries: dict[str, Path | None]) -> None:
    """A run may have added to the folder, and the probe puts a real one in the place of a link."""
    kept = set()
    for entry in list(os.scandir(folder)):
        destination = entries.get(entry.name)
        is_own = entry.name in entries and destination is None and not entry.is_symlink()
        if is_own or (entry.is_symlink() and os.readlink(entry) == str(destination)):
            kept.add(entry.name)
        else:
            remove(Path(entry.path))
    for name in entries.keys() - kept:
        if (destination := entries[name]) is not None:
            (folder / name).symlink_to(destination)
