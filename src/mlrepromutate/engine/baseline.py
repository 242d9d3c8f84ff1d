"""The plain runs of a session: whether the command passes, and which of its results repeat."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import psutil
from msgspec import structs

from mlrepromutate.engine.job import Job
from mlrepromutate.engine.machines import other_hash_seed
from mlrepromutate.engine.runner import Runner
from mlrepromutate.engine.scenario import Ending, Part, Run, Scenario
from mlrepromutate.model.errors import MLReproMutateError
from mlrepromutate.model.events import Notice
from mlrepromutate.model.options import DEFAULT_TIMEOUT, Options
from mlrepromutate.model.report import Change
from mlrepromutate.results.compare import Agreement, Expectation, agreement_of
from mlrepromutate.results.logs import end_of_output
from mlrepromutate.results.noise import Noise
from mlrepromutate.results.ranking import most_telling_first
from mlrepromutate.results.reader import ResultSet, check_patterns
from mlrepromutate.results.rules import ReadingRules

EXIT_STATUS = "exit status"
# Without --timeout, a later run may take the least timeout plus this multiple of the baseline's time.
_LEAST_TIMEOUT_SECONDS = 20
_TIMEOUT_PER_BASELINE = 5


class Unbuffered(Part, frozen=True):
    module = "unbuffered"


class ImportListing(Part, frozen=True):
    """Lists the libraries that forks can share. It changes nothing in the run."""

    module = "preload"


@dataclass(frozen=True)
class Baseline:
    # Later scenarios are made from this one. Its time limit suits the runs that were made.
    scenario: Scenario
    # The runs that passed, or else the one that failed.
    runs: tuple[Run, ...]
    failure: str | None = None
    # Whether it both passed and failed, so that only statistics can tell a mutant from it.
    is_noisy: bool = False
    agreement: Agreement = field(default_factory=Agreement)
    # The values that are not results. They are left out of these runs, and of all that build on `scenario`.
    noise: Noise = field(default_factory=Noise)
    # Files under --allow-write that every run writes.
    shared_files: frozenset[str] = frozenset()
    # If the scenario was repeated, this is the second run, which started with the first one's files.
    on_top: Run | None = None

    @property
    def shown(self) -> Run:
        """The run that stands for the baseline in an answer."""
        return self.runs[0]

    @property
    def expected(self) -> Expectation:
        """The results on which the runs agree."""
        return self.agreement.expected

    @property
    def unstable(self) -> tuple[str, ...]:
        return self.agreement.unstable

    @property
    def seconds(self) -> float:
        return self.shown.execution.duration_seconds

    def checked(self) -> "Baseline":
        """Raises where the command did not pass."""
        if self.failure:
            raise MLReproMutateError(f"{self.failure}\n{end_of_output(self.shown.execution)}".strip())
        return self


def compare(baseline: Baseline, run: Run) -> tuple[Change, ...]:
    """Returns what moved in the run, with the most important change first.

    A failure is a move of the exit status. A run with an obstacle or a timeout shows nothing, so callers
    that need to tell that from "nothing moved" use `agrees`.
    """
    if run.failed:
        return run.moved or (Change(EXIT_STATUS, 0, run.execution.return_code),)
    if not run.passed:
        return ()
    changes = baseline.expected.changes(run.results.values)
    if run.was_cut_short and not (baseline.scenario.ending and baseline.scenario.ending.awaited):
        # The run did not wait for all results, so one that is missing has not vanished.
        changes = tuple(change for change in changes if change.mutant is not None)
    return most_telling_first(list(changes))


def agrees(baseline: Baseline, run: Run) -> bool:
    return run.passed and not compare(baseline, run)


def is_like_another_plain_run(baseline: Baseline, run: Run) -> bool:
    """Where plain runs differ, they agree on some results by chance. A further run need not give those."""
    return run.passed if baseline.unstable else agrees(baseline, run)


def plain_scenario(options: Options) -> Scenario:
    """The user's command, as the options describe it."""
    rules = ReadingRules(wanted=options.result)
    limit = options.timeout or DEFAULT_TIMEOUT + (options.for_seconds or 0)
    scenario = Scenario(command=options.command or "", rules=rules, timeout=limit)
    return start_of(scenario, Ending(after_seconds=options.for_seconds)) if options.for_seconds else scenario


