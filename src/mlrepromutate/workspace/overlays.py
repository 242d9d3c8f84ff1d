"""Catches writes: each run has a mount namespace of its own, in which overlays lie on the real files."""

import os
import shutil
import stat
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

from mlrepromutate.workspace.containment import Boundary, Containment, is_within
from mlrepromutate.workspace.mounts import ROOT, Mount
from mlrepromutate.workspace.scratch import Trash
from mlrepromutate.workspace.stamps import Stamp, Stamps, is_mere_copy, take_stamps

_CAP_SYS_ADMIN = 21


class Overlays(Containment):
    """The project's overlay has `project_layers`: the one that takes the writes, then those below it."""

    def __init__(
        self, boundary: Boundary, folder: Path, mounts: Sequence[Mount], likely: Sequence[Path]
    ) -> None:
        super().__init__(boundary, folder / "outside")
        self._mounts, self._stage, self._work = mounts, folder / "stage", folder / "work"
        self.project_layers = [folder / "project", boundary.project]
        self._made_ahead = [place for place in likely if self._has_foreign_parent(place)]
        self._stand_ins = {mount.path for mount in mounts if mount.kind == "stand-in"}
        self._trash = Trash(folder / "trash")
        self._at_reset: Stamps = {}
        # The project is a mount, and may be a folder of a larger repository.
        self.variables["GIT_DISCOVERY_ACROSS_FILESYSTEM"] = "1"

    def reset(self) -> None:
        self._trash.throw_away(self.folder)
        self._stage.mkdir(parents=True, exist_ok=True)
        for folder in self._folders:
            os.mkdir(folder)
        for kind, path in self._files:
            self._place_file(path, is_copy=kind == "copy")
        for folder, mode in self._folders.items():
            os.chmod(folder, mode)
        self._at_reset = take_stamps(self.folder)

    def prepare(self) -> list[str]:
        self._trash.throw_away(self._work)
        self._work.mkdir()
        return self._enclosing(self._plan)

    def close(self) -> None:
        self._trash.close()

    def caught(self) -> dict[Path, Stamp]:
        return {
            ROOT / path: stamp
            for path, stamp in take_stamps(self.folder).items()
            if stamp != self._at_reset.get(path) and not is_mere_copy(stamp, ROOT / path)
        }

    def refuses(self, real: Path) -> bool:
        kind, top = [mount for mount in self._mounts if real.is_relative_to(mount.path)][-1]
        below = [place for place in (real, *real.parents) if top in place.parents and os.path.exists(place)]
        to_copy = [place for place in below if not os.path.lexists(self.stored(place))]
        return kind == "read-only" or (kind == "overlay" and any(is_foreign(p.stat()) for p in to_copy))

    @cached_property
    def _plan(self) -> dict[str, object]:
        return {
            "stage": str(self._stage),
            "work": str(self._work),
            "mounts": [self._described(mount) for mount in self._mounts if mount.kind != "copy"],
            "required": ["/", str(self.boundary.project)],
        }

    @cached_property
    def _folders(self) -> dict[Path, int]:
        """The folders that must be there before a run, parents first, each with its mode."""
        needed = {ROOT, *self._made_ahead}
        for kind, path in self._mounts:
            takes_writes = kind in ("overlay", "stand-in") and path != self.boundary.project
            if (takes_writes or path.parent in self._stand_ins) and kind != "copy" and os.path.isdir(path):
                needed.add(path)
        needed |= {parent for folder in needed for parent in folder.parents}
        return {self.stored(folder): _mode_for_this_user(folder) for folder in sorted(needed)}

    @cached_property
    def _files(self) -> list[Mount]:
        """The entries of stand-ins that are no folders."""
        entries = (mount for mount in self._mounts if mount.path.parent in self._stand_ins)
        return [mount for mount in entries if self.stored(mount.path) not in self._folders]

    def _described(self, mount: Mount) -> tuple[str, str, list[str]]:
        """As probe/enclosure.py reads it: what to do, where, and from which folders."""
        kind, path = mount
        if kind == "stand-in":
            return "real", str(path), [str(self.stored(path))]
        if kind == "overlay" and path == self.boundary.project:
            return kind, str(path), list(map(str, self.project_layers))
        if kind == "overlay":
            return kind, str(path), [str(self.stored(path)), str(path)]
        return kind, str(path), [str(path)]

    def _place_file(self, path: Path, *, is_copy: bool) -> None:
        with suppress(FileNotFoundError):
            if is_copy:
                shutil.copy2(path, self.stored(path), follow_symlinks=False)
            elif os.path.lexists(path):
                self.stored(path).touch()

    def _has_foreign_parent(self, place: Path) -> bool:
        """Before a write the kernel copies the folders on its way, and it can copy only the user's own."""
        if is_within(place, [self.boundary.project]) or self.boundary.allows(place):
            return False
        try:
            return any(is_foreign(folder.stat()) for folder in (place, *place.parents))
        except FileNotFoundError:
            return False  # Another program has removed it meanwhile.


def is_foreign(status: os.stat_result) -> bool:
    """Whether a file's owner or group has no name in the user namespace of a run."""
    return not _may_mount() and (status.st_uid, status.st_gid) != (os.geteuid(), os.getegid())


@cache
def _may_mount() -> bool:
    fields = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return bool(int(fields["CapEff"], 16) >> _CAP_SYS_ADMIN & 1)


def _mode_for_this_user(folder: Path) -> int:
    """The copy of a folder belongs to the user, who is to have the rights that the original gives them."""
    mode = stat.S_IRWXU
    with suppress(FileNotFoundError):
        mode |= stat.S_IMODE(folder.stat().st_mode)
    return mode if os.access(folder, os.W_OK) else mode & ~stat.S_IWUSR
