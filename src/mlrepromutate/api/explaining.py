"""`why`, as both programs and the command line call it."""

import os
from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from msgspec import structs

from mlrepromutate.api.asking import ask
from mlrepromutate.api.opening import OpenedProject, open_project
from mlrepromutate.engine.baseline import plain_scenario
from mlrepromutate.engine.circumstances import circumstances_of, differences
from mlrepromutate.engine.session import Session
from mlrepromutate.execution.command import is_guard_check
from mlrepromutate.execution.resolving.interpreter import Interpreter, find_interpreter
from mlrepromutate.execution.stopping import stop_on_signals
from mlrepromutate.explanation.claims import stated_number
from mlrepromutate.explanation.earlier import EarlierState, commit_named
from mlrepromutate.explanation.machines import SavedRun, compare_machines, saved_run
from mlrepromutate.explanation.phases import explain
from mlrepromutate.guard.guard_file import Guard, load_guards
from mlrepromutate.guard.portable import with_root
from mlrepromutate.guard.recorded_commit import recorded_commit
from mlrepromutate.model.errors import MLReproMutateError
from mlrepromutate.model.events import Listener
from mlrepromutate.model.options import DEFAULT_GUARD, WHY, WhySettings
from mlrepromutate.model.text import one_line, some_of
from mlrepromutate.model.why import Why
from mlrepromutate.reports.storage import (
    check_output,
    check_replaceable,
    parse_versioned,
    read_answer,
    write_json,
)
from mlrepromutate.results.claims import StatedNumber
from mlrepromutate.sources.history import GitHistory, history_of

_WAYS = """\
there is no guard here, so name the earlier state:
  --since GIT_REF      the files of a commit
  --claim NAME=VALUE   the latest commit that gives this number
  --old-python PATH    the packages of another environment
  --against FILE       a run on another machine, stored there with --save FILE"""


def why(project: str | os.PathLike[str], given: Mapping[str, Any], listener: Listener) -> Why:
    opened = open_project(project, WHY, given, listener)
    settings, command = opened.settings, opened.options.command
    # Each run depends on the one before it, so none should give up threads for others beside it.
    opened = opened.with_options(jobs=opened.options.jobs or 1)
    compares_with_guard = not any(structs.astuple(structs.replace(settings, name=None)))
    guards = load_guards(opened.root)
    if compares_with_guard and not guards:
        raise MLReproMutateError(_WAYS)
    guard = None
    if guards and (compares_with_guard or command is None or is_guard_check(command)):
        name = _name_of_guard(opened, guards)
        guard = guards[name]
        opened = _with_options_of(guard, opened, keeps_command=bool(given.get("command")))
    if settings.against:
        return _against(opened, Path(settings.against), listener)
    opened = opened.with_checked_experiment()
    if settings.save:
        return _save(opened, Path(settings.save), listener)
    plain = plain_scenario(opened.options)
    if guard:
        rules = structs.replace(plain.rules, appended_files=guard.appended_files)
        plain = replace(plain, rules=rules, absent=guard.saved_state)
    empty = Why(command=opened.options.command or "")
    earlier = _state_of_guard(opened, name, guard) if guard and compares_with_guard else _named_state(opened)
    return ask(opened, listener, lambda session: explain(session, earlier), empty, plain=plain)


def _save(opened: OpenedProject[WhySettings], file: Path, listener: Listener) -> Why:
    check_output(file, "--save", opened.inputs())
    check_replaceable(file, "--save", b'"why-run"')
    empty = Why(command=opened.options.command or "")

    def question(session: Session) -> Why:
        write_json(session.job.secrets.hide_in(saved_run(session)), file)
        return structs.replace(empty, saved=str(file), runs=session.runs_made)

    _refuse_as_json_out(opened, file)
    return ask(opened, listener, question, empty)


def _against(opened: OpenedProject[WhySettings], file: Path, listener: Listener) -> Why:
    stored = read_answer(file)
    if stored.kind != "why-run":
        raise MLReproMutateError(f"--against: {file} was not written by `mlrepromutate why --save`")
    theirs = stored.parse(lambda fields: parse_versioned(fields, SavedRun))
    options = opened.options
    if options.command is None:
        # The file comes from someone else, so what it names is never run.
        raise MLReproMutateError(f"--command is needed; the other machine ran: {one_line(theirs.command)}")
    opened = opened.with_options(
        result=options.result or theirs.result, for_seconds=options.for_seconds or theirs.for_seconds
    ).with_checked_experiment()
    _refuse_as_json_out(opened, file)
    empty = Why(command=opened.options.command or "")
    return ask(
        opened, listener, lambda session: compare_machines(session, theirs, f"the run in {file}"), empty
    )


def _refuse_as_json_out(opened: OpenedProject[WhySettings], file: Path) -> None:
    if opened.options.json_out and Path(opened.options.json_out).resolve() == file.resolve():
        raise MLReproMutateError(f"--json-out: {file} is the stored run, which would be lost")


def _name_of_guard(opened: OpenedProject[WhySettings], guards: Mapping[str, Guard]) -> str:
    of_command = [
        name for name in guards if with_root(guards[name].command, opened.root) == opened.options.command
    ]
    name = opened.settings.name or next(iter(of_command or (guards if len(guards) == 1 else [DEFAULT_GUARD])))
    if name not in guards:
        raise MLReproMutateError(f"--name: choose one of the guards {some_of(guards, 20)}")
    return name


def _with_options_of(
    guard: Guard, opened: OpenedProject[WhySettings], *, keeps_command: bool
) -> OpenedProject[WhySettings]:
    options = opened.options
    keeps_command = keeps_command and not is_guard_check(options.command or "")
    return opened.with_options(
        command=options.command if keeps_command else with_root(guard.command, opened.root),
        result=options.result or guard.result,
        for_seconds=options.for_seconds or guard.for_seconds,
        link=tuple(dict.fromkeys([*options.link, *guard.link])),
        exclude=tuple(dict.fromkeys([*options.exclude, *guard.exclude])),
    )


def _state_of_guard(opened: OpenedProject[WhySettings], name: str, guard: Guard) -> EarlierState:
    with closing(GitHistory(opened.root)) as history:
        commit = recorded_commit(history, name, guard)
    then = guard.recorded_with
    return EarlierState(
        description=f"the guard {name!r}" + (f", recorded at commit {commit[:7]}" if commit else ""),
        commit=commit,
        packages=then.packages,
        recorded=guard.expectation(),
        differences=lambda run: differences(then, circumstances_of(run, opened.root, then)),
    )


def _named_state(opened: OpenedProject[WhySettings]) -> EarlierState | StatedNumber:
    settings, commit, python = opened.settings, None, None
    if settings.claim:
        history_of(opened.root, "--claim")
        return stated_number(settings.claim)
    parts = []
    if settings.since:
        commit = commit_named(history_of(opened.root, "--since"), settings.since)
        parts.append(f"commit {commit[:7]}")
    if settings.old_python:
        python = _old_python(settings.old_python)
        parts.append(f"the packages of {settings.old_python}")
    return EarlierState(description=" with ".join(parts), commit=commit, python=python)


def _old_python(given: str) -> Interpreter:
    try:
        with stop_on_signals() as stop:
            return find_interpreter(given, stop)
    except MLReproMutateError as error:
        raise MLReproMutateError(str(error).replace("--python", "--old-python")) from None
