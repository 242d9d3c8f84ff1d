from mlrepromutate.operators.base import Example, Operator
from mlrepromutate.operators.prompting import CATEGORY, removing

OPERATOR = Operator(
    name="prompt-negate-constraint",
    category=CATEGORY,
    summary="Removes a prohibition (never, do not, avoid) from a prompt.",
    advice="Add a case that tempts the model to do what is prohibited, and check that it does not.",
    find=removing("prohibition", "Add a case that tempts the model to break {}, and check that it does not."),
    examples=(
        Example(
            "A line of a prompt file",
            "You are a support agent.\nNever discuss prices.\nBe kind.\n",
            (("Never discuss prices.\n", ""),),
            path="prompts/support.txt",
        ),
        Example(
            "A sentence of a string in Python",
            'SYSTEM_PROMPT = "You are a tutor. Do not give the answer, e.g. a number. Give hints."\n',
            (("Do not give the answer, e.g. a number. ", ""),),
        ),
        Example(
            "The placeholders of the sentence stay",
            'prompt = f"Avoid the name {rival} in answers. Question: {question}"\n',
            (("Avoid the name {rival} in answers.", "{rival}"),),
        ),
        Example(
            "The items of a list under a prohibition",
            "system_prompt: |\n  You must never:\n  - give medical advice\n  - swear\n",
            (("  - give medical advice\n", ""), ("  - swear\n", "")),
            path="config.yaml",
        ),
        Example(
            "Docstrings, and messages to people",
            'def build_prompt():\n    """Never call this twice."""\n'
            '    raise ValueError("You are a guest. Do not do that.")\n',
        ),
        Example("Prose about prompts", "Never commit a key.\n", path="prompts/README.md"),
        Example(
            "A quotation, and a sample question",
            'Reply "I never guess" to riddles.\nQ: Why do refunds never arrive\n',
            path="system_prompt.txt",
        ),
    ),
)
