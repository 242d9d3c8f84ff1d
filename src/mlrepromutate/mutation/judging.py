"""Makes the runs that verdicts need: first runs with every shortcut, then cold ones between controls."""

from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from mlrepromutate.engine.baseline import agrees
from mlrepromutate.engine.scenario import Run, Scenario
from mlrepromutate.engine.search import sift
from mlrepromutate.engine.session import Session
from mlrepromutate.model.events import Judged
from mlrepromutate.model.options import DEFAULT_RUNS
from mlrepromutate.model.report import Cause, Outcome
from mlrepromutate.mutation.explain import explained, explained_in_group
from mlrepromutate.mutation.groups import Batch
from mlrepromutate.mutation.kill_causes import KillCauses
from mlrepromutate.mutation.plan import Plan
from mlrepromutate.mutation.verdicts import (
    Control,
    MutantVerdict,
    Need,
    decide,
    decide_by_statistics,
    survived,
)

# Controls leave the other workers idle, so this many first runs for each worker share them.
_FIRST_RUNS_PER_WORKER = 16
# With fewer runs, no count of failures is significant.
_LEAST_RUNS_FOR_STATISTICS = 3


@dataclass
class _Case:
    """A mutant or a group, and the runs that were made for it so far."""

    batch: Batch
    history: list[Run | Control] = field(default_factory=list)

    @property
    def runs(self) -> list[Run]:
        return [entry for entry in self.history if isinstance(entry, Run)]


def judge_batches(session: Session, plan: Plan, batches: Iterable[Batch]) -> None:
    """Emits one Judged for each mutant."""
    judging = _Judging(session, plan)
    sift(batches, judging.judge_round)
    judging.confirm_failures()


class _Judging:
    def __init__(self, session: Session, plan: Plan) -> None:
        self._session, self._plan = session, plan
        self._runs = session.options.runs or DEFAULT_RUNS
        self._causes = KillCauses(session, plan)
        self._waiting: deque[_Case] = deque()
        self._failing: list[_Case] = []
        self._doubtful_groups: list[Batch] = []

    def judge_round(self, batches: Iterable[Batch]) -> list[Batch]:
        """Gives the groups that failed or moved a result."""
        self._waiting.extend(map(_Case, batches))
        self._doubtful_groups = []
        while self._waiting:
            most = _FIRST_RUNS_PER_WORKER * self._session.runs_at_a_time
            cases = [self._waiting.popleft() for _ in range(min(len(self._waiting), most))]
            if self._plan.baseline.is_noisy:
                self._alternate(cases)
                continue
            self._run_with_shortcuts(cases)
            if len(self._failing) * 2 >= most:
                self.confirm_failures()
        return self._doubtful_groups

    def confirm_failures(self) -> None:
        failing, self._failing = self._failing, []
        self._alternate([case for case in failing if self._needs_statistics(case)])
        self._confirm([case for case in failing if not self._needs_statistics(case)])

    def _run_with_shortcuts(self, cases: Sequence[_Case]) -> None:
        self._session.run_unconfirmed(
            [self._plan.scenario_for(case.batch) for case in cases],
            lambda index, run: self._receive(cases[index], run),
            repeat=any(case.history for case in cases),
        )

    def _receive(self, case: _Case, run: Run) -> None:
        if len(case.batch) > 1:
            self._receive_group(case.batch, run)
            return
        case.history.append(run)
        if self._next_step(case) is not None:
            (self._waiting if run.passed else self._failing).append(case)

    def _receive_group(self, batch: Batch, run: Run) -> None:
        if not agrees(self._plan.baseline, run):
            self._doubtful_groups.append(batch)
            return
        for mutant in batch:
            mutation = explained_in_group(mutant, survived(mutant, [run]), self._plan, len(batch))
            self._session.emit(Judged(mutation))

    def _confirm(self, cases: Sequence[_Case]) -> None:
        """Mutants run for as long as any can, so that all of them share the next control."""
        while needs := [(case, need) for case in cases if (need := self._next_step(case))]:
            cases = [case for case, _ in needs]
            if again := [case for case, need in needs if need is Need.MUTANT]:
                scenarios = [self._plan.scenario_for(case.batch) for case in again]
                for case, run in zip(again, self._session.run_plainly(scenarios, alone=True), strict=True):
                    case.history.append(run)
            else:
                control = Control(self._run_control(cases))
                for case in cases:
                    case.history.append(control)

    def _run_control(self, cases: Sequence[_Case]) -> Run:
        failures = [run for case in cases for run in case.runs if run.failed]
        scenario = _as_far_as(replace(self._plan.baseline.scenario, label="control"), failures)
        control = min(self._session.run_on_each_host(scenario), key=lambda run: run.passed)
        if not control.passed:
            self._session.warn(
                "The unmutated project no longer passes: something outside it has changed, "
                "or a run left something behind."
            )
        return control

    def _needs_statistics(self, case: _Case) -> bool:
        """A user who asks for several runs knows of noise that two baselines may have missed."""
        has_asked = (self._session.options.runs or 0) >= _LEAST_RUNS_FOR_STATISTICS
        return has_asked and not case.batch[0].is_random

    def _alternate(self, cases: Sequence[_Case]) -> None:
        """Each round has every mutant and one control. Their order turns, in case failures have a rhythm."""
        if not cases:
            return
        scenarios = [self._plan.scenario_for(case.batch) for case in cases]
        scenarios.append(replace(self._plan.baseline.scenario, label="control"))
        order = [
            (place + turn) % len(scenarios) for turn in range(self._runs) for place in range(len(scenarios))
        ]
        made = self._session.run_plainly([scenarios[index] for index in order], alone=True)
        runs: list[list[Run]] = [[] for _ in scenarios]
        for index, run in zip(order, made, strict=True):
            runs[index].append(run)
        for case, its_runs in zip(cases, runs, strict=False):
            self._publish(case, decide_by_statistics(case.batch[0], its_runs, runs[-1]))

    def _next_step(self, case: _Case) -> Need | None:
        """None once the verdict is out."""
        answer = decide(case.batch[0], case.history, self._runs)
        if isinstance(answer, Need):
            return answer
        self._publish(case, answer)
        false_alarms = [run for run in answer.runs if not (run.passed or run.is_decisive)]
        if false_alarms and answer.outcome is Outcome.SURVIVED and not case.batch[0].is_random:
            self._session.give_up_shortcut(false_alarms[0])
        return None

    def _publish(self, case: _Case, verdict: MutantVerdict) -> None:
        mutant = case.batch[0]
        cause: Cause | None = None
        if verdict.outcome is Outcome.KILLED:
            cause = self._causes.cause_of_kill(mutant, verdict.shown)
        self._session.emit(Judged(explained(mutant, verdict, self._plan, cause)))


def _as_far_as(control: Scenario, failures: Sequence[Run]) -> Scenario:
    """Under a guard, a control may end once it has the results at which the mutants failed."""
    if control.ending is None or not all(run.moved and run.moved[0].mutant is not None for run in failures):
        return control
    first_moved = {run.moved[0].name for run in failures}
    if not first_moved.issubset(control.ending.watched):
        return control
    return replace(
        control, ending=replace(control.ending, awaited=tuple(first_moved), stall_seconds=control.timeout)
    )
