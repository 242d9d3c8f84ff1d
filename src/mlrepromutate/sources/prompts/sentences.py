"""A prompt's sentences, in lists and running text, and what each of them asks of the model."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from mlrepromutate.sources.prompts.verbs import IMPERATIVES

Kind = Literal["prohibition", "requirement", "conditional"]

_BRACES = r"\{[^{}]*\}"
for _ in range(5):
    _BRACES = rf"\{{(?:[^{{}}]++|{_BRACES})*+\}}"
_PLACEHOLDER = re.compile(
    rf"\$?{_BRACES}|\$[A-Za-z_]\w*|%\(\w+\)[sdrf]|(?<!\d)%[sdr]\b|</?[A-Za-z|][\w|:-]*>|<</?SYS>>|\[/?[A-Z_]{{3,}}\]"
)
_JSON_EXAMPLE = re.compile(r"""\{+\s*["'](?!.*(?:\{\s*\w|\$\w|%[(sdr]))""", re.DOTALL)
_CODE = re.compile(
    r"\A---\n.*?\n---$|^[ \t]*```.*?^[ \t]*```|<!--(?:(?!<!--).)*?-->|`[^`\n]+`", re.DOTALL | re.MULTILINE
)
_QUOTED = re.compile(
    r"""(?<!\w)(?:"([^"\n]{1,200})"|“([^”\n]{1,200})”|'(\w(?:[^'\n]|'(?=\w)){0,200})')(?!\w)"""
)
HIDDEN = "\0"

_BULLET = r"[ \t]*(?:[-*+•]|\d{1,3}[.)]|[a-z]\))[ \t]+"
_LINE = re.compile(rf"^(?:({_BULLET})|[ \t]*)(.*\S|)", re.MULTILINE)
_NO_RULE = re.compile(r"#|(?:Q|A|User|Customer|Human|Assistant):|[\W\d]*$")
_CLOSERS = r"""[.!?。][)\]"'”*_]*"""
_ENDS_SENTENCE = re.compile(rf"(?:{_CLOSERS}|:[*_]*)$")
_BOUNDARY = re.compile(
    r"(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)(?<!\bcf)(?<!\b[DM][rs])(?<!\bMrs)(?<!\.[A-Z])(?<!\bapprox)"
    rf"""(?!(?<=etc)\.\s+[a-z]|{_CLOSERS}(?<=["'”)])\s+[a-z])({_CLOSERS})\s+"""
)
_FIRST_WORDS = "|".join(["Only", "When", *sorted(verb.capitalize() for verb in IMPERATIVES)])
# Where two strings were joined without a space.
_SEAM = re.compile(
    rf"(?<=[a-z\d)])[.!?](?=(?:{_FIRST_WORDS})[ ,])"
    r"|(?<=[a-z\d)])[.!?]?(?=(?:Never|Always|Do not|Don't|If|You) )"
)
_SAMPLE_LINE = re.compile(
    r"(?im)^[ \t*-]*(?:example )?(?:input|output|text|label|sentence|review|question|answer|tweet)"
    r"(?: \d+)?\**:.*\S"
)
_SAMPLE_BLOCK = re.compile(r"(?is)<example\b[^<>]*>(?:(?!<example\b).)*?</example>")
_FIRST_WORD = re.compile(
    r"(?i)\W*(?:(?:please|then|also|first|finally|just|only|now"
    r"|(?!reply|apply|rely)\w+ly),? )*([a-z-]+)(?=[ ,.]|$)"
)
_TOLD = re.compile(
    r"(?i)\W*(?:you (?:will|can|may|are to)\b"
    r"|your (?:task|job|goal|answers?|responses?|repl(?:y|ies)|output) (?:is|are|will|needs?|has to)\b)"
)
_GOES_ON = re.compile(r"(?:,|\b(?:an?|the|and|or|of|to|in|on|for|with|from|by|about|that|is|are|than|as))$")
_OPENS = re.compile(
    r"(?i)(?:never|always|do not|don't|avoid|ensure|only|if|when|you|be|keep|use|answer)\b|\w+:"
)
_WRAPPED_WIDTH = 60


def _not_after(words: str) -> str:
    return "".join(rf"(?<!\b{word} )" for word in words.split())


_PROHIBITION = (
    _not_after("I we they that which who have has")
    + r"(?:never|(?:(?<=try to )|(?<!to ))avoid|refrain from|not (?:allowed|permitted)|forbidden|prohibited"
    r"|(?:do|must|should|shall|may)(?: not|n't)(?! (?:hesitate|worry|forget|only|know|need))"
    r"|(?<=you )(?:cannot|can't)|under no circumstances|^no(?= \w)(?! \w+ (?:provided|found|given)))"
)
_REQUIREMENT = (
    _not_after("I not")
    + r"(?:always|must|should|shall|ensure|(?:make|be) sure|(?:remember|forget|required) to|mandatory"
    r"|(?<=you )(?:have|need) to)(?! (?:to )?(?:not|never|avoid)\b)"
)
_CONDITIONAL = (
    _not_after("as even check see ask determine decide detect verify evaluate assess")
    + r"(?:if|unless|whenever|in case|^when|when(?= (?:asked|unsure|the user|a user|users|you)))"
)
_CUES = re.compile(
    rf"\b(?:(?P<prohibition>{_PROHIBITION})|(?P<requirement>{_REQUIREMENT})|{_CONDITIONAL})\b(?!')",
    re.IGNORECASE,
)


class TextEdit(NamedTuple):
    """The characters `start` to `end` of a prompt's text become `new`."""

    start: int
    end: int
    new: str = ""


@dataclass(frozen=True)
class Sentence:
    start: int
    text: str
    # As long as `text`, with placeholders, code and quotations blanked, since their words are no rules.
    words: str
    # By its first cue, or else by the line that leads into its list. A sentence has one kind at most.
    kind: Kind | None

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def is_instruction(self) -> bool:
        """Whether it tells the model to do something, perhaps after a clause such as "For refunds,"."""
        words = " ".join(self.words.replace("*", "").split())
        if self.kind or words.endswith(("?", ":")):
            return self.kind is not None
        opens_with_clause = re.match(r"(?i)(?:for|in|at|after|before|on|to|otherwise)\b[^,]*, (.*)", words)
        for part in (words, *(opens_with_clause.groups() if opens_with_clause else ())):
            if _TOLD.match(part) or ((first := _FIRST_WORD.match(part)) and first[1].lower() in IMPERATIVES):
                return " " in words
        return False

    @property
    def flat(self) -> str:
        return " ".join(self.text.split())


def sentences_of(prompt: str) -> list[Sentence]:
    masked = _masked(prompt)
    sentences: list[Sentence] = []
    lead_in: Kind | None = None
    for first, last, is_item in _paragraphs(masked):
        if not is_item:
            lead_in = None
        elif sentences and sentences[-1].words.rstrip("*_").endswith(":"):
            # Without it, "Never:" would turn its items into orders. They are the rules, one by one.
            lead = sentences.pop()
            sentences.append(Sentence(lead.start, lead.text, lead.words, None))
            lead_in = lead.kind
        for start, end in _split(masked, first, last):
            words = masked[start:end]
            sentences.append(Sentence(start, prompt[start:end], words, _kind(words) or lead_in))
    return sentences


def placeholders(prompt: str, start: int = 0, end: int | None = None) -> list[re.Match[str]]:
    found = _PLACEHOLDER.finditer(prompt, start, len(prompt) if end is None else end)
    return [match for match in found if not _JSON_EXAMPLE.match(match[0])]


def removal(prompt: str, start: int, end: int) -> list[TextEdit]:
    """Takes out a sentence with its bullet or the space beside it. Its placeholders stay."""
    if kept := placeholders(prompt, start, end):
        edges = [start, *(edge for match in kept for edge in match.span()), end]
        gaps = zip(edges[::2], edges[1::2], strict=True)
        return [TextEdit(a, b, " " * (start < a and b < end)) for a, b in gaps if a < b]
    line_start = prompt.rfind("\n", 0, start) + 1
    line_end = prompt.find("\n", end) + 1 or len(prompt)
    before, after = prompt[line_start:start], prompt[end:line_end]
    if after.strip():
        return [TextEdit(start, line_end - len(after.lstrip()))]
    if before.strip() and not re.fullmatch(_BULLET, before):
        return [TextEdit(line_start + len(before.rstrip()), end)]
    return [TextEdit(line_start, line_end)]


def changed(prompt: str, changes: list[TextEdit]) -> str:
    """Changes may overlap, as those that remove two neighbouring sentences do."""
    pieces, position = [], 0
    for change in sorted(changes):
        pieces += [prompt[position : change.start], change.new]
        position = max(position, change.end)
    return "".join([*pieces, prompt[position:]])


def _masked(prompt: str) -> str:
    def hide_quotation(found: re.Match[str]) -> str:
        ending = found[0][-2] if found[0][-2] in ".!?" else HIDDEN
        return f'"{HIDDEN * (len(found[0]) - 3)}{ending}"'

    masked = _PLACEHOLDER.sub(lambda found: HIDDEN * len(found[0]), _without_samples(prompt))
    masked = _CODE.sub(lambda found: HIDDEN * len(found[0]), masked)
    return _QUOTED.sub(hide_quotation, masked).replace("\u2019", "'")


def _without_samples(prompt: str) -> str:
    """Few-shot text holds no rules."""

    def blank(found: re.Match[str]) -> str:
        return re.sub(r"[^\n]", " ", found[0])

    prompt = _SAMPLE_BLOCK.sub(blank, prompt)
    labels = [
        line.partition(":")[0].strip(" \t*-0123456789").lower() for line in _SAMPLE_LINE.findall(prompt)
    ]
    has_samples = len(labels) > len(set(labels)) or (
        len(labels) > 1 and re.search(r"(?i)\bexamples?\b", prompt)
    )
    return _SAMPLE_LINE.sub(blank, prompt) if has_samples else prompt


def _paragraphs(masked: str) -> list[tuple[int, int, bool]]:
    """Runs of lines that a sentence may cross, each with whether it is an item of a list."""
    paragraphs: list[tuple[int, int, bool]] = []
    previous = ""
    for line in _LINE.finditer(masked):
        if _NO_RULE.match(line[2]):
            previous = ""
            continue
        if previous and not line[1] and _continues(previous, line[2]):
            paragraphs[-1] = (paragraphs[-1][0], line.end(), paragraphs[-1][2])
        else:
            paragraphs.append((line.start(2), line.end(), bool(line[1])))
        previous = line[2]
    return paragraphs


def _continues(previous: str, line: str) -> bool:
    """People write one rule to a line without full stops, and they also wrap long sentences."""
    if _ENDS_SENTENCE.search(previous):
        return line[0].islower() and not _OPENS.match(line)
    if _GOES_ON.search(previous):
        return True
    if len(previous) >= _WRAPPED_WIDTH:
        return line[0].islower() or not _OPENS.match(line)
    return not (line[0].isupper() or _OPENS.match(line))


def _split(masked: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    for boundary in _BOUNDARY.finditer(masked, start, end):
        yield from _split_at_seams(masked, start, boundary.end(1))
        start = boundary.end()
    yield from _split_at_seams(masked, start, end)


def _split_at_seams(masked: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    for seam in _SEAM.finditer(masked, start, end):
        if seam.end() > start:
            yield start, seam.end()
            start = seam.end()
    yield start, end


def _kind(words: str) -> Kind | None:
    cue = _CUES.search(" ".join(re.sub(r"[*_]", "", words).split()))
    if cue is None or words.endswith("?"):
        return None
    return "prohibition" if cue["prohibition"] else "requirement" if cue["requirement"] else "conditional"
