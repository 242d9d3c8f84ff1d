"""Values that a call gives a name to: defaults of command-line options, and fallbacks of look-ups."""

import ast
import re
from collections.abc import Iterator, Mapping

from mlrepromutate.sources.python.nodes import Call, Expr, Named, NamedKind

_OPTION = re.compile(r"add_argument|add_option|addoption|option|argument|add_arg|DEFINE_\w+")
# Where the key stands among the arguments; the fallback follows it.
_LOOK_UPS = {"get": 0, "getenv": 0, "pop": 0, "setdefault": 0, "getint": 1, "getattr": 1}


def declared_values(calls: Mapping[str, list[Call]]) -> Iterator[Named]:
    for name, found in calls.items():
        for call in found if name in _LOOK_UPS or name == "parametrize" or _OPTION.fullmatch(name) else ():
            if named := fallback(call) or _option(call) or _parametrized(call):
                yield named


def fallback(call: Call) -> Named | None:
    """`cfg.get("seed", 7)` and its like."""
    if (position := _LOOK_UPS.get(call.label)) is None:
        return None
    value = call.argument("default", "fallback", position=position + 1)
    return _named("fallback", _string(call.argument(position=position)), value, call)


def _option(call: Call) -> Named | None:
    """Of argparse, optparse, click, pytest and absl."""
    if not _OPTION.fullmatch(call.label):
        return None
    spellings = [_string(call.at(node)) for node in call.node.args]
    if call.label.startswith("DEFINE_"):
        name = _string(call.argument("name", position=0))
        return _named("option", name, call.argument("default", position=1), call)
    flag = next((flag for flag in spellings if flag.startswith("--")), spellings[0] if spellings else "")
    name = _string(call.argument("dest")) or flag.lstrip("-").replace("-", "_")
    return _named("option", name, call.argument("default"), call)


def _parametrized(call: Call) -> Named | None:
    name = _string(call.argument("argnames", position=0)) if call.label == "parametrize" else ""
    return _named(
        "element", name if name.isidentifier() else "", call.argument("argvalues", position=1), call
    )


def _named(kind: NamedKind, name: str, value: Expr[ast.expr] | None, call: Call) -> Named | None:
    if not (name and value):
        return None
    return Named(kind, name, Expr(value.node, value.site, f"{call.label}.{name}", value.call_line), call)


def _string(expr: Expr[ast.expr] | None) -> str:
    value = expr.node.value if expr and isinstance(expr.node, ast.Constant) else ""
    return value if isinstance(value, str) else ""
