"""`detect` and `run`, as both programs and the command line call them."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from mlrepromutate.api.opening import OpenedProject
from mlrepromutate.engine.configuration import check_for_run
from mlrepromutate.model.candidates import Detection, Mutant
from mlrepromutate.model.events import Listener, Notice
from mlrepromutate.model.report import Report
from mlrepromutate.mutation.selection import select
from mlrepromutate.reports.storage import check_output, write_json
from mlrepromutate.sources.secrets import find_secrets
from mlrepromutate.workspace.in_place import claimed


def detect_candidates(opened: OpenedProject[Any]) -> tuple[Detection, tuple[Mutant, ...]]:
    selection = select(opened.root, opened.options)
    detection = Detection(candidates=tuple(m.candidate for m in selection.mutants), skipped=selection.skipped)
    detection = find_secrets(opened.root).hide_in(detection)
    if json_out := opened.options.json_out:
        check_output(Path(json_out), "--json-out", opened.inputs(selection.targets))
        write_json(detection, Path(json_out))
    return detection, selection.mutants


def run_mutants(opened: OpenedProject[Any], listener: Listener) -> Report:
    # These are imported here so that `detect` does not load the engine.
    from mlrepromutate.api.asking import ask
    from mlrepromutate.guard.checking import in_place_of_the_check
    from mlrepromutate.mutation.phases import mutate
    from mlrepromutate.reports.spread_formats import load_seed_noise

    check_for_run(opened.root, opened.options)
    opened = opened.with_checked_command()
    if opened.options.eval:
        opened = opened.with_options(execution_mode="sandbox")
    seed_noise = load_seed_noise(Path(opened.options.spread)) if opened.options.spread else {}
    with ExitStack() as held:
        if opened.options.execution_mode == "in-place":
            held.enter_context(claimed(opened.root, lambda text: listener(Notice(text, "warning"))))
        selection = select(opened.root, opened.options)
        options, plain = in_place_of_the_check(opened.root, opened.options) or (opened.options, None)
        return ask(
            replace(opened, options=options),
            listener,
            lambda session: mutate(session, selection, seed_noise),
            empty=None,
            plain=plain,
            inputs=selection.targets,
        )
