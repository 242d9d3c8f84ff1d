"""Runs the command of a guard again, and compares its results with the recorded ones."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec import structs

from mlrepromutate.engine.baseline import start_of, unbuffered
from mlrepromutate.engine.circumstances import circumstances_of, differences
from mlrepromutate.engine.scenario import Ending, Run, Scenario
from mlrepromutate.engine.session import Session
from mlrepromutate.execution.command import GUARDED_VARIABLE, checked_command
from mlrepromutate.execution.shell import only_call
from mlrepromutate.guard.guard_file import Guard, load_guards
from mlrepromutate.guard.old_formats import OldExpectation
from mlrepromutate.guard.portable import with_root
from mlrepromutate.model.errors import MLReproMutateError
from mlrepromutate.model.guard import CheckedClaim, CheckedGuard, GuardCheck
from mlrepromutate.model.options import DEFAULT_TIMEOUT, CheckSettings, Options
from mlrepromutate.model.text import some_of
from mlrepromutate.results.claims import StatedNumber, result_named, stated_numbers
from mlrepromutate.results.logs import end_of_output
from mlrepromutate.results.paths import GUARD_FILE
from mlrepromutate.results.readings import Results, names_matching
from mlrepromutate.results.rules import ReadingRules
from mlrepromutate.sources.git import git_output
from mlrepromutate.sources.secrets import find_secrets

# Under --for, the next result may take this long, plus so many times the recorded seconds.
_LEAST_STALL_SECONDS = 30
_STALL_PER_SECOND = 10


def chosen_guards(root: Path, names: Sequence[str]) -> dict[str, Guard]:
    """All of them, where none is named."""
    recorded = load_guards(root)
    if not recorded:
        above = next((folder for folder in root.parents if (folder / GUARD_FILE).is_file()), None)
        hint = f"there is one in {above}" if above else "run `mlrepromutate guard record --command CMD` first"
        raise MLReproMutateError(f"this folder has no guard in a {GUARD_FILE}; {hint}")
    for name in names or recorded:
        if name not in recorded:
            raise MLReproMutateError(
                f"--name: no guard is named {name!r}; choose from {some_of(recorded, 20)}"
            )
        if all(map(recorded[name].ignores, recorded[name].results)):
            raise MLReproMutateError(f"the guard {name!r} in {GUARD_FILE} has no result left to compare")
    return {name: _without_secrets(recorded[name], root) for name in names or recorded}


def _without_secrets(guard: Guard, root: Path) -> Guard:
    """An older release stored the keys that a run echoed. In the results of a new run they are hidden."""
    return structs.replace(guard, results=find_secrets(root, guard.command).hide_in(guard.results))


def check(session: Session, settings: CheckSettings) -> GuardCheck:
    """Raises where a run shows neither that the results hold nor that they moved."""
    chosen = chosen_guards(session.root, settings.name)
    numbers = stated_numbers(session.root, session.options.claim)
    checked: list[CheckedGuard] = []
    results: Results = {}
    for name, guard in chosen.items():
        scenario = scenario_of(guard, session.root, session.options.timeout or float("inf"))
        run = _run(session, guard, scenario)
        checked.append(_checked(name, guard, scenario, run, session.root))
        results = run.results.values | results
    holds = all(one.holds for one in checked)
    # A result that is missing may be that of another guard, or of a run that failed.
    if settings.name or not holds:
        numbers = [number for number in numbers if names_matching(number.name, results)]
    claims = tuple(_checked_claim(number, results) for number in numbers)
    return GuardCheck(
        holds=holds and all(claim.holds for claim in claims),
        changes=tuple(change for one in checked for change in one.changes),
        guards=tuple(checked),
        claims=claims,
    )


def _run(session: Session, guard: Guard, scenario: Scenario) -> Run:
    options = with_paths_of(guard, session.options)
    options = structs.replace(options, command=scenario.command, execution_mode="sandbox")
    with session.under(options) as its_session:
        [run] = its_session.run_plainly([scenario])
    if run.obstacle:
        raise MLReproMutateError(run.obstacle)
    if run.execution.timed_out and run.execution.duration_seconds >= scenario.timeout:
        raise MLReproMutateError(f"the command ran past --timeout ({scenario.timeout:g} s)")
    return run


def _checked(name: str, guard: Guard, scenario: Scenario, run: Run, root: Path) -> CheckedGuard:
    then, differing, problem = guard.recorded_with, None, None
    if not run.passed and then.processor is not None:
        differing = tuple(differences(then, circumstances_of(run, root, then))) or _edits_since(
            then.commit, root
        )
    if run.execution.timed_out:
        problem = "stalled before the recorded results had come"
    elif not (run.passed or run.moved):
        problem = run.how_it_failed()
    expected = guard.expectation()
    not_compared = (
        expected.not_compared(run.results, run.output) if isinstance(expected, OldExpectation) else []
    )
    if run.passed and len(not_compared) == len(expected.values):
        raise MLReproMutateError(
            f"none of the results of the guard {name!r} can be compared, since an earlier release read them "
            "otherwise; record it again with `mlrepromutate guard record`"
        )
    return CheckedGuard(
        name=name,
        command=scenario.command,
        holds=run.passed,
        compared=len(expected.values) - len(not_compared),
        changes=run.moved,
        was_cut_short=run.was_cut_short,
        problem=problem,
        output=end_of_output(run.execution) if problem else "",
        differences=differing,
        not_compared=tuple(not_compared),
    )


def _edits_since(commit: str | None, root: Path) -> tuple[str, ...]:
    """A recording lists only the files that Python read, and not what a compiler or another program did."""
    if not (commit and commit.isalnum()):
        return ()
    # A diff against the files themselves would rewrite git's index.
    staged = git_output(root, "diff-index", "--cached", "--name-only", "--relative", "-z", commit, "--")
    if staged is None:
        return ()
    listed = staged + (git_output(root, "ls-files", "--modified", "-z") or "")
    paths = sorted(set(listed.split("\0")) - {"", GUARD_FILE})
    return (f"files that differ from commit {commit[:7]}: {some_of(paths, 10)}",) if paths else ()


def _checked_claim(number: StatedNumber, results: Results) -> CheckedClaim:
    value = results[result_named(number.name, results, f"the claim at {number.place}")]
    return CheckedClaim(
        place=number.place, name=number.name, stated=str(number), value=value, holds=number.is_true_of(value)
    )


def in_place_of_the_check(root: Path, options: Options) -> tuple[Options, Scenario] | None:
    """If the command is the check of one guard: the options and the scenario of the recorded command.

    `run` can then run that command itself, with all its shortcuts.
    """
    names = _names_in(options.command or "")
    if names is None:
        return None
    try:
        guard, *others = chosen_guards(root, names).values()
        if others or (guard.needs_a_sandbox and options.execution_mode == "in-place"):
            return None
        if not _claims_follow_from(guard.results, root, options):
            return None
        limit = options.timeout or DEFAULT_TIMEOUT + _STALL_PER_SECOND * (guard.for_seconds or 0)
        scenario = scenario_of(guard, root, limit)
    except MLReproMutateError:
        return None  # The check itself will say what is wrong.
    return with_paths_of(guard, options), unbuffered(scenario)


def scenario_of(guard: Guard, root: Path, timeout: float) -> Scenario:
    expected = guard.expectation()
    scenario = Scenario(
        command=checked_command(with_root(guard.command, root), root, os.environ),
        absent=guard.saved_state,
        variables=((GUARDED_VARIABLE, "1"),),
        rules=ReadingRules(wanted=guard.result, appended_files=guard.appended_files),
        expected=expected,
        timeout=timeout,
    )
    if guard.for_seconds is None:
        return scenario
    names, patience = tuple(expected.values), _LEAST_STALL_SECONDS + _STALL_PER_SECOND * guard.for_seconds
    return start_of(scenario, Ending(awaited=names, watched=names, stall_seconds=patience))


def with_paths_of(guard: Guard, options: Options) -> Options:
    link, exclude = (
        dict.fromkeys([*options.link, *guard.link]),
        dict.fromkeys([*options.exclude, *guard.exclude]),
    )
    return structs.replace(options, link=tuple(link), exclude=tuple(exclude))


def _names_in(command: str) -> list[str] | None:
    """None unless the command is `guard check`, with no other flag than --name."""
    call = only_call(command)
    if call is None or call.variables:
        return None
    words = (
        call.words[2:] if call.is_python and call.words[1:2] == ("-m",) else (call.program, *call.words[1:])
    )
    match words:
        case ("mlrepromutate", "guard", "check"):
            return []
        case ("mlrepromutate", "guard", "check", "--name", name):
            return [name]
    return None


def _claims_follow_from(
    recorded: Mapping[str, bool | int | float | str], root: Path, options: Options
) -> bool:
    numbers = stated_numbers(root, options.claim)
    return all(n.is_true_of(recorded[result_named(n.name, dict(recorded), n.place)]) for n in numbers)
