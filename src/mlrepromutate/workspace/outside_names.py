"""Names for files that a run wrote outside the project, which stay the same on another machine."""

import os
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path

from mlrepromutate.workspace.containment import Boundary, is_within, real_path
from mlrepromutate.workspace.refusals import PLACES_OF_LIBRARIES

_MOST_STEPS_UP = 3
_MOST_ENTRIES = 1000


def name_of(file: Path, boundary: Boundary) -> str | None:
    """`results/a.json` behind a link of the project, `../a.json`, `~/a.json`, or else the absolute path.

    Libraries keep caches and settings that are no results. Those get None.
    """
    project = boundary.project
    name = _behind_a_link(file, boundary) or _beside_the_project(file, project) or _in_the_home_folder(file)
    name = name or str(file)
    is_hidden = any(part.startswith(".") and part != ".." for part in name.split("/"))
    if is_hidden or "-packages/" in name or _is_in_a_place_of_libraries(file, project):
        return None
    return name


def links_out(project: Path, paths: Iterable[str]) -> dict[str, Path]:
    """Where these links of the project lead, and those in its parent and in the home folder, by name."""
    links = {path: project / path for path in paths}
    for prefix, folder in (("~", real_path("~")), ("..", project.parent)):
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in islice(entries, _MOST_ENTRIES):
                if entry.is_symlink():
                    links[f"{prefix}/{entry.name}"] = Path(entry.path)
    destinations = {name: real_path(link) for name, link in links.items()}
    return {
        name: destination
        for name, destination in destinations.items()
        if not (destination.is_relative_to(project) or project.is_relative_to(destination))
    }


def _behind_a_link(file: Path, boundary: Boundary) -> str | None:
    for link, destination in boundary.links.items():
        if file.is_relative_to(destination):
            return (link / file.relative_to(destination)).as_posix()
    return None


def _beside_the_project(file: Path, project: Path) -> str | None:
    home = real_path("~")
    for parent in project.parents[:-1][:_MOST_STEPS_UP]:
        if home.is_relative_to(parent) and file.is_relative_to(home):
            return None
        if file.is_relative_to(parent):
            return os.path.relpath(file, project)
    return None


def _in_the_home_folder(file: Path) -> str | None:
    home = real_path("~")
    return f"~/{file.relative_to(home)}" if file.is_relative_to(home) else None


def _is_in_a_place_of_libraries(file: Path, project: Path) -> bool:
    values = [value for name, value in os.environ.items() if PLACES_OF_LIBRARIES.fullmatch(name)]
    places = [real_path(value) for value in (*values, "~/Library") if value]
    return is_within(file, [place for place in places if not project.is_relative_to(place)])
