"""Runs the command on another tree of files, or with other packages. Each such state is run once."""

from copy import copy
from dataclasses import replace
from typing import Self

from mlrepromutate.engine.baseline import Baseline
from mlrepromutate.engine.scenario import Part, Run, Scenario
from mlrepromutate.engine.session import Session
from mlrepromutate.explanation.following import Followed, results_of
from mlrepromutate.model.candidates import PlacedFile
from mlrepromutate.results.readings import Results
from mlrepromutate.sources.history import FileVersion, Tree, Unavailable

# A run may take this long, plus so many times the slowest that has passed.
_LEAST_TIMEOUT_SECONDS = 20
_TIMEOUT_PER_SLOWEST = 5

_State = tuple[frozenset[tuple[str, FileVersion | None]], tuple[str, ...]]


class OtherPackages(Part, frozen=True):
    module = "other_packages"

    folders: tuple[str, ...]


class DoesNotRepeat(Exception):
    """An earlier state gives other results each time, although today's does not."""


class TreeTrials:
    def __init__(self, session: Session, baseline: Baseline, today: Tree) -> None:
        self.session, self.baseline, self.today = session, baseline, today
        self.followed = Followed((), {}, {})
        # The files that any run so far has executed or read.
        self.used = set(baseline.shown.trace.read | baseline.shown.trace.executed)
        self._package_folders: tuple[str, ...] = ()
        self._seconds = [baseline.seconds]
        self._results: dict[_State, Results | None] = {
            self._state(today): results_of(baseline.shown, baseline)
        }

    def with_packages(self, folders: tuple[str, ...]) -> Self:
        """Trials in which these folders stand before the installed packages. They share what is known."""
        other = copy(self)
        other._package_folders = folders
        return other

    def all_results(self, tree: Tree, label: str) -> Results | None:
        """None where the command does not pass."""
        if self._state(tree) not in self._results:
            try:
                self.run(tree, label)
            except Unavailable as error:
                self.session.warn(f"Some commits could not be run: {error}.")
                self._results[self._state(tree)] = None
        return self._results[self._state(tree)]

    def values(self, tree: Tree, label: str) -> Results | None:
        """Those of the followed results. None where the command does not pass, or does not give them."""
        results = self.all_results(tree, label)
        return None if results is None else self.followed.values_in(results)

    def run(self, tree: Tree, label: str, *, is_patient: bool = False) -> Run:
        """A new run. Raises Unavailable. If `is_patient`, it may take as long as a first run."""
        scenario = self.scenario(tree, label)
        if is_patient:
            run = self.session.run_one(replace(scenario, timeout=self.session.plain.timeout), repeat=True)
        else:
            [run] = self.session.run_unconfirmed([scenario], repeat=True)
        self.used |= run.trace.read | run.trace.executed
        if run.passed:
            self._seconds.append(run.execution.duration_seconds)
        self._results[self._state(tree)] = results_of(run, self.baseline) if run.passed else None
        return run

    def check_that_it_repeats(self, tree: Tree) -> None:
        """Raises DoesNotRepeat."""
        first = self.values(tree, "repeat")
        self.run(tree, "repeat")
        if not self.followed.agree(first, self.values(tree, "repeat")):
            raise DoesNotRepeat

    def scenario(self, tree: Tree, label: str) -> Scenario:
        limit = _LEAST_TIMEOUT_SECONDS + _TIMEOUT_PER_SLOWEST * max(self._seconds)
        scenario = replace(
            self.baseline.scenario,
            label=label,
            files=self._placed_files(tree),
            timeout=self.session.options.timeout or max(limit, self.baseline.scenario.timeout),
        )
        if self._package_folders:
            return replace(scenario, may_fork=False).with_parts(OtherPackages(self._package_folders))
        return scenario

    def _placed_files(self, tree: Tree) -> tuple[PlacedFile, ...]:
        placed = {path: PlacedFile(path, None) for path in sorted(self.today.keys() - tree.keys())}
        for path, version in tree.items():
            if version == self.today.get(path):
                continue
            try:
                placed[path] = PlacedFile(path, version.read(), version.mode)
            except Unavailable as error:
                if any(f"{used}/".startswith(f"{path}/") for used in self.used):
                    raise
                self.session.warn(f"{path}, which the command was not seen to read, stays as it is: {error}.")
                placed = {name: file for name, file in placed.items() if not name.startswith(f"{path}/")}
        return tuple(placed.values())

    def _state(self, tree: Tree) -> _State:
        paths = tree.keys() | self.today.keys()
        differing = ((path, tree.get(path)) for path in paths if tree.get(path) != self.today.get(path))
        return frozenset(differing), self._package_folders
