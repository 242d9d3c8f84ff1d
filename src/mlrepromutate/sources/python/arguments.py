"""Where a keyword argument stands together with its comma. `ast` drops punctuation; LibCST keeps it."""

import ast
import re

from mlrepromutate.sources.python.nodes import Call


def removable_span(call: Call, keyword: str) -> tuple[int, int]:
    """What to delete so that the call reads as if it had been written without the keyword."""
    import libcst as cst
    from libcst import matchers

    arguments = cst.ensure_type(cst.parse_expression(_outline(call)), cst.Call).args
    wanted = matchers.Arg(keyword=matchers.Name(keyword))
    index = next(index for index, argument in enumerate(arguments) if matchers.matches(argument, wanted))
    start, end = next(call.at(given).span for given in call.node.keywords if given.arg == keyword)
    code_of = cst.Module([]).code_for_node
    inline = matchers.Comma(matchers.SimpleWhitespace(), matchers.SimpleWhitespace())
    if isinstance(comma := arguments[index].comma, cst.Comma):
        width = len(code_of(comma if matchers.matches(comma, inline) else comma.whitespace_before))
        return start, end + width + (not matchers.matches(comma, inline))
    if (
        index
        and isinstance(comma := arguments[index - 1].comma, cst.Comma)
        and matchers.matches(comma, inline)
    ):
        return start - len(code_of(comma)), end
    return start, end


def _outline(call: Call) -> str:
    """The call with a plain name for each expression in it, which LibCST parses quickly at any depth."""
    text, (position, end), pieces = call.document.text, call.span, []
    positional = [node.value if isinstance(node, ast.Starred) else node for node in call.node.args]
    values = [call.node.func, *positional, *(keyword.value for keyword in call.node.keywords)]
    for first, last in sorted(call.at(value).span for value in values):
        pieces += [text[position:first], "_"]
        position = last
    # Line ends keep their width, and all become the one kind that LibCST writes.
    outline = "".join([*pieces, text[position:end]])
    return re.sub(r"(\\?)\r(\n?)", lambda found: f"{' ' * len(found[2])}{found[1]}\n", outline)
