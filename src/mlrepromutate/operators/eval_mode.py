"""eval-mode: a model stays in training mode, with dropout on and batch statistics moving."""

import ast
import re
from collections.abc import Iterator

from mlrepromutate.operators.base import Example, Finding, Operator
from mlrepromutate.operators.changes import at_random, drop_method
from mlrepromutate.sources.project import Project
from mlrepromutate.sources.python.code import Code
from mlrepromutate.sources.python.nodes import Call, last_name
from mlrepromutate.sources.settings import snake_case

_MODEL = re.compile(
    r"(.*_)?(model|module|\w*net|network|encoder|decoder|classifier|policy|backbone|generator)(_\d+)?"
)
_MODEL_METHODS = {"to", "cuda", "cpu", "half", "float", "double", "from_pretrained", "load_from_checkpoint"}
_OTHER = re.compile(
    r"(.*_)?(trainer|evaluator|runner|solver|tester|df|frame|expr|expression|tensor|op|init|query)"
)


def find(project: Project) -> Iterator[Finding]:
    code = project.shared(Code)
    for call in code.calls("eval", "train"):
        if _switches_to_eval(call) and _is_on_a_model(code, call):
            # Dropout draws random numbers, which the project may never have had a reason to seed.
            yield at_random(drop_method(call, "Leave the model in training mode"))


def _switches_to_eval(call: Call) -> bool:
    if call.label == "train":
        mode = call.argument("mode", position=0)
        return mode is not None and mode.is_constant(False) and len(call.node.args + call.node.keywords) == 1
    return call.label == "eval" and not (call.node.args or call.node.keywords)


def _is_on_a_model(code: Code, call: Call) -> bool:
    if (receiver := call.receiver) is None:
        return False
    is_made_here = isinstance(receiver.node, ast.Call)
    name = last_name(receiver.node.func if isinstance(receiver.node, ast.Call) else receiver.node)
    if _MODEL.fullmatch(snake_case(name)) and call.is_statement:
        return True
    if code.names.definitions(call.function) or _OTHER.fullmatch(snake_case(name)):
        return False  # An `eval` that evaluates something.
    if call.is_statement or _MODEL.fullmatch(snake_case(name)) or (is_made_here and name in _MODEL_METHODS):
        return True
    # Other libraries' `eval()` returns a value, so a used result needs a sign of torch.
    bases = [base for kind in code.names.definitions(receiver) for base in kind.bases]
    return any(
        dotted.startswith(("torch", "timm."))
        for expr in [receiver, *bases]
        for dotted in code.names.dotted(expr)
    )


OPERATOR = Operator(
    name="eval-mode",
    category="evaluation_protocol",
    summary="`model.eval()` is dropped, so the model is scored in training mode.",
    advice="Score the same data twice and assert equal results, or assert `not model.training`.",
    find=find,
    examples=(
        Example(
            "Before scoring",
            "def score(model):\n    model.eval()\n    return model(X)\n",
            (("model.eval()", "pass"),),
        ),
        Example(
            "In a chain",
            "net = Net().to(device).eval()\n",
            (("Net().to(device).eval()", "Net().to(device)"),),
        ),
        Example("The long way", "model.train(False)\n", (("model.train(False)", "pass"),)),
        Example("The builtin, and pandas", 'eval(text)\ndf.eval("c = a + b", inplace=True)\n'),
        Example("A value that is computed", "value = loss.eval()\ntrainer.eval()\n"),
    ),
)
