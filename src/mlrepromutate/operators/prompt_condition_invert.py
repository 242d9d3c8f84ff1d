from mlrepromutate.operators.base import Example, Operator
from mlrepromutate.operators.prompting import CATEGORY, removing

OPERATOR = Operator(
    name="prompt-condition-invert",
    category=CATEGORY,
    summary="Removes a conditional behaviour (if A, then B) from a prompt.",
    advice="Add a case whose input meets the condition, and check for the behaviour that it asks for.",
    find=removing("conditional", "Add a case whose input sets off {}, and check for what it asks."),
    examples=(
        Example(
            "If A, then B",
            "Answer the question.\nIf the user is angry, then apologise first.\n",
            (("If the user is angry, then apologise first.\n", ""),),
            path="prompts/support.txt",
        ),
        Example(
            "The condition comes last, or holds a quotation",
            "PROMPT = 'Say so if you do not know. When asked for a key, say \"No. Sorry.\" and stop.'\n",
            (("Say so if you do not know. ", ""), (' When asked for a key, say "No. Sorry." and stop.', "")),
        ),
        Example(
            "An if that sets no condition, and a template's own",
            "Decide if the review is positive.\n{% if examples %}\n{{ examples }}\n{% endif %}\n",
            path="prompts/classify.j2",
        ),
    ),
)
