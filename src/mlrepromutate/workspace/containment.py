"""What keeps a run from changing the user's files. overlays.py and refusals.py are the two ways."""

import marshal
import os
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from mlrepromutate.workspace.stamps import Stamp

# Every run has this variable, so that the tool knows when it is itself the command of a run.
CONTAINED_VARIABLE = "MLREPROMUTATE_CONTAINED"
_ENCLOSURE = Path(__file__).parent.parent / "probe" / "enclosure.py"


class Boundary(NamedTuple):
    """All paths are absolute, and lead through no link."""

    project: Path
    # Where writes are real: the tool's temporary folder, download caches, and what the user allows.
    writable: tuple[Path, ...]
    # By the name of each link in and around the project, where it leads.
    links: Mapping[str, Path]

    def allows(self, path: Path) -> bool:
        return is_within(path, self.writable)

    def writable_parts(self) -> list[str]:
        """Those that lie in the project, by relative path."""
        inside = (path for path in self.writable if self.project in path.parents)
        return [path.relative_to(self.project).as_posix() for path in inside]


class Containment(ABC):
    """A file that a run writes outside the project lands at `folder` + the file's absolute path."""

    # Whether runs see that folder itself, as the home folder and the project's parents.
    has_mirrors = False

    def __init__(self, boundary: Boundary, folder: Path) -> None:
        self.boundary, self.folder = boundary, folder
        # What `prepare` writes for probe/enclosure.py.
        self.plan_file = folder.with_name(f"{folder.name}.plan")
        # What each run gets in its environment.
        self.variables = {CONTAINED_VARIABLE: "1"}

    @abstractmethod
    def reset(self) -> None:
        """Takes back all that earlier runs wrote outside the project."""

    @abstractmethod
    def prepare(self) -> list[str]:
        """Call before each run, also a fork. Gives the words that go before a cold run's command."""

    @abstractmethod
    def caught(self) -> dict[Path, Stamp]:
        """The files outside the project that runs have written since the reset, by their real paths."""

    @abstractmethod
    def refuses(self, real: Path) -> bool:
        """Whether a run cannot write to this path, though the user may."""

    def close(self) -> None:  # noqa: B027 (optional)
        """Called once, after the last run."""

    def stored(self, real: Path) -> Path:
        return self.folder.joinpath(*real.parts[1:])

    def _enclosing(self, plan: Mapping[str, object]) -> list[str]:
        # Version 4 is read by every Python 3 that may be forked.
        self.plan_file.write_bytes(marshal.dumps(dict(plan), 4))
        return [sys.executable, "-I", "-S", str(_ENCLOSURE), str(self.plan_file)]


def is_within(path: Path, folders: Iterable[Path]) -> bool:
    return f"{path}{os.sep}".startswith(tuple(os.path.join(folder, "") for folder in folders))


def real_path(path: str | Path) -> Path:
    """Unlike Path.resolve, it does not raise at a loop of links."""
    return Path(os.path.realpath(os.path.expanduser(path)))
