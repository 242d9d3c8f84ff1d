"""Every operator: each module of this package that defines OPERATOR, and those of other packages."""

import pkgutil
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from functools import cache
from importlib import import_module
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
    # Loading the others would take a tenth of a short search.
    named = [operator for name in sorted(set(names)) if (operator := _in_its_own_module(name))]
    if names and len(named) == len(set(names)):
        return named
    known = all_operators()
    for name in names:
        if name not in known:
            near = get_close_matches(name, known, n=1)
            hint = f"did you mean {near[0]}?" if near else f"choose from {', '.join(known)}"
            raise MLReproMutateError(f"--operator: unknown operator {name!r}; {hint}")
    return [o for o in known.values() if o.name in names or not (names or o.opt_in)]


@cache
def _modules() -> list[str]:
    return [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)])]


def _operator_in(module: str) -> Operator | None:
    return getattr(import_module(f"{__package__}.{module}"), "OPERATOR", None)


def _built_in() -> Iterator[Operator]:
    return filter(None, map(_operator_in, _modules()))


def _in_its_own_module(name: str) -> Operator | None:
    module = name.replace("-", "_")
    operator = _operator_in(module) if module in _modules() else None
    return operator if operator and operator.name == name else None


def _from_other_packages() -> Iterator[Operator]:
    # Imported here, since a search with named operators has no need of it.
    from importlib.metadata import entry_points

    for entry in entry_points(group=ENTRY_POINT_GROUP):
        try:
            operator = entry.load()
        except Exception as error:
            raise MLReproMutateError(f"the operator plugin {entry.value} does not load: {error}") from error
        if not isinstance(operator, Operator):
            raise MLReproMutateError(f"the operator plugin {entry.value} is not an Operator")
        yield operator
