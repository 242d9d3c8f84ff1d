"""Finds out how runs can be contained on this machine, and makes their workspaces accordingly."""

import os
import stat
import subprocess
import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import NamedTuple

from mlrepromutate.model.errors import MLReproMutateError
from mlrepromutate.model.options import Options
from mlrepromutate.workspace.containment import (
    CONTAINED_VARIABLE,
    Boundary,
    Containment,
    is_within,
    real_path,
)
from mlrepromutate.workspace.copy_sandbox import CopySandbox
from mlrepromutate.workspace.download_caches import download_caches
from mlrepromutate.workspace.editing import Workspace
from mlrepromutate.workspace.in_place import Checkout, Warn
from mlrepromutate.workspace.launchers import launcher_in
from mlrepromutate.workspace.likely_places import likely_places
from mlrepromutate.workspace.mounts import SYSTEM_FOLDERS, Mount, mount_points, planned_mounts
from mlrepromutate.workspace.outside_names import links_out
from mlrepromutate.workspace.overlay_sandbox import OverlaySandbox
from mlrepromutate.workspace.overlays import Overlays, is_foreign
from mlrepromutate.workspace.refusals import Refusals
from mlrepromutate.workspace.scratch import sandbox_home
from mlrepromutate.workspace.snapshot import Snapshot, code_and_configs, list_the_top
from mlrepromutate.workspace.stamps import Stamps, take_stamps

# With the value "copy", no overlays are used.
SANDBOX_VARIABLE = "MLREPROMUTATE_SANDBOX"


class WorkspaceRequest(NamedTuple):
    project: Path
    options: Options
    # The files that runs may edit.
    targets: Collection[str]
    check_stop: Callable[[], None]
    warn: Warn


@contextmanager
def open_workspaces(request: WorkspaceRequest) -> Iterator["Workspaces"]:
    with sandbox_home() as home, download_caches(request.project) as caches:
        yield Workspaces(request, home, caches)