def start_of(scenario: Scenario, ending: Ending) -> Scenario:
    """Limits the scenario to the start of the run. Only results that appear while it runs then count."""
    rules = structs.replace(scenario.rules, only_growing=True)
    return unbuffered(replace(scenario, rules=rules, ending=ending))


def unbuffered(scenario: Scenario) -> Scenario:
    """Turns off buffering, so that the output can be read while the command runs."""
    return scenario.with_variables({"PYTHONUNBUFFERED": "1"}).with_parts(Unbuffered())


def run_baseline(runner: Runner, plain: Scenario) -> Baseline:
    """Makes two plain runs, and limits parallel runs to what is safe. Noise is not yet removed.

    Python gives each plain run a random hash seed. Here they are two fixed ones, so that later runs can
    have the first again.
    """
    first = plain.with_parts(ImportListing())
    second = replace(plain, is_repeated=False, hash_seed=other_hash_seed(1))
    if runner.size > 1 and not (runner.job.options.scheduler or runner.has_costly_copies):
        baseline = _side_by_side(runner, plain, first, second)
    else:
        baseline = _one_after_the_other(runner, plain, runner.run(first), second)
    if baseline.failure is None:
        report_on_results(runner.job, plain.rules, baseline.shown.results)
        _limit_to_what_is_safe(runner, baseline)
    return baseline


def baseline_from(job: Job, scenario: Scenario, runs: Sequence[Run]) -> Baseline:
    """Builds a baseline from the scenario's runs, which must have passed."""
    on_top = runs[0] if runs[0].earlier else None
    runs = [run.earlier or run for run in runs]
    values = [run.results.values for run in runs]
    if scenario.rules.only_growing:
        # A run that is cut short may bring a few more results before it ends, or may not.
        wanted = (scenario.ending and scenario.ending.awaited) or values[0]
        common = [name for name in wanted if all(name in one for one in values)]
        values = [{name: one[name] for name in common} for one in values]
    slowest = max(run.execution.duration_seconds for run in runs)
    return Baseline(
        _for_later_runs(job, scenario, slowest, structs.replace(runs[0].results, values=values[0])),
        tuple(runs),
        agreement=agreement_of(values, are_whole=not scenario.rules.only_growing),
        shared_files=frozenset.intersection(*(run.trace.outside_writes for run in runs)),
        on_top=on_top,
    )


def restore_outputs(runner: Runner, baseline: Baseline) -> None:
    """Where mutants wrote real files, makes a last plain run to write the project's own results again."""
    if runner.has_left_mutant_outputs or (baseline.shared_files and runner.has_run_edits):
        last = runner.run(replace(baseline.scenario, label="last"))
        if not last.passed:
            runner.job.warn(
                f"A last run of the unmutated project {last.how_it_failed()}, so its files may be a mutant's."
            )


def report_on_results(job: Job, rules: ReadingRules, results: ResultSet) -> None:
    """Raises where a pattern of --result matches nothing."""
    check_patterns(rules.wanted, results)
    for sentence in results.unread:
        job.warn(sentence)
    for name in results.unwanted:
        job.emit(Notice(f"Left out {name}: --result does not name it.", "detail"))


def _for_later_runs(job: Job, scenario: Scenario, seconds: float, results: ResultSet) -> Scenario:
    """Sets a time limit that suits the first runs. Under --for, later runs wait for the same results."""
    limit = job.options.timeout or _LEAST_TIMEOUT_SECONDS + _TIMEOUT_PER_BASELINE * seconds
    scenario = replace(scenario, timeout=limit, is_repeated=False)
    if scenario.ending and scenario.ending.after_seconds:
        # Another seed may not give every result, such as that of an episode, so the time is limited too.
        ending = Ending(after_seconds=5 + 3 * seconds, awaited=tuple(results.values))
        return replace(scenario, timeout=max(limit, 6 + 3 * seconds), ending=ending)
    if scenario.expected and not scenario.ending:
        # Only now is it known which results are final as soon as they appear.
        names = tuple(name for name in scenario.expected.values if name in results.growing)
        return replace(scenario, ending=Ending(watched=names))
    return scenario


