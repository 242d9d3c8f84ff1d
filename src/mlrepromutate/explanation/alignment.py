"""Lines up two versions of a text: which tokens stayed, and the smallest pieces that were replaced."""

from collections.abc import Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from functools import cached_property, lru_cache
from typing import NamedTuple

from mlrepromutate.explanation.tokens import LINE_START, Token, TokenText

# Two statements that are less alike are not taken for versions of each other.
_LEAST_LIKENESS = 0.5
_MOST_PAIRS_COMPARED = 2500
_MOST_ITEMS_MATCHED = 20_000


class Splice(NamedTuple):
    """The tokens `new` of the later text stand where the earlier one had `old`. Either may be empty."""

    old: range
    new: range


class Alignment:
    def __init__(self, old: TokenText, new: TokenText) -> None:
        self.old, self.new = old, new
        self.splices: list[Splice] = []
        # Tokens that stayed inside a splice, such as those between a pair of new brackets.
        self._kept_inside: dict[int, int] = {}
        old_keys, new_keys = ([text.keys(one) for one in text.statements] for text in (old, new))
        for is_equal, old_part, new_part in _matched(old_keys, new_keys):
            if is_equal:
                for old_number, new_number in zip(old_part, new_part, strict=True):
                    self._add_indentation(old.statements[old_number], new.statements[new_number])
            else:
                self._add_block(old_part, new_part)

    @cached_property
    def kept(self) -> dict[int, int]:
        """For each token of the earlier text that is still there, its index in the later one."""
        kept, old_next, new_next = dict(self._kept_inside), 0, 0
        for splice in self.splices:
            kept.update(
                zip(range(old_next, splice.old.start), range(new_next, splice.new.start), strict=True)
            )
            if self.old.keys(splice.old) == self.new.keys(splice.new):
                kept.update(zip(splice.old, splice.new, strict=True))
            old_next, new_next = splice.old.stop, splice.new.stop
        kept.update(
            zip(range(old_next, len(self.old.tokens)), range(new_next, len(self.new.tokens)), strict=True)
        )
        return kept

    def span_now(self, span: range) -> range | None:
        """Where these tokens of the earlier text are in the later one. None if they have been changed."""
        if not span:
            if span.start == len(self.old.tokens):
                return range(len(self.new.tokens), len(self.new.tokens))
            following = self.kept.get(span.start)
            if following is None and span.start - 1 in self.kept:
                following = self.kept[span.start - 1] + 1
            return None if following is None else range(following, following)
        first = self.kept.get(span.start)
        if first is None or any(self.kept.get(index) != first + index - span.start for index in span):
            return None
        return range(first, first + len(span))

    def span_of_what_became_of(self, span: range) -> range | None:
        """As `span_now`, for tokens that may have been edited since. One token at each end must be left."""
        if not span:
            return self.span_now(span)
        first, before = self.kept.get(span.start), self.kept.get(span.start - 1)
        last, after = self.kept.get(span.stop - 1), self.kept.get(span.stop)
        if span.stop == len(self.old.tokens):
            after = len(self.new.tokens)
        start = first if first is not None or before is None else before + 1
        stop = after if last is None else last + 1
        if start is None or stop is None or start >= stop:
            return None
        return (
            range(start, stop) if _nesting(self.new, range(start, stop)) == _nesting(self.old, span) else None
        )

    def _add_indentation(self, old: range, new: range) -> None:
        if self.old.tokens[old.start].depth != self.new.tokens[new.start].depth:
            self.splices.append(Splice(old[:1], new[:1]))

    def _add_block(self, old: range, new: range) -> None:
        """`old` and `new` are numbers of statements."""
        if len(old) == len(new) and (len(old) == 1 or len(old) ** 2 > _MOST_PAIRS_COMPARED):
            for old_number, new_number in zip(old, new, strict=True):
                self._add_pair(self.old.statements[old_number], self.new.statements[new_number])
        elif pair := self._most_alike(old, new):
            self._add_block(range(old.start, pair[0]), range(new.start, pair[1]))
            self._add_pair(self.old.statements[pair[0]], self.new.statements[pair[1]])
            self._add_block(range(pair[0] + 1, old.stop), range(pair[1] + 1, new.stop))
        else:
            old_end, new_start = _start_of(self.old, old.stop), _start_of(self.new, new.start)
            self.splices += [Splice(one, range(new_start, new_start)) for one in _with_bodies(self.old, old)]
            self.splices += [Splice(range(old_end, old_end), one) for one in _with_bodies(self.new, new)]

    def _most_alike(self, old: range, new: range) -> tuple[int, int] | None:
        if len(old) * len(new) > _MOST_PAIRS_COMPARED:
            return None
        pairs = [(old_number, new_number) for old_number in old for new_number in new]
        likeness = [
            self._likeness(self.old.statements[one], self.new.statements[other]) for one, other in pairs
        ]
        best = max(likeness, default=0)
        return pairs[likeness.index(best)] if best >= _LEAST_LIKENESS else None

    def _likeness(self, old: range, new: range) -> float:
        """The first token is left out, since all statements begin with the same."""
        return SequenceMatcher(None, self.old.keys(old[1:]), self.new.keys(new[1:]), False).quick_ratio()

    def _add_pair(self, old: range, new: range) -> None:
        if self.old.tokens[old.start].key == LINE_START:
            self._add_indentation(old, new)
            old, new = old[1:], new[1:]
        start: tuple[int, int] | None = None
        for is_equal, old_part, new_part in _matched(self.old.keys(old), self.new.keys(new)):
            if is_equal:
                if start:
                    self._kept_inside |= {
                        old[one]: new[other] for one, other in zip(old_part, new_part, strict=True)
                    }
                continue
            start = start or (old.start + old_part.start, new.start + new_part.start)
            splice = Splice(
                range(start[0], old.start + old_part.stop), range(start[1], new.start + new_part.stop)
            )
            # An opening bracket cannot be undone without its closing one.
            if _nesting(self.old, splice.old) == _nesting(self.new, splice.new):
                self.splices.append(splice)
                start = None
        if start:
            self.splices.append(Splice(range(start[0], old.stop), range(start[1], new.stop)))


