"""Keeps the latest runs of a session, so that equal scenarios share one."""

from collections.abc import Sequence

from mlrepromutate.engine.runner import OnRun, Runner
from mlrepromutate.engine.scenario import Run, Scenario

# A run holds its output and its results, so only this many are kept.
_MOST_KEPT_RUNS = 200


class SharedRuns:
    def __init__(self) -> None:
        self._runs: dict[Scenario, Run] = {}

    def keep(self, scenario: Scenario, run: Run) -> None:
        self._runs[scenario] = run
        if len(self._runs) > _MOST_KEPT_RUNS:
            del self._runs[next(iter(self._runs))]

    def runs_of(self, scenarios: Sequence[Scenario], runner: Runner, on_run: OnRun | None) -> list[Run]:
        """Makes those that are not kept, with every shortcut."""
        indexes_of: dict[Scenario, list[int]] = {}
        for index, scenario in enumerate(scenarios):
            indexes_of.setdefault(scenario, []).append(index)
        runs: dict[int, Run] = {}

        def receive(scenario: Scenario, run: Run) -> None:
            self.keep(scenario, run)
            for index in indexes_of[scenario]:
                runs[index] = run
                if on_run:
                    on_run(index, run)

        new = [scenario for scenario in indexes_of if scenario not in self._runs]
        for scenario in indexes_of.keys() & self._runs.keys():
            receive(scenario, self._runs[scenario])
        runner.run_all(new, lambda index, run: receive(new[index], run), takes_shortcuts=True)
        return [runs[index] for index in range(len(scenarios))]
