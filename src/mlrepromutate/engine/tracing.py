"""Holds digests of the values of the project's statements, and finds where two runs differ in them."""

from collections import defaultdict
from typing import Literal

from mlrepromutate.engine.scenario import Part, Run
from mlrepromutate.execution.trace import Record
from mlrepromutate.probe.libraries import table

# The name of a file or of a notebook's cell, and a line in it.
Place = tuple[str, int]
# Where code ran, if not in the main thread of a program: in a DataLoader's worker, or in some other one.
WorkerKind = Literal["loader", "process", "thread"] | None

# The libraries whose functions draw from a global generator.
GLOBAL_GENERATORS = tuple(name for name, entry in table().items() if entry.generators)


class Tracing(Part, frozen=True, kw_only=True):
    module = "statements"

    # A global generator, a statement, and the state with which the generator goes on after that statement.
    rejoin: tuple[str, Place, bytes] | None = None
    libraries: tuple[str, ...] = GLOBAL_GENERATORS


class StatementValue(Record, frozen=True, tag="value"):
    file: str
    line: int
    # Names the expression within its file, and stays the same when other lines are edited.
    key: str
    # Counts the executions that were logged: the first three, and then ever fewer.
    execution: int
    digest: int


class CellText(Record, frozen=True, tag="cell"):
    """The source of a notebook's cell, under the name that the probe gave it."""

    name: str
    text: str


class Draw(Record, frozen=True, tag="draw"):
    """The first draw of a statement from a global generator. `stack` leads outwards from that statement."""

    generator: str
    stack: tuple[Place, ...]
    worker: WorkerKind
    process: int
    state_after: bytes
    # Whether the project had called the generator's function for seeding. Known only in a held run.
    is_seeded: bool


class Backward(Record, frozen=True, tag="backward"):
    """torch computed gradients."""


class DropoutCall(Record, frozen=True, tag="training_mode"):
    """Dropout ran in training mode, in the model that was called at `place` and has these names there."""

    has_gradients: bool
    stack: tuple[Place, ...]
    place: Place
    model_names: tuple[str, ...]


def draws(run: Run, generator: str) -> dict[Place, Draw]:
    found: dict[Place, Draw] = {}
    for draw in run.trace.all(Draw):
        if draw.generator == generator:
            found.setdefault(draw.stack[0], draw)
    return found


def unseeded_draws(held: Run, varied: Run, generator: str) -> list[Draw]:
    """Returns the draws whose state differs between the runs. A seeded generator's state does not."""
    states = {(draw.generator, draw.stack[0], draw.state_after) for draw in varied.trace.all(Draw)}
    return [
        draw
        for place, draw in draws(held, generator).items()
        if (generator, place, draw.state_after) not in states
    ]


def differing_statements(one: list[StatementValue], other: list[StatementValue]) -> list[Place]:
    """The places in `one` whose values differ in `other`, in the order in which they ran."""
    ours, theirs = _digests(one), _digests(other)
    differing = []
    for value in one:
        key = value.file, value.key, value.execution
        if key in theirs and ours[key] != theirs[key]:
            differing.append((value.file, value.line))
    return list(dict.fromkeys(differing))


def _digests(values: list[StatementValue]) -> dict[tuple[str, str, int], set[int]]:
    """Collects the digests in sets, since several processes may run a statement, in any order."""
    digests = defaultdict(set)
    for value in values:
        digests[value.file, value.key, value.execution].add(value.digest)
    return digests
