"""A scenario says how a run differs from the plain one. A run is what came of it."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from signal import Signals
from typing import ClassVar, Self, TypeVar

from msgspec import Struct

from mlrepromutate.execution.model_calls import Calls
from mlrepromutate.execution.resolving.resolution import Resolution
from mlrepromutate.execution.trace import Trace
from mlrepromutate.model.candidates import Edit, PlacedFile
from mlrepromutate.model.report import Change, Execution
from mlrepromutate.results.compare import Expectation
from mlrepromutate.results.reader import ResultSet
from mlrepromutate.results.rules import ReadingRules


class Part(Struct, frozen=True, kw_only=True):
    """A further part of the probe. The `install` of its module in probe/ gets the fields as a dict."""

    module: ClassVar[str]


SomePart = TypeVar("SomePart", bound=Part)


@dataclass(frozen=True, kw_only=True)
class Ending:
    """When a run is ended before its command is done."""

    after_seconds: float | None = None
    # Once all of these results have come.
    awaited: tuple[str, ...] = ()
    # Once one of these results differs from what is expected.
    watched: tuple[str, ...] = ()
    # A run that brings no awaited result for this long has stalled, which counts as a timeout.
    stall_seconds: float = float("inf")


@dataclass(frozen=True, kw_only=True)
class Scenario:
    """Equal scenarios describe the same run, so a session makes it only once."""

    command: str
    # Names the run in the progress, and its files under --log-dir.
    label: str = field(default="baseline", compare=False)

    # Whole files that replace the project's, such as those of another commit. Edits apply on top.
    files: tuple[PlacedFile, ...] = ()
    edits: tuple[Edit, ...] = ()
    # Files that the run must not find, as in a fresh clone.
    absent: tuple[str, ...] = ()
    # The command runs a second time, and starts with the files that the first run left.
    is_repeated: bool = False

    # Environment variables, as sorted pairs of name and value.
    variables: tuple[tuple[str, str], ...] = ()
    # None means the user's own PYTHONHASHSEED, or else a seed that is the same in all runs.
    hash_seed: int | None = None
    # The packages of an environment to build and run in.
    environment: Resolution | None = None
    # What the probe holds, changes or watches, in the order in which the parts are installed.
    parts: tuple[Part, ...] = ()
    # Whether a part spoils the results on purpose, so that real files need a last plain run, as after edits.
    spoils_results: bool = False

    rules: ReadingRules = field(default_factory=ReadingRules)
    # A run whose results differ from these fails.
    expected: Expectation | None = field(default=None, hash=False)
    timeout: float = float("inf")
    ending: Ending | None = None
    # False where the scenario changes what a library does as it is imported.
    may_fork: bool = True
    # A suite need not ask a model again what the unmutated project asked it.
    may_reuse_answers: bool = False

    def with_variables(self, variables: Mapping[str, str]) -> Self:
        return replace(self, variables=tuple(sorted({**dict(self.variables), **variables}.items())))

    def with_parts(self, *parts: Part) -> Self:
        """A part takes the place of an earlier one of the same kind."""
        by_module = {part.module: part for part in (*self.parts, *parts)}
        return replace(self, parts=tuple(by_module.values()))

    def part(self, kind: type[SomePart]) -> SomePart | None:
        return next((part for part in self.parts if isinstance(part, kind)), None)


@dataclass(frozen=True)
class Run:
    execution: Execution
    results: ResultSet = field(default_factory=ResultSet)
    trace: Trace = field(default_factory=Trace)
    # The files that it wrote in the workspace, and those among them that grew from the run before.
    written: tuple[str, ...] = ()
    appended: tuple[str, ...] = ()
    # The first of the two runs of a repeated scenario.
    earlier: "Run | None" = None
    # The expected results that it missed, in the order in which they came.
    moved: tuple[Change, ...] = ()
    was_cut_short: bool = False
    peak_memory: int = 0
    # The name of the GPU, if it started one.
    gpu: str | None = None
    calls: Calls = field(default_factory=Calls)
    is_forked: bool = False
    was_alone: bool = True
    # Whether it had fewer threads than the user's own run.
    had_thread_share: bool = False
    # Why this run, whether it passed or not, says nothing about the scenario.
    obstacle: str | None = None
    # Maps each edited file whose edit did not run to the reason.
    bypassed: Mapping[str, str] = field(default_factory=dict)
    # A Python that ran the project's code in place of the scenario's environment.
    foreign_python: str | None = None

    @property
    def output(self) -> str:
        return f"{self.execution.stdout}\n{self.execution.stderr}"

    @property
    def passed(self) -> bool:
        return self.execution.passed and self.obstacle is None

    @property
    def failed(self) -> bool:
        """Whether it failed in a way that the scenario could have caused, unlike a timeout or an obstacle."""
        return not (self.execution.passed or self.execution.timed_out or self.obstacle)

    @property
    def is_decisive(self) -> bool:
        """Whether no shortcut can explain a failure: it was not forked, had all threads, and ran alone."""
        return self.was_alone and not (self.is_forked or self.had_thread_share)

    def how_it_failed(self) -> str:
        """The rest of a sentence that begins with a subject such as "the command"."""
        if self.obstacle:
            return f"could not be checked: {self.obstacle}"
        if self.execution.timed_out:
            return f"ran past the time limit, after {self.execution.duration_seconds:.0f} s; raise --timeout"
        if self.moved:
            first = self.moved[0]
            now = "is gone" if first.mutant is None else f"is {first.mutant}"
            return f"failed its guard: {first.name} was recorded as {first.baseline}, and {now}"
        status = self.execution.return_code or 0
        with suppress(ValueError):
            # A shell reports a signal as 128 more than its number.
            return f"was ended by {Signals(-status if status < 0 else status - 128).name}"
        return f"failed with exit status {self.execution.return_code}"
