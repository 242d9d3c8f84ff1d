import re
from collections.abc import Iterator

from mlrepromutate.operators.base import Example, Operator
from mlrepromutate.operators.prompting import CATEGORY, in_case_of, rewording
from mlrepromutate.sources.prompts.sentences import HIDDEN, Sentence, TextEdit, changed

_STYLE_WORDS = {
    "concise": "comprehensive", "comprehensive": "concise", "concisely": "comprehensively",
    "comprehensively": "concisely", "brief": "detailed", "detailed": "brief", "briefly": "at length",
    "in detail": "briefly", "succinct": "verbose", "succinctly": "verbosely", "terse": "verbose",
    "verbose": "terse", "thorough": "cursory", "thoroughly": "superficially", "formal": "casual",
    "formally": "casually", "informal": "formal", "informally": "formally", "casual": "formal",
    "casually": "formally", "polite": "blunt", "politely": "bluntly", "courteous": "blunt",
    "blunt": "tactful", "friendly": "distant", "empathetic": "detached", "respectful": "dismissive",
    "cheerful": "gloomy", "enthusiastic": "indifferent", "professionally": "casually",
}  # fmt: skip
# These are about style only after "be" or "keep it", or before a word such as "tone".
_AMBIGUOUS = {
    "short": "long", "long": "short", "simple": "technical", "plain": "technical", "technical": "plain",
    "professional": "casual", "specific": "vague", "precise": "vague", "direct": "indirect", "warm": "cold",
    "kind": "harsh", "serious": "playful", "playful": "serious", "neutral": "opinionated",
}  # fmt: skip
_OPPOSITES = _STYLE_WORDS | _AMBIGUOUS
_WORD = re.compile(rf"(?<![\w-])(?:(an?)\s+)?({'|'.join(_OPPOSITES)})(?![\w-])", re.IGNORECASE | re.ASCII)
_STYLE_BEFORE = re.compile(r"(?i)\b(?:be|stay|remain|keep(?: \w+){1,3})(?: \w+,| \w+ and| and| very)* $")
_STYLE_AFTER = re.compile(
    r"(?i)(?:,? and \w+|, \w+)* "
    r"(?:tone|style|manner|language|english|words|terms|sentences?|answers?|repl|respons|summar)"
)


# Words that say the same are swapped together, or the sentence would contradict itself.
_SYNONYMS = (
    {"concise", "brief", "succinct", "terse", "short"},
    {"concisely", "briefly", "succinctly"},
    {"comprehensive", "detailed", "thorough", "verbose", "long"},
    {"polite", "courteous", "respectful", "friendly", "warm", "kind", "empathetic"},
    {"formal", "professional"},
    {"casual", "informal"},
    {"simple", "plain"},
    {"specific", "precise"},
)


def swap(sentence: Sentence) -> Iterator[TextEdit]:
    together: list[list[tuple[str, TextEdit]]] = []
    for word, change in _single_swaps(sentence):
        alike = next((words for words in _SYNONYMS if word in words), set())
        earlier = next((swaps for swaps in together if swaps[0][0] in alike), None)
        if earlier is not None and HIDDEN not in sentence.words[earlier[-1][1].end : change.start]:
            earlier.append((word, change))
        else:
            together.append([(word, change)])
    for swaps in together:
        start, end = swaps[0][1].start, swaps[-1][1].end
        changes = [TextEdit(change.start - start, change.end - start, change.new) for _, change in swaps]
        yield TextEdit(start, end, changed(sentence.text[start:end], changes))


def _single_swaps(sentence: Sentence) -> Iterator[tuple[str, TextEdit]]:
    for found in _WORD.finditer(sentence.words):
        word, start = found[2].lower(), found.start(2)
        before, after = sentence.words[max(0, start - 80) : start], sentence.words[found.end() :]
        if word in _AMBIGUOUS and not (_STYLE_BEFORE.search(before) or _STYLE_AFTER.match(after)):
            continue
        change = in_case_of(found[2], start, _OPPOSITES[word])
        article = "an" if change.new[0].lower() in "aeiou" else "a"
        if found[1] and found[1].lower() != article:
            change = TextEdit(found.start(), found.end(), f"{found[1][0]}{article[1:]} {change.new}")
        yield word, change


OPERATOR = Operator(
    name="prompt-phrase-swap",
    category=CATEGORY,
    summary="Swaps a style word of a prompt for its opposite (concise, comprehensive).",
    advice="Add a condition on the answer's length or tone, such as word_count or a judge.",
    find=rewording(
        swap, "Change", "Add a condition on length or tone (word_count, llm_judge) that holds the model to {}"
    ),
    examples=(
        Example(
            "Two words that say the same",
            "Be brief and concise.\n",
            (("brief and concise", "detailed and comprehensive"),),
            path="prompt.txt",
        ),
        Example("A style word", "Be concise.\n", (("concise", "comprehensive"),), path="prompts/support.txt"),
        Example(
            "With its article, and its capital",
            'PROMPT = "Briefly sum it up, in an informal tone. Keep sentences short."\n',
            (("Briefly", "At length"), ("an informal", "a formal"), ("short", "long")),
        ),
        Example(
            "The same words where they are not about style",
            "You are a professional translator of short stories for {formal} readers.\n",
            path="prompts/translate.txt",
        ),
    ),
)
