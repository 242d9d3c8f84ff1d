"""What the probe logged during one run, in all of its Python processes."""

from ast import literal_eval
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple


class Preload(NamedTuple):
    """The libraries, as (name, file), that the first process imported before any candidate executed."""

    began: float
    seconds: float
    modules: tuple[tuple[str, str], ...]


@dataclass
class Trace:
    # The sys.prefix of every interpreter, and of those among them that executed project code.
    prefixes: set[str] = field(default_factory=set)
    project_prefixes: set[str] = field(default_factory=set)
    site_folders: set[str] = field(default_factory=set)
    # Target files that were executed or read, and files of the same name from outside the workspace.
    used: set[str] = field(default_factory=set)
    copies: set[str] = field(default_factory=set)
    # Files outside the workspace that were written, and fixed ports that were bound.
    outside_writes: set[str] = field(default_factory=set)
    # Interpreters that were started with -I, -E or -S, which keep the probe out.
    isolated: set[str] = field(default_factory=set)
    # Whether project code may have run where the probe could not see it.
    is_blind: bool = False
    # The tests in which each marked key executed; "" stands for outside any test.
    hits: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    # Keys that could not be marked, and files that executed without their marks.
    unmarked: set[str] = field(default_factory=set)
    # Keys that are parameter defaults in a file that was loaded.
    defaults: set[str] = field(default_factory=set)
    preload: Preload | None = None


def read_trace(log: Path) -> Trace:
    trace = Trace()
    sets = {
        "project": trace.project_prefixes,
        "used": trace.used,
        "copy": trace.copies,
        "write": trace.outside_writes,
        "isolated": trace.isolated,
        "unmarked": trace.unmarked,
    }
    with log.open(errors="replace") as lines:
        for line in lines:
            try:
                kind, *values = literal_eval(line)
            except (SyntaxError, ValueError):
                kind = "blind"  # A process was ended in the middle of a line.
            if kind in sets:
                sets[kind].add(values[0])
            elif kind == "hit":
                trace.hits[values[0]].add(values[1])
            elif kind == "defaults":
                trace.defaults.update(values)
            elif kind == "started":
                trace.prefixes.add(values[0])
                trace.site_folders.update(values[1])
            elif kind == "preload":
                trace.preload = min(filter(None, [trace.preload, Preload(*values)]))
            elif kind == "blind" or (kind == "read" and values[0].endswith(".py")):
                trace.is_blind = True
    return trace
