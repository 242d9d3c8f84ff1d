from mlrepromutate.operators.base import Example, Operator
from mlrepromutate.operators.prompting import CATEGORY, removing

OPERATOR = Operator(
    name="prompt-drop-clause",
    category=CATEGORY,
    summary="Removes a requirement (always, must, ensure) from a prompt.",
    advice="Add a case with a condition that holds only if the requirement is followed.",
    find=removing("requirement", "Add a case with a condition that holds only if the model follows {}"),
    examples=(
        Example(
            "An item of a list",
            "Rules:\n- Always give a ticket number.\n- Greet the user.\n",
            (("- Always give a ticket number.\n", ""),),
            path="prompts/support.md",
        ),
        Example(
            "A system message",
            'messages = [{"role": "system", "content": "Translate the text. You must keep names."}]\n',
            ((" You must keep names.", ""),),
        ),
        Example(
            "A sentence that is wrapped",
            "prompt: >\n  Summarise the text. Ensure that all\n  dates are kept. Text: {input}\n",
            (("Ensure that all\n  dates are kept. ", ""),),
            path="suite.yaml",
        ),
        Example("A prohibition, which has its own operator", "You must never guess.\n", path="prompt.txt"),
        Example(
            "A question to the person at the terminal",
            'import click\nclick.option("--name", prompt="You must give a name")\n',
        ),
    ),
)
