"""What the probe logged during one run, in all of its Python processes."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from mlrepromutate.model.literals import literal_in


class Record(msgspec.Struct, frozen=True, array_like=True):
    """One line of the log. The probe writes the class's tag, and then its fields in their order."""


class ProcessStarted(Record, frozen=True, tag="started"):
    prefix: str
    site_folders: tuple[str, ...]
    python_version: str


Kind = TypeVar("Kind", bound=Record)
# A log is read many times as it grows, and the logs of one command have most lines in common.
_remembered_literal_in = lru_cache(maxsize=512)(literal_in)


@dataclass(frozen=True)
class Trace:
    # The sys.prefix of every interpreter, and of those among them that executed project code.
    prefixes: frozenset[str] = frozenset()
    project_prefixes: frozenset[str] = frozenset()
    site_folders: frozenset[str] = frozenset()
    python_version: str | None = None
    # The top-level names of the installed modules that were imported.
    imported: frozenset[str] = frozenset()
    # The project's files that ran.
    executed: frozenset[str] = frozenset()
    # Its files that were read before the run had made them itself.
    read: frozenset[str] = frozenset()
    # Its files that were written from their start, and those to which that happened more than once.
    created: frozenset[str] = frozenset()
    rewritten: frozenset[str] = frozenset()
    # Target files that were executed or read, and files of the same name from outside the workspace.
    used: frozenset[str] = frozenset()
    copies: frozenset[str] = frozenset()
    # Files outside the workspace that were written or removed, and fixed ports that were bound.
    outside_writes: frozenset[str] = frozenset()
    ports: frozenset[int] = frozenset()
    # Interpreters that were started with -I, -E or -S, which keep the probe out.
    isolated: frozenset[str] = frozenset()
    # Whether project code may have run where the probe could not see it.
    is_blind: bool = False
    # The markers that edits left; see engine/hook.py.
    markers: frozenset[str] = frozenset()
    # All other lines of the log, by their tag. Read them with `all`.
    _lines: Mapping[str, Sequence[Any]] = field(default_factory=dict, repr=False)

    def all(self, kind: type[Kind]) -> list[Kind]:
        """The records of one kind, in the order in which they were logged."""
        lines = self._lines.get(str(kind.__struct_config__.tag), ())
        return [msgspec.convert(line, kind) for line in lines]


# The tags whose one value goes into a set of the trace, and the name of that set.
_SETS = {
    "project": "project_prefixes",
    "imported": "imported",
    "executed": "executed",
    "read": "read",
    "created": "created",
    "rewritten": "rewritten",
    "used": "used",
    "copy": "copies",
    "outside_write": "outside_writes",
    "port": "ports",
    "isolated": "isolated",
}


def read_trace(log: Path) -> Trace:
    sets: dict[str, set[Any]] = defaultdict(set)
    others: dict[str, list[Any]] = defaultdict(list)
    with log.open(errors="replace") as lines:
        for line in lines:
            try:
                record = _remembered_literal_in(line.rstrip())
            except (SyntaxError, ValueError):
                record = ("blind",)  # A process was ended in the middle of a line.
            tag = record[0]
            if tag not in _SETS:
                others[tag].append(record)
            elif not (tag == "read" and record[1] in sets["created"]):
                sets[_SETS[tag]].add(record[1])
    started = [msgspec.convert(line, ProcessStarted) for line in others["started"]]
    frozen: dict[str, Any] = {name: frozenset(values) for name, values in sets.items()}
    return Trace(
        prefixes=frozenset(one.prefix for one in started),
        site_folders=frozenset(folder for one in started for folder in one.site_folders),
        python_version=started[-1].python_version if started else None,
        is_blind="blind" in others,
        _lines=dict(others),
        **frozen,
    )


def logged_so_far(log: Path, kind: type[Kind]) -> list[Kind]:
    """The records of one kind in the log of a run that is still under way."""
    try:
        whole_lines = log.read_text(errors="replace").split("\n")[:-1]
    except FileNotFoundError:
        return []
    start = f"({kind.__struct_config__.tag!r},"
    return [
        msgspec.convert(_remembered_literal_in(line), kind) for line in whole_lines if line.startswith(start)
    ]
