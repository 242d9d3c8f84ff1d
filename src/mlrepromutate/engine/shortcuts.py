"""Makes runs quicker, by forks and by a share of the cores for each. A control run has to prove both."""

import os
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from mlrepromutate.engine.baseline import Baseline
from mlrepromutate.engine.bypasses import is_copy_of
from mlrepromutate.engine.machines import THREAD_VARIABLES
from mlrepromutate.engine.preloading import Preload, libraries_in
from mlrepromutate.engine.runner import Runner
from mlrepromutate.engine.scenario import Run, Scenario
from mlrepromutate.execution.forks import CannotFork, Modules
from mlrepromutate.execution.platform import CAN_FORK_SAFELY, usable_cores
from mlrepromutate.execution.shell import calls, is_plain_python
from mlrepromutate.model.events import Notice
from mlrepromutate.sources.large_files import editable_part

_LEAST_IMPORT_SECONDS = 0.1
# Until the plain runs have ended, it is not known how long imports may take.
_MOST_SECONDS_AHEAD = 120
# Runs may depend on each other's results, so forks pay for this many however many workers there are.
_RUNS_THAT_ALWAYS_PAY = 4
_LITELLM = ("mlrepromutate.llm.offline_litellm", "")


class ControlPlan(NamedTuple):
    """What the control run can be made of, so that it costs no round of runs of its own."""

    # Says whether a control run had the baseline's results.
    is_proof: Callable[[Run], bool]
    # A run that is needed anyway, and should have those results. It is the control.
    watched: Scenario | None = None
    # Further runs that are needed anyway, and for which there are idle workers.
    beside: Sequence[Scenario] = ()


def preload_ahead(runner: Runner, plain: Scenario, runs: int) -> None:
    """Imports what the plain runs have imported so far, in the hope that their results will allow forks."""
    if CAN_FORK_SAFELY:
        scenario = replace(plain, timeout=min(plain.timeout, _MOST_SECONDS_AHEAD))
        with suppress(CannotFork):
            runner.preload_ahead(scenario, _thread_share(runner, runs))


def take_shortcuts(
    runner: Runner, baseline: Baseline, targets: Collection[str], runs: int, control: ControlPlan
) -> list[Run]:
    """Turns on the shortcuts that pay for this many runs.

    Gives the control run that proved them and the runs beside it, or nothing if there are no shortcuts.
    """
    if runner.job.options.scheduler:
        # Each machine needs a control run of its own.
        control = control._replace(beside=())
    try:
        modules = _worth_preloading(runner, baseline, targets, runs, control)
    except CannotFork as reason:
        runner.job.emit(Notice(f"Runs are cold: {reason}.", "detail"))
        runner.stop_forks()
        modules = None
    # A control run says nothing about results that differ anyway.
    share = None if baseline.unstable else _thread_share(runner, runs)
    # Results depend on the number of threads more often than on a fork, so that is given up first.
    for runner.thread_share in dict.fromkeys([share, None]):
        if modules is None and runner.thread_share is None:
            break
        try:
            controls, beside = _control_runs(runner, baseline, control, modules, runs)
        except CannotFork as reason:
            runner.job.emit(Notice(f"Runs are cold: {reason}.", "detail"))
            break
        if all(map(control.is_proof, controls)):
            if modules is not None:
                text = f"Runs are forked from an interpreter with {len(modules)} modules loaded."
                runner.job.emit(Notice(text, "detail"))
            return [controls[0], *beside]
        runner.stop_forks()
        if runner.thread_share:
            text = "Each run has all threads: with fewer, the command does not give the baseline's results."
        else:
            text = "Runs are cold: an unmutated fork does not give the baseline's results."
        runner.job.emit(Notice(text, "detail"))
    runner.stop_forks()
    runner.thread_share = None
    return []


def _control_runs(
    runner: Runner, baseline: Baseline, control: ControlPlan, modules: Modules | None, runs: int
) -> tuple[list[Run], list[Run]]:
    """Gives the control run of each machine, and the runs that were made beside them."""
    if modules is not None:
        # A fork may deadlock. Its timeout is only provisional, so it need not be waited for in full.
        patience = min(baseline.scenario.timeout, 10 + 5 * baseline.seconds)
        runner.start_forks(replace(baseline.scenario, timeout=patience), modules, runs + bool(control.beside))
    scenario = control.watched or replace(baseline.scenario, label="control")
    if not control.beside:
        return runner.run_on_each_host(scenario, takes_shortcuts=True), []
    made = runner.run_all([scenario, *control.beside], takes_shortcuts=True)
    return made[:1], made[1:]


def _thread_share(runner: Runner, runs: int) -> int | None:
    """Returns the number of threads for each run that is made side by side, or None to keep the user's."""
    is_ours_to_set = not runner.job.options.scheduler and os.environ.keys().isdisjoint(THREAD_VARIABLES)
    if is_ours_to_set and runs > runner.size > 1:
        return max(1, usable_cores() // runner.size)
    return None


def _worth_preloading(
    runner: Runner, baseline: Baseline, targets: Collection[str], runs: int, control: ControlPlan
) -> Modules:
    """The modules that a warm interpreter should import. Raises CannotFork with the reason for none."""
    command, trace = baseline.scenario.command, baseline.shown.trace
    if not CAN_FORK_SAFELY:
        raise CannotFork("forking is safe only on Linux")
    if not is_plain_python(command):
        raise CannotFork("the command is more than one Python or pytest process")
    if not (logged := trace.all(Preload)):
        raise CannotFork("the probe could not record the baseline's imports")
    modules, seconds = libraries_in(logged)
    if baseline.shown.calls.count and any(call.is_own_eval for call in calls(command)):
        # `eval` loads LiteLLM only after it has read the suite, but no mutant can change how.
        # Our module comes first, since it keeps LiteLLM from downloading anything as it is imported.
        return (_LITELLM, *modules)
    if len(trace.prefixes) > 1 or trace.isolated:
        raise CannotFork("the command starts other interpreters")
    if _loads_installed_copies(runner.job.root, targets, modules):
        raise CannotFork("the command loads an installed copy of the project")
    # Warming the workers up and proving them takes as long as one cold run.
    if control.watched:
        pays = bool(control.beside) or runs >= min(runner.size, _RUNS_THAT_ALWAYS_PAY)
    else:
        pays = seconds * runs / max(1, min(runner.size, runs)) > 1.1 * baseline.seconds
    if seconds < _LEAST_IMPORT_SECONDS or not pays:
        raise CannotFork("too little time goes into imports that could be shared")
    return modules


def _loads_installed_copies(root: Path, targets: Collection[str], modules: Modules) -> bool:
    files_by_name = defaultdict(list)
    for _, file in modules:
        files_by_name[os.path.basename(file)].append(file)
    for target in (root / path for path in targets):
        namesakes = files_by_name[target.name]
        if namesakes and target.is_file():
            content = editable_part(target)
            if any(is_copy_of(Path(file), target, content) for file in namesakes):
                return True
    return False
