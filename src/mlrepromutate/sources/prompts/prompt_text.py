"""A prompt as it is written in a file, and the way from a change of its words to an edit of that file."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from mlrepromutate.model.candidates import Prompt
from mlrepromutate.sources.document import Document
from mlrepromutate.sources.prompts.sentences import Sentence, TextEdit, changed, sentences_of

MAX_PROMPT_CHARACTERS = 100_000
ESCAPE = r"\\(?:u[dD][89abAB]..\\u....|u....|U........|x..|N\{[^}]*\}|[0-7]{1,3}|\r\n|.)"


class Letter(NamedTuple):
    """A prompt's character, and where it is written. One with no width, as in an f-string's field, stays."""

    character: str
    start: int
    end: int


class Rewrite(NamedTuple):
    start: int
    end: int
    replacement: str
    prompt: Prompt


@dataclass(frozen=True, eq=False)
class PromptText:
    document: Document
    start: int
    end: int
    name: str
    # What the source from `start` to `end` spells, without its quotes and escapes.
    read_letters: Callable[[], Iterable[Letter]]
    # The prompt that such a source gives, by its format's own parser; None where it gives none.
    value_of: Callable[[str], str | None]
    # Writes a text anew, where an edit in place would not parse.
    quote: Callable[[str], str] | None = None

    @cached_property
    def letters(self) -> list[Letter]:
        return list(self.read_letters())

    @cached_property
    def text(self) -> str:
        return "".join(letter.character for letter in self.letters)

    @cached_property
    def sentences(self) -> list[Sentence]:
        return sentences_of(self.text)

    @cached_property
    def value(self) -> str | None:
        return self.value_of(self.document.text[self.start : self.end])

    def rewrite(self, changes: list[TextEdit]) -> Rewrite | None:
        """None unless the edited source parses, and to just the words that were meant."""
        wanted, source = changed(self.text, changes), self.document.text
        edits = [edit for change in changes for edit in self._edits(change)]
        if not edits or self.value is None or wanted == self.text:
            return None
        first, last = min(edits).start, max(edit.end for edit in edits)
        shifted = [TextEdit(edit.start - first, edit.end - first, edit.new) for edit in edits]
        attempts = [(first, last, changed(source[first:last], shifted))]
        if self.quote:
            attempts.append((self.start, self.end, self.quote(wanted)))
        for start, end, replacement in attempts:
            value = self.value_of(source[self.start : start] + replacement + source[end : self.end])
            if value is not None and value.split() == wanted.split():
                return Rewrite(start, end, replacement, Prompt(self.value, value))
        return None

    def _edits(self, change: TextEdit) -> Iterator[TextEdit]:
        """Letter by letter, so that what stands between them stays: the quotes of two joined strings, say."""
        written = (letter for letter in self.letters[change.start : change.end] if letter.start < letter.end)
        for index, letter in enumerate(written):
            yield TextEdit(letter.start, letter.end, "" if index else change.new)


def letters_in(
    source: str, start: int, end: int, special: str, decode: Callable[[str], str]
) -> Iterator[Letter]:
    """`special` matches what does not stand for itself, and `decode` says what it stands for."""
    for unit in re.compile(rf"({special})|(\r\n?)|.", re.DOTALL).finditer(source, start, end):
        for character in decode(unit[1]) if unit[1] else "\n" if unit[2] else unit[0]:
            yield Letter(character, *unit.span())


def whole_file(document: Document) -> PromptText:
    text = document.text
    return PromptText(
        document,
        0,
        len(text),
        "",
        lambda: letters_in(text, 0, len(text), "(?!)", str),
        lambda source: re.sub(r"\r\n?", "\n", source),
    )
