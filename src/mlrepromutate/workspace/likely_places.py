"""The folders outside the project in which a command is most likely to write.

Overlays prepare the way to them, which an ordinary user needs where it leads through folders of others.
"""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from mlrepromutate.workspace.containment import Boundary, is_within, real_path
from mlrepromutate.workspace.mounts import INSTALLED_SYSTEM, ROOT, SYSTEM_FOLDERS

_ABSOLUTE_PATH = re.compile(rb"""["'=\s]((?:/[\w.@+-]+){2,})""")
_MOST_FILES, _MOST_BYTES_OF_A_FILE, _MOST_PATHS = 200, 100_000, 100


def likely_places(boundary: Boundary, command: str, sources: Iterable[str]) -> list[Path]:
    """`sources` are the project's files of code and settings, nearest to the top first."""
    variables = [value for value in os.environ.values() if value.startswith("/")]
    places: list[str | Path] = [boundary.project.parent, *boundary.links.values(), "~", "/tmp", "/var/tmp"]
    places += [value for value in variables if os.access(value, os.W_OK)]
    texts = [b" " + os.fsencode(command), *_contents(boundary.project, sources)]
    mentioned = dict.fromkeys(os.fsdecode(path) for text in texts for path in _ABSOLUTE_PATH.findall(text))
    for path in map(Path, islice(mentioned, _MOST_PATHS)):
        folder = next(place for place in (path, *path.parents) if os.path.isdir(place))
        if folder != ROOT and not is_within(real_path(folder), (*SYSTEM_FOLDERS, *INSTALLED_SYSTEM)):
            places.append(folder)
    return [place for place in dict.fromkeys(map(real_path, places)) if os.path.isdir(place)]


def _contents(project: Path, sources: Iterable[str]) -> Iterator[bytes]:
    for path in islice(sources, _MOST_FILES):
        with suppress(OSError), (project / path).open("rb") as file:
            yield file.read(_MOST_BYTES_OF_A_FILE)
