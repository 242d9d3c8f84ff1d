"""The formats of what `why` found."""

from markupsafe import Markup
from rich.console import Console

from mlrepromutate.model.text import one_line, printable
from mlrepromutate.model.why import TriedCommit, Why
from mlrepromutate.reports import charts, sarif
from mlrepromutate.reports.answer_kind import AnswerKind
from mlrepromutate.reports.cards import card_markdown, show_card
from mlrepromutate.reports.markup import code, fenced_diff, prose, table
from mlrepromutate.reports.why_findings import cards, notes, verdict

_DIFF_STYLES = {"-": "red", "+": "green"}
_MOST_DIFF_LINES_IN_A_TERMINAL = 10


def show(why: Why, console: Console) -> None:
    console.print(f"{one_line(verdict(why).text, 600)}.", style="bold")
    for card, diff in cards(why):
        show_card(card, console)
        changed = [line for line in printable(diff or "").splitlines()[2:] if line[:1] in _DIFF_STYLES]
        for line in changed[:_MOST_DIFF_LINES_IN_A_TERMINAL]:
            console.print(f"    {line}", style=_DIFF_STYLES[line[0]])
    console.print()
    for sentence in notes(why):
        console.print(one_line(sentence, 600))
    for text in why.warnings:
        console.print(f"warning: {one_line(text, 600)}", style="yellow")


def markdown(why: Why) -> str:
    blocks = [f"## MLReproMutate: {prose(verdict(why).text, 600)}", f"Under {code(why.command, 500)}."]
    for card, diff in cards(why):
        blocks += [card_markdown(card), *([fenced_diff(diff)] if diff else [])]
    if why.tried:
        rows = [[code(name), code(value)] for name, value in _rows(why)]
        blocks += ["### The commits that were run", table(["Commit", code(why.followed or "")], rows)]
    blocks += [" ".join(prose(sentence, 600) for sentence in notes(why))]
    blocks += [f"> warning: {prose(text)}" for text in why.warnings]
    return "\n\n".join(blocks) + "\n"


def _name_of(tried: TriedCommit) -> str:
    return tried.commit[:7] if tried.commit else "now"


def _rows(why: Why) -> list[tuple[str, str]]:
    return [(_name_of(one), "did not run" if one.value is None else str(one.value)) for one in why.tried]


def _plot(why: Why) -> Markup | None:
    """The runs stand at equal distances, since a search puts most of them close to the cause."""
    numbers = [(one, float(one.value)) for one in why.tried if isinstance(one.value, int | float)]
    if len(numbers) < 2:
        return None
    points = [(float(place), value) for place, (_, value) in enumerate(numbers)]
    guilty = {cause.commit for cause in why.causes if cause.kind == "edit"}
    marks = [
        charts.Line("own", [point])
        for point, (one, _) in zip(points, numbers, strict=True)
        if one.commit in guilty
    ]
    labels = [(float(place), _name_of(one)) for place, (one, _) in enumerate(numbers)]
    return charts.lines(
        [charts.Line("main", points), *marks], "commits that were run, oldest first", x_labels=labels
    )


KIND = AnswerKind(
    name="why",
    question="Why is it not what it was?",
    answer_type=Why,
    verdict=verdict,
    show=show,
    markdown=markdown,
    page_values=lambda why: {
        "cards": cards(why),
        "notes": notes(why),
        "plot": _plot(why),
        "rows": _rows(why),
    },
    other_formats={
        "sarif": lambda why: sarif.of_cards([card for card, _ in cards(why)], complete=why.complete)
    },
)
