"""seed-removal: something is no longer seeded."""

import re
from collections.abc import Iterator

from mlrepromutate.operators.base import Example, Finding, Operator
from mlrepromutate.operators.changes import at_random, drop_method, drop_statement, set_argument
from mlrepromutate.operators.rewriting import cst, tree_of
from mlrepromutate.operators.seeding import OPTIONALLY_SEEDED, is_seed_name, is_seeder_name, seedings
from mlrepromutate.operators.splitters import is_keras_split
from mlrepromutate.sources.project import Project
from mlrepromutate.sources.python.code import Code
from mlrepromutate.sources.python.flow import Flow
from mlrepromutate.sources.python.nodes import Call, Expression
from mlrepromutate.sources.python.origins import is_only_handed_on
from mlrepromutate.sources.settings import snake_case

# Elsewhere `seed=None` may well be refused, which would say nothing about the checks.
_TAKES_NO_SEED = re.compile(r"reset|shuffle|train_test_split|.*_from_directory|flow(_from_\w+)?")
_OWN_SEEDER = re.compile(r"_?((re)?seed(_\w+)?|(set|fix|setup|init)_\w*seed\w*)")
_MOST_STEPS = 30


def find(project: Project) -> Iterator[Finding]:
    code = project.shared(Code)
    return map(at_random, [*_seeding_calls(code), *_own_seeders(code), *_keywords(code), *_defaults(code)])


def _seeding_calls(code: Code) -> Iterator[Finding]:
    for call, seed, makes in seedings(code):
        if not code.searches(call.document.path) or seed.is_constant(None):
            continue
        if makes in OPTIONALLY_SEEDED and (makes != "check_random_state" or _is_fixed(code, seed)):
            yield set_argument(seed, "None", f"Leave this {makes} unseeded")
        elif not makes and call.is_statement:
            yield drop_statement(call, f"Remove the seeding by {call.label}()")
        elif (
            not makes
            and call.receiver
            and any(n.endswith(".Generator()") for n in code.names.dotted(call.receiver))
        ):
            yield drop_method(call, "Leave this Generator unseeded")


def _own_seeders(code: Code) -> Iterator[Finding]:
    names = [name for name in code.called_names() if is_seeder_name(name) or _OWN_SEEDER.fullmatch(name)]
    for call in code.calls(*names):
        if not (call.is_statement and code.names.definitions(call.function)):
            continue
        # `seed_database()` seeds no generator.
        given = [name for argument in call.arguments for name in argument.names]
        takes_a_seed = any("seed" in name.lower() for name in given) or _has_a_number(call)
        if is_seeder_name(call.label) or takes_a_seed:
            yield drop_statement(call, f"Remove the seeding by {call.label}()")


def _has_a_number(call: Call) -> bool:
    return len(call.arguments) == 1 and call.arguments[0].text.isdigit()


def _defaults(code: Code) -> Iterator[Finding]:
    """By scikit-learn's custom, whatever takes a `random_state` also takes None."""
    for parameter in code.parameters("random_state".__eq__):
        default = parameter.value
        is_fixed = default and default.text.isdigit() and code.searches(default.document.path)
        if default and is_fixed and is_only_handed_on(parameter, (*OPTIONALLY_SEEDED, "seed")):
            yield set_argument(default, "None", "Have no random_state by default")


def _keywords(code: Code) -> Iterator[Finding]:
    for named in code.named(lambda name: name in ("random_state", "seed")):
        if named.kind == "keyword" and isinstance(call := named.owner, Call):
            takes_none = named.name == "random_state" or _TAKES_NO_SEED.fullmatch(call.label)
            if takes_none and _is_fixed(code, named.value) and not _requires(code, call, named.name):
                yield set_argument(
                    named.value, "None", f"Pass no {named.name} to {call.label or 'this call'}"
                )


def _is_fixed(code: Code, seed: Expression) -> bool:
    """A seed that is only handed on may be None already, and then there is nothing to remove."""
    if snake_case(seed.name).endswith("seed"):
        return True
    literals = Flow(code, is_base=is_seed_name).literals(seed, _MOST_STEPS)
    if any(type(literal.node.value) is int for literal in literals):
        return True
    return not seed.name and isinstance(tree_of(seed), cst.BinaryOperation)


def _requires(code: Code, call: Call, keyword: str) -> bool:
    """Of the project's own functions, only one whose default is None is known to take None."""
    if is_keras_split(call):
        return True
    for called in code.names.definitions(call.function):
        initializers = [binding.defined for binding in code.names.members(called, "__init__", called)]
        for function in filter(None, [called, *initializers]):
            for parameter in function.bindings.get(keyword, [])[:1]:
                if parameter.kind == "parameter":
                    return not (parameter.value and parameter.value.is_constant(None))
    return False


OPERATOR = Operator(
    name="seed-removal",
    category="randomness",
    summary="A seeding call is dropped, or `random_state=N` becomes None.",
    advice="Run the experiment twice and assert equal results, or compare with a recorded result.",
    find=find,
    examples=(
        Example(
            "A seeding call",
            "import torch\nif fixed:\n    torch.manual_seed(seed)\n",
            (("torch.manual_seed(seed)", "pass"),),
        ),
        Example("A keyword", "forest = RandomForestClassifier(random_state=7)\n", (("7", "None"),)),
        Example(
            "A generator",
            "import numpy as np\nrng = np.random.default_rng(args.seed)\n",
            (("args.seed", "None"),),
        ),
        Example(
            "A torch generator",
            "import torch\ng = torch.Generator().manual_seed(7)\n",
            (("torch.Generator().manual_seed(7)", "torch.Generator()"),),
        ),
        Example(
            "A default that is only stored",
            "def __init__(self, random_state=7):\n    self.random_state = random_state\n",
            (("7", "None"),),
        ),
        Example(
            "A seeding function of your own",
            "def seed_workers(n): ...\ndef seed_database(): ...\nseed_workers(7)\nseed_database()\n",
            (("seed_workers(7)", "pass"),),
        ),
        Example(
            "A default that is computed with", "def draw(random_state=7):\n    return random_state + 1\n"
        ),
        Example("Already unseeded", "import random\nrandom.seed()\nmodel = SVC(random_state=None)\n"),
        Example(
            "A Keras split, whose two halves must shuffle alike",
            'image_dataset_from_directory(folder, validation_split=0.2, subset="training", seed=7)\n',
        ),
        Example(
            "A seed that cannot be left out",
            "import jax\nkey = jax.random.PRNGKey(7)\nTrainingArguments(seed=7)\n",
        ),
    ),
)
