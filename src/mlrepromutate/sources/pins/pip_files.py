"""The pins of a project's requirements files, which may include and constrain one another."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path, PurePosixPath

from mlrepromutate.model.candidates import Edit
from mlrepromutate.sources.pins.pin import Pin, conda_pins, is_requirement, pip_pins
from mlrepromutate.sources.project import Project
from mlrepromutate.sources.requirements import (
    RequirementsFile,
    is_conda_list,
    lines_with_includes,
    parse_requirements,
)

_NAME = re.compile(
    r"(?i)(?:requirements?[^/]*(?:/[^/]+)?|(?<![a-z])(?:reqs|constraints)(?:[-_.][^/]*)?(?:/[^/]+)?)"
    r"\.(?:txt|in|pip)$"
)
_LOCK_NAME = re.compile(r"(?i)[-_.]lock(?:ed)?[-_.][^/]*$")
_GENERATED = re.compile(
    r"(?i)(?:\s*#.*\n){0,5}?\s*#.*(?:auto-?generated|automatically generated|@generated"
    r"|generated (?:by|with|from) `?(?:pip-compile|pip-tools|uv|rye|pdm|poetry|pipenv|conda-lock|hatch))"
)


def is_generated(text: str) -> bool:
    """By the comments with which lock tools start their files."""
    return _GENERATED.match(text[:2000].replace("\r", "\n")) is not None


class PipFiles:
    def __init__(self, project: Project, paths: list[str], manifests: list[str]) -> None:
        """`paths` may be requirements files; `manifests` are, whatever their names."""
        self._project, self._own = project, set(project.all_files)
        self._read = cache(self._parse)
        by_name = [path for path in paths if _NAME.search(path) and not _LOCK_NAME.search(path)]
        self._trees: dict[str, list[RequirementsFile]] = {}
        for path in map(self._real, [*manifests, *by_name]):
            if self._read(path):
                files = {file.document.path: file for file, _ in lines_with_includes(path, self._read)}
                self._trees[path] = list(files.values())

    def pins(self) -> Iterator[Pin]:
        holders: dict[str, list[str]] = {}
        for top, files in self._trees.items():
            for file in files:
                holders.setdefault(file.document.path, []).append(top)
        for path, tops in holders.items():
            if self._is_searched(path) and (pinning := self._read(path)):
                outer = min(tops, key=lambda top: self._rank(top, path))
                edits = self._without_hashes([file for top in tops for file in self._trees[top]])
                yield from (
                    replace(pin, outer_file=outer, further_edits=edits) for pin in self._pins_of(pinning)
                )

    def _parse(self, path: str) -> RequirementsFile | None:
        path = self._real(path)
        if path not in self._own:
            return None
        document = self._project.read(path, coding_line=True, quietly=not self._is_searched(path))
        if document is None or (is_generated(document.text) and not self._is_named(path)):
            return None
        return parse_requirements(document)

    def _real(self, path: str) -> str:
        """A link inside the project stands for its target."""
        real, root = Path(os.path.realpath(self._project.root / path.replace("\0", ""))), self._project.root
        return real.relative_to(root).as_posix() if real.is_relative_to(root) else path

    def _is_named(self, path: str) -> bool:
        return path in map(self._real, self._project.options.requirements_file)

    def _is_searched(self, path: str) -> bool:
        return not self._project.named or self._is_named(path)

    def _rank(self, top: str, path: str) -> tuple[bool, bool, int, int, str]:
        """Lowest for the file that best describes the environment in which `path` is used."""
        is_main_and_named = self._is_named(top) and PurePosixPath(top).name == "requirements.txt"
        is_chosen = is_main_and_named or (self._is_named(top) and top != path)
        is_for_docs = top != path and re.search(r"(?<![a-z])docs?(?![a-z])", top) is not None
        return not is_chosen, is_for_docs, -len(self._trees[top]), top.count("/"), top

    def _pins_of(self, file: RequirementsFile) -> Iterator[Pin]:
        document, is_conda = file.document, is_conda_list(file.document)
        for line in file.lines:
            text, end = line.requirement, line.start + len(line.requirement)
            if is_conda:
                yield from conda_pins(document, line.start, end)
            elif pins := list(pip_pins(document, line.start, end, text)):
                yield from pins
            elif "==" in text.partition(";")[0] and "/" not in text and not is_requirement(text):
                problem = f"line {document.line_at(line.start)} is not a requirement that pip accepts"
                self._project.skip(document.path, f"{problem}; the other lines were read")

    @staticmethod
    def _without_hashes(files: list[RequirementsFile]) -> tuple[Edit, ...]:
        """One hash anywhere makes pip refuse every requirement that is not pinned."""
        options = ((file, option) for file in files for option in file.options("--hash", "--require-hashes"))
        return tuple(sorted({file.document.edit(option.start, option.end, "") for file, option in options}))
