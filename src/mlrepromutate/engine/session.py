"""Every question uses a session, which makes all the runs and keeps what is known so far."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from types import TracebackType
from typing import Self

from msgspec import structs

from mlrepromutate.engine.baseline import (
    Baseline,
    agrees,
    baseline_from,
    is_like_another_plain_run,
    plain_scenario,
    restore_outputs,
    run_baseline,
)
from mlrepromutate.engine.elsewhere import Elsewhere, NoiseSearch, without_noise
from mlrepromutate.engine.head_start import HeadStart, may_begin_early
from mlrepromutate.engine.holding import Holding, with_holding
from mlrepromutate.engine.hook import ANY_FILE
from mlrepromutate.engine.job import Job
from mlrepromutate.engine.progress import Progress
from mlrepromutate.engine.runner import OnRun, Runner, open_runner
from mlrepromutate.engine.scenario import Run, Scenario
from mlrepromutate.engine.shared_runs import SharedRuns
from mlrepromutate.engine.shortcuts import ControlPlan, preload_ahead, take_shortcuts
from mlrepromutate.execution.resolving.resolution import Resolution
from mlrepromutate.model.answer import Answer
from mlrepromutate.model.candidates import Edit
from mlrepromutate.model.errors import MLReproMutateError
from mlrepromutate.model.events import Event, Listener, Notice
from mlrepromutate.model.options import Options
from mlrepromutate.model.text import printable, some_of
from mlrepromutate.results.ranking import headline_first


class Session:
    """Use it in a `with` block. Sandboxes and workers are opened when the first run is asked for."""

    def __init__(self, job: Job, plain: Scenario | None = None) -> None:
        """`plain` is the user's own run, if that is not simply the command of the options."""
        self.job = replace(job, emit=self.emit)
        self.root, self.options = job.root, job.options
        self.plain = plain or plain_scenario(job.options)
        # The warnings are kept in order, with any repeats.
        self.warnings: list[str] = []
        # Builds the answer from what is known so far; see `offer`.
        self.offered: Callable[[], Answer] | None = None
        self._whole: Callable[[], Answer] | None = None
        self._listeners, self._said, self._emitting = [job.emit], set[Notice](), threading.RLock()
        self._progress, self._cleanup = Progress(self.emit), ExitStack()
        self._targets: set[str] = set()
        self._opened_runner: Runner | None = None
        self._head_start: HeadStart | None = None
        self._runs_ahead = 0
        self._baselines: dict[Scenario, Baseline] = {}
        # The searches of the baselines that still need a run elsewhere to find their noise.
        self._noise_searches: dict[Scenario, NoiseSearch] = {}
        self._runs = SharedRuns()
        # The run that proved the shortcuts; None while there are none.
        self._control: Run | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if error is not None:
            # A sandbox may know the error's cause, such as a full disk.
            self._cleanup.__exit__(kind, error, traceback)
            return
        with self._cleanup:
            passing = [baseline for baseline in self._baselines.values() if baseline.failure is None]
            if passing:
                restore_outputs(self._runner, passing[0])

    def under(self, options: Options) -> "Session":
        """A session for runs that need other sandboxes. It has the listeners and the budget of this one."""
        return Session(replace(self.job, options=options))

    # What a question tells the session.

    def will_edit(self, paths: Iterable[str], runs: int = 0) -> None:
        """Names the files that scenarios may edit. Call it before the first run, which notes their use.

        If about this many `runs` will follow plain runs that have a head start, forks are prepared meanwhile.
        """
        self._targets.update(set(paths))
        self._targets.discard(ANY_FILE)
        self._runs_ahead = runs

    @contextmanager
    def head_start(self) -> Iterator[None]:
        """Opens the sandboxes and begins the plain runs, while the block finds the files for `will_edit`."""
        options = self.options
        # In these cases a workspace has to know those files from the start.
        if not (options.link or options.scheduler or options.execution_mode == "in-place"):
            # The first run raises the error again, and there may be no run.
            with suppress(MLReproMutateError):
                self._open(admission=None)
        if self._opened_runner is None or not may_begin_early(options, self.plain.command):
            yield
            return
        self._targets.add(ANY_FILE)
        self._progress.hold()
        self._head_start = HeadStart(self._opened_runner, self.plain)
        self._cleanup.callback(self._head_start.close)
        with self._head_start.raising_its_error():
            yield

    def expect(self, further_runs: int) -> None:
        """Gives the progress an estimate."""
        self._progress.expect(further_runs)

    def offer(self, so_far: Callable[[], Answer]) -> None:
        """`so_far` gives the answer that is written if the question ends early."""
        self.offered = so_far

    def offer_whole(self, so_far: Callable[[], Answer]) -> None:
        """Offers the answer of a question that asks others, such as `audit`. It replaces their offers."""
        self._whole = so_far

    def answer_so_far(self) -> Answer:
        so_far = self._whole or self.offered
        assert so_far is not None, "a question without an empty answer offers one before its first run"
        return so_far()

    def listen(self, listener: Listener) -> None:
        self._listeners.insert(0, listener)

    def emit(self, event: Event) -> None:
        """Safe to call from any thread. Listeners get one event at a time, and each notice once."""
        with self._emitting:
            if isinstance(event, Notice):
                event = Notice(self.job.secrets.hide(event.text), event.level)
                if event.level == "warning":
                    self.warnings.append(printable(event.text))
                if event in self._said:
                    return
                self._said.add(event)
            for listener in self._listeners:
                listener(event)

    def warn(self, text: str) -> None:
        self.emit(Notice(text, "warning"))

    # Baselines.

    @property
    def baseline(self) -> Baseline:
        """The two plain runs, without their noise. They are made once, and all questions share them."""
        return self.baseline_of(self.plain)

    def baseline_of(self, plain: Scenario) -> Baseline:
        """Returns the baseline of another plain scenario, such as one in another environment."""
        self._first_look(plain)
        if search := self._noise_searches.pop(plain, None):
            self._baselines[plain] = search.baseline()
        return self._baselines[plain]

    @property
    def first_look(self) -> Baseline:
        """The plain runs, without waiting for the run that shows their noise; see `find_noise_with`."""
        return self._first_look(self.plain)

    def _first_look(self, plain: Scenario) -> Baseline:
        if plain not in self._baselines:
            baseline = self._plain_runs(plain)
            if baseline.failure is None:
                search = NoiseSearch(self._runner, plain, baseline)
                baseline = search.first_look() if search.needs_a_run else search.baseline()
                if search.needs_a_run:
                    self._noise_searches[plain] = search
            self._baselines[plain] = baseline
        return self._baselines[plain]

    def _plain_runs(self, plain: Scenario) -> Baseline:
        if self._head_start is None:
            self._progress.expect_at_least(2)
            return run_baseline(self._open(admission=plain), plain)
        assert plain == self.plain, "a head start is only for the session's own plain runs"
        head_start, self._head_start = self._head_start, None
        self._progress.release()
        return head_start.baseline(lambda: preload_ahead(self._runner, plain, self._runs_ahead))

    def find_noise_with(self, watched: Scenario, runs: int, beside: Sequence[Scenario] = ()) -> Baseline:
        """Gives `baseline`, with `watched` as both the run elsewhere and the control run of `speed_up`.

        The scenarios are made from `first_look`. Once they are made from `baseline`, they share these runs.
        """
        first, search = self.first_look, self._noise_searches.get(self.plain)
        if search is None or first.is_noisy:
            return self.baseline
        elsewhere = watched.with_parts(Elsewhere())
        self._take_shortcuts(first, runs, ControlPlan(search.is_settled_by, elsewhere, beside))
        made = self.run_unconfirmed([elsewhere, *beside])
        if search.is_settled_by(made[0]):
            self._baselines[self.plain] = self._noise_searches.pop(self.plain).baseline(made[0])
            rules = self.baseline.scenario.rules
            for scenario, run in zip([watched, *beside], made, strict=True):
                self._runs.keep(replace(scenario, rules=rules), without_noise(run, rules))
        return self.baseline

    @property
    def steady_baseline(self) -> Baseline:
        """The plain baseline if it repeats. Otherwise one whose sources of variation are held."""
        plain = self.baseline
        if plain.failure or not plain.unstable or self._held_baseline is None:
            return plain
        self.warn(
            f"Plain runs differ in {some_of(headline_first(plain.unstable), 3)}, so later runs were made "
            "with unseeded generators, the clock and the order of sets and files held still."
        )
        return self._held_baseline

    @cached_property
    def _held_baseline(self) -> Baseline | None:
        held = with_holding(self.baseline.scenario, Holding())
        runs = self.run([held, held], repeat=True)
        return baseline_from(self.job, held, runs) if all(run.passed for run in runs) else None

    # Runs.

    def speed_up(self, runs: int, watched: Scenario | None = None, beside: Sequence[Scenario] = ()) -> None:
        """Takes the shortcuts that pay for about this many further runs.

        `watched` is a scenario that is run next, and should give the baseline's results. It then serves as
        the control run that shortcuts need, so that they cost no run of their own. The scenarios `beside` it
        are run at the same time.
        """
        baseline = self.baseline
        # If the scenario is repeated, only its first run is like a plain run.
        control = ControlPlan(lambda run: agrees(baseline, run.earlier or run), watched, beside)
        self._take_shortcuts(baseline, runs, control)

    def _take_shortcuts(self, baseline: Baseline, runs: int, control: ControlPlan) -> None:
        if self._control or self.options.plain or baseline.failure or baseline.is_noisy:
            return
        self._runner.limit_to_what_pays(runs * baseline.seconds)
        made = take_shortcuts(self._runner, baseline, self._targets, runs, control)
        self._control = made[0] if made else None
        if control.watched:
            for scenario, run in zip([control.watched, *control.beside], made, strict=False):
                self._runs.keep(scenario, run)

    def watch(self, baseline: Baseline, *scenarios: Scenario) -> Run | None:
        """The run of the first scenario that leaves the baseline's results as they are.

        The scenarios only observe, each less than the one before. Returns None if all change the results.
        """
        for scenario in scenarios:
            run = self.run_one(scenario)
            if is_like_another_plain_run(baseline, run):
                return run
            effect = "gave other results" if run.passed else run.how_it_failed()
            self.warn(f"While the probe watched closely, the command {effect}, so it is watched less.")
        return None

    def run_one(self, scenario: Scenario, *, repeat: bool = False) -> Run:
        return self.run([scenario], repeat=repeat)[0]

    def run(
        self, scenarios: Sequence[Scenario], on_run: OnRun | None = None, *, repeat: bool = False
    ) -> list[Run]:
        """Runs them with every shortcut. A run that fails under one is made again, plainly and alone.

        Equal scenarios share a run, also with earlier calls, unless `repeat` asks for new ones.
        """
        doubtful: list[int] = []

        def receive(index: int, run: Run) -> None:
            if not (run.passed or run.is_decisive):
                doubtful.append(index)
            elif on_run:
                on_run(index, run)

        runs = self.run_unconfirmed(scenarios, receive, repeat=repeat)
        for index in doubtful:
            runs[index] = self.run_plainly([scenarios[index]])[0]
            if not repeat:
                self._runs.keep(scenarios[index], runs[index])
            if on_run:
                on_run(index, runs[index])
        return runs

    def run_unconfirmed(
        self, scenarios: Sequence[Scenario], on_run: OnRun | None = None, *, repeat: bool = False
    ) -> list[Run]:
        """Like `run`, but the caller must confirm each failure, since a shortcut may have caused it."""
        if repeat:
            return self._runner.run_all(scenarios, on_run, takes_shortcuts=True)
        return self._runs.runs_of(scenarios, self._runner, on_run)

    def run_plainly(self, scenarios: Sequence[Scenario], *, alone: bool = False) -> list[Run]:
        """New, cold runs with the user's own threads. If `alone`, no two are active on one machine."""
        return self._runner.run_all(scenarios, alone=alone)

    def run_on_each_host(self, scenario: Scenario) -> list[Run]:
        return self._runner.run_on_each_host(scenario)

    def give_up_shortcut(self, false_alarm: Run) -> None:
        """Turns off the shortcut under which `false_alarm` failed, since its scenario passed without it."""
        if false_alarm.is_forked:
            self.emit(
                Notice("Runs are cold from here on: a forked run failed, and a cold one passed.", "detail")
            )
            self._runner.stop_forks()
        else:
            self._runner.limit(1, "a run failed beside another, and passed alone")

    def resolve(self, manifest: str, edits: Sequence[Edit] = ()) -> Resolution:
        """The packages that the file, with these edits, resolves to."""
        return self._runner.resolve(manifest, edits)

    @property
    def runs_at_a_time(self) -> int:
        return self._runner.size

    @property
    def seconds_per_run(self) -> float:
        return (self._control or self.baseline.shown).execution.duration_seconds

    @property
    def runs_made(self) -> int:
        return self._progress.begun

    @property
    def _runner(self) -> Runner:
        return self._open(admission=None)

    def _open(self, admission: Scenario | None) -> Runner:
        """A cluster's worker is used only once it has passed `admission`."""
        if self._opened_runner is None:
            # The kind of sandbox depends on the command that is really run, which may be a guard's.
            job = replace(self.job, options=structs.replace(self.options, command=self.plain.command))
            opened = open_runner(job, self._targets, admission, self._progress)
            self._opened_runner = self._cleanup.enter_context(opened)
        return self._opened_runner
