"""The table of the kinds of answers. `report`, the pages and the schemas work for each entry."""

from pathlib import Path
from typing import Any

from mlrepromutate.model.answer import Answer
from mlrepromutate.model.errors import MLReproMutateError
from mlrepromutate.model.text import one_line
from mlrepromutate.reports import (
    audit_formats,
    diagnosis_formats,
    guard_formats,
    mutation_formats,
    sanity_formats,
    spread_formats,
    why_formats,
)
from mlrepromutate.reports.answer_kind import AnswerKind, SomeAnswer
from mlrepromutate.reports.markup import prose
from mlrepromutate.reports.storage import parse_versioned, read_answer

_TABLE: list[AnswerKind[Any]] = [
    audit_formats.KIND,
    mutation_formats.KIND,
    diagnosis_formats.KIND,
    sanity_formats.KIND,
    spread_formats.KIND,
    guard_formats.RECORD_KIND,
    guard_formats.CHECK_KIND,
    why_formats.KIND,
]
KINDS = {kind.name: kind for kind in _TABLE}


def load_answer(path: Path) -> tuple[AnswerKind[Any], Any]:
    stored = read_answer(path)
    if stored.kind not in KINDS:
        raise MLReproMutateError(
            f"cannot read the report {path}: "
            f"its kind, {one_line(stored.kind, 40)!r}, is none of {', '.join(KINDS)}"
        )
    kind = KINDS[stored.kind]
    return kind, stored.parse(kind.load or (lambda fields: parse_versioned(fields, kind.answer_type)))


def unfinished_text(answer: Answer) -> str | None:
    if answer.failure:
        return f"This could not be answered: {one_line(answer.failure, 900)}"
    if not answer.complete:
        return "Not answered in full: this was ended early, and shows only what was known by then."
    return None


def formats_of(kind: AnswerKind[Any]) -> list[str]:
    return ["terminal", "markdown", "html", *kind.other_formats]


def render(kind: AnswerKind[SomeAnswer], answer: SomeAnswer, format: str) -> str:
    """The answer in one of `formats_of(kind)`, other than "terminal"."""
    if format == "markdown":
        notice = unfinished_text(answer)
        return (f"**{prose(notice, 1000)}**\n\n" if notice else "") + kind.markdown(answer)
    if format == "html":
        # Jinja takes long to import, and most commands write no page.
        from mlrepromutate.reports.pages import answer_page

        return answer_page(kind, answer)
    return kind.other_formats[format](answer)
