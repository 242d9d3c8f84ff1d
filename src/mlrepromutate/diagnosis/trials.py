"""The runs of a diagnosis: the plain ones, one with every source held, and variations of that one."""

import sys
import tempfile
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from msgspec import structs

from mlrepromutate.diagnosis.kernels import SteadyKernels, switches_for
from mlrepromutate.diagnosis.printing import has_several_printers, is_order_of_printing
from mlrepromutate.engine.baseline import Baseline, agrees, baseline_from, compare
from mlrepromutate.engine.holding import Holding, Key, UsedSource, with_holding
from mlrepromutate.engine.saved_state import build_tool
from mlrepromutate.engine.scenario import Run, Scenario
from mlrepromutate.engine.session import Session
from mlrepromutate.engine.streams import FollowingGenerators
from mlrepromutate.engine.tracing import Tracing
from mlrepromutate.execution.platform import usable_cores
from mlrepromutate.model.errors import MLReproMutateError
from mlrepromutate.model.report import Change
from mlrepromutate.results.logs import end_of_output
from mlrepromutate.results.readings import is_hash
from mlrepromutate.results.vocabulary import names_a_metric

# An unseeded project may fail its own assertions under the values at which its sources are first held.
_HELD_VALUES = 6
_RUNS_THAT_CAN_FORK = 4
_LEAST_PATIENCE_SECONDS = 1.0


