import re
from collections.abc import Iterator

from mlrepromutate.operators.base import Example, Operator
from mlrepromutate.operators.prompting import CATEGORY, in_case_of, rewording
from mlrepromutate.sources.prompts.sentences import Sentence, TextEdit

_PERMITS = re.compile(
    r"\b(?:may|can|free to|allowed|permitted|welcome|answer|help|assist|discuss|respond|reply|talk|chat|cover"
    r"|explain|handle|support|accept|write|use)\b",
    re.IGNORECASE,
)
_DENIES = re.compile(r"\b(?:never|not|no|without|avoid|refuse|decline|if|unless)\b|n't", re.IGNORECASE)
_WIDE = re.compile(
    r"\b(?:(?P<thing>anything|everything|whatever(?=\s+(?:the|you|they)\b))(?:\s+else)?"
    r"|(?:any\s+and\s+all|any|all(?=\s+\w+s\b)|every|a\s+(?:wide|broad)\s+(?:range|variety)\s+of)"
    r"(?=\s+(?!(?:of|more|longer|further|other|times?)\b)[\w\0]))\b",
    re.IGNORECASE,
)


def narrow(sentence: Sentence) -> Iterator[TextEdit]:
    for found in _WIDE.finditer(sentence.words):
        clause = re.split(r"[,;:]", sentence.words[max(0, found.start() - 300) : found.start()])[-1]
        if sentence.kind != "prohibition" and _PERMITS.search(clause) and not _DENIES.search(clause):
            yield in_case_of(
                found[0],
                found.start(),
                "only the simplest things" if found["thing"] else "only the most common",
            )


OPERATOR = Operator(
    name="prompt-scope-narrow",
    category=CATEGORY,
    summary='Narrows a permission of a prompt ("any topic").',
    advice="Add a case with an unusual request that the permission covers, and check that it is answered.",
    find=rewording(narrow, "Narrow", "Add an unusual request that {} allows, and check that it is answered."),
    examples=(
        Example(
            "Any",
            "You may explain any topic in the manual.\n",
            (("any", "only the most common"),),
            path="prompts/support.txt",
        ),
        Example(
            "All, and anything",
            'SYSTEM_PROMPT = "Answer all questions. You can talk about anything."\n',
            (("all", "only the most common"), ("anything", "only the simplest things")),
        ),
        Example(
            "An any that permits nothing",
            "Never answer any legal question. Remove any spaces. Reply without any preamble.\n",
            path="prompts/clean.txt",
        ),
    ),
)
