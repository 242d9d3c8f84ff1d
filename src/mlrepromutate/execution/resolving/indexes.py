"""The user's pip configuration and a file's own options, put so that uv follows them as pip would."""

import ast
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from mlrepromutate.execution.resolving.resolution import Indexes

_SETTING = re.compile(r"^(global|install|:env:)\.([\w-]+)=(['\"].*['\"])\r?$", re.MULTILINE)
_WEAKEST_FIRST = ("global", "install", ":env:")
_TRUE = ("1", "true", "yes", "on", "y", "t")
_LISTS = {
    "--extra-index-url": "urls",
    "--find-links": "find_links",
    "--trusted-host": "trusted_hosts",
    "--no-binary": "no_binary",
    "--only-binary": "only_binary",
}
_UV_VARIABLES = {"cert": "SSL_CERT_FILE", "client-cert": "SSL_CLIENT_CERT", "proxy": "ALL_PROXY"}


def pip_settings(listed: str) -> dict[str, str]:
    """What `pip install` would go by, from the output of `pip config list`."""
    found = sorted(_SETTING.findall(listed), key=lambda setting: _WEAKEST_FIRST.index(setting[0]))
    return {name: value for _, name, quoted in found if (value := ast.literal_eval(quoted))}


def choose_indexes(settings: Mapping[str, str], file_options: Iterable[tuple[str, str]]) -> Indexes:
    indexes = Indexes(
        urls=(settings.get("index-url", ""),),
        no_index=settings.get("no-index", "").lower() in _TRUE,
        prereleases=settings.get("pre", "").lower() in _TRUE,
    )
    configured = [(name, value) for name in _LISTS for value in settings.get(name[2:], "").split()]
    for name, value in [*configured, *file_options]:
        indexes = _with_option(indexes, name, value)
    return indexes


def _with_option(indexes: Indexes, name: str, value: str) -> Indexes:
    if name == "--index-url":
        return replace(indexes, urls=(value,))  # As in pip, it also drops the extra indexes so far.
    if name == "--no-index":
        return replace(indexes, no_index=True)
    if name == "--pre":
        return replace(indexes, prereleases=True)
    if name in _LISTS:
        values = value.split(",") if name.endswith("-binary") else [value]
        longer = {_LISTS[name]: (*getattr(indexes, _LISTS[name]), *values)}
        return replace(indexes, **longer)  # type: ignore[arg-type]
    return indexes


def uv_arguments(indexes: Indexes, root: Path) -> list[str]:
    # pip only warns of a missing folder, where uv would stop.
    links = [os.path.expanduser(link) for link in indexes.find_links]
    return [
        *(["--no-index"] if indexes.no_index else []),
        *(["--prerelease=allow"] if indexes.prereleases else []),
        *(f"--find-links={link}" for link in links if "://" in link or (root / link).exists()),
        *(f"--allow-insecure-host={host}" for host in indexes.trusted_hosts),
    ]


def uv_variables(indexes: Indexes, settings: Mapping[str, str]) -> dict[str, str]:
    """Index URLs go here, since they may hold passwords and other users can see arguments."""
    main, *extra = indexes.urls
    variables = {variable: settings.get(name, "") for name, variable in _UV_VARIABLES.items()}
    # pip takes the best version of all indexes; uv would keep to the first that has the package.
    variables["UV_INDEX_STRATEGY"] = os.environ.get("UV_INDEX_STRATEGY", "unsafe-best-match")
    if not indexes.no_index:
        variables["UV_INDEX_URL"] = main
        variables["UV_EXTRA_INDEX_URL"] = " ".join(
            [*os.environ.get("UV_EXTRA_INDEX_URL", "").split(), *extra]
        )
    return {name: value for name, value in variables.items() if value}


def binary_options(indexes: Indexes) -> list[str]:
    """As lines of a requirements file, where uv takes them as pip does."""
    no_binary = [f"--no-binary {name}" for name in indexes.no_binary]
    return no_binary + [f"--only-binary {name}" for name in indexes.only_binary]
