"""Sorts candidates by what the baseline showed: which execute, and which can share a run."""

from collections.abc import Mapping, Sequence

from mlrepromutate.engine.baseline import Baseline
from mlrepromutate.engine.reach import NEVER, Hit, LoadedDefault, Reach, Sites, reach_from
from mlrepromutate.engine.session import Session
from mlrepromutate.execution.shell import is_plain_python, words
from mlrepromutate.execution.trace import Trace
from mlrepromutate.model.candidates import Mutant
from mlrepromutate.mutation.traps import files_that_do_not_matter

_CODE = (".py", ".ipynb", ".sh", ".bash")
# Whether a value in a data file "executes" is not known even where the file is never opened.
_UNUSED_DATA = Reach(None, is_idle=True)


def reach_of_candidates(
    session: Session, baseline: Baseline, sites: Sites, trace: Trace, mutants: Sequence[Mutant]
) -> dict[str, Reach]:
    """By candidate id; one that is missing has an unknown reach. `trace` is that of a run with marks."""
    command, is_plain = baseline.scenario.command, session.options.plain
    reach = reach_from(sites, trace)
    sees_all = is_plain_python(command) and trace.prefixes and not trace.is_blind
    opened = trace.used | {word.removeprefix("./") for word in words(command)}
    exposed = set() if is_plain else _open_to_reflection(mutants, reach, trace)
    doubtful = []
    for mutant in mutants:
        candidate = mutant.candidate
        is_opened = candidate.target not in sites and candidate.target in opened
        # Tools open pyproject.toml for their own settings, and rarely look at its pins.
        if candidate.target not in sites and (not is_opened or mutant.manifest):
            reach[candidate.id] = NEVER if candidate.target.endswith(_CODE) else _UNUSED_DATA
        is_idle = reach.get(candidate.id, Reach()).is_idle
        if is_idle and (is_opened or not sees_all or candidate.id in exposed):
            doubtful.append(mutant)
    cleared: set[str] = set()
    # A trap run pays where it saves runs, or turns "unknown" into "never executed".
    if not is_plain and (len(doubtful) > 2 or any(reach[m.candidate.id] == NEVER for m in doubtful)):
        cleared = files_that_do_not_matter(session, baseline, doubtful, opened)
    for mutant in doubtful:
        if mutant.candidate.target not in cleared:
            del reach[mutant.candidate.id]
    return reach


def _open_to_reflection(mutants: Sequence[Mutant], reach: Mapping[str, Reach], trace: Trace) -> set[str]:
    """Unused constants and defaults that were loaded: `getattr` or `inspect` could compare two of them."""
    loaded = {hit.key for hit in trace.all(Hit)} | {default.key for default in trace.all(LoadedDefault)}
    places = {
        key: (mutant.edits[0].path, mutant.edits[0].start)
        for mutant in mutants
        if reach.get(key := mutant.candidate.id) == NEVER and key in loaded
    }
    return set(places) if len(set(places.values())) > 1 else set()
