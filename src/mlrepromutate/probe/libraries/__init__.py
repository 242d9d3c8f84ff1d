"""The table of libraries: all that the product knows of torch, MLflow and the rest.

Each library has one module here, named as the library is imported, which defines `LIBRARY`. To add a
library, add a module. A run loads an entry only when the program imports that library.
"""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping
    from typing import Any

    from ..context import Context
    from ._library import Library


def import_names() -> list[str]:
    files = os.listdir(os.path.dirname(__file__))
    return sorted(file[:-3] for file in files if file.endswith(".py") and not file.startswith("_"))


def entry(import_name: str) -> Library:
    library: Library = __import__(import_name, globals(), level=1).LIBRARY
    return library


def table() -> dict[str, Library]:
    """Every entry, by import name. This loads them all, so it is for the tool and not for a run."""
    return {name: entry(name) for name in import_names()}


def when_imported(context: Context, names: Iterable[str], use: Callable[[Library, Any], None]) -> None:
    """Call `use(entry, module)` once the program has imported one of the named libraries."""

    def watch(name: str) -> None:
        context.after_import(name, lambda module: use(entry(name), module))

    for name in names:
        watch(name)


def download_caches(environment: Mapping[str, str]) -> list[str]:
    """The folders in which libraries keep downloads, for a run with these variables. Most do not exist."""
    folders = (cache.folder(environment) for library in table().values() for cache in library.download_caches)
    return sorted({folder for folder in folders if folder})


def thread_variables() -> list[str]:
    return sorted({name for library in table().values() for name in library.thread_variables})
