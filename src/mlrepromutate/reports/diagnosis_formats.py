"""The formats of what `diagnose` found."""

from rich.console import Console

from mlrepromutate.model.diagnosis import SHOWS, Cause, Diagnosis
from mlrepromutate.model.text import count_of, one_line, printable, some_of
from mlrepromutate.reports import sarif
from mlrepromutate.reports.answer_kind import AnswerKind, Verdict
from mlrepromutate.reports.cards import Card, card_markdown, show_card
from mlrepromutate.reports.markup import code, fenced_diff, prose

_TITLES = {
    "entropy": "Random numbers without a seed",
    "hash-order": "The order of a set, or the hash of a string",
    "kernels": "A kernel that does not repeat",
    "completion-order": "The order in which parallel work finishes",
    "clock": "The time or the date",
    "saved-state": "Files that an earlier run left",
    "listing-order": "The order in which the disk lists files",
    "threads": "The number of threads",
    "processor": "The kind of processor",
    "locale": "The locale or the time zone",
    "unknown": "Something that could not be identified",
}


def verdict(diagnosis: Diagnosis) -> Verdict:
    causes = count_of(len(diagnosis.causes), "cause")
    if diagnosis.repeats is None or (diagnosis.repeats and not diagnosis.complete):
        return Verdict("unknown", "Whether it repeats was not answered")
    if not diagnosis.repeats:
        return Verdict("bad", f"It does not repeat: {causes}")
    if diagnosis.causes:
        text = f"It repeats as it stands here, but may not elsewhere: {causes}"
        return Verdict("good" if diagnosis.passes_strictly else "bad", text)
    if diagnosis.limits:
        return Verdict("unknown", "No cause was found, but one cannot be ruled out")
    return Verdict("good", "It repeats: no source of variation moves a result")


def cards(diagnosis: Diagnosis) -> list[Card]:
    return [_card(cause) for cause in diagnosis.causes]


def _card(cause: Cause) -> Card:
    if cause.shows_here:
        reason = "Results differ from run to run on this machine."
    else:
        reason = f"Results would differ {SHOWS[cause.source]}."
    if cause.is_patched:
        reason += " The patch removes this cause."
    return Card(
        rule=cause.source,
        title=_TITLES.get(cause.source, cause.source),
        target=cause.target,
        line=cause.line,
        cell=cause.cell,
        code=cause.code,
        reason=reason,
        changes=cause.changes,
        change_heads=("One run", "Another run"),
        advice=cause.advice,
    )


def patch_text(diagnosis: Diagnosis) -> str:
    """What runs of the patched project showed."""
    unpatched = [_card(cause) for cause in diagnosis.causes if not cause.is_patched]
    remaining = [card.place or card.title.lower() for card in unpatched]
    if not remaining:
        return "The patch is proven: with it, plain runs of the project gave the same results."
    if diagnosis.repeats_with_patch:
        return (
            f"With this patch it repeats here, but may not elsewhere. What remains: {some_of(remaining, 5)}."
        )
    return f"With this patch the project still does not repeat. What remains: {some_of(remaining, 5)}."


def _method(diagnosis: Diagnosis) -> str:
    return f"{count_of(diagnosis.runs, 'run')} compared {some_of(diagnosis.results, 5) or 'the exit status'}."


def _notes(diagnosis: Diagnosis) -> list[str]:
    return [*diagnosis.limits, *diagnosis.not_varied, *(f"warning: {text}" for text in diagnosis.warnings)]


def show(diagnosis: Diagnosis, console: Console) -> None:
    console.print(f"{verdict(diagnosis).text}.", style="bold" if diagnosis.repeats else "bold red")
    for card in cards(diagnosis):
        show_card(card, console)
    if diagnosis.patch:
        console.print("\n" + printable(diagnosis.patch).removesuffix("\n"))
    console.print(f"\n{_method(diagnosis)}", style="dim")
    for note in _notes(diagnosis):
        console.print(one_line(note, 600), style="yellow")


def markdown(diagnosis: Diagnosis) -> str:
    blocks = [
        f"## MLReproMutate: {verdict(diagnosis).text}",
        f"Under {code(diagnosis.command, 500)}, {prose(_method(diagnosis))}",
        *map(card_markdown, cards(diagnosis)),
    ]
    if diagnosis.patch:
        blocks += ["### The patch", prose(patch_text(diagnosis)), fenced_diff(diagnosis.patch)]
    blocks += [f"> {prose(note)}" for note in _notes(diagnosis)]
    return "\n\n".join(blocks) + "\n"


def _page_values(diagnosis: Diagnosis) -> dict[str, object]:
    return {"cards": cards(diagnosis), "patch_text": patch_text(diagnosis), "method": _method(diagnosis)}


KIND = AnswerKind(
    name="diagnose",
    question="Does it repeat?",
    answer_type=Diagnosis,
    verdict=verdict,
    show=show,
    markdown=markdown,
    page_values=_page_values,
    other_formats={"sarif": lambda diagnosis: sarif.of_cards(cards(diagnosis), complete=diagnosis.complete)},
)