class Workspaces:
    """Raises where runs cannot be contained, unless the user allows all writes."""

    def __init__(self, request: WorkspaceRequest, home: Path, caches: list[Path]) -> None:
        self._request, self.home = request, home
        project, options = request.project, request.options
        self._is_in_place = options.execution_mode == "in-place"
        # Where the user asks for real writes.
        self.allowed = list(_allowed(request))
        writable = [home, *caches, *self.allowed]
        if self._is_in_place:
            writable.append(project)
        left_out = {*options.exclude, *Boundary(project, tuple(writable), {}).writable_parts()}
        self._listing = list_the_top(project, left_out)
        links = [path for path, status in self._listing.items() if stat.S_ISLNK(status.st_mode)]
        self._boundary = Boundary(project, tuple(writable), links_out(project, links))
        self.why_no_overlays = self._obstacle_to_overlays() or self._try_overlays()
        self._is_enforced = not self._boundary.allows(Path(home.anchor))
        if self.why_no_overlays and self._is_enforced:
            self._try_refusals()

    def new(self, name: str) -> Workspace:
        if self._is_in_place:
            containment = self._refusals(name) if self.why_no_overlays else self._overlays(name)
            return Checkout(containment, self._request.targets, self._request.warn)
        if self.why_no_overlays:
            return self.new_copy(name)
        return OverlaySandbox(self._overlays(name), self._snapshot)

    def new_copy(self, name: str) -> CopySandbox:
        """Its files can also be read and written from outside a run."""
        _, options, targets, check_stop, _ = self._request
        return CopySandbox(
            self._refusals(name), options.exclude, options.link, targets, check_stop, self._at_start
        )

    def copied_sizes(self) -> list[int]:
        """The sizes of the files that each workspace has to copy."""
        if self._is_in_place or not self.why_no_overlays:
            return []
        options = self._request.options
        not_copied = tuple(f"{path}/" for path in (*options.exclude, *options.link))
        return [stamp.size for path, stamp in self._at_start.items() if not f"{path}/".startswith(not_copied)]

    def _obstacle_to_overlays(self) -> str | None:
        project = self._request.project
        if sys.platform != "linux":
            return "only Linux has them"
        if os.environ.get(SANDBOX_VARIABLE) == "copy":
            return f"{SANDBOX_VARIABLE} is copy"
        if self._is_in_place:
            return None
        if self.home.is_relative_to(project):
            return "the temporary folder lies in the project"
        if launcher := launcher_in(self._request.options.command or "", project, self._listing):
            return f"what {launcher} starts would not see them"
        for point in mount_points():
            if project in point.parents and not self._boundary.allows(point):
                return f"{point} is a mount inside the project"
        for path, status in self._listing.items():
            is_link = stat.S_ISLNK(status.st_mode)
            if not is_link and is_foreign(status) and os.access(project / path, os.W_OK):
                return f"{path} has another owner or group, so no run could write it"
        return None

    def _try_overlays(self) -> str | None:
        overlays = self._overlays("trial")
        overlays.reset()
        overlays.project_layers[0].mkdir()
        return _tried(overlays)

    def _try_refusals(self) -> None:
        reason = _tried(self._refusals("trial"))
        if reason is None:
            return
        # Where this tool is itself the command of a run, that run is contained already.
        if CONTAINED_VARIABLE not in os.environ:
            raise MLReproMutateError(
                f"this machine can neither catch a run's writes ({self.why_no_overlays}) nor refuse them "
                f"({reason}). What the command writes outside the project would be real, also under a wrong "
                f"seed or a mutation. To accept that, add --allow-write {self.home.anchor}"
            )
        self._is_enforced = False

    def _overlays(self, name: str) -> Overlays:
        return Overlays(self._boundary, self.home / name, *self._mounts)

    def _refusals(self, name: str) -> Refusals:
        return Refusals(self._boundary, self.home / name, is_enforced=self._is_enforced)

    @cached_property
    def _mounts(self) -> tuple[list[Mount], list[Path]]:
        command = self._request.options.command or ""
        likely = likely_places(self._boundary, command, code_and_configs(self._listing))
        return planned_mounts(self._boundary, likely), likely

    @cached_property
    def _snapshot(self) -> Snapshot:
        project, options, targets, *_ = self._request
        return Snapshot(project, self.home / "snapshot", self._listing, set(targets), options.exclude)

    @cached_property
    def _at_start(self) -> Stamps:
        return take_stamps(self._request.project)


def _allowed(request: WorkspaceRequest) -> Iterator[Path]:
    for given in request.options.allow_write:
        path = real_path(request.project / os.path.expanduser(given))
        if path == request.project and request.options.execution_mode != "in-place":
            raise MLReproMutateError(
                "--allow-write: a sandbox cannot write to the whole project; "
                "name a folder in it, or use --execution-mode in-place"
            )
        if path.suffix and not path.exists():
            raise MLReproMutateError(f"--allow-write: there is no {path}; make it first, or name its folder")
        try:
            if not path.exists():
                path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise MLReproMutateError(f"--allow-write: {path} cannot be made: {error.strerror}") from None
        yield path


def _tried(containment: Containment) -> str | None:
    """Lets a contained shell write to a file that is made for this. Says what went wrong, if anything."""
    real = (*SYSTEM_FOLDERS, *containment.boundary.writable)
    places = [place for place in map(real_path, (gettempdir(), "/tmp")) if not is_within(place, real)]
    place = next((place for place in places if os.access(place, os.W_OK)), None)
    with TemporaryDirectory(prefix="mlrepromutate-trial-", dir=place) as folder:
        file = Path(folder, "file").resolve()
        file.write_text("as it was")
        shell = ["/bin/sh", "-c", 'echo changed > "$0"; exit 0', str(file)]
        try:
            done = subprocess.run(
                [*containment.prepare(), *shell], cwd="/", stdin=subprocess.DEVNULL, capture_output=True
            )
        except OSError as error:
            return str(error)
        if done.returncode:
            return os.fsdecode(done.stderr).strip().split(": ", 1)[-1] or f"exit status {done.returncode}"
        if place and file.read_text() != "as it was":
            return "a write got through"
    return None
