"""A copy of the project that behaves like it, made once and reset after each run."""

import os
import shutil
import stat
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from mlrepromutate.model.candidates import PlacedFile
from mlrepromutate.sources.listing import STATE_FOLDER, is_environment
from mlrepromutate.workspace.bytecode import drop_bytecode
from mlrepromutate.workspace.editing import (
    CannotEdit,
    EditedFile,
    Workspace,
    is_directly_in,
    write_mutated,
    write_placed,
)
from mlrepromutate.workspace.git_copy import copy_repository
from mlrepromutate.workspace.refusals import Refusals, outer_repository
from mlrepromutate.workspace.scratch import remove
from mlrepromutate.workspace.stamps import (
    BYTECODE_FOLDER,
    Differences,
    Stamp,
    Stamps,
    is_tool_cache,
    stamp_of,
    take_stamps,
)
from mlrepromutate.workspace.tracking import TrackedTree

_SMALL_FILE_BYTES = 1 << 16


class CopySandbox(Workspace):
    """The copy stands among the mirrors, at a prefix + the project's absolute path.

    So a path into the project is redirected by the prefix alone.
    """

    def __init__(
        self,
        containment: Refusals,
        exclude: Collection[str],
        link: Collection[str],
        targets: Iterable[str],
        check_stop: Callable[[], None],
        at_start: Stamps,
    ) -> None:
        """`at_start` is the project as all runs are to see it, whatever the user does to it meanwhile."""
        root = containment.stored(containment.boundary.project)
        super().__init__(containment, root, root)
        self._tree, self._check_stop = TrackedTree(root, may_use_notifications=True), check_stop
        self._exclude, self._link = {*exclude, STATE_FOLDER}, (*link, *containment.boundary.writable_parts())
        self._never_linked = {
            str(path) for target in map(PurePosixPath, targets) for path in (target, *target.parents)
        }
        self.not_copied.update(exclude)
        self._at_start = at_start
        # Where the project is a folder of a larger repository: that, and the stamps of its private copy.
        self._outer_repository = outer_repository(self.project)
        self._outer_stamps: Stamps | None = None

    def open(self) -> None:
        self.root.mkdir(parents=True)
        self.containment.reset()
        self._place_entries("")
        self._tree.start()

    def close(self) -> None:
        super().close()
        self._tree.close()

    def paths(self) -> Collection[str]:
        return self._tree.stamps

    def _differences(self) -> Differences:
        return self._tree.differences()

    def _reset(self) -> None:
        self.root.mkdir(exist_ok=True)
        replaced: set[str] = set()
        for path in sorted(set(map(_whole_repository, self._tree.differences()))):
            if replaced.isdisjoint(map(str, PurePosixPath(path).parents)):
                replaced.add(path)
                remove(self.root / path)
                drop_bytecode(self.root / path)
                if path in self._tree.stamps:
                    self._place(path)
        if replaced:
            self._tree.accept()
        if self._outer_repository:
            copy = self.containment.stored(self._outer_repository)
            if _repository_stamps(copy) != self._outer_stamps:
                remove(copy)
                copy_repository(self._outer_repository, copy)
                self._outer_stamps = _repository_stamps(copy)

    @contextmanager
    def _placed(self, files: Sequence[PlacedFile]) -> Iterator[None]:
        for file in files:
            if file.content is None and is_directly_in(self.root, os.path.dirname(file.path)):
                remove(self.root / file.path)
                drop_bytecode(self.root / file.path)
                self._remove_empty_parents(file.path)
        with ExitStack() as undo:
            for file in files:
                if file.content is None:
                    continue
                if not is_directly_in(self.root, os.path.dirname(file.path)):
                    raise CannotEdit(f"{file.path} lies behind a link, and nothing is written through a link")
                (self.root / file.path).parent.mkdir(parents=True, exist_ok=True)
                write_placed(file, self.root / file.path)
                undo.callback(self._restore_stamp, file.path, self._tree.stamps.get(file.path))
                self._note_own_write(file.path)
            yield

    def _restore_stamp(self, path: str, stamp: Stamp | None) -> None:
        """The next reset then finds the file changed, and brings the project's own back."""
        if stamp is None:
            del self._tree.stamps[path]
        else:
            self._tree.stamps[path] = stamp

    def _remove_empty_parents(self, path: str) -> None:
        """A fresh clone has no empty folders, and a program may take one for a finished cache."""
        with suppress(OSError):
            for parent in PurePosixPath(path).parents[:-1]:
                (self.root / parent).rmdir()

    def redirected(self, path: str) -> str:
        if not os.path.isabs(path) or not (real := Path(os.path.realpath(path))).is_relative_to(self.project):
            return path
        relative = PurePosixPath(real.relative_to(self.project).as_posix())
        if self.not_copied.isdisjoint(map(str, (relative, *relative.parents))):
            return str(self.root / relative) + "/" * path.endswith("/")
        return path

    @contextmanager
    def _applied(self, files: list[EditedFile]) -> Iterator[None]:
        with TemporaryDirectory(dir=self.containment.folder.parent) as aside, ExitStack() as undo:
            for number, file in enumerate(files):
                kept = Path(aside, str(number))
                (self.root / file.path).rename(kept)
                undo.callback(self._put_back, kept, file.path)
                write_mutated(file, kept, self.root / file.path)
                self._note_own_write(file.path)
            yield

    def _put_back(self, kept: Path, path: str) -> None:
        # Where the command removed the file or put a link in its place, the next reset brings it back.
        if is_directly_in(self.root, path) and (self.root / path).is_file():
            kept.replace(self.root / path)
            self._note_own_write(path)

    def _note_own_write(self, path: str) -> None:
        drop_bytecode(self.root / path)
        self._tree.stamps[path] = stamp_of((self.root / path).lstat())

    def _place_entries(self, prefix: str) -> None:
        """A folder of data may hold very many files, so plain ones take a short way."""
        is_linked = prefix.startswith(tuple(f"{link}/" for link in self._link))
        is_plain = not (is_linked or is_tool_cache(prefix))
        for entry in list(os.scandir(self.project / prefix)):
            path = prefix + entry.name
            is_special = path in self._exclude or path in self._link or entry.name == ".git"
            if is_special or not (is_plain and entry.is_file(follow_symlinks=False)):
                self._place(path)
            elif path in self._at_start:
                self._check_stop()
                with suppress(PermissionError, FileNotFoundError):
                    if _copy_file(entry.path, f"{self.root}/{path}") != self._at_start[path]:
                        self.changed_meanwhile.add(path)

    def _place(self, path: str) -> None:
        self._check_stop()
        source, copy = self.project / path, self.root / path
        if path in self._exclude or source == self.containment.folder.parent or _is_stale_cache(source):
            return
        # What cannot be read is as missing for the command as it is for us.
        with suppress(PermissionError, FileNotFoundError):
            if not self._was_there_at_start(path):
                return
            mode = source.lstat().st_mode
            if stat.S_ISLNK(mode):
                self._copy_link(source, copy)
            elif source.name == ".git":
                copy_repository(source, copy)
            elif self._is_shared(path, mode):
                copy.symlink_to(source, target_is_directory=stat.S_ISDIR(mode))
                self.not_copied.add(path)
            elif stat.S_ISDIR(mode):
                copy.mkdir(stat.S_IMODE(mode) | stat.S_IRWXU)
                self._place_entries(f"{path}/")
            elif stat.S_ISFIFO(mode):
                os.mkfifo(copy, stat.S_IMODE(mode))
            else:
                _copy_file(str(source), str(copy))

    def _was_there_at_start(self, path: str) -> bool:
        """Also notes a file that is no longer as it was."""
        if is_tool_cache(path):
            return True
        if path not in self._at_start:
            return False
        source = self.project / path
        if not os.path.lexists(source) or stamp_of(source.lstat()) != self._at_start[path]:
            self.changed_meanwhile.add(path)
        return True

    def _is_shared(self, path: str, mode: int) -> bool:
        if path in self._never_linked:
            return False
        if any(PurePosixPath(path).is_relative_to(link) for link in self._link):
            return True
        if stat.S_ISDIR(mode):
            return is_environment(self.project / path)
        return not (stat.S_ISREG(mode) or stat.S_ISFIFO(mode))

    def _copy_link(self, source: Path, copy: Path) -> None:
        """Keeps the link's text where it still leads to the right place, so that git sees no change."""
        text, real = os.readlink(source), os.path.realpath(source)
        wanted = self.redirected(real)
        as_written = os.path.normpath(copy.parent / text)
        fits = as_written == wanted or os.path.realpath(as_written) == wanted
        copy.symlink_to(text if fits else wanted, target_is_directory=source.is_dir())


def _copy_file(source: str, copy: str) -> Stamp:
    """With its mode and times, in far fewer system calls than shutil.copy2. Gives the source's stamp."""
    with open(source, "rb", buffering=0) as original:
        status = os.fstat(original.fileno())
        if status.st_size > _SMALL_FILE_BYTES:
            shutil.copyfile(source, copy)
        else:
            with open(copy, "xb") as written:
                written.write(original.read())
    os.chmod(copy, stat.S_IMODE(status.st_mode))
    os.utime(copy, ns=(status.st_atime_ns, status.st_mtime_ns))
    return stamp_of(status)


def _repository_stamps(repository: Path) -> Stamps:
    return {path: stamp for path, stamp in take_stamps(repository).items() if not path.startswith("objects")}


def _is_stale_cache(file: Path) -> bool:
    """pytest's bytecode holds the original's paths, and numba's caches hold unmutated constants."""
    return file.parent.name == BYTECODE_FOLDER and (file.suffix != ".pyc" or "-pytest-" in file.name)


def _whole_repository(path: str) -> str:
    """A git folder is restored as one."""
    parts = path.split("/")
    return "/".join(parts[: parts.index(".git") + 1]) if ".git" in parts else path
