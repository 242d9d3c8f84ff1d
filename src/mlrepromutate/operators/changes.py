"""Findings for the usual changes, each of which leaves valid code with its lines where they were."""

import re
from dataclasses import replace
from decimal import Decimal
from typing import Any

from mlrepromutate.operators.base import Finding
from mlrepromutate.operators.rewriting import (
    call_tree_of,
    code_of,
    cst,
    negated,
    removable_span,
    tree_of,
    with_argument,
)
from mlrepromutate.sources.python import shapes
from mlrepromutate.sources.python.nodes import Call, Expr, Expression
from mlrepromutate.sources.settings import Setting

_LINE_END = re.compile(r"\r\n|\r|\n")
_REST_OF_LINE = re.compile(r"[ \t]*(#|\r|\n|\Z)")
_END_OF_CALL = re.compile(r",?\s*\)")
_OPPOSITES = {
    "true": "false",
    "false": "true",
    "yes": "no",
    "no": "yes",
    "on": "off",
    "off": "on",
    "1": "0",
    "0": "1",
}


def set_value(setting: Setting, value: int | float | str, description: str, **metadata: Any) -> Finding:
    """Writes the value as the old one was written. A flag can only be set to its opposite."""
    start, end, text = setting.start, setting.end, _spelled(value, setting.text)
    if isinstance(value, str) and setting.is_quoted:
        quote = setting.document.text[end]
        start, end, text = start - 1, end + 1, quote + value + quote
    elif isinstance(value, str) and setting.needs_quotes:
        text = f'"{value}"'
    metadata = {"line_number": setting.line_number, **metadata}
    return Finding(setting.document, start, end, text, description, setting.anchor, metadata)


def rewrite(expr: Expr[Any], replacement: str, description: str, **metadata: Any) -> Finding:
    metadata = {"line_number": expr.line_number, **metadata}
    return Finding(expr.document, *expr.span, replacement, description, expr.anchor, metadata)


def set_argument(argument: Expression, replacement: str, description: str, **metadata: Any) -> Finding:
    return _keeping_lines(rewrite(argument, replacement, description, **metadata))


def negate(flag: Expression, description: str) -> Finding:
    # A plain name needs no brackets, which spares the import of LibCST.
    is_plain = shapes.is_a_reference(flag)
    return rewrite(
        flag, f"not {flag.text}" if is_plain else code_of(negated(tree_of(flag)), flag.text), description
    )


def rename(function: Expression, name: str, description: str, **metadata: Any) -> Finding:
    """Changes the last name of `a.b.c`."""
    finding = rewrite(function, name, description, **metadata)
    if function.parts:
        return replace(finding, start=finding.end - len(function.name))
    return finding


def add_argument(call: Call, keyword: str, value: str, description: str, **metadata: Any) -> Finding:
    """Gives the call a keyword that it left to the default. The finding spans the whole call."""
    start, end = call.span
    text = call.document.text
    # In most calls it can simply follow the last argument, which spares the import of LibCST.
    place = max((argument.span[1] for argument in call.arguments), default=end - 1)
    if _END_OF_CALL.fullmatch(text, place, end):
        separator = ", " if call.arguments else ""
        changed = f"{text[start:place]}{separator}{keyword}={value}{text[place:end]}"
    else:
        changed = code_of(with_argument(call_tree_of(call), value, keyword=keyword), call.text)
    finding = rewrite(call, changed, description, **metadata)
    return replace(finding, anchor=f"{call.anchor}.{keyword}")


def drop_statement(call: Call, description: str) -> Finding:
    """`pass` is valid alone in a block and between semicolons."""
    finding = rewrite(call.at(call.site.statement), "pass", description)
    return _keeping_lines(finding) if _REST_OF_LINE.match(call.document.text, finding.end) else finding


def drop_method(call: Call, description: str) -> Finding:
    """For a method that returns its receiver: `net.eval().cuda()` becomes `net.cuda()`."""
    if call.is_statement:
        return drop_statement(call, description)
    if call.receiver and call.function.text == f"{call.receiver.text}.{call.label}":
        return rewrite(call, call.receiver.text, description)
    method = cst.ensure_type(tree_of(call.function), cst.Attribute)
    return rewrite(call, code_of(method.value, call.text), description)


def drop_argument(call: Call, keyword: str, description: str) -> Finding:
    anchor, metadata = f"{call.anchor}.{keyword}", {"line_number": call.node.lineno}
    return _keeping_lines(
        Finding(call.document, *removable_span(call, keyword), "", description, anchor, metadata)
    )


def together(finding: Finding, *companions: Finding) -> Finding:
    return replace(finding, companions=(*finding.companions, *companions))


def at_random(finding: Finding) -> Finding:
    return replace(finding, is_random=True)


def _keeping_lines(finding: Finding) -> Finding:
    line_ends = "".join(_LINE_END.findall(finding.document.text, finding.start, finding.end))
    if not line_ends:
        return finding
    return replace(finding, further_edits=(finding.document.edit(finding.end, finding.end, line_ends),))


def _spelled(value: int | float | str, old: str) -> str:
    if isinstance(value, bool):
        word = _OPPOSITES[old.lower()]
        return word.upper() if old.isupper() else word.title() if old.istitle() else word
    if not isinstance(value, float):
        return str(value)
    if "e" not in old.lower():
        return f"{Decimal(repr(value)):f}"
    # YAML 1.1 reads 5e-4 as text and 5.0e-4 as a number, so the point stays or stays away.
    digits, exponent = f"{Decimal(repr(value)).normalize():e}".split("e")
    return f"{digits}{'.0' if '.' in old and '.' not in digits else ''}e{exponent}"
