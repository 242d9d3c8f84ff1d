"""Tells whether the result of an experiment can be trusted.

The keyword arguments of these functions are the command line's options, and win over the config file. Bad
input raises MLReproMutateError, and a signal raises KeyboardInterrupt once everything is cleaned up. Each
function imports what it needs, so that importing the package stays quick.
"""

import os
import warnings
from collections.abc import Mapping, Sequence

from mlrepromutate.model import options as accepted
from mlrepromutate.model.audit import Audit
from mlrepromutate.model.candidates import Candidate, Detection
from mlrepromutate.model.diagnosis import Diagnosis
from mlrepromutate.model.errors import MLReproMutateError
from mlrepromutate.model.events import Event, Listener, Notice
from mlrepromutate.model.guard import GuardCheck, GuardRecording
from mlrepromutate.model.report import Mutation, Outcome, Report
from mlrepromutate.model.sanity import Sanity
from mlrepromutate.model.spread import Spread
from mlrepromutate.model.version import VERSION
from mlrepromutate.model.why import Why

__all__ = [
    "Audit",
    "Candidate",
    "Detection",
    "Diagnosis",
    "GuardCheck",
    "GuardRecording",
    "MLReproMutateError",
    "Mutation",
    "Outcome",
    "Report",
    "Sanity",
    "Spread",
    "Why",
    "audit",
    "check_guard",
    "detect",
    "diagnose",
    "load_report",
    "record_guard",
    "run",
    "sanity",
    "spread",
    "why",
]
__version__ = VERSION

_Path = str | os.PathLike[str]


def audit(
    project: _Path, command: str | None = None, *, on_event: Listener | None = None, **options: object
) -> Audit:
    """Asks `diagnose`, `sanity`, `spread` and `run` on one session, which shares their runs."""
    from mlrepromutate.api.audit import audit
    from mlrepromutate.api.opening import open_project

    listener, given = on_event or _warn, {"command": command, **options}
    return audit(open_project(project, accepted.AUDIT, given, listener), listener)


def detect(project: _Path, *, on_event: Listener | None = None, **options: object) -> Detection:
    """Lists the candidates. Runs no project code."""
    from mlrepromutate.api.mutating import detect_candidates
    from mlrepromutate.api.opening import open_project

    opened = open_project(project, accepted.DETECT, options, on_event or _warn, only_reads=True)
    return detect_candidates(opened)[0]


def run(
    project: _Path, command: str | None = None, *, on_event: Listener | None = None, **options: object
) -> Report:
    """Runs the command on the unmutated project, then on its mutants.

    A failing baseline raises nothing: it is a report with `baseline_failure`.
    """
    from mlrepromutate.api.mutating import run_mutants
    from mlrepromutate.api.opening import open_project

    listener = on_event or _warn
    return run_mutants(
        open_project(project, accepted.RUN, {"command": command, **options}, listener), listener
    )


def diagnose(
    project: _Path, command: str | None = None, *, on_event: Listener | None = None, **options: object
) -> Diagnosis:
    """Finds out whether the command repeats, and which lines are to blame if not."""
    from mlrepromutate.api import questions
    from mlrepromutate.api.opening import open_project

    listener, given = on_event or _warn, {"command": command, **options}
    return questions.diagnose(open_project(project, accepted.DIAGNOSE, given, listener), listener)


def sanity(
    project: _Path, command: str | None = None, *, on_event: Listener | None = None, **options: object
) -> Sanity:
    """Looks for leaks and faulty evaluation, by experiments such as shuffling the labels."""
    from mlrepromutate.api import questions
    from mlrepromutate.api.opening import open_project

    listener, given = on_event or _warn, {"command": command, **options}
    return questions.sanity(open_project(project, accepted.SANITY, given, listener), listener)


def spread(
    project: _Path,
    command: str | None = None,
    *,
    claim: Mapping[str, float] | None = None,
    compare: Sequence[tuple[str, str]] = (),
    on_event: Listener | None = None,
    **options: object,
) -> Spread:
    """Runs the command under other seeds. `holds` of the answer is about all claims and comparisons."""
    from mlrepromutate.api import questions
    from mlrepromutate.api.opening import open_project

    listener, given = on_event or _warn, {"command": command, **options}
    given["claim"] = [f"{name}={value}" for name, value in (claim or {}).items()]
    given["compare"] = [name for pair in compare for name in pair]
    return questions.spread(open_project(project, accepted.SPREAD, given, listener), listener)


def record_guard(
    project: _Path, command: str | None = None, *, on_event: Listener | None = None, **options: object
) -> GuardRecording:
    """Stores the stable results of the command in the project's guard file."""
    from mlrepromutate.api import guarding

    return guarding.record_guard(project, {"command": command, **options}, on_event or _warn)


def check_guard(project: _Path, *, on_event: Listener | None = None, **options: object) -> GuardCheck:
    """Runs each recorded command again. The answer says whether its results hold, and which moved."""
    from mlrepromutate.api import guarding

    return guarding.check_guard(project, options, on_event or _warn)


def why(
    project: _Path, command: str | None = None, *, on_event: Listener | None = None, **options: object
) -> Why:
    """Finds the edits, releases or difference between machines that moved the results.

    `since`, `claim` (as in "accuracy=0.912"), `old_python` or `against` name the earlier state. Without
    them, it is the guard's.
    """
    from mlrepromutate.api import explaining

    return explaining.why(project, {"command": command, **options}, on_event or _warn)


def load_report(path: _Path) -> Report:
    """Opens a JSON report of this or an earlier format version."""
    from mlrepromutate.reports import storage

    return storage.load_report(path)


def _warn(event: Event) -> None:
    if isinstance(event, Notice) and event.level == "warning":
        warnings.warn(event.text, stacklevel=2)
