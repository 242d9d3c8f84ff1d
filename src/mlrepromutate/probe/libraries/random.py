from __future__ import annotations

import marshal
from typing import Any

from ._library import Generators, Library, SeedParameter


def _generator_in(random: Any, value: Any) -> Any:
    has_a_state = isinstance(value, random.Random) and not isinstance(value, random.SystemRandom)
    return value if has_a_state else None


LIBRARY = Library(
    "Python's `random`",
    seed_parameters=(SeedParameter("random", "Random.seed", "a", 1), SeedParameter("random", "seed", "a")),
    generators=Generators(
        module="random",
        seed_function="seed",
        usual_name="random",
        global_one=lambda random: random._inst,
        get_global_state=lambda random: random.getstate(),
        set_global_state=lambda random, state: random.setstate(state),
        generator_in=_generator_in,
        state_of=lambda generator: marshal.dumps(generator.getstate(), 2),
        unpicklers=(("random", "Random.setstate"),),
    ),
)
