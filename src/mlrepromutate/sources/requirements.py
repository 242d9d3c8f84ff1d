"""pip's requirements files: what each line asks for, and where in the file it says so."""

import posixpath
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from mlrepromutate.sources.document import Document

_COMMENT = re.compile(r"(?<!\S)#[^\r\n]*")
_CONTINUATION = re.compile(r"\\(?:\r\n|\r|\n)")
_LINE = re.compile(r"\S(?:[^\r\n]*\S)?")
_FIRST_OPTION = re.compile(r"(?<!\S)-")
_OPTION = re.compile(r"""(?<!\S)(?P<name>--[\w-]+|-\w)(?:[=\s]*(?P<value>"[^"]*"|'[^']*'|[^\s=-]\S*))?""")
_CONDA_LINE = re.compile(r"^\w[\w.-]*=\d[\w.]*=\w+\s*$", re.MULTILINE)
_LONG_NAMES = {
    "-c": "--constraint",
    "-e": "--editable",
    "-f": "--find-links",
    "-i": "--index-url",
    "-r": "--requirement",
}


@dataclass(frozen=True)
class Option:
    """`name` is the long form. `start` takes in the space before it, so that the span can be cut out."""

    name: str
    value: str
    start: int
    end: int


@dataclass(frozen=True)
class RequirementLine:
    """A logical line. `requirement` stands at `start`, and is empty where the line has only options."""

    start: int
    requirement: str
    options: tuple[Option, ...]


@dataclass(frozen=True)
class RequirementsFile:
    document: Document
    lines: tuple[RequirementLine, ...] = field(repr=False)

    def options(self, *names: str) -> list[Option]:
        return [option for line in self.lines for option in line.options if option.name in names]

    def included(self, option: Option) -> str | None:
        """The path of the file that an -r or -c option names, unless it is a URL."""
        if option.name not in ("--requirement", "--constraint") or "://" in option.value:
            return None
        return posixpath.normpath(posixpath.join(posixpath.dirname(self.document.path), option.value))


def parse_requirements(document: Document) -> RequirementsFile:
    # Comments and continuations become spaces of the same length, so that offsets stay the file's.
    text = _CONTINUATION.sub(_blank, _COMMENT.sub(_blank, document.text))
    return RequirementsFile(document, tuple(_line(text, *found.span()) for found in _LINE.finditer(text)))


def is_conda_list(document: Document) -> bool:
    """`conda list --export` writes name=version=build, and people save that as requirements.txt."""
    return _CONDA_LINE.search(document.text) is not None and "==" not in document.text


def lines_with_includes(
    path: str, read: Callable[[str], RequirementsFile | None]
) -> Iterator[tuple[RequirementsFile, RequirementLine]]:
    """The lines of a file and of all that it includes, in the order in which pip meets them."""
    seen, waiting = {path}, list[tuple[RequirementsFile, RequirementLine]]()
    if file := read(path):
        waiting += [(file, line) for line in reversed(file.lines)]
    while waiting:
        file, line = waiting.pop()
        yield file, line
        for included in filter(None, map(file.included, line.options)):
            if included not in seen and (inner := read(included)):
                seen.add(included)
                waiting += [(inner, line) for line in reversed(inner.lines)]


def _blank(found: re.Match[str]) -> str:
    return " " * len(found.group())


def _line(text: str, start: int, end: int) -> RequirementLine:
    first = _FIRST_OPTION.search(text, start, end)
    requirement = text[start : first.start() if first else end].rstrip()
    options, position = [], start + len(requirement)
    for found in _OPTION.finditer(text, position, end):
        name, value = _LONG_NAMES.get(found["name"], found["name"]), found["value"] or ""
        options.append(Option(name, value.strip("\"'"), position, found.end()))
        position = found.end()
    return RequirementLine(start, requirement, tuple(options))
