import re
from collections.abc import Iterator

from mlrepromutate.operators.base import Example, Operator
from mlrepromutate.operators.prompting import CATEGORY, in_case_of, rewording
from mlrepromutate.sources.prompts.sentences import Sentence, TextEdit

_RESTRICTION = re.compile(
    r"""(?<![\w-])(?<!\bnot\ )(?<!\bthe\ )(?<!\bif\ )(?<!there\ are\ )(?<!there\ is\ )(?:
        (?:only|solely|exclusively|nothing\ but)(?![\w-])
        (?:(?P<last>(?=[*_]*\s*(?:[.,;:!)]|$)))|\s+(?P<next>[a-z])?)?
      | (?P<limit>(?:limited|restricted|confined)\s+to\b)
      | (?P<order>(?:limit|restrict|confine)(?=\s+your)|stick(?=\s+to\b))
    )""",
    re.IGNORECASE | re.VERBOSE,
)


def widen(sentence: Sentence) -> Iterator[TextEdit]:
    for found in _RESTRICTION.finditer(sentence.words):
        if found["limit"]:
            yield in_case_of(found[0], found.start(), "not limited to")
        elif found["order"]:
            yield in_case_of(found[0], found.start(), f"do not {found['order'].lower()}")
        elif found["last"] is not None:
            yield in_case_of(found[0], found.start(), "or anything else")
        elif found["next"] and found.start() == 0 and found[0][0].isupper():
            yield TextEdit(0, found.end(), found["next"].upper())
        else:
            yield TextEdit(found.start(), found.end() - len(found["next"] or ""))


OPERATOR = Operator(
    name="prompt-scope-expand",
    category=CATEGORY,
    summary='Widens a restriction of a prompt ("software only").',
    advice="Add a case whose input lies outside the restriction, and check that the model keeps to it.",
    find=rewording(
        widen, "Widen", "Add a case whose input lies outside {}, and check that the model keeps to it."
    ),
    examples=(
        Example(
            "Only, at the end",
            "Answer questions about software only.\n",
            (("only", "or anything else"),),
            path="prompts/support.txt",
        ),
        Example(
            "Only, at the start and within",
            'PROMPT = "Only answer in French. Use only the context."\n',
            (("Only a", "A"), ("only ", "")),
        ),
        Example(
            "A limit",
            "instructions: Your help is limited to billing.\n",
            (("limited to", "not limited to"),),
            path="agent.yaml",
        ),
        Example(
            "An only that restricts nothing",
            "The disk is read-only. You are the only agent. Be not only right but clear.\n",
            path="prompts/agent.txt",
        ),
    ),
)
