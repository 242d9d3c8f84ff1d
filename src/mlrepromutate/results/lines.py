"""The numbers in one line of text, each with the words that label it."""

import re
from collections.abc import Iterator
from itertools import groupby

from mlrepromutate.results.masks import BLANK, MASKED, has_masks
from mlrepromutate.results.readings import COUNTER, NUMBER, Reading, number_in, reading_of
from mlrepromutate.results.vocabulary import names_a_metric, names_a_time

# Digits that belong to a name, as in top-1, recall@10, R^2 and 5-fold, are no values.
_TOKEN = re.compile(rf"[{MASKED}]+|(?<![\w.@^#])(?<![^\W\d]-){NUMBER}(?!\w|\.\d|-[^\W\d])%?")
_THOUSANDS = re.compile(r"(?<![\d.,\[(])[1-9]\d{0,2}(?:,\d{3})+(?![\d,])")
_WRAPPER = re.compile(
    r"\b(?:np\.\w+|tensor|array|Array|tf\.Tensor)(?=\()"
    r"|,? *\b(?:dtype|grad_fn|device|requires_grad)[=:] ?[^\s,)]+"
)
_PROCESS_ID = re.compile(rf"^[{MASKED} \[\]-]*[{MASKED}][ \]-]*\[\d+\]")
_SEED = re.compile(r"(?:seed|random[_ ]state)['\"]?[ =:#]+\d+\b(?!\.\d)", re.I)
_FOLDS = re.compile(r"\b\d+(?=[- ]fold\b(?!:? *\d))", re.I)
_COUNTER = re.compile(
    rf"(?:^|(?<=[,|;\[(\t{MASKED}\d]))\s*({COUNTER})[ :=#\[]*(\d+)\b(?!\.\d)(?: ?(?:/|of) ?\d+)?\]?:?", re.I
)
# "Loss after iteration 10: 0.3" and "Loss after 10 iterations: 0.3" say what "iteration 10, Loss: 0.3" does.
_COUNTER_IN_A_LABEL = re.compile(
    rf"^([^:=,;|]+?) (?:after|at|in|on|for|of) "
    rf"(?:({COUNTER}) #?(\d+)(?:/\d+)?|(?<=after )(\d+) ({COUNTER})e?s?)"
    r"(?= ?[:=]| is )",
    re.I,
)
# In "600 rows (420 train / 180 test)" each count comes before its noun, so the next count starts a clause.
_BETWEEN_COUNTS = re.compile(r"((?<![\w.])\d+ [^\W\d][^\d:=,;|(/]*) (?:/ |\()(?=\d+ [^\W\d])")
_SEPARATOR = re.compile(r"[,;|\t•]| - |\. |\.{3,}")
_CONNECTIVE = r"(?:and|with|for|on|of|in|at|using|is|was|are|over|after)\b"
# What follows a number that is part of a label: "class 0: 0.9", "score with k=5 and no noise: 0.9".
_LABEL_GOES_ON = re.compile(rf"[)\]'\"]*:\s|[)\]]? (?:is|=) |\)? {_CONNECTIVE}[^,;|\d]*(?::| is) *[-\d]")
_FILLER = re.compile(rf"^(?:(?:the|a|an|{_CONNECTIVE})\s+)+|(?:\s+(?:is|was|are|of|to))+$", re.I)
# "ROC AUC: 0.97 (+/- 0.07) [KNN]"
_SUBJECT_AT_THE_END = re.compile(r"(?<=[\d)%]) \[([A-Z][A-Za-z -]{1,40})\]$")
_LETTER = re.compile(r"[^\W\d]")
_SPREAD = re.compile(r"\W*(?:±|\+/?-)\W*")
# A row of a table that has no header.
_FRAMED_PAIR = re.compile(r"^[|│┃║] *([^|│┃║]*[^\W\d][^|│┃║]*?) *[|│┃║]([^|│┃║]+)[|│┃║]$")
_OUT_OF = re.compile(r"(?<![\w./-])(\d{1,15}) ?(?:/|out of) ?(\d{1,15})(?![\w/]|\.\d| /)")
_RIGHT_OR_WRONG = re.compile(r"\b(?:(?:in)?correct(?:ly)?|right|wrong|misclassified|solved)\b", re.I)
_PUNCTUATION = " \t:=,;|->*#.{}[]'\"/~"


def read_sentence(line: str, fallback: str) -> Iterator[Reading]:
    """`line` is masked. Numbers without a label get `fallback`."""
    line = _plain(line)
    counters = [f"{word.lower()} {count}" for word, count in _COUNTER.findall(line)]
    rest = _COUNTER.sub(",", line)
    if counters and (_TOKEN.search(rest) or not re.search("[:=] *\\d", line)):
        line = rest
    else:
        counters = []
    where = ", ".join(counters)
    if not counters and (subject := _SUBJECT_AT_THE_END.search(line)):
        line, where = line[: subject.start()], subject[1]
    for label, group in groupby(_labelled(line, fallback), key=lambda pair: pair[0]):
        tokens = [token for _, token in group]
        numbers = [token for token in tokens if not has_masks(token)]
        for index, token in enumerate(numbers):
            position = (f"{where}, {index}" if where else index) if len(numbers) > 1 else where or None
            yield Reading(label, number_in(token), position)
        yield from (reading_of(label, token, where or None) for token in tokens if has_masks(token))
    for label, part, whole in _counts_out_of(line):
        if part <= whole > 0:
            yield Reading(f"{label} share", part / whole, where or None)


