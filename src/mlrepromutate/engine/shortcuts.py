"""Makes runs quicker, by forks and by a share of the cores for each. A control run has to prove both."""

import os
from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path

from mlrepromutate.engine.baseline import Baseline
from mlrepromutate.engine.bypasses import is_copy_of
from mlrepromutate.engine.machines import THREAD_VARIABLES
from mlrepromutate.engine.runner import Runner
from mlrepromutate.engine.scenario import Run, Scenario
from mlrepromutate.engine.worker import Modules
from mlrepromutate.execution.forks import CannotFork
from mlrepromutate.execution.platform import CAN_FORK_SAFELY, usable_cores
from mlrepromutate.execution.shell import calls, is_plain_python
from mlrepromutate.execution.trace import Record
from mlrepromutate.model.events import Notice
from mlrepromutate.sources.large_files import editable_part

_LEAST_IMPORT_SECONDS = 0.1
# Runs may depend on each other's results, so forks pay for this many however many workers there are.
_RUNS_THAT_ALWAYS_PAY = 4
_LITELLM = ("mlrepromutate.llm.offline_litellm", "")


class Preload(Record, frozen=True, tag="preload"):
    """The libraries, as name and file, that a process imported, and the seconds that this took."""

    began: float
    seconds: float
    modules: tuple[tuple[str, str], ...]


def take_shortcuts(
    runner: Runner,
    baseline: Baseline,
    targets: Collection[str],
    runs: int,
    watched: Scenario | None,
    is_proof: Callable[[Run], bool],
) -> Run | None:
    """Turns on the shortcuts that pay for this many runs. Gives the control run that proved them, if any.

    `watched` is a run that is needed anyway, and that should have the baseline's results. It is the control.
    `is_proof` says whether a control run did have them.
    """
    try:
        modules = _worth_preloading(runner, baseline, targets, runs, has_free_control=watched is not None)
    except CannotFork as reason:
        runner.job.emit(Notice(f"Runs are cold: {reason}.", "detail"))
        modules = None
    share = _thread_share(runner, baseline, runs)
    control = watched or replace(baseline.scenario, label="control")
    # Results depend on the number of threads more often than on a fork, so that is given up first.
    for runner.thread_share in dict.fromkeys([share, None]):
        if modules is None and runner.thread_share is None:
            break
        try:
            controls = _control_runs(runner, baseline, control, modules, runs)
        except CannotFork as reason:
            runner.job.emit(Notice(f"Runs are cold: {reason}.", "detail"))
            break
        if all(map(is_proof, controls)):
            if modules is not None:
                text = f"Runs are forked from an interpreter with {len(modules)} modules loaded."
                runner.job.emit(Notice(text, "detail"))
            return controls[0]
        runner.stop_forks()
        if runner.thread_share:
            text = "Each run has all threads: with fewer, the command does not give the baseline's results."
        else:
            text = "Runs are cold: an unmutated fork does not give the baseline's results."
        runner.job.emit(Notice(text, "detail"))
    runner.stop_forks()
    runner.thread_share = None
    return None


def _control_runs(
    runner: Runner, baseline: Baseline, control: Scenario, modules: Modules | None, runs: int
) -> list[Run]:
    if modules is not None:
        # A fork may deadlock. Its timeout is only provisional, so it need not be waited for in full.
        patience = min(baseline.scenario.timeout, 10 + 5 * baseline.seconds)
        runner.start_forks(replace(baseline.scenario, timeout=patience), modules, runs)
    return runner.run_on_each_host(control, takes_shortcuts=True)


def _thread_share(runner: Runner, baseline: Baseline, runs: int) -> int | None:
    """Returns the number of threads for each run that is made side by side, or None to keep the user's."""
    is_ours_to_set = not runner.job.options.scheduler and os.environ.keys().isdisjoint(THREAD_VARIABLES)
    # A control run says nothing about results that differ anyway.
    can_be_proven = not baseline.unstable
    if is_ours_to_set and can_be_proven and runs > runner.size > 1:
        return max(1, usable_cores() // runner.size)
    return None


def _worth_preloading(
    runner: Runner, baseline: Baseline, targets: Collection[str], runs: int, *, has_free_control: bool
) -> Modules:
    """The modules that a warm interpreter should import. Raises CannotFork with the reason for none."""
    command, trace = baseline.scenario.command, baseline.shown.trace
    if not CAN_FORK_SAFELY:
        raise CannotFork("forking is safe only on Linux")
    if not is_plain_python(command):
        raise CannotFork("the command is more than one Python or pytest process")
    if not (logged := trace.all(Preload)):
        raise CannotFork("the probe could not record the baseline's imports")
    # Take the last list that the earliest process logged.
    preload = min(reversed(logged), key=lambda record: record.began)
    if baseline.shown.calls.count and any(call.is_own_eval for call in calls(command)):
        # `eval` loads LiteLLM only after it has read the suite, but no mutant can change how.
        # Our module comes first, since it keeps LiteLLM from downloading anything as it is imported.
        return (_LITELLM, *preload.modules)
    if len(trace.prefixes) > 1 or trace.isolated:
        raise CannotFork("the command starts other interpreters")
    if _loads_installed_copies(runner.job.root, targets, trace.copies):
        raise CannotFork("the command loads an installed copy of the project")
    # Warming the workers up and proving them takes as long as one cold run.
    if has_free_control:
        pays = runs >= min(runner.size, _RUNS_THAT_ALWAYS_PAY)
    else:
        pays = preload.seconds * runs / max(1, min(runner.size, runs)) > 1.1 * baseline.seconds
    if preload.seconds < _LEAST_IMPORT_SECONDS or not pays:
        raise CannotFork("too little time goes into imports that could be shared")
    return preload.modules


def _loads_installed_copies(root: Path, targets: Collection[str], copies: Collection[str]) -> bool:
    for copy in map(Path, copies):
        for target in (root / path for path in targets):
            if copy.name == target.name and is_copy_of(copy, target, editable_part(target)):
                return True
    return False
