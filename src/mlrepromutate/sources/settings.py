"""A named value, whichever kind of file it is written in."""

import ast
import re
from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import dataclass
from functools import cache

from mlrepromutate.sources.configs import config_scalars
from mlrepromutate.sources.document import Document
from mlrepromutate.sources.project import Project
from mlrepromutate.sources.python.code import Code
from mlrepromutate.sources.python.command_strings import command_scalars
from mlrepromutate.sources.python.flow import Flow
from mlrepromutate.sources.python.nodes import Each, Expr
from mlrepromutate.sources.scalars import Keys, Value, plain_value
from mlrepromutate.sources.shell import shell_scalars

_NAME = re.compile(r"[\w/-]{1,100}")
# OmegaConf's `${oc.env:SEED,5}`, and the `${SEED:-5}` of Compose and others.
_FALLBACK = re.compile(
    r"""(?:\$\{[\w.]+:)?\$\{(?:(?:oc\.env|oc\.select|env):[\w.]+, ?|\w+:-)['"]?([-\w.]+)['"]?\}\}?"""
)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Za-z][a-z]*|[0-9]+")


@dataclass(frozen=True, slots=True)
class Setting:
    """A literal. Of a number or flag in quotes, the span and value are those inside them."""

    document: Document
    start: int
    end: int
    value: Value
    anchor: str
    line_number: int
    name: str = ""
    # The way to it in a config file.
    keys: Keys = ()
    is_quoted: bool = False

    @property
    def text(self) -> str:
        return self.document.text[self.start : self.end]

    @property
    def section(self) -> str:
        """The keys above its name, such as "data.loader"."""
        return self.anchor.rpartition(".")[0]

    @property
    def is_listed(self) -> bool:
        return bool(self.keys) and isinstance(self.keys[-1], int)

    @property
    def needs_quotes(self) -> bool:
        """Whether a word cannot stand bare in its place, as it can in YAML and on a command line."""
        is_prefixed_string = self.text.endswith(("'", '"'))
        return is_prefixed_string or self.document.path.lower().endswith((".py", ".toml", ".json"))


@cache
def snake_case(name: str) -> str:
    """`randomSeed`, `--random-seed` and `train.RANDOM_SEED` all give `random_seed`. Prose gives nothing."""
    last = name.rpartition(".")[2]
    return "_".join(_WORD.findall(last)).lower() if _NAME.fullmatch(last) else ""


def python_settings(
    project: Project, literals: Iterable[Expr[ast.Constant]], name: str = ""
) -> Iterator[Setting]:
    """Those of the literals that stand in searched files."""
    for literal in literals:
        value = literal.node.value
        if project.searches(literal.document.path) and isinstance(value, Value):
            start, end, value, is_quoted = _unquoted(literal.document, *literal.span, value)
            yield Setting(
                literal.document,
                start,
                end,
                value,
                literal.anchor,
                literal.line_number,
                name,
                is_quoted=is_quoted,
            )


def named_settings(
    project: Project, flow: Flow, wanted: Callable[[str], object], kinds: Container[str] | None = None
) -> Iterator[Setting]:
    """The literals behind all that Python code calls by a wanted name, which is given in snake case."""
    code = project.shared(Code)
    for named in code.named(lambda name: wanted(snake_case(name)), everywhere=True):
        describes_other_work = named.kind == "keyword" and "Metadata." in named.value.label
        if (kinds is None or named.kind in kinds) and not describes_other_work:
            start = Each(named.value) if named.kind == "element" else named.value
            yield from python_settings(project, flow.literals(start), snake_case(named.name))
    for parameter in code.parameters(lambda name: wanted(snake_case(name))):
        for argument in code.arguments(parameter) if kinds is None or "default" in kinds else ():
            yield from python_settings(project, flow.literals(argument), snake_case(parameter.name))


def file_settings(project: Project, word: str, wanted: Callable[[str], object]) -> Iterator[Setting]:
    """From config files, scripts, Makefiles and the command lines in code, by their names in snake case.

    Only files in which the regular expression `word` occurs are parsed.
    """
    mention = re.compile(word, re.IGNORECASE)
    in_code = project.shared(command_scalars)
    for scalar in [*config_scalars(project, mention), *shell_scalars(project, mention), *in_code]:
        # Sweeps write `seed: {values: [1, 2]}`.
        path = ".".join(key for key in scalar.keys if isinstance(key, str) and key not in ("value", "values"))
        if wanted(name := snake_case(path)):
            start, end, value, is_quoted = _unquoted(scalar.document, scalar.start, scalar.end, scalar.value)
            line = scalar.document.line_at(start)
            yield Setting(scalar.document, start, end, value, path, line, name, scalar.keys, is_quoted)


def _unquoted(document: Document, start: int, end: int, value: Value) -> tuple[int, int, Value, bool]:
    if isinstance(value, str) and _FALLBACK.fullmatch(value):
        written = _FALLBACK.search(document.text, start, end)
        if written and not isinstance(fallback := plain_value(written[1]), str):
            return *written.span(1), fallback, False
    if isinstance(value, str) and document.text[start:end] in (f'"{value}"', f"'{value}'"):
        return start + 1, end - 1, plain_value(value), True
    return start, end, value, False
