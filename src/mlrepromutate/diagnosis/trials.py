"""The scenarios of a diagnosis: one with every source held, and variations of that one."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from mlrepromutate.engine.baseline import EXIT_STATUS, agrees, baseline_from, compare
from mlrepromutate.engine.holding import ClockReading, Holding, Key, with_holding
from mlrepromutate.engine.scenario import Run, Scenario
from mlrepromutate.engine.session import Session
from mlrepromutate.engine.tracing import Tracing
from mlrepromutate.model.errors import MLReproMutateError
from mlrepromutate.model.report import Change
from mlrepromutate.results.compare import last_digit
from mlrepromutate.results.logs import end_of_output
from mlrepromutate.results.vocabulary import names_a_metric

# An unseeded project may fail its own assertions under some of them.
_HELD_VALUES = 6
_RUNS_THAT_CAN_FORK = 4


class Trials:
    def __init__(self, session: Session) -> None:
        self.session, self.plain = session, session.baseline
        # Why a cause may have been missed.
        self.limits: list[str] = []
        # The results that differ even with everything held, and so can show no other cause.
        self.unsteady: set[str] = set()
        self._scenario, self._held_value = self.plain.scenario.with_parts(Holding(), Tracing()), 0
        if not self.plain.failure:
            session.speed_up(_RUNS_THAT_CAN_FORK)
        # The second held run, which found what the first had left.
        self.on_top = self._first_that_passes()
        self._watch_less_if_tracing_changes_results()
        self.held = self.on_top.earlier or self.on_top
        self._scenario = baseline_from(session.job, self._scenario, [self.held]).scenario

    def varying(self, keys: Iterable[Key] = (), variant: int = 1, *, all_but: bool = False) -> Scenario:
        """With no keys, every source is held."""
        holding = Holding(keys=frozenset(keys), all_but=all_but, variant=variant, held_value=self._held_value)
        return with_holding(self._scenario, holding, self.plain.shown.trace)

    def run(self, scenario: Scenario, *, repeat: bool = False) -> Run:
        run = self.session.run_one(scenario, repeat=repeat)
        if not (run.passed or run.failed or scenario.absent):
            self.limits.append(f"One run shows nothing, since the command {run.how_it_failed()}.")
        return run

    def moves_in(self, run: Run) -> tuple[Change, ...]:
        return self.moves_between(self.held, run, self.unsteady)

    def moves_between(self, held: Run, run: Run, ignored: Collection[str] = ()) -> tuple[Change, ...]:
        def counts(change: Change) -> bool:
            if change.name in ignored:
                return False
            if change.mutant is None:
                # A stray line may come and go.
                return names_a_metric(change.name) and not run.was_cut_short
            return not (reads_the_clock and _is_a_timer(change))

        reads_the_clock = bool(run.trace.all(ClockReading))
        return tuple(filter(counts, compare(baseline_from(self.session.job, self._scenario, [held]), run)))

    def _first_that_passes(self) -> Run:
        shown = self.plain.shown
        if shown.execution.timed_out:
            raise MLReproMutateError(
                f"the command {shown.how_it_failed()}, or diagnose its start with --for SECONDS"
            )
        for self._held_value in range(_HELD_VALUES):
            [run] = self.session.run_unconfirmed([replace(self.varying(), is_repeated=True)])
            first = run.earlier or run
            if first.passed and self._held_value:
                self.session.warn(
                    f"The command failed under the first {self._held_value} of the "
                    "values at which its sources were held."
                )
            if first.passed:
                return run
            if not self.plain.failure and self._scenario.part(Tracing) and self._passes_untraced():
                return self._first_that_passes()
            if not first.failed:
                break
        problem = f"the command {first.how_it_failed()}"
        if not self.plain.failure:
            problem = (
                f"the command passes as it is, but not under any of {_HELD_VALUES} held values, "
                f"so there is no telling. It {first.how_it_failed()}"
            )
        raise MLReproMutateError(f"{problem}\n{end_of_output(first.execution)}".strip())

    def _passes_untraced(self) -> bool:
        if self.session.run_one(_untraced(self.varying())).passed:
            self._stop_tracing()
        return self._scenario.part(Tracing) is None

    def _watch_less_if_tracing_changes_results(self) -> None:
        """Holding may change a result, since it sorts listings and stops the clock. Tracing may not."""
        held = self.on_top.earlier or self.on_top
        if self.plain.failure or self.plain.unstable or agrees(self.plain, held):
            return
        if self._scenario.part(Tracing) and agrees(
            self.plain, self.session.run_one(_untraced(self.varying()))
        ):
            self._stop_tracing()
            self.on_top = self._first_that_passes()

    def _stop_tracing(self) -> None:
        self._scenario = _untraced(self._scenario)
        self.limits.append("Tracing statements changes what the command does, so they were not traced.")


def _untraced(scenario: Scenario) -> Scenario:
    return replace(scenario, parts=tuple(part for part in scenario.parts if not isinstance(part, Tracing)))


def _is_a_timer(change: Change) -> bool:
    """The varied clock runs twice as fast, which doubles a duration and halves a speed."""
    before, after = change.baseline, change.mutant
    if change.name == EXIT_STATUS or names_a_metric(change.name):
        return False
    if not (isinstance(before, int | float) and isinstance(after, int | float)):
        return False
    slack = 1.6 * min(last_digit(before), last_digit(after)) + 1e-4 * abs(after)
    return abs(after - 2 * before) <= slack or abs(before - 2 * after) <= slack
