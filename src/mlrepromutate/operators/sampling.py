"""sampling: a language model that decoded greedily now draws at random."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator

from mlrepromutate.operators.base import Example, Finding, Operator
from mlrepromutate.operators.changes import at_random, set_value, together
from mlrepromutate.sources.project import Project
from mlrepromutate.sources.python.code import Code
from mlrepromutate.sources.python.flow import Flow
from mlrepromutate.sources.settings import Setting, file_settings, python_settings, snake_case

_NAME = re.compile(r"((llm|model|sampling|generation|gen|judge|default)_)?temperature|do_sample")
_LANGUAGE = re.compile(
    "llm|openai|anthropic|llama|gpt|transformers|prompt|token|messages|chat|completion", re.IGNORECASE
)
_PHYSICS = re.compile(
    "kelvin|celsius|weather|thermo|pressure|humidity|anneal|sensor|climate|langevin", re.IGNORECASE
)
# Softmaxes and relaxed distributions have temperatures too.
_GENERATING = re.compile(r"generat|create|invoke|ask|query|params|config|client|model|pipe", re.IGNORECASE)
_MOST_STEPS = 200


def find(project: Project) -> Iterator[Finding]:
    for group in _given_together(project):
        greedy = [s for s in group if s.name == "do_sample" and s.value is False]
        cold = [s for s in group if s.name != "do_sample" and type(s.value) in (int, float) and s.value == 0]
        warmed = [
            set_value(s, 1.0 if isinstance(s.value, float) else 1, "Sample at temperature 1") for s in cold
        ]
        # Sampling at temperature 0 is refused, and without sampling the temperature is not read.
        for index, switch in enumerate(greedy):
            # A script may give the pair many times over.
            own = warmed[index : index + 1] if len(warmed) == len(greedy) else warmed
            yield at_random(together(set_value(switch, True, "Sample in place of greedy decoding"), *own))
        yield from map(at_random, [] if greedy else warmed)


def _given_together(project: Project) -> Iterator[list[Setting]]:
    """The settings of one call, dict, scope or section of a config."""
    code = project.shared(Code)
    groups: defaultdict[Hashable, list[Setting]] = defaultdict(list)
    for named in code.named(lambda name: _NAME.fullmatch(snake_case(name)), everywhere=True):
        document = named.value.document
        is_for_generating = named.kind == "keyword" and _GENERATING.search(named.value.label)
        is_clear = is_for_generating and not document.mentions(_PHYSICS)
        is_doubtful = named.name.lower() == "temperature" and not is_clear
        if not is_doubtful or document.mentions(_LANGUAGE):
            owner = (
                named.owner.node
                if named.owner and named.kind in ("keyword", "entry")
                else named.value.site.scope
            )
            literals = Flow(code).literals(named.value, _MOST_STEPS)
            groups[owner] += python_settings(project, literals, snake_case(named.name))
    for setting in file_settings(project, "temperature|do.sample", _NAME.fullmatch):
        if setting.document.mentions(_LANGUAGE) or not setting.document.mentions(_PHYSICS):
            groups[setting.document, setting.keys[:-1]] += [setting]
    # A literal is reported with the first group that has it, and `do_sample` needs its temperature.
    yield from sorted(groups.values(), key=len, reverse=True)


OPERATOR = Operator(
    name="sampling",
    category="randomness",
    summary="`temperature=0` becomes 1, and `do_sample=False` becomes True.",
    advice="Generate twice and assert equal outputs, or compare an output with its recorded value.",
    find=find,
    examples=(
        Example(
            "A temperature", "client.chat.completions.create(model=name, temperature=0)\n", (("0", "1"),)
        ),
        Example(
            "Greedy decoding, whose temperature rises too, since 0 would be refused",
            "model.generate(**inputs, do_sample=False, temperature=0.0)\n",
            (("False", "True"),),
        ),
        Example("A config file", "generation:\n  temperature: 0.0\n", (("0.0", "1.0"),), path="config.yaml"),
        Example("Already random", "model.generate(**inputs, do_sample=True, temperature=0.7)\n"),
        Example("Physics", "gas = Gas(temperature=0, pressure=1)\n"),
        Example("That of a softmax", "def route(logits, temperature=0.0): ...\n"),
    ),
)
