"""A card is one thing that was found at a line, such as a cause. It is worded once, for every format.

`parts.card` shows it in a page, and `sarif.of_cards` in code scanning.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from rich.console import Console

from mlrepromutate.model.report import Change
from mlrepromutate.model.text import one_line, printable
from mlrepromutate.reports.changes import change_text, leading
from mlrepromutate.reports.markup import code, fenced, prose

CHANGES_SHOWN = 3


@dataclass(frozen=True, kw_only=True)
class Card:
    """Its sentences are plain text, in which code may stand in backticks."""

    # The name of the source or check in the JSON.
    rule: str
    # What is wrong, in a few everyday words.
    title: str
    target: str | None = None
    line: int | None = None
    cell: int | None = None
    code: str | None = None
    reason: str = ""
    changes: Sequence[Change] = ()
    # What the two values of a change are.
    change_heads: tuple[str, str] = ("Before", "After")
    advice: str = ""

    @property
    def place(self) -> str | None:
        if not self.target:
            return None
        in_cell = f":cell {self.cell}" if self.cell else ""
        at_line = f":{self.line}" if self.line else ""
        return self.target + in_cell + at_line


def show_card(card: Card, console: Console) -> None:
    heading = f"{card.place}: {card.title}" if card.place else card.title
    console.print(f"\n{one_line(heading, 300)}", style="bold")
    moved = map(change_text, leading(card.changes)[:CHANGES_SHOWN])
    for line in filter(None, [card.code, card.reason, *moved]):
        console.print(f"    {one_line(line, 600)}")
    if card.advice:
        console.print(f"    {one_line(card.advice, 900)}", style="cyan")


def card_markdown(card: Card) -> str:
    place = f"{code(card.place)}: " if card.place else ""
    blocks = [
        f"### {place}{prose(card.title)}",
        fenced([printable(card.code)], "python") if card.code else "",
        prose(card.reason, 600),
        "\n".join(f"- {code(change_text(change), 300)}" for change in leading(card.changes)[:CHANGES_SHOWN]),
        prose(card.advice, 900),
    ]
    return "\n\n".join(filter(None, blocks))
