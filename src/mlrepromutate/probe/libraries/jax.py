from __future__ import annotations

import os
from typing import Any

from ._library import KernelSwitch, Library, SeedParameter

_FLAGS = {"AVX2": "--xla_cpu_max_isa=AVX2", "SSE4": "--xla_cpu_max_isa=AVX"}
# XLA reads its flags at the first computation.
_STEADY = '{os}.environ["XLA_FLAGS"] = {os}.getenv("XLA_FLAGS", "") + " --xla_gpu_deterministic_ops=true"'


def _is_held_to(_jax: Any, instructions: str) -> bool:
    """XLA cannot be asked, but many programs write over its flags before they import JAX."""
    return _FLAGS[instructions] in os.environ.get("XLA_FLAGS", "").split()


LIBRARY = Library(
    "JAX",
    seed_parameters=(
        SeedParameter("jax", "random.PRNGKey", "seed"),
        SeedParameter("jax", "random.key", "seed"),
    ),
    kernel_switches=(KernelSwitch((_STEADY,)),),
    older_processors={"AVX2": {"XLA_FLAGS": _FLAGS["AVX2"]}, "SSE4": {"XLA_FLAGS": _FLAGS["SSE4"]}},
    is_held_to=_is_held_to,
)
