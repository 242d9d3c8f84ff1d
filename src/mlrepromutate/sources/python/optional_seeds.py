"""Whether one of the project's own functions may be given None for its seed."""

import ast
import re

from mlrepromutate.sources.python.nodes import Binding, last_name

# These draw a fresh seed when given None.
OPTIONALLY_SEEDED = (
    "Random", "RandomState", "default_rng", "SeedSequence", "PCG64", "PCG64DXSM", "MT19937", "Philox",
    "SFC64", "check_random_state", "SeedGenerator",
)  # fmt: skip
_OPTIONAL = re.compile(r"Optional|None")
_TAKERS = {*OPTIONALLY_SEEDED, "seed", "isinstance", "get_rng"}


def takes_none(parameter: Binding) -> bool:
    """It says so by its default or its type, or only hands the seed to what takes None."""
    if parameter.value and parameter.value.is_constant(None):
        return True
    if parameter.annotation and _OPTIONAL.search(parameter.annotation.text):
        return True
    function = parameter.site.scope
    owner = function.parent.node if function.parent and function.parent.is_class else None
    uses, handed_on = _count(function.node, parameter.name, ast.Name)
    # What is stored is used by the other methods.
    stored, stored_and_handed_on = _count(owner, parameter.name, ast.Attribute)
    return uses > 0 and uses + stored == handed_on + stored_and_handed_on


def _count(code: ast.AST | None, name: str, kind: type[ast.Name | ast.Attribute]) -> tuple[int, int]:
    """How often the name is read, and how often only to be stored, handed on or compared with None."""
    uses = handed_on = 0
    for node in ast.walk(code or ast.Pass()):
        given = None
        match node:
            case ast.Name(ctx=ast.Load()) | ast.Attribute(ctx=ast.Load()):
                uses += isinstance(node, kind) and last_name(node) == name
            case ast.keyword(arg="random_state", value=value):
                given = value
            case ast.Assign(targets=[ast.Attribute(attr=attribute)], value=value) if attribute == name:
                given = value
            case ast.Call(func=function, args=[value, *_]) if last_name(function) in _TAKERS:
                given = value
            case ast.Call(func=function, keywords=[ast.keyword("seed", value)]) if (
                last_name(function) in _TAKERS
            ):
                given = value
            case ast.Compare(left=value, ops=[ast.Is() | ast.IsNot()]):
                given = value
        handed_on += isinstance(given, kind) and last_name(given) == name
    return uses, handed_on
