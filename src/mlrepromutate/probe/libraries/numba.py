from __future__ import annotations

from typing import Any

from ._library import Library, Remedy

_TARGETS = {"AVX2": "haswell", "SSE4": "nehalem"}


def _is_held_to(numba: Any, instructions: str) -> bool:
    return bool(_TARGETS[instructions] == numba.config.CPU_NAME and not numba.config.CPU_FEATURES)


LIBRARY = Library(
    "numba",
    thread_variables=("NUMBA_NUM_THREADS",),
    # Without the empty list of features, it would add those of this processor to the older one's.
    older_processors={
        instructions: {"NUMBA_CPU_NAME": target, "NUMBA_CPU_FEATURES": ""}
        for instructions, target in _TARGETS.items()
    },
    is_held_to=_is_held_to,
    remedies=(
        Remedy(
            "unknown",
            "Functions that numba compiles have a generator of their own. "
            "If this one draws random numbers, call `np.random.seed(...)` inside a compiled function.",
        ),
    ),
)
