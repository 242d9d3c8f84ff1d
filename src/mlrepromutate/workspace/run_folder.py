"""The project's folder as one run sees it, for those who read what the run wrote."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class RunFolder:
    """As text it is the path that the run saw. `folder / name` is where that file can be read from here."""

    seen_at: Path
    locate: Callable[[str], Path]
    # Where the run saw mirrors of the real folders, the prefix of their paths.
    mirrors: Path | None = None

    def __truediv__(self, name: str) -> Path:
        return self.locate(name)

    def __fspath__(self) -> str:
        return os.fspath(self.seen_at)

    def __str__(self) -> str:
        return str(self.seen_at)


Folder = Path | RunFolder


def with_lasting_paths(content: bytes, folder: Folder) -> bytes:
    """Makes the paths in a run's output the same in every sandbox."""
    content = content.replace(os.fsencode(folder) + b"/", b"/project/")
    if isinstance(folder, RunFolder) and folder.mirrors:
        return content.replace(os.fsencode(folder.mirrors) + b"/", b"/")
    return content


def holds_a_path_of(folder: Folder, content: bytes) -> bool:
    """Such content differs from one sandbox or checkout to the next."""
    mirrors = folder.mirrors if isinstance(folder, RunFolder) else None
    return any(os.fsencode(place) in content for place in (folder, mirrors) if place)
