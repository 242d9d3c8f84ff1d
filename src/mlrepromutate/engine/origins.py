"""Where a run's packages came from, if not from the package index.

The index may have a stranger's package of the same name, so a workflow must install these from their origin.
An origin is one of the following. It holds no password, and no path that exists on one machine only.

    git+https://example.org/lib@COMMIT     a repository or an archive, as pip takes it
    ./wheels/lib.whl, -e .                 a path in the project's repository, relative to the project
    conda:conda-forge::numpy=2.1.0         a package of conda's, with its channel
    unknown                                a path outside the repository
"""

import json
import os
import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

from packaging.utils import canonicalize_name

from mlrepromutate.sources.git import git_output, repository_top

CONDA, EDITABLE, UNKNOWN = "conda:", "-e ", "unknown"
_IMPORT = re.compile(rb"^\s*(?:from|import)\s+(\w+)", re.MULTILINE)


def package_origins(
    site_folders: Iterable[str], imported: Collection[str], root: Path, sources: Iterable[str]
) -> dict[str, str]:
    """`imported` are the names of installed packages, and `sources` the project's files that ran."""
    installed = {
        str(canonicalize_name(info.stem.partition("-")[0])): info
        for folder in sorted(site_folders)
        for info in sorted(Path(folder).glob("*.*-info"))
    }
    needed = _with_requirements(imported, installed)
    named_in_code = _imported_by(root, sources)
    origins = _from_conda({name: installed[name] for name in imported if name in installed})
    for name, info in installed.items():
        # conda's packages name the folder in which they were built.
        if name in origins or _text(info, "INSTALLER").strip() == "conda":
            continue
        with suppress(ValueError, KeyError):
            direct = json.loads(_text(info, "direct_url.json"))
            origin = _origin(direct, root)
            # The files of an editable package lie elsewhere, so a run does not count it as imported.
            modules = {name.replace("-", "_"), *_text(info, "top_level.txt").split()}
            is_used = _is_editable(direct) and (origin.startswith(EDITABLE) or modules & named_in_code)
            if name != "mlrepromutate" and (name in needed or is_used):
                origins[name] = origin
    return dict(sorted(origins.items()))


def _origin(direct: dict[str, Any], root: Path) -> str:
    """`direct` is the content of direct_url.json, which installers write as PEP 610 says."""
    url = direct["url"]
    if vcs := direct.get("vcs_info"):
        return _repository_address(vcs["vcs"], url, vcs["commit_id"], direct.get("subdirectory"))
    if not url.startswith("file:"):
        return _without_login(url)
    path = Path(url2pathname(urlsplit(url).path), direct.get("subdirectory") or "").resolve()
    top = repository_top(root)
    if path.is_dir() and (clone := _origin_of_clone(path, top)):
        return clone
    if not path.is_relative_to(top):
        return UNKNOWN
    relative = Path(os.path.relpath(path, root)).as_posix()
    return (EDITABLE if _is_editable(direct) else "") + (relative if relative[0] == "." else f"./{relative}")


def _origin_of_clone(folder: Path, top: Path) -> str | None:
    """For a folder in a git repository of its own, such as `pip install -e git+...` makes."""
    own_top = repository_top(folder)
    is_submodule = (git_output(folder, "rev-parse", "--show-superproject-working-tree") or "").strip()
    remote, commit = (
        git_output(folder, "remote", "get-url", "origin"),
        git_output(folder, "rev-parse", "HEAD"),
    )
    if own_top == top or is_submodule or not (remote and commit):
        return None
    url = re.sub(r"^([\w.-]+@[\w.-]+):", r"ssh://\1/", remote.strip())
    if "://" not in url:
        return None
    inner = None if folder == own_top else folder.relative_to(own_top).as_posix()
    return _repository_address("git", url, commit.strip(), inner)


def _repository_address(system: str, url: str, commit: str, folder: str | None) -> str:
    return f"{system}+{_without_login(url)}@{commit}" + (f"#subdirectory={folder}" if folder else "")


def _without_login(url: str) -> str:
    """`git@` is no secret, and pip fills in `${TOKEN}` from the environment."""
    return re.sub(r"://(?!git@|[^/@]*\$\{\w+\}@)[^/@]*@", "://", url.partition("?")[0])


def _is_editable(direct: dict[str, Any]) -> bool:
    return bool(direct.get("dir_info", {}).get("editable"))


def _from_conda(installed: dict[str, Path]) -> dict[str, str]:
    """conda may know a package by another name, such as pytorch for torch. Its records list the files."""
    origins = {}
    for prefix in {info.parents[3] for info in installed.values() if len(info.parents) > 3}:
        for file in prefix.glob("conda-meta/*.json"):
            with suppress(OSError, ValueError, KeyError):
                content = file.read_bytes()
                for name in (name for name, info in installed.items() if f"/{info.name}".encode() in content):
                    record = json.loads(content)
                    origins[name] = f"{CONDA}{_channel(record)}::{record['name']}={record['version']}"
    return origins


def _channel(record: dict[str, Any]) -> str:
    address = re.sub(r"/t/[^/]+|/(noarch|(linux|osx|win)-\w+)/?$", "", _without_login(record["channel"]))
    if "pkgs/main" in address:
        return "defaults"
    return address.removeprefix("https://conda.anaconda.org/")


def _with_requirements(names: Iterable[str], installed: dict[str, Path]) -> set[str]:
    found, waiting = set[str](), list(names)
    while waiting:
        name = waiting.pop()
        if name in installed and name not in found:
            found.add(name)
            required = re.findall(
                r"(?m)^Requires-Dist: *([\w.-]+)(?!.*\bextra *==)", _text(installed[name], "METADATA")
            )
            waiting += map(canonicalize_name, required)
    return found


def _imported_by(root: Path, sources: Iterable[str]) -> set[str]:
    names: set[str] = set()
    for path in sources:
        with suppress(OSError):
            if path.endswith(".py"):
                names.update(name.decode() for name in _IMPORT.findall((root / path).read_bytes()))
    return names


def _text(info: Path, name: str) -> str:
    with suppress(OSError):
        return (info / name).read_text("utf-8", "replace")
    return ""
