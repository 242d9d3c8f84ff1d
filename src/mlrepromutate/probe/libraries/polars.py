from __future__ import annotations

import sys
from functools import partial
from typing import Any

from ._library import Library, Remedy, SeedParameter
from ._patching import wrap, wrap_at

_SEED_PARAMETERS = (
    SeedParameter("polars", "DataFrame.sample", "seed", None),
    SeedParameter("polars", "Series.sample", "seed", None),
    SeedParameter("polars", "Series.shuffle", "seed", 1),
    SeedParameter("polars", "Expr.sample", "seed", None),
    SeedParameter("polars", "Expr.shuffle", "seed", 1),
)
# By method, the value of `maintain_order` that gives its rows a fixed order.
_FIXED_ORDERS = {"unique": True, "group_by": True, "join": "left_right"}


def _hold_sources(holder: Any, polars: Any) -> None:
    global_seeds = []

    def is_called_by_the_project() -> bool:
        return not holder.libraries_between(sys._getframe(1))

    def set_random_seed(original: Any, /, seed: int) -> None:
        global_seeds.append(seed)
        original(seed)

    def with_a_seed(position: int | None, method: Any, /, *arguments: Any, **named: Any) -> Any:
        is_given = named.get("seed") is not None or (position is not None and position < len(arguments))
        if not (is_given or global_seeds) and is_called_by_the_project():
            named["seed"] = holder.entropy.seed_for("polars")
        return method(*arguments, **named)

    def in_a_fixed_order(fixed: Any, method: Any, /, *arguments: Any, **named: Any) -> Any:
        place = next(holder.places(sys._getframe(1)), None)
        if place and named.get("maintain_order") in (None, False) and is_called_by_the_project():
            holder.log_use(("rows", *place), sys._getframe(1), "polars")
            if not holder.variant(("rows", *place)):
                named["maintain_order"] = fixed
        return method(*arguments, **named)

    wrap(polars, "set_random_seed", set_random_seed)
    for parameter in _SEED_PARAMETERS:
        wrap_at(polars, parameter.path, partial(with_a_seed, parameter.position))
    for kind in (polars.DataFrame, polars.LazyFrame, polars.Series, polars.Expr):
        for name, fixed in _FIXED_ORDERS.items():
            # Older releases lack the switch in some methods.
            if "maintain_order" in (getattr(getattr(kind, name, None), "__doc__", None) or ""):
                wrap(kind, name, partial(in_a_fixed_order, fixed))


LIBRARY = Library(
    "polars",
    seed_parameters=_SEED_PARAMETERS,
    hold_sources=_hold_sources,
    remedies=(
        Remedy(
            "entropy",
            "polars has a generator of its own, which the seeds of NumPy and Python do not reach. "
            "Pass `seed=` here, or call `polars.set_random_seed(...)` once.",
            calls=("sample", "shuffle"),
            keyword="seed",
        ),
        Remedy(
            "order",
            "polars returns these rows in no fixed order. Pass `maintain_order=True`, or sort the result.",
            calls=("unique", "group_by"),
            keyword="maintain_order",
            value="True",
        ),
        Remedy(
            "order",
            'polars joins rows in no fixed order. Pass `maintain_order="left_right"`, or sort the result.',
            calls=("join",),
            keyword="maintain_order",
            value='"left_right"',
        ),
        Remedy(
            "unknown",
            "polars counts values in no fixed order. Sort the result by the counted column.",
            calls=("value_counts", "mode"),
        ),
    ),
    thread_variables=("POLARS_MAX_THREADS",),
)
