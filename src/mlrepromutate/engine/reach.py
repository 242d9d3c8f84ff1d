"""Which candidates execute: where the probe should look, and what its hits mean."""

import codecs
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from mlrepromutate.engine.scenario import Part, Scenario
from mlrepromutate.execution.trace import Record, Trace
from mlrepromutate.model.candidates import Mutant
from mlrepromutate.sources.large_files import editable_part

_MOST_TESTS = 20
_ASSIGNED = re.compile(rb"\s*([A-Za-z_]\w*)\s*(?::[^=]+)?=\s*")
_END_OF_LINE = re.compile(rb"\s*(#.*)?\s*")


class MarkedSite(NamedTuple):
    """Where a candidate stands in its file, as probe/marking.py reads it."""

    line: int
    column: int
    key: str
    # For a module's "constant" or a class's "field", that kind and its name. Otherwise both are empty.
    kind: str
    name: str


# Maps each file to its sites.
Sites = Mapping[str, tuple[MarkedSite, ...]]


class Marking(Part, frozen=True):
    module = "hits"

    sites: tuple[tuple[str, tuple[MarkedSite, ...]], ...]


class Hit(Record, frozen=True, tag="hit"):
    """A marked key executed in this test. The test is "" outside any test."""

    key: str
    test: str


class Unmarked(Record, frozen=True, tag="unmarked"):
    """A key that could not be marked, or a file that executed without its marks."""

    key: str


class LoadedDefault(Record, frozen=True, tag="default"):
    """A key that is a parameter's default, in a file that was loaded."""

    key: str


class Reach(NamedTuple):
    """`reached` is None where it is not known."""

    reached: bool | None = None
    tests: tuple[str, ...] = ()
    # The baseline does not depend on it, so it can share a run with others like it.
    is_idle: bool = False


NEVER = Reach(False, is_idle=True)


def with_marks(scenario: Scenario, sites: Sites) -> Scenario:
    """Returns a scenario whose run logs which of the sites execute."""
    return replace(scenario.with_parts(Marking(sites=tuple(sites.items()))), label="watched")


def sites_of(mutants: Iterable[Mutant], root: Path) -> Sites:
    by_path = defaultdict(list)
    for mutant in mutants:
        if mutant.candidate.target.endswith(".py"):
            by_path[mutant.candidate.target].append(mutant)
    return {path: _sites_in(editable_part(root / path), its_mutants) for path, its_mutants in by_path.items()}


def _sites_in(content: bytes, mutants: Sequence[Mutant]) -> tuple[MarkedSite, ...]:
    text = content.removeprefix(codecs.BOM_UTF8)
    lines = text.splitlines(keepends=True)
    starts = list(accumulate(map(len, lines), initial=len(content) - len(text)))
    sites = []
    for mutant in mutants:
        edit = mutant.edits[0]
        index = min(bisect_right(starts, edit.start), len(lines)) - 1
        column = edit.start - starts[index]
        line, kind = lines[index], ""
        assigned = _ASSIGNED.fullmatch(line[:column])
        if assigned and _END_OF_LINE.fullmatch(line[column + len(edit.before) :]):
            kind = _kind_of_assignment(lines, index)
        name = assigned[1].decode() if assigned and kind else ""
        sites.append(MarkedSite(index + 1, column, mutant.candidate.id, kind, name))
    return tuple(sites)


def _kind_of_assignment(lines: Sequence[bytes], index: int) -> str:
    """A module's "constant", a class's "field", or "" for anything else."""
    if not lines[index][:1].isspace():
        previous = lines[index - 1].rstrip() if index else b""
        return "" if previous.endswith((b",", b"(")) else "constant"
    indent = _indent(lines[index])
    for above in range(index - 1, -1, -1):
        line = lines[above]
        if line.strip() and not line.lstrip().startswith(b"#") and _indent(line) < indent:
            return "field" if line.lstrip().startswith(b"class ") else ""
    return ""


def _indent(line: bytes) -> int:
    return len(line) - len(line.lstrip())


def reach_from(sites: Sites, trace: Trace) -> dict[str, Reach]:
    """Maps candidate ids to their reach. A constant or a field counts when it is used, not when defined."""
    reach, unmarked = {}, {record.key for record in trace.all(Unmarked)}
    hits = defaultdict(set)
    for hit in trace.all(Hit):
        hits[hit.key].add(hit.test)
    for path, its_sites in sites.items():
        for _, _, key, kind, name in its_sites:
            tests = hits.get(key, set())
            is_defined = bool(tests)
            uses = (f"{path}:{name}", f":{name}" if kind == "constant" else f".{name}") if kind else ()
            if kind and is_defined:
                tests = set().union(*(hits.get(use, ()) for use in uses))
            if tests:
                reach[key] = Reach(True, tuple(sorted(tests - {""})[:_MOST_TESTS]))
            # A dataclass hands its fields on without naming them.
            elif unmarked.isdisjoint((key, path, *uses)) and not (kind == "field" and is_defined):
                reach[key] = NEVER
    return reach
