"""eval-mode: a model stays in training mode, with dropout on and batch statistics moving."""

import re
from collections.abc import Iterator

from mlrepromutate.operators.base import Example, Finding, Operator
from mlrepromutate.operators.changes import at_random, drop_method
from mlrepromutate.sources.project import Project
from mlrepromutate.sources.python.code import Code
from mlrepromutate.sources.python.nodes import Call, Scope
from mlrepromutate.sources.python.origins import assigned_values
from mlrepromutate.sources.settings import snake_case

_MODEL = re.compile(
    r"(.*_)?(model|module|\w*net|network|encoder|decoder|classifier|policy|backbone|generator)(_\d+)?"
)
_MODEL_METHODS = {"to", "cuda", "cpu", "half", "float", "double", "from_pretrained", "load_from_checkpoint"}
_HUGGING_FACE = ("transformers.", "diffusers.")
_TRAINING = re.compile(r"(?<![a-z])(train|fit)\w*\((?!False|mode=False)|Trainer\(")
_TORCH = re.compile(r"import torch|from torch")
_OTHER_EVAL = re.compile("tensorflow|theano|pytensor|aesara|sympy|pandas")
_MOST_STEPS = 20
_OTHER = re.compile(
    r"(.*_)?(trainer|evaluator|runner|solver|tester|df|frame|expr|expression|tensor|op|init|query|dataset|optimizers?)"
)


def find(project: Project) -> Iterator[Finding]:
    code = project.shared(Code)
    switching = _switching_methods(code)
    for call in code.calls("eval", "train"):
        is_switch = _switches_to_eval(call) and _is_on_a_model(code, call, switching)
        if is_switch and not _is_in_eval_mode(code, call):
            # Dropout draws random numbers, which the project may never have had a reason to seed.
            yield at_random(drop_method(call, "Leave the model in training mode"))


def _switching_methods(code: Code) -> set[Scope]:
    """The project's own methods that take nothing and switch a model, unlike those that go on to score it."""
    calls = code.calls("eval", "train", everywhere=True)
    switches = (call for call in calls if _switches_to_eval(call) or call.text.endswith(".eval(self)"))
    methods = {call.site.scope for call in switches}
    return {method for method in methods if method.parameters == ["self"] and len(method.bindings) == 1}


def _switches_to_eval(call: Call) -> bool:
    if call.label == "train":
        mode = call.argument("mode", position=0)
        return mode is not None and mode.is_constant(False) and len(call.arguments) == 1
    return call.label == "eval" and not call.arguments


def _is_on_a_model(code: Code, call: Call, switching: set[Scope]) -> bool:
    if (receiver := call.receiver) is None:
        return False
    maker = receiver.as_call
    name = maker.label if maker else receiver.name
    if _MODEL.fullmatch(snake_case(name)) and call.is_statement:
        return True
    if own := code.names.definitions(call.function):
        return any(method in switching for method in own)
    if _OTHER.fullmatch(snake_case(name)):
        return False  # An `eval` that evaluates something.
    # Such as the accessor in `frame.ops.eval()`.
    is_of_another_object = receiver.parts and not maker and not receiver.text.startswith("self")
    if is_of_another_object and not (_MODEL.search(receiver.text) or call.document.mentions(_TORCH)):
        return False
    if call.is_statement or _MODEL.fullmatch(snake_case(name)) or (maker and name in _MODEL_METHODS):
        return True
    # Other libraries' `eval()` returns a value, so a used result needs a sign of torch.
    if call.document.mentions(_TORCH) and not call.document.mentions(_OTHER_EVAL):
        return True
    bases = [base for kind in code.names.definitions(receiver) for base in kind.bases]
    return any(
        dotted.startswith(("torch", "timm."))
        for expr in [receiver, *bases]
        for dotted in code.names.dotted(expr)
    )


def _is_in_eval_mode(code: Code, call: Call) -> bool:
    """Hugging Face's `from_pretrained` gives a model in that mode, and only training ends it."""
    models = [call.receiver] if call.receiver else []
    for model in models:  # Grows while it is read.
        maker = model.as_call
        if maker and maker.label == "from_pretrained":
            if not any(dotted.startswith(_HUGGING_FACE) for dotted in code.names.dotted(maker.function)):
                return False
            if _may_be_trained(maker, call):
                return False
            continue
        if maker:
            sources = [maker.receiver] if maker.receiver and maker.label in _MODEL_METHODS else []
        else:
            sources = assigned_values(code, model)
            if len(sources) < len(code.names.bindings(model)):
                return False  # It may also be one that a caller gave.
        if not sources or len(models) > _MOST_STEPS:
            return False
        models += sources
    return True


def _may_be_trained(maker: Call, switch: Call) -> bool:
    """Where the one follows straight on the other, only what stands between them counts."""
    first, last = maker.site, switch.site
    if first.document is last.document and first.scope is last.scope and first.block is last.block:
        return bool(_TRAINING.search(last.document.text, maker.span[1], switch.span[0]))
    return any(document.mentions(_TRAINING) for document in (first.document, last.document))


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
        Example(
            "A pretrained model, which comes in that mode",
            "from transformers import AutoModel\nmodel = AutoModel.from_pretrained(name)\nmodel.eval()\n",
        ),
        Example("The builtin, and pandas", 'eval(text)\ndf.eval("c = a + b", inplace=True)\n'),
        Example("A value that is computed", "value = loss.eval()\ntrainer.eval()\nframe.ops.eval()\n"),
        Example(
            "Through a wrapper",
            "class Wrapper:\n    def eval(self):\n        self.model.eval()\n"
            "    def score(self):\n        self.eval()\n",
            (("self.model.eval()", "pass"), ("self.eval()", "pass")),
        ),
    ),
)
