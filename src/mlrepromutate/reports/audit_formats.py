"""The formats of what `audit` found."""

import textwrap
from typing import Any

from msgspec import structs
from rich.console import Console
from rich.text import Text

from mlrepromutate.model.audit import Audit
from mlrepromutate.model.report import Report
from mlrepromutate.model.text import count_of, one_line, printable
from mlrepromutate.reports.answer_kind import AnswerKind
from mlrepromutate.reports.audit_findings import QUESTIONS, AuditLine, lines, next_step, verdict
from mlrepromutate.reports.markup import code, fenced, prose, table

# Each status as a word, so that none depends on colour, and its style on a terminal.
MARKS = {"good": "OK", "bad": "PROBLEM", "unknown": "OPEN"}
_STYLES = {"good": "green", "bad": "red", "unknown": "yellow"}
_MARK_WIDTH = 9
_WARNINGS_SHOWN = 3


def show(audit: Audit, console: Console) -> None:
    whole, step = verdict(audit), next_step(audit)
    console.print(f"{whole.text}.\n", style=f"bold {_STYLES[whole.status]}")
    for line in lines(audit):
        _show_line(line, console)
    console.print(f"\nNext: {one_line(step.text, 700)}", style="bold")
    if step.command:
        console.print(f"    {printable(step.command)}", style="cyan")
    console.print()
    # The audit has followed the advice to ask `diagnose` itself.
    warnings = [warning for warning in audit.warnings if "mlrepromutate diagnose" not in warning]
    for warning in warnings[-_WARNINGS_SHOWN:]:
        console.print(f"warning: {one_line(warning, 220)}", style="yellow")
    if len(warnings) > _WARNINGS_SHOWN:
        console.print(f"The page and the JSON have all {len(audit.warnings)} warnings.", style="yellow")


def _show_line(line: AuditLine, console: Console) -> None:
    status = line.verdict.status
    mark = f"{MARKS[status]:{_MARK_WIDTH}}"
    wrapped = textwrap.fill(
        f"{line.question} {one_line(line.verdict.text, 300)}.",
        console.width,
        initial_indent=mark,
        subsequent_indent=" " * _MARK_WIDTH,
        break_long_words=False,
        break_on_hyphens=False,
    )
    text = Text(wrapped)
    text.stylize(_STYLES[status], 0, _MARK_WIDTH)
    text.stylize("bold", _MARK_WIDTH, _MARK_WIDTH + len(line.question))
    console.print(text)


def _answered(audit: Audit) -> list[tuple[AnswerKind[Any], Any]]:
    """The questions that were reached, each with its answer as it is shown within an audit."""
    answers = audit.answers
    if answers.run and answers.sanity and answers.sanity.findings:
        answers = structs.replace(answers, run=_without_advice(answers.run))
    return [(kind, answer) for kind in QUESTIONS if (answer := getattr(answers, kind.name))]


def _without_advice(report: Report) -> Report:
    """The advice is to guard the results, and a guard would only preserve a number that is wrong."""
    mutations = [
        structs.replace(mutation, evidence=structs.replace(mutation.evidence, advice=None))
        for mutation in report.mutations
    ]
    return structs.replace(report, mutations=tuple(mutations))


def _facts(audit: Audit) -> list[tuple[str, str]]:
    of = audit.provenance
    commit = of.commit or "none: the project is not in git"
    return [
        ("Commit", f"{commit}, with uncommitted changes" if of.has_uncommitted_changes else commit),
        ("Python", of.python or ""),
        ("Packages", ", ".join(f"{name} {version}" for name, version in of.packages.items())),
        ("Runs", count_of(audit.runs, "run") if audit.runs else ""),
    ]


def markdown(audit: Audit) -> str:
    step = next_step(audit)
    rows = [[MARKS[one.verdict.status], one.question, prose(one.verdict.text)] for one in lines(audit)]
    blocks = [
        f"## MLReproMutate: {prose(verdict(audit).text)}",
        table(["", "question", "answer"], rows),
        f"**Next:** {prose(step.text, 900)}",
        fenced([printable(step.command)], "sh") if step.command else "",
        f"Audited {code(audit.command, 500)}. "
        + " ".join(f"{name}: {prose(value, 2000)}." for name, value in _facts(audit) if value),
    ]
    for kind, answer in _answered(audit):
        # The Markdown of `run` advises a guard, and can be as long as a job summary may be.
        if not isinstance(answer, Report):
            body = kind.markdown(answer).partition("\n\n")[2]
            blocks.append(f"<details><summary>{kind.question}</summary>\n\n{body}\n</details>")
    return "\n\n".join(filter(None, blocks)) + "\n"


def _page_values(audit: Audit) -> dict[str, object]:
    answered = _answered(audit)
    return {
        "lines": list(lines(audit)),
        "marks": MARKS,
        "step": next_step(audit),
        "answered": answered,
        "sections": {"notebooks", *(kind.name for kind, _ in answered)},
        "facts": _facts(audit),
    }


KIND = AnswerKind(
    name="audit",
    question="Can this number be trusted?",
    answer_type=Audit,
    verdict=verdict,
    show=show,
    markdown=markdown,
    page_values=_page_values,
)
