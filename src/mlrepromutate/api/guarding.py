"""`guard record` and `guard check`, as both programs and the command line call them."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from mlrepromutate.api.asking import ask
from mlrepromutate.api.opening import open_project
from mlrepromutate.engine.configuration import project_root
from mlrepromutate.execution.command import NO_VERDICT_VARIABLE, is_guard_check
from mlrepromutate.guard import checking, recording
from mlrepromutate.guard.guard_file import load_guards
from mlrepromutate.guard.portable import with_root
from mlrepromutate.model.errors import MLReproMutateError
from mlrepromutate.model.events import Listener
from mlrepromutate.model.guard import GuardCheck, GuardRecording
from mlrepromutate.model.options import DEFAULT_GUARD, GUARD_CHECK, GUARD_RECORD
from mlrepromutate.results.paths import GUARD_FILE
from mlrepromutate.sources.secrets import command_holds_secret, find_secrets


def record_guard(
    project: str | os.PathLike[str], given: Mapping[str, Any], listener: Listener
) -> GuardRecording:
    """Without a command, a guard is recorded again as it was before."""
    root, name = project_root(project), given.get("name") or DEFAULT_GUARD
    given = {key: value for key, value in given.items() if value is not None}
    if not os.access(root, os.W_OK):
        raise MLReproMutateError(f"cannot write {GUARD_FILE}: {root} is read-only")
    if is_guard_check(given.get("command", "")):
        raise MLReproMutateError("--command: a guard cannot run `guard check`; name the experiment's command")
    old = load_guards(root).get(name)
    if old and "command" not in given:
        as_before = {key: getattr(old, key) or None for key in ("result", "for_seconds", "link", "exclude")}
        given = {"command": with_root(old.command, root), **as_before, **given}

    opened = open_project(root, GUARD_RECORD, given, listener)
    if opened.options.command is None or is_guard_check(opened.options.command):
        raise MLReproMutateError(f"--command is needed, since there is no guard named {name!r} yet")
    if command_holds_secret(opened.options.command, find_secrets(root)):
        raise MLReproMutateError(
            "--command holds a key, token or password, and a guard is meant to be committed. Put the secret "
            "in a variable, and name that inside single quotes: -c 'python train.py --token \"$MY_TOKEN\"'"
        )
    if opened.options.for_seconds:
        if given.get("execution_mode") == "in-place":
            raise MLReproMutateError(
                "--for needs a sandbox: a run that is cut short must not overwrite real files"
            )
        opened = opened.with_options(execution_mode="sandbox")
    opened = opened.with_checked_command()
    empty = GuardRecording(command=opened.options.command or "", name=name)
    return ask(opened, listener, lambda session: recording.record(session, opened.settings), empty)


def check_guard(project: str | os.PathLike[str], given: Mapping[str, Any], listener: Listener) -> GuardCheck:
    # As the command of an in-place run, the check is meant to see the mutation.
    is_under_run = NO_VERDICT_VARIABLE in os.environ
    try:
        opened = open_project(project, GUARD_CHECK, given, listener, only_reads=is_under_run)
        return ask(opened, listener, lambda session: checking.check(session, opened.settings), GuardCheck())
    except (MLReproMutateError, OSError) as error:
        # Under `run`, a failure that is no moved result must not count as a kill.
        with suppress(KeyError, OSError):
            Path(os.environ[NO_VERDICT_VARIABLE]).write_text(f"guard check: {error}", "utf-8", "replace")
        raise
