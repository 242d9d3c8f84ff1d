from __future__ import annotations

import sys
from typing import Any

from ._library import Library, SeedParameter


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
    thread_variables=("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"),
    older_processors={
        "AVX2": {"OPENBLAS_CORETYPE": "Haswell"},
        "SSE4": {"OPENBLAS_CORETYPE": "Nehalem", "MKL_CBWR": "COMPATIBLE"},
    },
    is_held_to=_is_held_to,
)
