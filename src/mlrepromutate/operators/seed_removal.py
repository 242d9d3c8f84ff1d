"""seed-removal: something is no longer seeded."""

import re
from collections.abc import Iterator

from mlrepromutate.operators.base import Example, Finding, Operator
from mlrepromutate.operators.changes import at_random, drop_method, drop_statement, set_argument
from mlrepromutate.operators.seeding import is_seed_name, is_seeder_name, seedings
from mlrepromutate.sources.project import Project
from mlrepromutate.sources.python import shapes
from mlrepromutate.sources.python.code import Code
from mlrepromutate.sources.python.flow import Flow
from mlrepromutate.sources.python.nodes import Binding, Call, Expression
from mlrepromutate.sources.python.optional_seeds import OPTIONALLY_SEEDED, takes_none
from mlrepromutate.sources.python.splitters import is_keras_split
from mlrepromutate.sources.settings import snake_case

# Elsewhere `seed=None` may well be refused, which would say nothing about the checks.
_TAKES_NO_SEED = re.compile(r"reset|shuffle|train_test_split|.*_from_directory|flow(_from_\w+)?")
_OWN_SEEDER = re.compile(
    r"_?((re)?seed(_\w+)?|(set|fix|setup|init|apply)_\w*seed\w*|(random|global|rng)_seed)"
)
_SEEDING_CONTEXT = re.compile(r"(?i)(.*_)?seed(ed)?(_.*)?")
_FRESH = '__import__("random").SystemRandom().getrandbits(31)'
_NOT_FIXED = re.compile(r"\b(time|time_ns|urandom|getpid|now)\(")
_MOST_STEPS = 30


def find(project: Project) -> Iterator[Finding]:
    code = project.shared(Code)
    kinds = (_seeding_calls, _own_seeders, _seed_methods, _contexts, _keywords, _defaults)
    return (at_random(finding) for kind in kinds for finding in kind(code))


def _seeding_calls(code: Code) -> Iterator[Finding]:
    for call, seed, makes in seedings(code):
        if not code.searches(call.document.path) or seed.is_constant(None) or _NOT_FIXED.search(seed.text):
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
        elif not makes:
            yield _freshly_seeded(call, seed)


def _freshly_seeded(call: Call, seed: Expression) -> Finding:
    """For a call whose result is used, so that it cannot be left out."""
    return set_argument(seed, _FRESH, f"Give {call.label}() another seed in every run")


def _seed_methods(code: Code) -> Iterator[Finding]:
    """`space.seed(7)`, whatever it is called on."""
    for call in code.calls("seed"):
        if call.is_statement and call.receiver and len(call.arguments) == 1 and not call.may_have_more:
            [seed] = call.arguments
            is_a_seed = any("seed" in name.lower() or name == "rng" for name in seed.names) or _has_a_number(
                call
            )
            if is_a_seed and not _NOT_FIXED.search(seed.text):
                yield drop_statement(call, f"Remove the seeding by {call.label}()")


def _contexts(code: Code) -> Iterator[Finding]:
    for call in code.calls(*filter(_SEEDING_CONTEXT.fullmatch, code.called_names())):
        seed = call.argument("seed", "rng_seed", position=0)
        if call.is_context and seed and _is_fixed(code, seed):
            yield _freshly_seeded(call, seed)


def _own_seeders(code: Code) -> Iterator[Finding]:
    names = [name for name in code.called_names() if is_seeder_name(name) or _OWN_SEEDER.fullmatch(name)]
    for call in code.calls(*names):
        if not code.names.definitions(call.function):
            continue
        if not call.is_statement:
            seed = call.argument("seed", position=0)
            if seed and is_seeder_name(call.label) and _is_fixed(code, seed):
                yield _freshly_seeded(call, seed)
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
        if default and is_fixed and takes_none(parameter):
            yield set_argument(default, "None", "Have no random_state by default")


def _keywords(code: Code) -> Iterator[Finding]:
    for named in code.named(lambda name: name in ("random_state", "seed", "random_seed")):
        if named.kind != "keyword" or not isinstance(call := named.owner, Call):
            continue
        if _is_fixed(code, named.value) and _may_be_none(code, call, named.name):
            yield set_argument(named.value, "None", f"Pass no {named.name} to {call.label or 'this call'}")


def _is_fixed(code: Code, seed: Expression) -> bool:
    """A seed that is only handed on may be None already, and then there is nothing to remove."""
    if snake_case(seed.name).endswith("seed"):
        return True
    literals = Flow(code, is_base=is_seed_name).literals(seed, _MOST_STEPS)
    if any(type(literal.node.value) is int for literal in literals):
        return True
    return shapes.is_arithmetic(seed)


def _may_be_none(code: Code, call: Call, keyword: str) -> bool:
    if is_keras_split(call):
        return False
    if parameter := _own_parameter(code, call, keyword):
        # Many functions hand a `seed` on, and each would repeat the mutant of the generator that it reaches.
        is_written_here = keyword == "random_state" or _is_written(call, keyword)
        return bool(is_written_here or _TAKES_NO_SEED.fullmatch(call.label)) and takes_none(parameter)
    return keyword == "random_state" or (keyword == "seed" and bool(_TAKES_NO_SEED.fullmatch(call.label)))


def _is_written(call: Call, keyword: str) -> bool:
    seed = call.argument(keyword)
    return seed is not None and (seed.text.isdigit() or seed.name.isupper())


def _own_parameter(code: Code, call: Call, keyword: str) -> Binding | None:
    for called in code.names.definitions(call.function):
        initializers = [binding.defined for binding in code.names.members(called, "__init__", called)]
        for function in filter(None, [called, *initializers]):
            for parameter in function.bindings.get(keyword, [])[:1]:
                if parameter.kind == "parameter":
                    return parameter
    return None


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
            "A function of your own that takes None",
            "def draw(seed: int | None = 0):\n    return seed\ndraw(seed=7)\n",
            (("7", "None"),),
        ),
        Example(
            "A seeding whose result is used",
            "import torch\ngenerator = torch.manual_seed(7)\n",
            (("7", _FRESH),),
        ),
        Example("A context", "with temporary_seed(7):\n    pass\n", (("7", _FRESH),)),
        Example("The clock", "import random, time\nrandom.seed(time.time())\n"),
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
