"""Finds the noise, such as timings and dates, among the results of the plain runs.

Where it can help, one more run is made as if "elsewhere": with another date, host and user, and a stretched
clock. The values that this changes are noise.
"""

import getpass
import socket
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from mlrepromutate.engine.baseline import Baseline, agrees, baseline_from
from mlrepromutate.engine.runner import Runner
from mlrepromutate.engine.scenario import Part, Run, Scenario
from mlrepromutate.execution.shell import is_plain_python
from mlrepromutate.model.events import Notice
from mlrepromutate.model.text import some_of
from mlrepromutate.results.compare import agree
from mlrepromutate.results.noise import (
    MOVES_ELSEWHERE,
    Noise,
    Surroundings,
    find_noise,
    may_be_shown_elsewhere,
)
from mlrepromutate.results.ranking import headline_first
from mlrepromutate.results.readings import series_of
from mlrepromutate.results.rules import ReadingRules
from mlrepromutate.sources.git import git_output

_MOST_SOURCE_BYTES = 5_000_000


class Elsewhere(Part, frozen=True):
    """Gives the run another date, host and user, and makes its durations look much longer."""

    module = "elsewhere"
    is_gentle: bool = False


def without_noise(run: Run, rules: ReadingRules) -> Run:
    return replace(run, results=run.results.without_noise(rules))


class NoiseSearch:
    """Turns the baseline of all values that were read into one without noise."""

    def __init__(self, runner: Runner, plain: Scenario, as_read: Baseline) -> None:
        self._runner, self._plain, self._as_read = runner, plain, as_read
        self._units = {label: unit for run in as_read.runs for label, unit in run.results.units.items()}
        self._around = _surroundings_of(runner.job.root, plain.command, as_read.shown)
        # In place, a run elsewhere would leave files with false dates in the project.
        is_safe = runner.job.options.execution_mode == "sandbox" and not plain.rules.wanted
        values = [run.results.values for run in as_read.runs]
        self.needs_a_run = is_safe and may_be_shown_elsewhere(values, self._units, self._around)

    def first_look(self) -> Baseline:
        """The baseline as the plain runs alone suggest it. Runs of its scenario keep all their values."""
        baseline = self._baseline(self._noise(None, self._as_read.runs), self._as_read.runs)
        self._runner.pool.require(baseline.expected)
        return replace(baseline, scenario=replace(baseline.scenario, rules=self._plain.rules))

    def is_settled_by(self, elsewhere: Run) -> bool:
        """Whether only noise moved in this run elsewhere, which also had shortcuts or was watched."""
        if not elsewhere.passed:
            return False
        noise = self._noise(elsewhere, self._as_read.runs)
        # A saved model's bytes may as well have moved with the number of threads.
        if noise.unexplained or (elsewhere.had_thread_share and MOVES_ELSEWHERE in noise.reasons.values()):
            return False
        baseline = self._baseline(noise, self._as_read.runs)
        return agrees(baseline, without_noise(elsewhere, baseline.scenario.rules))

    def baseline(self, elsewhere: Run | None = None) -> Baseline:
        """Makes the run elsewhere, if one is needed and none is given."""
        if elsewhere is None and self.needs_a_run:
            elsewhere = self._run_elsewhere()
        runs = self._as_read.runs
        noise = self._noise(elsewhere, runs)
        if noise.unexplained and (later := self._later_plain_run(noise.unexplained)):
            runs = (runs[0], later)
            noise = self._noise(elsewhere, runs)
        for series, reason in {series_of(name): reason for name, reason in noise.reasons.items()}.items():
            self._runner.job.emit(Notice(f"Left out {series}: {reason}.", "detail"))
        baseline = self._baseline(noise, runs)
        self._runner.pool.require(baseline.expected)
        return baseline

    def _noise(self, elsewhere: Run | None, runs: Sequence[Run]) -> Noise:
        if self._plain.rules.wanted:
            return Noise()  # A value that --result names is never noise.
        values = [run.results.values for run in runs]
        there = elsewhere.results.values if elsewhere else None
        if elsewhere and elsewhere.was_cut_short:
            # A result that the run had not yet given when it was ended has not moved.
            there = values[0] | elsewhere.results.values
        return find_noise(values, there, self._units, self._around)

    def _baseline(self, noise: Noise, runs: Sequence[Run]) -> Baseline:
        rules = structs.replace(self._plain.rules, noise=frozenset(noise.reasons), noisy_series=noise.series)
        cleared = [without_noise(run, rules) for run in runs]
        baseline = baseline_from(self._runner.job, replace(self._plain, rules=rules), cleared)
        on_top = self._as_read.on_top
        if on_top:
            on_top = replace(without_noise(on_top, rules), earlier=baseline.shown)
        return replace(baseline, is_noisy=self._as_read.is_noisy, noise=noise, on_top=on_top)

    def _run_elsewhere(self) -> Run | None:
        scenario = replace(self._as_read.scenario, label="elsewhere", expected=None)
        for part in (Elsewhere(), Elsewhere(is_gentle=True)):
            run = self._runner.run(scenario.with_parts(part))
            if run.passed:
                return run
            if run.execution.timed_out:
                break
        self._runner.job.warn(
            f"With another date and a stretched clock, the command {run.how_it_failed()}. "
            "So timings are told from results by their names and units."
        )
        return None

    def _later_plain_run(self, moved: Sequence[str]) -> Run | None:
        """Makes another plain run, and returns it if one of these results differs in it.

        A program that seeds itself with the clock gives the same results twice within one second.
        """
        time.sleep(1)
        later = self._runner.run(replace(self._as_read.scenario, expected=None))
        then, now = self._as_read.shown.results.values, later.results.values
        if any(not agree(then[name], now[name]) for name in moved if name in then and name in now):
            return later
        self._runner.job.warn(
            f"Plain runs agree on {some_of(headline_first(moved), 3)}, but a run with another date, host and "
            "user did not. A seed may come from one of those."
        )
        return None


def _surroundings_of(root: Path, command: str, run: Run) -> Surroundings:
    places = {socket.gethostname(), socket.gethostname().partition(".")[0], root.name}
    with suppress(OSError, KeyError):
        places.add(getpass.getuser())
    commit = ""
    # Only a text or a long number can show a branch or a commit, and most programs give neither.
    if any(not isinstance(value, float) for value in run.results.values.values()):
        head = git_output(root, "rev-parse", "HEAD", "--abbrev-ref", "HEAD") or ""
        commit, _, branch = head.partition("\n")
        places.add(branch.strip())
    is_python = is_plain_python(command)
    source = _source_of(root, run) + (command if is_python else "")
    return Surroundings(time.time(), places, commit, source, has_other_programs=not is_python)


def _source_of(root: Path, run: Run) -> str:
    notebooks = {path for path in run.trace.read if path.endswith(".ipynb")}
    texts, room = [], _MOST_SOURCE_BYTES
    for path in sorted(run.trace.executed | notebooks):
        with suppress(OSError), (root / path).open(encoding="utf-8", errors="replace") as file:
            texts.append(file.read(room))
            room -= len(texts[-1])
    return "\n".join(texts)
