"""Which of a run's random generators gave the same numbers. probe/streams.py follows them."""

from collections import defaultdict

from mlrepromutate.engine.scenario import Part, Run
from mlrepromutate.engine.tracing import Place
from mlrepromutate.execution.trace import Record
from mlrepromutate.probe.libraries import table


class FollowingGenerators(Part, frozen=True, kw_only=True):
    """Logs a `Stream` for each generator that is drawn from. It changes no number."""

    module = "streams"

    libraries: tuple[str, ...] = tuple(name for name, entry in table().items() if entry.seed_parameters)


class Stream(Record, frozen=True, tag="stream"):
    """The numbers that one generator gave after it was seeded, or copied into another process."""

    # The import name of the generator's library.
    library: str
    # A digest of the state in which the stream began.
    state: str
    # The project's lines that made or seeded the generator, from the innermost outwards. Empty for a global
    # generator that nobody seeded.
    stack: tuple[Place, ...]
    # A digest of the text of the innermost line, which stays the same when the line is moved.
    line_digest: int
    # Whether the stream began with a fork or with unpickling, and not with a seed.
    is_copy: bool
    # A DataLoader starts new processes for each epoch, unless its workers are persistent.
    process: int
    # In a worker of a DataLoader: its number, and the name of the class of its data set.
    loader_worker: int | None
    dataset: str | None


def repeated_streams(run: Run) -> list[list[Stream]]:
    """Each group holds two or more streams that gave the same numbers."""
    groups = defaultdict(list)
    for stream in run.trace.all(Stream):
        groups[stream.library, stream.state].append(stream)
    return [group for group in groups.values() if len(group) > 1]
