"""Where the probe cannot vouch for a candidate, shows by a real run that the command does not depend on it.

A Python file gets a first statement that leaves a marker when the file runs unseen, and any other file a
first line that no parser accepts. Each literal also gets a number of its own, so that a check which compares
two of them cannot be fooled by both moving together.
"""

import codecs
import re
import tokenize
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, count

from mlrepromutate.engine.baseline import Baseline, agrees
from mlrepromutate.engine.hook import MARKER_FOLDER
from mlrepromutate.engine.search import sift
from mlrepromutate.engine.session import Session
from mlrepromutate.model.candidates import Edit, Mutant
from mlrepromutate.sources.large_files import editable_part

_PYTHON_TRAP = (
    "getattr(__import__('builtins'), '_mlrepromutate_trap', __import__('os').makedirs)({}, 511, True)\n"
)
_UNPARSABLE = b')]}" mlrepromutate removes this line again\n'
_LITERAL = re.compile(rb"""\.?\d[\d_.]*(e-?\d+)?|true|false|'\w*'|"\w*\"""", re.IGNORECASE)
_LAYOUT = (tokenize.ENCODING, tokenize.COMMENT, tokenize.NL)
# Looking for the file that spoils a trap run is worth one run for this many candidates.
_CANDIDATES_PER_RUN = 4


def files_that_do_not_matter(
    session: Session, baseline: Baseline, mutants: Sequence[Mutant], opened: Collection[str]
) -> set[str]:
    """The files in which none of these mutants matters. Those that were `opened` stay readable."""
    by_path = defaultdict(list)
    for mutant in mutants:
        by_path[mutant.candidate.target].append(mutant)
    marker_of = {path: str(index) for index, path in enumerate(by_path)}
    traps, values = {}, count(1009)
    for path, its_mutants in by_path.items():
        numbers = list(_distinct_numbers(its_mutants, values))
        if not path.endswith(".py"):
            traps[path] = numbers if path in opened else [Edit(path, 0, b"", _UNPARSABLE), *numbers]
        elif trap := _python_trap(path, editable_part(session.root / path), marker_of[path]):
            traps[path] = [trap, *numbers]
    cleared: set[str] = set()
    last_run = session.runs_made + 3 + len(mutants) // _CANDIDATES_PER_RUN

    def spoiling_files(paths: Sequence[str]) -> Sequence[str]:
        """Clears what it can. Gives the files among which one spoils the run, although no marker shows it."""
        if not paths or session.runs_made >= last_run:
            return []
        edits = tuple(edit for path in paths for edit in traps[path])
        [run] = session.run_plainly([replace(baseline.scenario, label="trap", edits=edits)])
        # A build tool may run a file only now that it has changed.
        woken = run.trace.executed - baseline.shown.trace.executed
        unseen = [path for path in paths if marker_of[path] not in run.trace.markers and path not in woken]
        if agrees(baseline, run):
            cleared.update(unseen)
            return []
        return paths if len(unseen) == len(paths) else spoiling_files(unseen)

    python_first = sorted(traps, key=lambda path: not path.endswith(".py"))
    sift([python_first], lambda groups: [spoiling_files(group) for group in groups])
    return cleared


def _distinct_numbers(mutants: Sequence[Mutant], values: Iterator[int]) -> Iterator[Edit]:
    places = {
        (edit.path, edit.start + number.start(), number[0])
        for edit, is_pin in ((m.edits[0], m.manifest is not None) for m in mutants)
        if (number := re.search(rb"\d+", edit.before) if is_pin else _LITERAL.fullmatch(edit.before))
    }
    return (Edit(*place, b"%d" % next(values)) for place in sorted(places))


def _python_trap(path: str, content: bytes, marker: str) -> Edit | None:
    """On a line of its own, after the docstring and the `__future__` imports."""
    text = content.removeprefix(codecs.BOM_UTF8)
    lines = text.splitlines(keepends=True)
    starts = list(accumulate(map(len, lines), initial=len(content) - len(text)))
    at_start, is_first = True, True
    try:
        for token in tokenize.tokenize((line.rstrip(b"\r\n") + b"\n" for line in lines).__next__):
            if token.type in _LAYOUT:
                continue
            if token.exact_type == tokenize.SEMI:
                break
            must_lead = (is_first and token.type == tokenize.STRING) or token.line.startswith(
                "from __future__"
            )
            if at_start and not must_lead and token.type != tokenize.ENDMARKER:
                return Edit(
                    path,
                    starts[token.start[0] - 1],
                    b"",
                    _PYTHON_TRAP.format(f"{MARKER_FOLDER} + '/{marker}'").encode(),
                )
            at_start, is_first = token.type == tokenize.NEWLINE, False
    except (tokenize.TokenError, SyntaxError, ValueError):
        pass
    return None
