"""The formats of what `sanity` found."""

from rich.console import Console

from mlrepromutate.model.sanity import CHECK_NAMES, CheckName, Sanity, SanityCheck, SanityFinding
from mlrepromutate.model.text import count_of, one_line
from mlrepromutate.reports import sarif
from mlrepromutate.reports.answer_kind import AnswerKind, Verdict
from mlrepromutate.reports.cards import Card, card_markdown, show_card
from mlrepromutate.reports.markup import code, prose

_TITLES: dict[CheckName, str] = {
    "shuffled-labels": "The labels of the scored rows leak into training",
    "overlap": "What is scored was also trained on",
    "test-selection": "The reported score is the best of many on the same rows",
    "batch-size": "The result depends on the batches or the mode of the evaluation",
    "repeated-draws": "Random numbers that should differ are the same",
}
_CHANGE_HEADS: dict[CheckName, tuple[str, str]] = {
    "shuffled-labels": ("Real labels", "Shuffled labels"),
    "overlap": ("As reported", "Rows not trained on"),
    "test-selection": ("As reported", "Median of all tries"),
    "batch-size": ("As reported", "In the experiment"),
    "repeated-draws": ("Drawn", "Distinct"),
}
_STYLES = {"passed": "green", "failed": "red", "not-run": "yellow"}


def verdict(sanity: Sanity) -> Verdict:
    if sanity.findings:
        return Verdict("bad", f"It is not soundly measured: {count_of(len(sanity.findings), 'finding')}")
    passed = [check.name for check in sanity.checks if check.status == "passed"]
    if not passed:
        return Verdict("unknown", "No check could be made")
    text = f"No fault was found by the {len(passed)} of {len(CHECK_NAMES)} checks that could be made"
    if not sanity.complete:
        return Verdict("unknown", f"{text} before the runs were ended")
    if "shuffled-labels" not in passed:
        return Verdict("unknown", f"{text}, but a leak cannot be ruled out")
    return Verdict("good", text if len(passed) < len(CHECK_NAMES) else "No fault was found by any check")


def cards(sanity: Sanity) -> list[Card]:
    return [_card(finding) for finding in sanity.findings]


def _card(finding: SanityFinding) -> Card:
    return Card(
        rule=finding.check,
        title=_TITLES[finding.check],
        target=finding.target,
        line=finding.line,
        cell=finding.cell,
        code=finding.code,
        reason=finding.evidence,
        changes=finding.changes,
        change_heads=_CHANGE_HEADS[finding.check],
        advice=finding.advice,
    )


def _rows(sanity: Sanity) -> list[tuple[SanityCheck, str]]:
    """Each check, with what it measured or why it was not run."""
    rows = []
    for check in sanity.checks:
        places = [card.place or "a finding" for card in cards(sanity) if card.rule == check.name]
        found = f"See {', '.join(places)}." if places else ""
        rows.append((check, check.reason or found or sanity.measured.get(check.name, "")))
    return rows


def show(sanity: Sanity, console: Console) -> None:
    console.print(f"{verdict(sanity).text}.", style="bold red" if sanity.findings else "bold")
    for card in cards(sanity):
        show_card(card, console)
    console.print()
    for check, detail in _rows(sanity):
        console.print(f"{check.name:16}{check.status:9}", style=_STYLES[check.status], end="")
        console.print(one_line(detail, 600))
    console.print(f"\nThis took {count_of(sanity.runs, 'run')}.", style="dim")
    for text in sanity.warnings:
        console.print(f"warning: {one_line(text, 600)}", style="yellow")


def markdown(sanity: Sanity) -> str:
    checks = [
        f"- {code(check.name)}: **{check.status}**. {prose(text, 600)}" for check, text in _rows(sanity)
    ]
    blocks = [
        f"## MLReproMutate: {verdict(sanity).text}",
        f"Under {code(sanity.command, 500)}, in {count_of(sanity.runs, 'run')}:",
        "\n".join(checks),
        *map(card_markdown, cards(sanity)),
        *(f"> warning: {prose(text)}" for text in sanity.warnings),
    ]
    return "\n\n".join(blocks) + "\n"


KIND = AnswerKind(
    name="sanity",
    question="Is it honestly measured?",
    answer_type=Sanity,
    verdict=verdict,
    show=show,
    markdown=markdown,
    page_values=lambda sanity: {"cards": cards(sanity), "rows": _rows(sanity)},
    other_formats={"sarif": lambda sanity: sarif.of_cards(cards(sanity), complete=sanity.complete)},
)
