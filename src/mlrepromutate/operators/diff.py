"""The lines that a finding changes, before and after."""

import re
from collections.abc import Iterator

from mlrepromutate.operators.base import Finding

_CONTEXT = 120


def diff_of(finding: Finding) -> str:
    """Marked with - and +. The finding's own lines come first, then those of its companions."""
    hunks = sorted(_hunks([finding, *finding.companions]), key=lambda hunk: finding not in hunk)
    return "\n".join(
        mark + line
        for hunk in hunks
        for mark, text in zip("-+", _sides(hunk), strict=True)
        for line in re.split(r"\r\n|\r|\n", text.rstrip("\r\n"))
    )


def _hunks(findings: list[Finding]) -> list[list[Finding]]:
    """Changes that stand near each other on one line are shown as one."""
    hunks: list[list[Finding]] = []
    for finding in sorted(findings, key=lambda one: (one.document.path, one.document.cell or 0, one.start)):
        if hunks and hunks[-1][-1].document is finding.document and finding.start <= _shown(hunks[-1][-1])[1]:
            hunks[-1].append(finding)
        else:
            hunks.append([finding])
    return hunks


def _shown(finding: Finding) -> tuple[int, int]:
    first, last = finding.document.lines_around(finding.start, finding.end)
    return max(first, finding.start - _CONTEXT), max(finding.end, min(last, finding.end + _CONTEXT))


def _sides(hunk: list[Finding]) -> Iterator[str]:
    start, end = _shown(hunk[0])[0], _shown(hunk[-1])[1]
    text = hunk[0].document.text[start:end]
    yield text
    for finding in reversed(hunk):
        text = text[: finding.start - start] + finding.replacement + text[finding.end - start :]
    yield text