@lru_cache(maxsize=64)
def aligned(old: TokenText, new: TokenText) -> Alignment:
    return Alignment(old, new)


def spliced(text: TokenText, replacements: Sequence[tuple[range, Sequence[Token]]]) -> bytes:
    """The file's content with other tokens in these places, which must be in order."""
    own, end = list(text.tokens), len(text.tokens)
    tokens: list[Token] = []
    position = 0
    for span, replacement in [*replacements, (range(end, end), ())]:
        if span and not replacement and span.stop < end and _follows_a_bracket(own, span):
            own[span.stop] = own[span.stop]._replace(gap=own[span.start].gap)
        for piece in (own[position : span.start], replacement):
            if tokens and piece and _would_fuse(text, tokens[-1], piece[0]):
                piece = [piece[0]._replace(gap=" "), *piece[1:]]
            tokens += piece
        position = max(position, span.stop)
    return text.content_with(tokens)


def _follows_a_bracket(tokens: Sequence[Token], span: range) -> bool:
    return span.start > 0 and tokens[span.start - 1].nesting > 0 and tokens[span.stop].gap == " "


def _would_fuse(text: TokenText, token: Token, following: Token) -> bool:
    are_words = token.text[-1:].isidentifier() or token.text[-1:].isdigit()
    return text.is_python and not following.gap and are_words and following.text[:1].isalnum()


def _matched(old: Sequence[Hashable], new: Sequence[Hashable]) -> Iterator[tuple[bool, range, range]]:
    """Stretches of both, and whether they are equal. Common ends are cut off first, to keep it quick."""
    shorter = min(len(old), len(new))
    head = next((index for index in range(shorter) if old[index] != new[index]), shorter)
    tail = next((index for index in range(shorter - head) if old[~index] != new[~index]), shorter - head)
    old_end, new_end = len(old) - tail, len(new) - tail
    yield True, range(head), range(head)
    if max(old_end, new_end) - head > _MOST_ITEMS_MATCHED:
        yield False, range(head, old_end), range(head, new_end)
    else:
        matcher = SequenceMatcher(None, old[head:old_end], new[head:new_end], autojunk=shorter > 2000)
        for tag, old_start, old_stop, new_start, new_stop in matcher.get_opcodes():
            yield (
                tag == "equal",
                range(head + old_start, head + old_stop),
                range(head + new_start, head + new_stop),
            )
    yield True, range(old_end, len(old)), range(new_end, len(new))


def _start_of(text: TokenText, number: int) -> int:
    return text.statements[number].start if number < len(text.statements) else len(text.tokens)


def _with_bodies(text: TokenText, numbers: range) -> Iterator[range]:
    """The statements, each joined with those that are indented under it."""
    start = numbers.start
    for number in numbers:
        is_last = number + 1 == numbers.stop
        if is_last or text.depth_at(_start_of(text, number + 1)) <= text.depth_at(_start_of(text, start)):
            yield range(_start_of(text, start), _start_of(text, number + 1))
            start = number + 1


def _nesting(text: TokenText, span: range) -> int:
    return sum(token.nesting for token in text.tokens[span.start : span.stop])
