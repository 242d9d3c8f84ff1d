"""The formats of what `run` found."""

from mlrepromutate.model.report import Report
from mlrepromutate.reports import findings, junit, markdown, mutation_page, sarif
from mlrepromutate.reports.answer_kind import AnswerKind
from mlrepromutate.reports.storage import parse_report
from mlrepromutate.reports.terminal import print_summary

KIND = AnswerKind(
    name="run",
    question="Would your checks notice a changed choice?",
    answer_type=Report,
    verdict=findings.verdict,
    show=print_summary,
    markdown=markdown.render,
    page_values=mutation_page.page_values,
    other_formats={"sarif": sarif.render, "junit": junit.render},
    load=parse_report,
)
