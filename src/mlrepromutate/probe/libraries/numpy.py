from __future__ import annotations

import sys
from typing import Any

from ._library import Generators, Library, SeedParameter


def is_newer_than(extension: str, instructions: str) -> bool:
    """For NumPy's name of a vector extension."""
    marks = ("512", "V4") if instructions == "AVX2" else ("AVX", "FMA", "F16C", "V3", "V4")
    return any(mark in extension for mark in marks)


def _is_held_to(_numpy: Any, instructions: str) -> bool:
    core: Any = (
        sys.modules.get("numpy._core._multiarray_umath") or sys.modules["numpy.core._multiarray_umath"]
    )
    used = [name for name in core.__cpu_dispatch__ if core.__cpu_features__.get(name)]
    return not any(is_newer_than(name, instructions) for name in used)


def _get_global_state(random: Any) -> tuple[Any, ...]:
    name, key, *rest = random.get_state()
    return name, key.tobytes(), *rest


def _set_global_state(random: Any, state: tuple[Any, ...]) -> None:
    name, key, *rest = state
    random.set_state((name, sys.modules["numpy"].frombuffer(key, "uint32"), *rest))


def _bit_generator_in(random: Any, value: Any) -> Any:
    if isinstance(value, (random.Generator, random.RandomState)):
        return getattr(value, "_bit_generator", None)
    return value if isinstance(value, random.BitGenerator) else None


def _state_of(bit_generator: Any) -> bytes:
    state = bit_generator.state
    parts = [*state["state"].values(), state.get("has_uint32"), state.get("buffer_pos")]
    return b"".join(part.tobytes() if hasattr(part, "tobytes") else repr(part).encode() for part in parts)


LIBRARY = Library(
    "NumPy",
    seed_parameters=(
        SeedParameter("numpy.random", "seed", "seed"),
        SeedParameter("numpy.random", "default_rng", "seed"),
        SeedParameter("numpy.random", "RandomState.__init__", "seed", 1),
        SeedParameter("numpy.random", "RandomState.seed", "seed", 1),
        SeedParameter("numpy.random", "SeedSequence.__init__", "entropy", 1),
        SeedParameter("numpy.random", "PCG64.__init__", "seed", 1),
        SeedParameter("numpy.random", "MT19937.__init__", "seed", 1),
        SeedParameter("numpy.random", "Philox.__init__", "seed", 1),
        SeedParameter("numpy.random", "SFC64.__init__", "seed", 1),
    ),
    generators=Generators(
        module="numpy.random",
        seed_function="seed",
        usual_name="np",
        global_one=lambda random: random.mtrand._rand._bit_generator,
        get_global_state=_get_global_state,
        set_global_state=_set_global_state,
        generator_in=_bit_generator_in,
        state_of=_state_of,
        unpicklers=(("numpy.random._pickle", "__generator_ctor"),),
    ),
    thread_variables=("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"),
    older_processors={
        "AVX2": {"OPENBLAS_CORETYPE": "Haswell"},
        "SSE4": {"OPENBLAS_CORETYPE": "Nehalem", "MKL_CBWR": "COMPATIBLE"},
    },
    is_held_to=_is_held_to,
)