def may_hold_a_share(line: str) -> bool:
    """Whether a line of this shape can give a value that does not stand in it."""
    return any(_counts_out_of(_COUNTER.sub(",", _plain(line))))


def _counts_out_of(line: str) -> Iterator[tuple[str, int, int]]:
    """A score such as "53 / 100" or "Accuracy: 53/100", but not progress, as in "Reading 3/10"."""
    for found in _OUT_OF.finditer(line):
        before = tidy_label(_SEPARATOR.split(line[: found.start()].rstrip())[-1])
        after = re.split(r"[\d(]", _SEPARATOR.split(line[found.end() :])[0])[0]
        if not tidy_label(line[: found.start()] + line[found.end() :]):
            label = "printed"
        elif names_a_metric(before) and not re.search(r"[\s=:][\d.]+%?$", before):
            label = before
        elif outcome := _RIGHT_OR_WRONG.search(f"{before} {after}"):
            label = outcome[0]
        else:
            continue
        yield label, int(found[1]), int(found[2])


def tidy_label(text: str) -> str:
    text = (
        " ".join(re.sub(rf"[{MASKED}'\"{{}}\[\]]", " ", text).split()).replace(" :", ":").replace("( )", "")
    )
    text = text.lstrip(_PUNCTUATION + ")%").rstrip(_PUNCTUATION + "(")
    if text.count("(") != text.count(")"):
        text = " ".join(re.sub("[()]", " ", text).split())
    return _FILLER.sub("", text) if re.search(r"[^\W_]", text) else ""


def _plain(line: str) -> str:
    """Without what would make a name depend on the mutated choice, or on a value's type."""
    line = _FRAMED_PAIR.sub(r"\1: \2", _PROCESS_ID.sub("", line))
    line = _THOUSANDS.sub(lambda found: found[0].replace(",", ""), _WRAPPER.sub("", line))
    line = _BETWEEN_COUNTS.sub(r"\1, ", _COUNTER_IN_A_LABEL.sub(r"\2\5 \3\4, \1", line))
    return _FOLDS.sub("k", _SEED.sub(BLANK, line))


def _labelled(line: str, fallback: str) -> Iterator[tuple[str, str]]:
    tokens = list(_TOKEN.finditer(line))
    start, subject, label = 0, "", ""
    for token, following in zip(tokens, [*tokens[1:], None], strict=False):
        before = line[start : token.start()]
        after = line[token.end() : following.start() if following else None]
        if following and _is_part_of_label(token, before, after):
            continue
        is_first, start = start == 0, token.end()
        is_masked = has_masks(token[0])
        if label and _SPREAD.fullmatch(before):
            label = f"{label.removesuffix(' ±')} ±"
        elif words := _words_around(before, "" if is_masked else after, is_last=following is None):
            # In "rf: acc=0.9, f1=0.8", rf is the subject of both.
            if is_first and ": " in words and (not is_masked or names_a_metric(words)):
                subject, _, words = words.rpartition(": ")
            label = f"{subject}: {words}" if subject else words
        elif "}" in before:
            label = ""
        if not is_masked:
            yield label or fallback, token[0]
            continue
        # With no label, a date is the prefix of a log's line, and an amount is known by its unit.
        unit = reading_of(label, token[0]).unit
        if label or unit not in ("", "time"):
            yield label or (unit if "/" in unit else f"{fallback} ({unit})"), token[0]
        label = ""


def _is_part_of_label(token: re.Match[str], before: str, after: str) -> bool:
    if has_masks(token[0]):
        # "accuracy on data/test.csv: 0.9"
        return not _LETTER.search(after) and ":" in after and not names_a_time(before)
    is_parameter = before.endswith("=") or (token[0].isdigit() and not before.rstrip().endswith(":"))
    return is_parameter and _LABEL_GOES_ON.match(token.string, token.end()) is not None


def _words_around(before: str, after: str, is_last: bool) -> str:
    if not _LETTER.search(before) and not _LETTER.search(after):
        return ""
    clause = _SEPARATOR.split(before.rstrip())[-1]
    words = tidy_label(clause) or (tidy_label(before) if "\t" in before or before.endswith(", ") else "")
    trailing, *more = _SEPARATOR.split(after)
    ends_clause = (is_last or more) and re.fullmatch(r" [^\W\d][\w /-]*\)?[.!]?", trailing)
    if ends_clause and not clause.rstrip().endswith((":", "=")):
        # "93% accuracy", "loaded 150 samples"
        noun = tidy_label(trailing)
        return f"{tidy_label(clause)} … {noun}".removeprefix(" … ") if noun else words
    return words
