"""What a resolver must be told for one manifest, and which manifests it cannot take."""

import os
import re
import tomllib
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from mlrepromutate.execution.resolving.resolution import Unresolvable, UnsupportedManifest
from mlrepromutate.sources.decoding import decode
from mlrepromutate.sources.document import Document
from mlrepromutate.sources.requirements import (
    RequirementLine,
    RequirementsFile,
    is_conda_list,
    lines_with_includes,
    parse_requirements,
)

_VARIABLE = re.compile(r"\$\{([A-Z0-9_]+)\}")
_PATH = re.compile(r"(?:[\w.\[\], -]+@\s*)?(file:[^\s\[#;]*|[./][^\[#;]*|[\w.-]+/[^\[#;]*)")
_INSTEAD = "and name that with --requirements-file, or use --dependency-mode manifest"


@dataclass
class Request:
    """`arguments` name the manifest, which the resolver reads by itself."""

    arguments: list[str]
    further_requirements: list[str] = field(default_factory=list)
    options: list[tuple[str, str]] = field(default_factory=list)
    hashes: dict[str, tuple[str, ...]] = field(default_factory=dict)
    # Local folders to install whose own requirements the manifest already lists.
    projects: list[Path] = field(default_factory=list)


def request_for(root: Path, manifest: str) -> Request:
    file = root / manifest
    if file.suffix in (".yml", ".yaml") or is_conda_list(_read(root, manifest)):
        raise _unsupported(manifest, "a conda file", "list its packages in a pip requirements file")
    if file.name == "Pipfile":
        raise _unsupported(manifest, "a Pipfile", "write a requirements file with `pipenv requirements`")
    if file.name == "pyproject.toml":
        return _pyproject_request(root, manifest)
    if file.name in ("setup.py", "setup.cfg"):
        if not any(file.with_name(name).is_file() for name in ("setup.py", "pyproject.toml")):
            raise _unsupported(
                manifest, "not installable by itself", "list its packages in a requirements file"
            )
        return Request([f"./{manifest}", "--all-extras"], projects=[file.parent])
    return _requirements_request(root, manifest)


def local_path(root: Path, requirement: str) -> Path | None:
    """The file or folder that a requirement such as `./lib[extra]` or `lib @ file:///...` names."""
    found = _PATH.match(requirement)
    if found is None:
        return None
    path = found[1].strip()
    return (root / (url2pathname(urlsplit(path).path) if path.startswith("file:") else path)).resolve()


def _pyproject_request(root: Path, manifest: str) -> Request:
    try:
        pyproject = tomllib.loads(_read(root, manifest).text)
    except tomllib.TOMLDecodeError as error:
        raise Unresolvable(f"{manifest} is not valid TOML: {error}") from None
    tools = pyproject.get("tool", {})
    if {"dependencies", "dev-dependencies", "group"} & tools.get("poetry", {}).keys():
        raise _unsupported(manifest, "a Poetry project", "write a requirements file with `poetry export`")
    groups = [
        *pyproject.get("dependency-groups", {}).values(),
        tools.get("uv", {}).get("dev-dependencies", []),
    ]
    listed = [entry for group in groups for entry in group if isinstance(entry, str)]
    folder = (root / manifest).parent
    is_package = "build-system" in pyproject or (folder / "setup.py").is_file()
    own_name = canonicalize_name(pyproject.get("project", {}).get("name", ""))
    others = [entry for entry in listed if _name_of(entry) != own_name]
    arguments = [f"./{manifest}", "--all-extras"] if is_package or "project" in pyproject else []
    return Request(arguments, others, projects=[folder] if is_package else [])


def _requirements_request(root: Path, manifest: str) -> Request:
    request = Request([f"./{manifest}"])
    read = cache(lambda path: parse_requirements(_read(root, path)))
    for file, line in lines_with_includes(manifest, read):
        # pip ignores an index option that stands on a requirement's own line.
        for option in () if line.requirement else line.options:
            value = _VARIABLE.sub(lambda found: os.environ.get(found[1]) or found[0], option.value)
            beside = Path(file.document.path).parent / value
            is_beside = option.name == "--find-links" and os.path.exists(root / beside)
            request.options.append((option.name, str(beside) if is_beside else value))
        _refuse_outside_folders(root, file, line)
        if hashes := tuple(option.value for option in line.options if option.name == "--hash"):
            with suppress(InvalidRequirement):
                pin = Requirement(line.requirement)
                if pin.marker is None or pin.marker.evaluate():
                    request.hashes[f"{canonicalize_name(pin.name)}{pin.specifier}"] = hashes
    return request


def _refuse_outside_folders(root: Path, file: RequirementsFile, line: RequirementLine) -> None:
    """Building a folder writes into it, and only the sandbox may be written to."""
    editable = [option.value for option in line.options if option.name == "--editable"]
    for requirement in (line.requirement, *editable):
        path = local_path(root, requirement)
        if path is not None and not path.is_relative_to(root) and not path.is_file():
            raise UnsupportedManifest(
                f"{file.document.path} installs {requirement}, a folder that is not part of the sandbox; "
                "name it by a relative path inside the project, or name a wheel built from it"
            )


def _name_of(requirement: str) -> str | None:
    with suppress(InvalidRequirement):
        return canonicalize_name(Requirement(requirement).name)
    return None


def _read(root: Path, path: str) -> Document:
    try:
        return decode(path, (root / path).read_bytes(), coding_line=True)
    except OSError as error:
        raise Unresolvable(f"{path} cannot be read: {error.strerror}") from None
    except ValueError as error:
        raise Unresolvable(f"{path} cannot be read: {error}") from None


def _unsupported(manifest: str, kind: str, remedy: str) -> UnsupportedManifest:
    return UnsupportedManifest(
        f"resolved mode cannot resolve {manifest}, which is {kind}; {remedy} {_INSTEAD}"
    )
