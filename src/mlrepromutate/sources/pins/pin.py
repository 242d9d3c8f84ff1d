"""A pin, and how pip, Poetry and conda each spell one."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from packaging.requirements import InvalidRequirement, Requirement
from packaging.version import InvalidVersion, Version

from mlrepromutate.model.candidates import Edit
from mlrepromutate.sources.document import Document

_BARE_VERSION = re.compile(r"(?:={1,3}\s*)?(?P<version>\d[\w.!+*-]*)")
_CONDA = re.compile(
    r"(?:\S+::)?(?P<name>\w[\w.-]*)"
    r"(?P<pin>(?:\s*==?\s*|\s+)(?P<version>\d[\w.!+]*\*?)(?:[=\s]+[\w.*+]+)?)"
)


@dataclass(frozen=True)
class Pin:
    """`start` to `end` holds the operator and the version; `relaxed` would also admit later versions."""

    document: Document
    start: int
    end: int
    package: str
    version: str
    relaxed: str
    # The extra, group or table in which it stands.
    section: str = ""
    # The file from which the whole environment is resolved, where that is another one.
    outer_file: str | None = None
    further_edits: tuple[Edit, ...] = ()


def is_requirement(text: str) -> bool:
    return _parsed(text) is not None


def pip_pins(document: Document, start: int, end: int, text: str, section: str = "") -> Iterator[Pin]:
    """`text` is a requirement that is written, perhaps quoted or continued, within `start` to `end`."""
    requirement = _parsed(text)
    if requirement is None:
        return
    for specifier in requirement.specifier:
        written = re.compile(rf"{specifier.operator}([\s\\]*){re.escape(specifier.version)}(?![\w.*+])")
        if specifier.operator in ("==", "===") and (found := written.search(document.text, start, end)):
            relaxed = f">={found[1]}{_lower_bound(specifier.version)}"
            yield Pin(document, *found.span(), requirement.name, specifier.version, relaxed, section)


def bare_pins(document: Document, start: int, end: int, package: str, section: str) -> Iterator[Pin]:
    """A quoted version without its package's name, as in Poetry, where "1.2" means exactly that."""
    if found := _BARE_VERSION.fullmatch(document.text, start + 1, end - 1):
        version = found["version"]
        yield Pin(document, *found.span(), package, version, f">={_lower_bound(version)}", section)


def conda_pins(document: Document, start: int, end: int) -> Iterator[Pin]:
    """A build string belongs to one version, so it goes with the pin."""
    if found := _CONDA.fullmatch(document.text, start, end):
        lowest = found["version"].rstrip(".*")
        yield Pin(document, *found.span("pin"), found["name"], found["version"], f">={lowest}")


def _parsed(text: str) -> Requirement | None:
    try:
        return Requirement(text.strip())
    except (InvalidRequirement, RecursionError):
        return None


def _lower_bound(version: str) -> str:
    """>= takes neither a wildcard nor a local label, nor the free text that === allows."""
    public = version.removesuffix(".*").partition("+")[0]
    try:
        Version(public)
    except InvalidVersion:
        return "0"
    return public
