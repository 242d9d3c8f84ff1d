"""The check `repeated-draws`: workers and epochs should not draw the same random numbers."""

import re
from collections import defaultdict

from mlrepromutate.engine.statements import FUNCTIONS
from mlrepromutate.engine.streams import Stream, repeated_streams
from mlrepromutate.model.report import Change
from mlrepromutate.model.sanity import SanityFinding
from mlrepromutate.model.text import count_of
from mlrepromutate.sanity_checks.observation import CheckOutcome, Observation, finding_at
from mlrepromutate.sanity_checks.records import Stack
from mlrepromutate.sanity_checks.reported import sides_named_in

_STARTS_PROCESSES = re.compile(r"\b(?:Pool|ProcessPoolExecutor|Process|Parallel|fork)\(")
_SEEDS = re.compile(r"seed\(|default_rng\(|RandomState\(|Random\(")
_FOLLOWS_THE_LOADER = re.compile(r"initial_seed|\.seed\b(?!\()")
_LOADER_ADVICE = (
    "Each worker starts each epoch from the same state. Make the generator in the worker, from the seed that "
    "torch gives it: `np.random.default_rng(torch.initial_seed())`, in a `worker_init_fn` or on first use. "
    "Drawing from torch's own generator works too."
)
_PROCESS_ADVICE = (
    "Each process gets a copy of this generator. Give each task its own, such as one of `rng.spawn(n)`, "
    "as an argument."
)


def check(seen: Observation) -> CheckOutcome:
    streams = seen.run.trace.all(Stream)
    by_origin: dict[tuple[str, Stack], list[Stream]] = defaultdict(list)
    for stream in streams:
        by_origin[stream.library, stream.stack].append(stream)
    findings: dict[Stack, SanityFinding] = {}
    for group in repeated_streams(seen.run):
        for origin in dict.fromkeys((stream.library, stream.stack) for stream in group):
            alike = [stream for stream in group if (stream.library, stream.stack) == origin]
            if len({stream.process for stream in alike}) > 1 and _is_a_mistake(
                seen, alike, by_origin[origin]
            ):
                findings.setdefault(origin[1][:1], _finding(seen, alike, by_origin[origin]))
    if findings:
        return CheckOutcome(findings=tuple(findings.values()))
    processes = {one.process for one in streams if one.is_copy or one.loader_worker is not None}
    if len(processes) < 2:
        return CheckOutcome(not_run="No worker processes were seen to draw random numbers.")
    return CheckOutcome(
        passed=f"Of {len(processes)} processes that draw numbers, none repeats another's by mistake."
    )


def _is_a_mistake(seen: Observation, alike: list[Stream], of_the_line: list[Stream]) -> bool:
    """Equal numbers may be meant: a seed for each item, a fixed validation set, or a second training."""
    workers = {stream.loader_worker for stream in alike} - {None}
    copies = [stream for stream in alike if stream.is_copy]
    if not workers:
        starts_processes = any(_STARTS_PROCESSES.search(one.code) for one in seen.statements.all)
        return starts_processes and len({stream.process for stream in copies}) > 1
    statement = seen.statement_of(alike[0].stack)
    named = sides_named_in(f"{alike[0].dataset} {seen.code_of(alike[0].stack)}")
    if len(workers) == 1 and named and "training" not in named:
        return False
    if copies:
        return len(copies) > 1
    functions = [node for node in statement.nesting if isinstance(node, FUNCTIONS)] if statement else []
    code = statement.text(functions[-1] if functions else statement.node) if statement else ""
    if not statement or not _SEEDS.search(statement.code) or _FOLLOWS_THE_LOADER.search(code):
        return False
    same_worker = [stream for stream in of_the_line if stream.loader_worker == alike[0].loader_worker]
    return len({stream.state for stream in same_worker}) == 1


def _finding(seen: Observation, alike: list[Stream], of_the_line: list[Stream]) -> SanityFinding:
    workers, processes = {one.loader_worker for one in alike} - {None}, len({one.process for one in alike})
    who = f"{processes} processes"
    if workers:
        epochs = max(1, processes // len(workers))
        who = f"{count_of(len(workers), 'worker')} of a DataLoader, over {count_of(epochs, 'epoch')},"
    source = "this generator" if alike[0].stack else f"the global generator of {alike[0].library}"
    return finding_at(
        seen.statement_of(alike[0].stack),
        "repeated-draws",
        f"{who} drew the same numbers from {source}, {len(alike)} times in all.",
        [Change("sequences of random numbers", len(of_the_line), len({one.state for one in of_the_line}))],
        _LOADER_ADVICE if workers else _PROCESS_ADVICE,
    )
