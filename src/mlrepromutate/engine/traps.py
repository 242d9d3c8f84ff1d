"""Where code may have run out of the probe's sight, shows by a real run that candidates do not execute.

Each file gets a first statement that leaves a marker when the file runs unseen. Each number also gets a
value of its own, so that a check which compares two of them cannot be fooled by both moving together.
"""

import codecs
import tokenize
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path

from mlrepromutate.engine.worker import Worker
from mlrepromutate.evidence.compare import changes_between
from mlrepromutate.evidence.results import Results
from mlrepromutate.model.candidates import Edit, Mutant

_TRAP = "getattr(__import__('builtins'), '_mlrepromutate_trap', __import__('os').makedirs)({}, 511, True)"
_LAYOUT = (tokenize.ENCODING, tokenize.COMMENT, tokenize.NL)


def proven_unreached(
    worker: Worker, mutants: Sequence[Mutant], stable: Results, markers: Path
) -> list[Mutant]:
    paths = sorted({mutant.candidate.target for mutant in mutants})
    marker_of = {path: markers / str(index) for index, path in enumerate(paths)}
    worker.workspace.reset()
    contents = {path: (worker.workspace.root / path).read_bytes() for path in paths}
    traps = {path: trap for path in paths if (trap := _trap(path, contents[path], marker_of[path]))}
    while traps:
        trapped = [mutant for mutant in mutants if mutant.candidate.target in traps]
        attempt = worker.attempt([*traps.values(), *_distinct_numbers(trapped)])
        sprung = {path for path in traps if marker_of[path].exists()}
        if attempt.passed and not changes_between(stable, attempt.results):
            return [mutant for mutant in trapped if mutant.candidate.target not in sprung]
        if not sprung:
            break
        traps = {path: trap for path, trap in traps.items() if path not in sprung}
    return []


def _distinct_numbers(mutants: Sequence[Mutant]) -> list[Edit]:
    numbers = {(e.path, e.start, e.before) for mutant in mutants for e in mutant.edits if e.before.isdigit()}
    return [Edit(*number, b"%d" % value) for value, number in enumerate(sorted(numbers), 10_007)]


def _trap(path: str, content: bytes, marker: Path) -> Edit | None:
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
                    path, starts[token.start[0] - 1], b"", _TRAP.format(ascii(str(marker))).encode() + b"\n"
                )
            at_start, is_first = token.type == tokenize.NEWLINE, False
    except (tokenize.TokenError, SyntaxError, ValueError):
        pass
    return None
