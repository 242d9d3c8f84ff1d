"""Tables, and the pieces of a Markdown page. Users' text stays text in all of them, also on GitHub."""

import re
from collections.abc import Iterator, Sequence

from mlrepromutate.model.text import one_line, printable

_PLAIN_CODE = re.compile(r"(?:[^`|<&\\])+")
_MARKUP = re.compile(r"[\\`*\[\]<>&|~$#!]|(?<!\w)_|_(?![^\W_])")
# Commands, and what GitHub turns into notifications, links or emoji even where it is escaped.
_CODE_IN_PROSE = re.compile(r"`([^`]+)`|(mlrepromutate guard .+|\S*(?:@\S|#\d|://|www\.|:[\w+-]*:)\S*)")


def table(heads: list[str], rows: list[list[str]], total: int = 0) -> str:
    """The cells are Markdown already. `total` is how many rows there were before the list was cut."""
    text = "\n".join(f"| {' | '.join(row)} |" for row in [heads, ["---"] * len(heads), *rows])
    return text if total <= len(rows) else f"{text}\n\nAnd {total - len(rows):,} more in the full report."


def aligned(rows: Sequence[Sequence[str]], limit: int) -> Iterator[str]:
    """A table for a terminal."""
    widths = [max(map(len, column)) for column in zip(*rows[:limit], strict=True)]
    for row in rows[:limit]:
        yield "  " + "  ".join(map(str.ljust, row, widths)).rstrip()
    if len(rows) > limit:
        yield f"  ... and {len(rows) - limit:,} more"


def fenced(lines: list[str], language: str) -> str:
    text = "\n".join(lines)
    fence = "`" * (max(map(len, re.findall("`+", text + " ``"))) + 1)
    return f"{fence}{language}\n{text}\n{fence}"


def fenced_diff(diff: str) -> str:
    """Only the last line end is dropped: a context line may be a single space."""
    return fenced(printable(diff).removesuffix("\n").split("\n"), "diff")


def code(text: str, limit: int = 200) -> str:
    flat = one_line(text, limit)
    return f"`{flat}`" if _PLAIN_CODE.fullmatch(flat) else f"<code>{_escaped(flat)}</code>"


def prose(text: str, limit: int = 400) -> str:
    pieces = _CODE_IN_PROSE.split(one_line(text, limit))
    return "".join(
        code(piece, limit) if n % 3 else _escaped(piece) for n, piece in enumerate(pieces) if piece
    )


def _escaped(text: str) -> str:
    return _MARKUP.sub(lambda found: f"&#{ord(found.group())};", text)
