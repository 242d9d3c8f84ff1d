"""Finds the files that answer in place of the code, by running the command without them."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from mlrepromutate.engine.baseline import Baseline
from mlrepromutate.engine.saved_state import may_be_computed
from mlrepromutate.engine.scenario import Part, Scenario
from mlrepromutate.engine.session import Session
from mlrepromutate.model.events import Notice
from mlrepromutate.model.text import some_of

# A run that lacks one of its real inputs fails early, so most of these are short.
_MOST_TRIALS = 7


class NoDownloads(Part, frozen=True):
    module = "no_downloads"


def caches_of(session: Session, baseline: Baseline) -> list[str]:
    """The files outside git that the command takes up where it finds them, and computes where it does not.

    A file that it cannot do without, or that it downloads, is an input. So is all that --link names.
    """
    if session.options.execution_mode != "sandbox":
        return []
    last = baseline.on_top or baseline.shown
    suspects = [
        path
        for path in may_be_computed(session.root, baseline.shown, last)
        if not any(_is_within(path, linked) for linked in session.options.link)
    ]
    if not suspects:
        return []
    session.emit(Notice(f"Running without {some_of(suspects, 3)}, to see whether the command makes it anew."))
    scenario = replace(session.plain, label="without-cache", timeout=session.options.timeout or float("inf"))
    # What every run writes anyway is an output.
    return _made_anew(session, scenario.with_parts(NoDownloads()), suspects, outputs=set(last.written))


def _made_anew(session: Session, scenario: Scenario, suspects: Sequence[str], outputs: set[str]) -> list[str]:
    """Where the command fails without a group of the suspects, each half of the group is tried."""
    found: list[str] = []
    groups = [suspects]
    for _ in range(_MOST_TRIALS):
        if not groups:
            break
        group = groups.pop(0)
        [run] = session.run_plainly([replace(scenario, absent=(*found, *group))])
        if run.passed:
            new = set(run.written) - outputs
            found += [path for path in group if any(_is_within(written, path) for written in new)]
        elif len(group) > 1:
            groups += [group[: len(group) // 2], group[len(group) // 2 :]]
    return found


def _is_within(path: str, folder: str) -> bool:
    return PurePosixPath(path).is_relative_to(Path(folder).as_posix())
