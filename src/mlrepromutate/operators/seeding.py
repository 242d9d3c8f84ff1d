"""What counts as a seed, for the operators that change and remove seeds."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from mlrepromutate.sources.python.code import Code
from mlrepromutate.sources.python.nodes import Call, Expression
from mlrepromutate.sources.python.optional_seeds import OPTIONALLY_SEEDED
from mlrepromutate.sources.settings import snake_case

_PACKAGES = (
    "random", "numpy", "scipy", "pylab", "sklearn", "torch", "tensorflow", "keras", "tf_keras", "jax", "flax",
    "haiku", "cupy", "dask", "paddle", "mxnet", "mlx", "dgl", "imgaug", "faker", "gym", "gymnasium",
)  # fmt: skip
_KEYS = ("PRNGKey", "key", "from_seed", "Rngs", "PRNGSequence")
_SEEDER = re.compile(
    r"(manual|(set|fix|setup|init|reset)(_(all|global|random|rng|torch|numpy|np|tf|manual|the))*)_seeds?"
    r"(_all|_everywhere)?|seed_(everything|all|all_rng|torch|instance)|enable_full_determinism|reseed"
)
_GENERATOR = re.compile(r"(.*_)?(p?rng|rs|rnd|rand|random_state|np_random|gen|generator|envs?|space)")
_LIBRARY_NAMES = {"torch", "tf", "np", "numpy", "random", "keras", "pl", "transformers"}

_NOT_A_SEED = (
    r"(?!(.*_)?(n|nb|num|number|max|min|use|has|is|no|per|with|vary|same|total|len|count|idx|index)_)"
)
_PURPOSE = (
    "val|value|everything(_default)?|base|start|default|train|test|valid|eval|data"
    "|split|model|init|env|np|torch"
)
_SEED = re.compile(
    rf"{_NOT_A_SEED}((.*_)?((r|rand|random|manual)?seed(_({_PURPOSE}))?|rand(om)?_?state)|rng)(_[0-9]+)?"
)
_SEEDS = re.compile(rf"{_NOT_A_SEED}(.*_)?(seeds|seed_(list|values)|random_states)")


class Seeding(NamedTuple):
    call: Call
    seed: Expression
    # The generator or key that the call makes; empty where it seeds one that exists.
    makes: str = ""


def is_seed_name(name: str) -> bool:
    return bool(_SEED.fullmatch(snake_case(name)))


def is_seed_list_name(name: str) -> bool:
    return bool(_SEEDS.fullmatch(snake_case(name)))


def is_seeder_name(name: str) -> bool:
    return bool(_SEEDER.fullmatch(snake_case(name)))


def seedings(code: Code) -> Iterator[Seeding]:
    """Every call that is known to take a seed, also in files that are only context."""
    for call, name in code.calls_of(_PACKAGES, "seed", *OPTIONALLY_SEEDED, *_KEYS, everywhere=True):
        if name != "key" or any(".random." in dotted for dotted in code.names.dotted(call.function)):
            yield from _seeding(call, "" if name == "seed" else name)
    for call in code.calls("seed", everywhere=True):
        is_generator = call.receiver and _GENERATOR.fullmatch(snake_case(call.receiver.name))
        if is_generator and call.label == "seed" and not code.names.definitions(call.function):
            yield from _seeding(call)
    for call in code.calls(*filter(is_seeder_name, code.called_names()), everywhere=True):
        if _is_seeder(code, call):
            yield from _seeding(call)


def _is_seeder(code: Code, call: Call) -> bool:
    """By its name. The project's own functions are judged by their parameters instead."""
    if code.names.definitions(call.function):
        return False
    if dotted := code.names.dotted(call.function):
        return any(map(is_seeder_name, dotted))
    is_of_a_library = call.function.text.partition(".")[0] in _LIBRARY_NAMES
    return bool(call.receiver) and is_seeder_name(call.label) and not is_of_a_library


def _seeding(call: Call, makes: str = "") -> Iterator[Seeding]:
    if seed := call.argument("seed", "a", "x", "entropy", position=0):
        yield Seeding(call, seed, makes)
