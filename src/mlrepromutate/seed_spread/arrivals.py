"""The seeds that arrived at generators during a run, as probe/seeds.py saw them."""

import re
from collections.abc import Collection, Iterable
from typing import ClassVar

from mlrepromutate.engine.scenario import Part, Run
from mlrepromutate.execution.trace import Record
from mlrepromutate.operators.search import ignored_lines
from mlrepromutate.probe import libraries
from mlrepromutate.sources.project import Project


class SeedWatch(Part, frozen=True, kw_only=True):
    module: ClassVar[str] = "seeds"
    parameters: tuple[tuple[str, str, str, int | None], ...]
    # Seeds, as Python spells them, that become those of the run with this number.
    to_shift: tuple[str, ...] = ()
    number: int = 0


class Arrival(Record, frozen=True, tag="seed"):
    """`path` is empty for a notebook's cell, and `seed` is what the program gave."""

    path: str
    line: int
    seed: str
    was_shifted: bool


class MoreSeeds(Record, frozen=True, tag="more_seeds"):
    """A line gave more different seeds than the probe logs."""

    path: str
    line: int
    are_small: bool


def seed_watch(to_shift: Collection[str] = (), number: int = 0) -> SeedWatch:
    rows = (row for library in libraries.table().values() for row in library.seed_parameters)
    parameters = tuple((row.module, row.path, row.keyword, row.position) for row in rows)
    return SeedWatch(parameters=parameters, to_shift=tuple(sorted(to_shift)), number=number)


def place_of(record: Arrival | MoreSeeds) -> str:
    return f"{record.path}:{record.line}" if record.path else "a notebook"


def seeds_to_keep(project: Project, watched: Run) -> set[str]:
    """Those that the user has marked to be ignored, or that arrive from an excluded file."""
    kept: set[str] = set()
    marked: dict[str, set[int]] = {}
    for path in sorted(watched.trace.executed | watched.trace.read):
        is_source = path.endswith((".py", ".ipynb", ".yaml", ".yml", ".toml", ".cfg", ".ini", ".gin"))
        document = project.read(path, coding_line=path.endswith(".py"), quietly=True) if is_source else None
        if document:
            marked[path] = ignored_lines(document)
            lines = re.split(r"\r\n|\r|\n", document.text)
            for line in marked[path]:
                kept.update(re.findall(r"(?<![\w.])-?\d+", lines[line - 1]))
    own_files = set(project.all_files)
    for arrival in watched.trace.all(Arrival):
        is_excluded = bool(project.options.exclude and arrival.path) and arrival.path not in own_files
        if is_excluded or arrival.line in marked.get(arrival.path, ()):
            kept.add(arrival.seed)
    return kept


def shifted_places(runs: Iterable[Run]) -> list[str]:
    """The lines at which a seed was changed as it arrived."""
    arrivals = (arrival for run in runs for arrival in run.trace.all(Arrival))
    return list(dict.fromkeys(place_of(arrival) for arrival in arrivals if arrival.was_shifted))


def unchanged_places(watched: Run, runs: Collection[Run]) -> list[str]:
    """The lines at which, in all of these runs, a generator got a seed that it got in the watched run."""
    if not runs:
        return []
    same = {(place_of(arrival), arrival.seed) for arrival in watched.trace.all(Arrival)}
    for run in runs:
        same &= {(place_of(one), one.seed) for one in run.trace.all(Arrival) if not one.was_shifted}
    # Of a line's many seeds, only those that were logged can have been shifted.
    crowded = {place_of(more) for more in watched.trace.all(MoreSeeds) if more.are_small}
    return sorted({place for place, _ in same} | crowded.intersection(shifted_places(runs)))
