"""Folders that each hold one release of one package. The user's environment is only read."""

import csv
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from packaging.utils import canonicalize_name

from mlrepromutate.engine.scenario import Run
from mlrepromutate.engine.session import Session
from mlrepromutate.execution.environments import Environments, site_packages
from mlrepromutate.execution.resolving.interpreter import find_interpreter
from mlrepromutate.execution.resolving.releases import project_indexes, releases_between
from mlrepromutate.execution.resolving.resolution import Indexes, Resolution, Unresolvable
from mlrepromutate.execution.resolving.tools import Tools
from mlrepromutate.model.events import Notice


def installed_in(run: Run) -> dict[str, Path]:
    """The folder of metadata of each package that the run could import, by the package's name."""
    infos = (info for folder in sorted(run.trace.site_folders) for info in Path(folder).glob("*.dist-info"))
    return {str(canonicalize_name(info.name.partition("-")[0])): info for info in infos}


def version_of(info: Path) -> str:
    return info.stem.partition("-")[2]


class PackageFolders:
    def __init__(self, session: Session, today: Run, earlier: Mapping[str, Path], scratch: Path) -> None:
        """`earlier` are installed packages that fit today's Python. They are linked into `scratch`."""
        self._session, self._earlier, self._scratch = session, earlier, scratch
        self._python = min(today.trace.project_prefixes or today.trace.prefixes, default=None)
        self.installed = installed_in(today)
        self._folders: dict[tuple[str, str], str | None] = {}

    def of(self, versions: Mapping[str, str]) -> tuple[str, ...] | None:
        """None where one of these releases cannot be installed."""
        folders = []
        for name, version in sorted(versions.items()):
            if name in self.installed and version_of(self.installed[name]) == version:
                continue
            if (name, version) not in self._folders:
                self._folders[name, version] = self._make(name, version)
            if (folder := self._folders[name, version]) is None:
                return None
            folders.append(folder)
        return tuple(folders)

    def releases(self, name: str, first: str, last: str) -> list[str]:
        return releases_between(name, first, last, self._session.root, self._indexes_for(name), self._tools)

    def _make(self, name: str, version: str) -> str | None:
        if name in self._earlier and version_of(self._earlier[name]) == version:
            with suppress(OSError):
                return str(
                    _linked(self._earlier[name], self._scratch / f"{name}-{version}" / "site-packages")
                )
        self._session.emit(Notice(f"Installing {name} {version} in the cache.", "detail"))
        try:
            resolution = Resolution({name: version}, self._indexes_for(name))
            return str(site_packages(self._environments.build(self._session.root, resolution)))
        except Unresolvable as error:
            self._session.emit(Notice(f"{name} {version} cannot be installed: {error}", "detail"))
            return None

    def _indexes_for(self, name: str) -> Indexes:
        """To compile an old release takes long, and seldom works."""
        if name in self.installed and _is_compiled(self.installed[name]):
            return replace(self._indexes, only_binary=(*self._indexes.only_binary, name))
        return self._indexes

    @cached_property
    def _indexes(self) -> Indexes:
        return project_indexes(self._session.root, self._tools)

    @cached_property
    def _tools(self) -> Tools:
        return Tools(find_interpreter(self._python, self._session.job.stop), self._session.job.stop)

    @cached_property
    def _environments(self) -> Environments:
        return Environments(self._python, "uv", self._session.job.stop)


def _is_compiled(info: Path) -> bool:
    with suppress(OSError):
        return b"-none-any" not in (info / "WHEEL").read_bytes()
    return False


def _linked(info: Path, folder: Path) -> Path:
    with (info / "RECORD").open(encoding="utf-8", newline="") as record:
        names: Iterable[str] = {row[0].partition("/")[0] for row in csv.reader(record) if row}
    folder.mkdir(parents=True)
    for name in set(names) - {"", "..", "__pycache__"}:
        (folder / name).symlink_to(info.parent / name)
    return folder
