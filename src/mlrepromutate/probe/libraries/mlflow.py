"""A server, or a store outside the project, is only read. What a run logs goes to a store of its own."""

from __future__ import annotations

import os
import tempfile
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urlparse

from ..context import inside
from ._library import Library
from ._mlflow_stores import Server, StandInRegistry, StandInTracking, local_store
from ._patching import skip, wrap
from ._requests import refuse_changes

if TYPE_CHECKING:
    from ..context import Context


def stop_uploads(context: Context) -> None:
    refuse_changes(
        context,
        "MLflow's server",
        r"/api/\d\.\d/(mlflow|unity-catalog|dbfs|fs/files)|/dbfs/",
        reading=r"search|[gG]et|list|credentials",
    )
    context.after_import(
        "mlflow.tracking._tracking_service.registry",
        lambda module: _adapt_stores(context, module.TrackingStoreRegistry, StandInTracking),
    )
    context.after_import(
        "mlflow.tracking._model_registry.registry",
        lambda module: _adapt_stores(context, module.ModelRegistryStoreRegistry, StandInRegistry),
    )
    context.after_import(
        "mlflow.store.artifact.artifact_repository_registry",
        lambda module: wrap(
            module.ArtifactRepositoryRegistry, "get_artifact_repository", partial(_artifacts, context, module)
        ),
    )


def _adapt_stores(context: Context, registry_class: Any, stand_in: Any) -> None:
    @lru_cache(maxsize=None)
    def get_store(original: Any, registry: Any, address: str, *rest: Any) -> Any:
        def store_at(other: str) -> Any:
            return original(registry, other, *(other if value == address else value for value in rest))

        path = _local_path(address)
        own_path = path and _own_path(context, path)
        if own_path:
            prefix = "sqlite:///" if address.startswith("sqlite") else "file://"
            return store_at(address if own_path == path else prefix + own_path)
        server = Server(partial(store_at, address), exists=path is None or os.path.exists(path))
        return stand_in(local_store(store_at, context.root), server)

    wrap(registry_class, "_get_store_with_resolved_uri", get_store)


def _artifacts(
    context: Context, module: Any, original: Any, registry: Any, *arguments: Any, **named: Any
) -> Any:
    repository = original(registry, *arguments, **named)
    address = repository.artifact_uri
    # These look up another address, and then come here again.
    if address.startswith(("runs:", "models:")):
        return repository
    path = _local_path(address)
    own_path = path and _own_path(context, path)
    if own_path:
        return repository if own_path == path else module.LocalArtifactRepository(own_path)
    parts = urlparse(address)
    folder = os.path.join(
        tempfile.gettempdir(), "mlflow-artifacts", parts.hostname or "", parts.path.strip("/")
    )
    _write_to(repository, module.LocalArtifactRepository(folder), folder)
    return repository


def _write_to(repository: Any, local: Any, folder: str) -> None:
    """Make a remote repository of artifacts write to a local one, and look there first when it reads."""

    def read(original: Any, *arguments: Any, **named: Any) -> Any:
        path = arguments[0] if arguments else named.get("artifact_path", named.get("path"))
        is_local = os.path.exists(os.path.join(folder, path or ""))
        return (getattr(local, original.__name__) if is_local else original)(*arguments, **named)

    for name in dir(local):
        if name.startswith(("log_", "upload_")):
            setattr(repository, name, getattr(local, name))
    skip(repository, "delete_artifacts")
    wrap(repository, "list_artifacts", read)
    wrap(repository, "download_artifacts", read)


def _local_path(address: str) -> str | None:
    """The file or folder that an address of MLflow's names, or None for a server."""
    parts = urlparse(address)
    if parts.scheme.startswith("sqlite"):
        return os.path.abspath(address.partition(":///")[2].partition("?")[0])
    if parts.scheme == "file":
        return os.path.abspath(unquote(parts.path))
    is_server = parts.scheme or address in ("databricks", "databricks-uc", "uc")
    return None if is_server else os.path.abspath(address)


def _own_path(context: Context, path: str) -> str | None:
    """Where this run writes a path in the project or in its temporary folder. None for any other path."""
    moved = context.redirected(path)
    folders = (context.root, os.path.realpath(tempfile.gettempdir()))
    is_own = any(inside(context.real(moved), folder) is not None for folder in folders)
    return moved if is_own else None


LIBRARY = Library("MLflow", offline_variables={"MLFLOW_DISABLE_TELEMETRY": "true"}, stop_uploads=stop_uploads)