class Trials:
    # The run with every source held, and a second such run that started with the files that the first left.
    held: Run
    on_top: Run

    def __init__(self, session: Session, plain: Baseline, *, follows_generators: bool) -> None:
        self.session, self.plain = session, plain
        # Why a cause may have been missed.
        self.limits: list[str] = []
        self._holding = Holding()
        self._has_tried_kernels = False
        self._scenario = self.plain.scenario.with_parts(self._holding, Tracing())
        if follows_generators:
            self._scenario = self._scenario.with_parts(FollowingGenerators())
        if not self.plain.failure:
            session.speed_up(_RUNS_THAT_CAN_FORK, replace(self.varying(), is_repeated=True))
        self._hold()
        if self._tracing_changes_results():
            self._stop_tracing()
            self._hold()

    # Scenarios and runs.

    def varying(self, keys: Iterable[Key] = (), variant: int = 1, *, all_but: bool = False) -> Scenario:
        """With no keys, every source is held."""
        holding = structs.replace(self._holding, keys=frozenset(keys), all_but=all_but, variant=variant)
        scenario = with_holding(self._scenario, holding, self.plain.shown.trace)
        own_folders = f"{self.session.root}{tempfile.gettempdir()}{sys.prefix}"
        if holding.varies("locale") and not own_folders.isascii():
            # Another encoding would garble these names, which says nothing about the project.
            scenario = scenario.with_variables({"PYTHONUTF8": "1"})
        return scenario

    def run(self, scenario: Scenario, *, repeat: bool = False) -> Run:
        run = self.session.run_one(scenario, repeat=repeat)
        if not (run.passed or run.failed or scenario.absent):
            self.limits.append(f"One run shows nothing, since the command {run.how_it_failed()}.")
        return run

    @property
    def works_in_parallel(self) -> bool:
        return any(source.key[0] == "parallel" for source in self.held.trace.all(UsedSource))

    # What moved.

    @property
    def unsteady(self) -> tuple[str, ...]:
        """The results that differ even with everything held, and so can show no other cause."""
        return (*self._baseline.unstable, *self._baseline.agreement.unsteady_files)

    @property
    def has_a_steady_result(self) -> bool:
        return bool(self._baseline.expected.values)

    def note_held_runs(self, *runs: Run) -> None:
        """From here on, only the results on which these agree with the held run are compared."""
        passed = [replace(run, earlier=None) for run in runs if run.passed]
        self._baseline = baseline_from(self.session.job, self._scenario, [self.held, *passed])

    def moves_in(self, run: Run) -> tuple[Change, ...]:
        return self._telling(compare(self._baseline, run), self.held, run)

    def moves_between(self, one: Run, other: Run, ignored: Collection[str] = ()) -> tuple[Change, ...]:
        changes = compare(baseline_from(self.session.job, self._scenario, [one]), other)
        return self._telling([change for change in changes if change.name not in ignored], one, other)

    def differences_among(self, plain_runs: Sequence[Run]) -> tuple[Change, ...]:
        """The results on which plain runs do not agree."""
        unstable = baseline_from(self.session.job, self.plain.scenario, plain_runs).unstable
        first = plain_runs[0].results.values
        for other in plain_runs[1:]:
            changes = [Change(name, first[name], other.results.values.get(name)) for name in unstable]
            changes = [change for change in changes if change.baseline != change.mutant]
            if changes and not self._is_order_of_printing(changes, plain_runs[0], other):
                return tuple(changes)
        return ()

    def _telling(self, changes: Sequence[Change], one: Run, other: Run) -> tuple[Change, ...]:
        """Drops changes that show no cause: a stray line that comes and goes, or the order of printing."""
        telling = tuple(
            change
            for change in changes
            if change.mutant is not None or (names_a_metric(change.name) and not other.was_cut_short)
        )
        return () if self._is_order_of_printing(telling, one, other) else telling

    def _is_order_of_printing(self, changes: Sequence[Change], one: Run, other: Run) -> bool:
        return has_several_printers(self.held) and is_order_of_printing(changes, one, other)

    # Holding more, or watching less.

    def hold_one_task_at_a_time(self) -> bool:
        """Ends the races of pools and threads. False where there are none, or that has been tried."""
        if self._holding.patience or not self.works_in_parallel:
            return False
        before = self._holding, self._scenario
        patience = max(_LEAST_PATIENCE_SECONDS, self.held.execution.duration_seconds)
        self._holding = structs.replace(self._holding, patience=patience)
        self._scenario = replace(self._scenario, timeout=self._scenario.timeout + patience * usable_cores())
        if not self._held_twice().passed:
            # Its tasks wait for each other.
            self._holding, self._scenario = before
            return False
        self._hold()
        return True

    def hold_kernels(self, runs: int) -> SteadyKernels | None:
        """The library's switch under which this many held runs agree. It stays on from here."""
        switches = [] if self._has_tried_kernels else list(switches_for(self.held))
        self._has_tried_kernels = True
        for switch in switches:
            steady = self.varying().with_parts(switch)
            first = self.session.run_unconfirmed([steady])[0]
            later = (self.session.run_unconfirmed([steady], repeat=True)[0] for _ in range(runs - 1))
            if first.passed and all(run.passed and not self._moves_a_number(first, run) for run in later):
                self._scenario = self._scenario.with_parts(switch)
                self._hold()
                return switch
        return None

    def _moves_a_number(self, one: Run, other: Run) -> bool:
        return any(not is_hash(change.baseline) for change in self.moves_between(one, other))

    def stop_forks_that_differ(self) -> bool:
        """A library may make a generator as it is imported, which is too early to hold it in a fork."""
        if not self.held.is_forked or not self.moves_in(self.run(replace(self.varying(), may_fork=False))):
            return False
        self._scenario = replace(self._scenario, may_fork=False)
        self._hold()
        return True

    def _hold(self) -> None:
        self.on_top = self._first_that_passes()
        self.held = self.on_top.earlier or self.on_top
        self.note_held_runs()
        # Holding has a cost, so the time limit of later runs comes from this run.
        self._scenario = self._baseline.scenario

    def _held_twice(self) -> Run:
        if not build_tool(self._scenario.command):
            return self.session.run_unconfirmed([replace(self.varying(), is_repeated=True)])[0]
        # With the first run's files, a build tool would skip its work, so both runs start afresh.
        first, second = self.session.run([self.varying()] * 2, repeat=True)
        return replace(second, earlier=first)

    def _first_that_passes(self) -> Run:
        shown = self.plain.shown
        if shown.execution.timed_out:
            raise MLReproMutateError(
                f"the command {shown.how_it_failed()}, or diagnose its start with --for SECONDS"
            )
        for held_value in range(self._holding.held_value, _HELD_VALUES):
            self._holding = structs.replace(self._holding, held_value=held_value)
            second = self._held_twice()
            first = second.earlier or second
            if first.passed and held_value:
                self.session.warn(
                    f"The command failed under the first {held_value} of the values at which its sources "
                    "were held."
                )
            if first.passed:
                return second
            if not self.plain.failure and self._passes_only_untraced():
                self._stop_tracing()
                return self._first_that_passes()
            if not first.failed:
                break
        problem = f"the command {first.how_it_failed()}"
        if not self.plain.failure:
            problem = (
                "the command passes as it is, but not while its sources of variation are held, "
                f"so there is no telling. It {first.how_it_failed()}"
            )
        raise MLReproMutateError(f"{problem}\n{end_of_output(first.execution)}".strip())

    def _passes_only_untraced(self) -> bool:
        return bool(self._scenario.part(Tracing)) and self.session.run_one(_untraced(self.varying())).passed

    def _tracing_changes_results(self) -> bool:
        """Holding may change a result, since it sorts listings and stops the clock. Tracing may not."""
        if self.plain.failure or self.plain.unstable or not self._scenario.part(Tracing):
            return False
        if agrees(self.plain, self.held):
            return False
        return agrees(self.plain, self.session.run_one(_untraced(self.varying())))

    def _stop_tracing(self) -> None:
        self._scenario = _untraced(self._scenario)
        self.limits.append("Tracing statements changes what the command does, so they were not traced.")


def _untraced(scenario: Scenario) -> Scenario:
    kept = [part for part in scenario.parts if not isinstance(part, Tracing | FollowingGenerators)]
    return replace(scenario, parts=tuple(kept))
