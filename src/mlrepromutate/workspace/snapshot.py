"""The project as it was at the start, as far as that is cheap to keep. Overlays lay it on the real one.

So the user may edit code while runs go on. Data is not copied, and a change to it is noticed instead.
"""

import os
import shutil
import stat
from collections import deque
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from mlrepromutate.sources.listing import STATE_FOLDER, is_environment, suffix_of
from mlrepromutate.workspace.scratch import remove
from mlrepromutate.workspace.stamps import BYTECODE_FOLDER, Stamps, is_tool_cache, stamp_of

_MOST_ENTRIES, _MOST_ENTRIES_OF_A_FOLDER = 10_000, 1000
_MOST_COPIES, _MOST_COPIES_OF_ANY_KIND = 1000, 100
_MOST_BYTES_OF_A_COPY, _MOST_COPIED_BYTES = 2_000_000, 50_000_000
_MOST_WATCHED_FILES = 500
_CODE_AND_CONFIGS = (".py", ".ipynb", ".sh", ".yaml", ".yml", ".toml", ".cfg", ".ini", ".gin")

Listing = dict[str, os.stat_result]


def list_the_top(project: Path, left_out: Collection[str]) -> Listing:
    """The entries nearest to the top, by relative path. Of a crowded folder, only the first are listed."""
    listing: Listing = {}
    folders = deque([""])
    while folders and len(listing) < _MOST_ENTRIES:
        prefix = folders.popleft()
        with suppress(OSError), os.scandir(project / prefix) as entries:
            for _, entry in zip(range(_MOST_ENTRIES_OF_A_FOLDER), entries, strict=False):
                path = prefix + entry.name
                if path in left_out or path == STATE_FOLDER:
                    continue
                listing[path] = entry.stat(follow_symlinks=False)
                is_folder = stat.S_ISDIR(listing[path].st_mode)
                if is_folder and entry.name != ".git" and not is_environment(project / path):
                    folders.append(f"{path}/")
    return listing


def code_and_configs(listing: Listing) -> list[str]:
    files = (path for path, status in listing.items() if stat.S_ISREG(status.st_mode))
    return [path for path in files if suffix_of(path) in _CODE_AND_CONFIGS]


class Snapshot:
    def __init__(
        self,
        project: Path,
        folder: Path,
        listing: Listing,
        targets: Collection[str],
        exclude: Collection[str],
    ) -> None:
        self.project, self.folder, self.paths = project, folder, listing.keys()
        folders = (path for path, status in listing.items() if stat.S_ISDIR(status.st_mode))
        self.environments = tuple(f"{path}/" for path in folders if is_environment(project / path))
        folder.mkdir()
        files = {path: status for path, status in listing.items() if stat.S_ISREG(status.st_mode)}
        # The files of which runs see the real ones.
        self._not_copied: Stamps = {p: stamp_of(s) for p, s in files.items() if not is_tool_cache(p)}
        # PATH may lead into an excluded environment.
        hidden = [path for path in (*exclude, STATE_FOLDER) if not is_environment(project / path)]
        # numba's caches hold the values that constants had before an edit.
        hidden += [path for path in files if f"{BYTECODE_FOLDER}/" in path and not path.endswith(".pyc")]
        for path in _worth_a_copy(self._not_copied, targets):
            with suppress(PermissionError, FileNotFoundError):
                make_parents(path, project, folder)
                shutil.copy2(project / path, folder / path, follow_symlinks=False)
                self._not_copied.pop(path, None)
        for path in sorted(hidden, reverse=True):
            if os.path.lexists(project / path):
                hide(path, project, folder)

    def changed_among(self, read: Collection[str]) -> set[str]:
        """Of many files, only those that a run was seen to read are looked at."""
        paths = self._not_copied.keys()
        watched = paths if len(paths) <= _MOST_WATCHED_FILES else paths & set(read)
        return {path for path in watched if not self._is_as_it_was(path)}

    def _is_as_it_was(self, path: str) -> bool:
        try:
            return stamp_of(os.lstat(f"{self.project}/{path}")) == self._not_copied[path]
        except OSError:
            return False


def hide(path: str, project: Path, layer: Path) -> None:
    """To an overlay, a device with the number 0 means that the layers below have nothing of that name."""
    if make_parents(path, project, layer):
        remove(layer / path)
        os.mknod(layer / path, stat.S_IFCHR, 0)


def make_parents(path: str, project: Path, layer: Path) -> bool:
    """Makes the folders in `layer` that lead to the path. False where a link is in the way."""
    for parent in reversed(Path(path).parents[:-1]):
        folder, original = layer / parent, project / parent
        if folder.is_char_device():
            folder.unlink()
            folder.mkdir()
            os.setxattr(folder, "user.overlay.opaque", b"y")
        elif folder.is_symlink() or (original.is_symlink() and not folder.is_dir()):
            return False
        elif not folder.exists():
            folder.mkdir()
            if original.is_dir():
                folder.chmod(stat.S_IMODE(original.stat().st_mode) | stat.S_IRWXU)
    return True


def _worth_a_copy(files: Stamps, targets: Collection[str]) -> Iterator[str]:
    small = [path for path in files if files[path].size <= _MOST_BYTES_OF_A_COPY]
    code = [path for path in small if path in targets or suffix_of(path) in _CODE_AND_CONFIGS]
    code.sort(key=lambda path: path not in targets)
    room = _MOST_COPIED_BYTES
    for path in dict.fromkeys([*code[:_MOST_COPIES], *small[:_MOST_COPIES_OF_ANY_KIND]]):
        room -= files[path].size
        if room < 0:
            return
        yield path
