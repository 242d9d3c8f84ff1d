"""`detect` and `run`, as both programs and the command line call them."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from mlrepromutate.api.opening import OpenedProject
from mlrepromutate.engine.configuration import check_for_run
from mlrepromutate.execution.background import in_background
from mlrepromutate.execution.command import is_guard_check
from mlrepromutate.execution.stopping import Stop
from mlrepromutate.model.candidates import Detection, Mutant
from mlrepromutate.model.events import Listener, Notice
from mlrepromutate.model.report import Report
from mlrepromutate.model.selection import Selection
from mlrepromutate.reports.storage import check_output, write_json
from mlrepromutate.sources.secrets import find_secrets
from mlrepromutate.workspace.in_place import claimed


def detect_candidates(opened: OpenedProject[Any]) -> tuple[Detection, tuple[Mutant, ...]]:
    selection = _select(opened)
    detection = Detection(candidates=tuple(m.candidate for m in selection.mutants), skipped=selection.skipped)
    detection = find_secrets(opened.root).hide_in(detection)
    if json_out := opened.options.json_out:
        write_json(detection, Path(json_out))
    return detection, selection.mutants


def run_mutants(opened: OpenedProject[Any], listener: Listener) -> Report:
    check_for_run(opened.root, opened.options)
    opened = opened.with_checked_command()
    if opened.options.eval:
        opened = opened.with_options(execution_mode="sandbox")
    with ExitStack() as held:
        if opened.options.execution_mode == "in-place":
            held.enter_context(claimed(opened.root, lambda text: listener(Notice(text, "warning"))))
        selected = held.enter_context(in_background(partial(_select, opened)))
        return _run_selected(opened, listener, selected)


def _select(opened: OpenedProject[Any]) -> Selection:
    from mlrepromutate.mutation.selection import select

    selection = select(opened.root, opened.options)
    if json_out := opened.options.json_out:
        check_output(Path(json_out), "--json-out", opened.inputs(selection.targets))
    return selection


def _run_selected(
    opened: OpenedProject[Any], listener: Listener, selected: Callable[[Stop], Selection]
) -> Report:
    """While the candidates are searched, this loads the engine and begins the plain runs."""
    from mlrepromutate.api.asking import ask
    from mlrepromutate.engine.session import Session

    seed_noise = {}
    if opened.options.spread:
        from mlrepromutate.reports.spread_formats import load_seed_noise

        seed_noise = load_seed_noise(Path(opened.options.spread))

    def question(session: Session) -> Report:
        with session.head_start():
            from mlrepromutate.mutation.phases import mutate

            selection = selected(session.job.stop)
        return mutate(session, selection, seed_noise)

    options, plain = opened.options, None
    if is_guard_check(options.command or ""):
        from mlrepromutate.guard.checking import in_place_of_the_check

        options, plain = in_place_of_the_check(opened.root, options) or (options, None)
    return ask(replace(opened, options=options), listener, question, empty=None, plain=plain)
