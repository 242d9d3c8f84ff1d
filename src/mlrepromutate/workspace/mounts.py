"""Decides what to mount where, so that a run sees every file and can change none."""

import os
import stat
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

import psutil

from mlrepromutate.workspace.containment import Boundary, is_within, real_path

ROOT = Path("/")
# These hold devices, sockets and the kernel's own files.
SYSTEM_FOLDERS = (Path("/dev"), Path("/proc"), Path("/sys"), Path("/run"))
INSTALLED_SYSTEM = (Path("/boot"), Path("/etc"), Path("/usr"))
_REMOVABLE_DISKS, _SHARED_MEMORY = Path("/run/media"), Path("/dev/shm")
# Each entry of a folder with mounts below it may cost a mount in every run.
_MOST_ENTRIES, _MOST_ENTRIES_NEAR_THE_USER = 32, 400
_MOST_COPIED_BYTES = 1 << 20


class Mount(NamedTuple):
    """What a run finds at a path.

    - real: the real files.
    - read-only: the real files, which cannot be written.
    - overlay: the real files, with writes caught in a folder on disk.
    - memory: the same, with writes caught in memory.
    - stand-in: a new folder. The kernel makes no overlay of a folder with mounts below it, so the entries of
      such a folder are mounted or copied into this one by one.
    - copy: no mount, but a copy of a link or a small file in a stand-in.
    """

    kind: Literal["real", "read-only", "overlay", "memory", "stand-in", "copy"]
    path: Path


def mount_points() -> set[Path]:
    return {Path(mount.mountpoint) for mount in psutil.disk_partitions(all=True)}


def planned_mounts(boundary: Boundary, likely: Collection[Path]) -> list[Mount]:
    """Each comes after those that it lies in. The project is always a mount of its own."""
    planner = _Planner(boundary, likely)
    mounts = list(planner.cover(ROOT))
    if os.path.isdir(_REMOVABLE_DISKS):
        mounts += planner.cover(_REMOVABLE_DISKS)
    if os.path.isdir(_SHARED_MEMORY) and not boundary.allows(_SHARED_MEMORY):
        mounts.append(Mount("memory", _SHARED_MEMORY))
    if boundary.project not in boundary.writable:
        mounts.append(Mount("overlay", boundary.project))
    # No connection to a socket can be made through an overlay.
    mounts += [Mount("real", path) for path in (*boundary.writable, *SYSTEM_FOLDERS, *_sockets())]
    return sorted(dict.fromkeys(mounts), key=lambda mount: len(mount.path.parts))


class _Planner:
    def __init__(self, boundary: Boundary, likely: Collection[Path]) -> None:
        self._boundary, self._mount_points = boundary, mount_points()
        self._above_mounts = {parent for point in self._mount_points for parent in point.parents}
        self._near_the_user = {folder for place in likely for folder in (place, *place.parents)}

    def cover(self, folder: Path) -> Iterator[Mount]:
        if self._boundary.allows(folder) or folder in SYSTEM_FOLDERS:
            yield Mount("real", folder)
        elif folder == self._boundary.project or not os.access(folder, os.R_OK | os.X_OK):
            yield Mount("read-only", folder)
        elif folder in self._above_mounts:
            yield from self._cover_entries(folder)
        elif os.statvfs(folder).f_flag & os.ST_RDONLY or self._holds_nothing_of_the_users(folder):
            yield Mount("read-only", folder)
        elif self._is_empty_and_unlikely(folder):
            yield Mount("stand-in", folder)
        else:
            yield Mount("overlay", folder)

    def _holds_nothing_of_the_users(self, folder: Path) -> bool:
        is_the_systems = folder in INSTALLED_SYSTEM and not os.access(folder, os.W_OK)
        return is_the_systems and folder not in self._near_the_user

    def _is_empty_and_unlikely(self, folder: Path) -> bool:
        """A stand-in is cheaper than an overlay, but does not show what is put into the real folder later."""
        with os.scandir(folder) as entries:
            return folder.parent == ROOT and folder not in self._near_the_user and not any(entries)

    def _cover_entries(self, folder: Path) -> Iterator[Mount]:
        entries = sorted(folder.iterdir())
        most = _MOST_ENTRIES_NEAR_THE_USER if folder in self._near_the_user else _MOST_ENTRIES
        has_stand_in = len(entries) <= most and os.access(folder, os.W_OK)
        yield Mount("stand-in" if has_stand_in else "read-only", folder)
        if len(entries) > most:
            entries = [entry for entry in entries if entry in self._near_the_user]
        for entry in entries:
            with suppress(OSError):
                status = entry.lstat()
                if stat.S_ISDIR(status.st_mode):
                    yield from self.cover(entry)
                elif has_stand_in:
                    yield Mount("copy" if _is_copied(entry, status) else "read-only", entry)


def _is_copied(entry: Path, status: os.stat_result) -> bool:
    is_small_file = stat.S_ISREG(status.st_mode) and status.st_size <= _MOST_COPIED_BYTES
    return stat.S_ISLNK(status.st_mode) or (is_small_file and os.access(entry, os.R_OK))


def _sockets() -> list[Path]:
    """Those on which a program listens, such as a database or an ssh agent."""
    lines = os.fsdecode(Path("/proc/net/unix").read_bytes()).splitlines()
    names = {line.split(maxsplit=7)[-1] for line in lines}
    paths = {real_path(name) for name in names if name.startswith("/") and os.path.exists(name)}
    return sorted(path for path in paths if path.is_socket() and not is_within(path, SYSTEM_FOLDERS))
