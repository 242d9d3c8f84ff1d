"""Every operator: each module of this package that defines OPERATOR, and those of other packages."""

import pkgutil
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from functools import cache
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path

from mlrepromutate.model.errors import MLReproMutateError
from mlrepromutate.operators.base import Operator

ENTRY_POINT_GROUP = "mlrepromutate.operators"


@cache
def all_operators() -> dict[str, Operator]:
    """By name, in the order in which their candidates are listed."""
    operators: dict[str, Operator] = {}
    for operator in [*_built_in(), *_from_other_packages()]:
        if operators.setdefault(operator.name, operator) is not operator:
            raise MLReproMutateError(f"two operators are named {operator.name!r}")
    return dict(sorted(operators.items()))


def choose_operators(names: Sequence[str]) -> list[Operator]:
    known = all_operators()
    for name in names:
        if name not in known:
            near = get_close_matches(name, known, n=1)
            hint = f"did you mean {near[0]}?" if near else f"choose from {', '.join(known)}"
            raise MLReproMutateError(f"--operator: unknown operator {name!r}; {hint}")
    return [o for o in known.values() if o.name in names or not (names or o.opt_in)]


def _built_in() -> Iterator[Operator]:
    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
        if operator := getattr(import_module(f"{__package__}.{module.name}"), "OPERATOR", None):
            yield operator


def _from_other_packages() -> Iterator[Operator]:
    for entry in entry_points(group=ENTRY_POINT_GROUP):
        try:
            operator = entry.load()
        except Exception as error:
            raise MLReproMutateError(f"the operator plugin {entry.value} does not load: {error}") from error
        if not isinstance(operator, Operator):
            raise MLReproMutateError(f"the operator plugin {entry.value} is not an Operator")
        yield operator