def _side_by_side(runner: Runner, plain: Scenario, first: Scenario, second: Scenario) -> Baseline:
    pair = runner.run_all([first, second])
    if all(map(_has_passed, pair)):
        baseline = baseline_from(runner.job, plain, pair)
        if not (baseline.shared_files or baseline.shown.trace.ports):
            return baseline
        # The two may have spoiled each other's results. A cache that is filled once is not written again.
        alone = runner.run(first)
        if _has_passed(alone) and (alone.earlier or alone).results.values == pair[1].results.values:
            return baseline_from(runner.job, plain, [alone, pair[1]])
        return _one_after_the_other(runner, plain, alone, second)
    baseline = _one_after_the_other(runner, plain, runner.run(first), second)
    if baseline.failure is None and not baseline.is_noisy:
        runner.limit(1, "the command failed when two of it ran side by side, and passes alone")
    if baseline.failure and any(map(_has_passed, pair)):
        return _failed(runner.job, plain, baseline.shown, has_passed=True)
    return baseline


def _one_after_the_other(runner: Runner, plain: Scenario, first: Run, second: Scenario) -> Baseline:
    runs = [first]
    if _has_passed(runs[0]):
        runs.append(runner.run(second))
    if all(map(_has_passed, runs)):
        return baseline_from(runner.job, plain, runs)
    return _noisy(runner, plain, runs)


def _has_passed(run: Run) -> bool:
    """If the scenario was repeated, only its first run counts, since only that one is plain."""
    return (run.earlier or run).passed


def _noisy(runner: Runner, plain: Scenario, runs: list[Run]) -> Baseline:
    """Handles a failure of the last run. Under --runs, it is enough that the command sometimes passes."""
    failed, tries = runs[-1], runner.job.options.runs or 0
    passes = [run for run in runs if _has_passed(run)]
    while failed.failed and len(passes) < 2 and len(runs) < 2 * tries:
        runs.append(runner.run(plain))
        passes = [run for run in runs if _has_passed(run)]
    if len(passes) < 2:
        return _failed(runner.job, plain, failed, has_passed=bool(passes))
    runner.job.warn(
        f"The unmutated project failed {len(runs) - len(passes)} of {len(runs)} runs, so each mutant "
        f"alternates with it {tries} times, and has to fail clearly more often."
    )
    return replace(baseline_from(runner.job, plain, passes), is_noisy=True)


def _failed(job: Job, plain: Scenario, failed: Run, *, has_passed: bool) -> Baseline:
    if not has_passed:
        return Baseline(plain, (failed,), f"The unmutated project {failed.how_it_failed()}.")
    in_place = job.options.execution_mode == "in-place"
    leftovers = "files that its first run left behind" if in_place else "something outside the project"
    failure = (
        f"The unmutated project has to pass twice. It passed once, then {failed.how_it_failed()}. "
        f"The command is unstable: it may use unseeded randomness or hash order, or depend on {leftovers}. "
        "`mlrepromutate diagnose` looks for the cause; with --runs N, mutants are judged by statistics."
    )
    return Baseline(plain, (failed,), failure)


def _limit_to_what_is_safe(runner: Runner, baseline: Baseline) -> None:
    shared = sorted(baseline.shared_files) + [f"port {port}" for port in baseline.shown.trace.ports]
    if shared:
        runner.limit(1, f"every run uses {shared[0]}, outside its sandbox")
    if runner.job.options.jobs is None and not runner.job.options.scheduler:
        peak_memory = max(run.peak_memory for run in baseline.runs)
        fitting = psutil.virtual_memory().available * 0.8 / max(1, peak_memory)
        runner.limit(int(fitting), "memory allows no more")
