"""Makes imports load the mutant: from the sandbox, and never from bytecode that is older than the edit."""

from __future__ import annotations

import os
import sys

from .context import Context

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

# importlib.machinery, without importing importlib.
machinery = sys.modules["_frozen_importlib_external"]


class Finder:
    """Asks the other finders, then moves what they found in the project to the sandbox."""

    def __init__(self, context: Context) -> None:
        self._context = context

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        others = sys.meta_path[sys.meta_path.index(self) + 1 :] if self in sys.meta_path else []
        for finder in others:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                self._redirect(spec)
                return spec
        return None

    def _redirect(self, spec: Any) -> None:
        moved = self._context.redirected(spec.origin) if spec.has_location else spec.origin
        if moved != spec.origin and os.path.exists(moved):
            spec.origin, spec.cached = moved, None
            if hasattr(spec.loader, "path"):
                spec.loader.path = moved
        if type(spec.submodule_search_locations) is list:
            spec.submodule_search_locations[:] = map(
                self._context.redirected, spec.submodule_search_locations
            )


def install(context: Context, _settings: None) -> None:
    def is_uncached(path: str) -> bool:
        is_edited = os.path.basename(path) in context.target_names and context.own(path) in context.edited
        return is_edited or context.rewrites(path)

    _redirect_imports(context)
    _adapt_imports(context)
    _bypass_bytecode(context, is_uncached)
    _hand_over_bytecode(context)
    context.after_import(
        "_pytest.assertion.rewrite", lambda module: _bypass_pytest_bytecode(module, is_uncached)
    )


def _adapt_imports(context: Context) -> None:
    """Adapts modules as they load. A finder would not do, since pytest and Comet put theirs first."""
    bootstrap: Any = sys.modules["_frozen_importlib"]
    find_spec = bootstrap._find_spec

    def find_and_adapt(name: str, *rest: Any) -> Any:
        spec = find_spec(name, *rest)
        # A finder may itself ask importlib for the module.
        is_new = spec is not None and not hasattr(spec, "mlrepromutate_adapts")
        if is_new and name in context.adapters and spec.has_location:
            spec.mlrepromutate_adapts = True
            _after_loading(spec, context.adapters[name])
        return spec

    bootstrap._find_spec = find_and_adapt


def _after_loading(spec: Any, adapters: list[Callable[[Any], None]]) -> None:
    loader, load = spec.loader, spec.loader.exec_module

    def exec_module(module: Any) -> None:
        # Some loaders serve many modules.
        if getattr(module, "__spec__", None) is not spec:
            load(module)
            return
        vars(loader).pop("exec_module", None)
        load(module)
        # An adapter that is added meanwhile is called at once, and must not be called here again.
        for adapt in list(adapters):
            try:  # noqa: SIM105 (contextlib may not be loaded)
                adapt(module)
            except AttributeError:
                pass  # It is another module of that name, or a version that is built otherwise.

    loader.exec_module = exec_module


def _redirect_imports(context: Context) -> None:
    def folder_finder(entry: str) -> Any:
        moved = context.redirected(entry)
        if moved == entry or not os.path.isdir(moved):
            raise ImportError(entry)
        return machinery.FileFinder(moved, *machinery._get_supported_file_loaders())

    if context.root != context.project:
        sys.path[:] = map(context.redirected, sys.path)
        sys.path_hooks.insert(0, folder_finder)
        sys.path_importer_cache.clear()
    sys.meta_path.insert(0, Finder(context))


def _bypass_bytecode(context: Context, is_uncached: Callable[[str], bool]) -> None:
    get_code = machinery.SourceFileLoader.get_code

    def get_current_code(loader: Any, name: str) -> Any:
        asked = loader.get_filename(name)
        path = context.redirected(asked)
        if (path != asked and os.path.exists(path)) or is_uncached(path):
            return loader.source_to_code(loader.get_data(path), path)
        return get_code(loader, name)

    machinery.SourceFileLoader.get_code = get_current_code


def _hand_over_bytecode(context: Context) -> None:
    """Keeps libraries' bytecode for the tool to store after the run, or each run would compile torch anew."""
    set_data = machinery.SourceFileLoader.set_data

    def set_data_twice(loader: Any, path: str, data: bytes, **mode: Any) -> None:
        set_data(loader, path, data, **mode)
        is_installed = "/site-packages/" in path or "/dist-packages/" in path
        if is_installed or path.startswith(f"{sys.base_prefix}/lib/python"):
            set_data(loader, f"{context.folder}/bytecode{context.real(path)}", data, **mode)

    machinery.SourceFileLoader.set_data = set_data_twice


def _bypass_pytest_bytecode(rewrite: Any, is_uncached: Callable[[str], bool]) -> None:
    """pytest compiles test modules itself, and keeps a cache of its own."""
    if not (hasattr(rewrite, "_read_pyc") and hasattr(rewrite, "_write_pyc")):
        return
    read, write = rewrite._read_pyc, rewrite._write_pyc
    rewrite._read_pyc = lambda source, *rest: None if is_uncached(str(source)) else read(source, *rest)
    rewrite._write_pyc = lambda state, code, *rest: is_uncached(code.co_filename) or write(state, code, *rest)
