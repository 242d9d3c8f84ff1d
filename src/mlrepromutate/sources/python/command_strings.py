"""Options in the command lines that Python code holds: `["train.py", "--seed", "7"]` and its like."""

import ast
import re
from collections.abc import Iterator

from mlrepromutate.sources.project import Project
from mlrepromutate.sources.python.code import Code
from mlrepromutate.sources.python.nodes import Expression
from mlrepromutate.sources.scalars import Scalar, plain_value

_STARTING = ("system", "run", "call", "check_call", "check_output", "Popen")
# How a command, or one of its words, starts. `lr=0.1` alone may as well be the legend of a plot.
_COMMAND = re.compile(r"--[a-z]|(python[\d.]*|torchrun|accelerate) |[\w./-]+\.py( |$)|\+?\w+\.[\w.]+=")
_NUMBER = r"-?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?+"
_GIVEN = re.compile(
    rf"""(?<=[\s"'])(?:--([A-Za-z][\w.-]*+)[= ]|\+?([A-Za-z][\w.]*+)=)({_NUMBER})(?=[\s"'])"""
)
_OPTION = re.compile(r"--[A-Za-z][\w.-]*")
_QUOTED_NUMBER = re.compile(rf"""["']{_NUMBER}["']""")


def command_scalars(project: Project) -> list[Scalar]:
    code = project.shared(Code)
    commands = [words.parts for words in code.lists_of_strings() if _is_a_command(words.node.elts)]
    lines = (call.argument(position=0) for call in code.calls(*_STARTING))
    commands += [[line] for line in lines if line and _is_a_command([line.node])]
    return [scalar for words in commands for scalar in _scalars(words)]


def _is_a_command(words: list[ast.expr]) -> bool:
    return any(_COMMAND.match(_string(word)) for word in words)


def _scalars(words: list[Expression]) -> Iterator[Scalar]:
    before = ""
    for word in words:
        if text := _string(word.node):
            document, (start, end) = word.document, word.span
            if _OPTION.fullmatch(before) and _QUOTED_NUMBER.fullmatch(document.text, start, end):
                yield Scalar(document, start + 1, end - 1, plain_value(text), (before[2:],))
            for given in _GIVEN.finditer(document.text, start, end):
                yield Scalar(document, *given.span(3), plain_value(given[3]), (given[1] or given[2],))
        before = text


def _string(node: ast.expr) -> str:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""
