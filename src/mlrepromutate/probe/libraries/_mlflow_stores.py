"""Stores that take the place of an MLflow server: they write to a local store, and read from both."""

from __future__ import annotations

import inspect
import os
import zlib
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

_READING = ("get_", "search_", "list_", "batch_get_", "_load_")
# By default, MLflow tries a server that is not there for four minutes.
_ONE_TRY = {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0", "MLFLOW_HTTP_REQUEST_TIMEOUT": "20"}


def local_store(store_at: Callable[[str], Any], root: str) -> Any:
    """The local store is in the project's folder, so that its metrics are read as results."""
    try:
        return store_at("sqlite:///" + os.path.join(root, "mlflow-offline.db"))
    except Exception:
        # mlflow-skinny comes without SQLAlchemy, or finds a release of it that does not fit.
        return store_at("file://" + os.path.join(root, "mlruns-offline"))


class Server:
    """The user's real store. Only this class touches it, and only to read."""

    def __init__(self, connect: Callable[[], Any], exists: bool) -> None:
        self._connect = connect
        self.is_away = not exists
        self._has_answered = False

    def read(self, method: str, *arguments: Any, **named: Any) -> Any:
        return getattr(self._connect(), method)(*arguments, **named)

    def look_up(self, method: str, *arguments: Any, **named: Any) -> Any:
        """None where the server lacks it or is away. A program that only logs then runs without a server."""
        if self.is_away:
            return None
        try:
            with _variables({} if self._has_answered else _ONE_TRY):
                found = self.read(method, *arguments, **named)
        except Exception as error:
            if self._has_answered and not _is_missing(error):
                raise
            self.is_away, found = not _is_missing(error), None
        self._has_answered = not self.is_away
        return found


class _StandIn:
    def __init__(self, local: Any, server: Server) -> None:
        self._local, self._server = local, server

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._local, name)
        if not callable(found):
            return found
        return partial(self._read if name.startswith(_READING) else self._write, name)

    def _read(self, method: str, /, *arguments: Any, **named: Any) -> Any:
        if method.startswith(("search_", "list_")):
            return self._search(method, arguments, named)
        try:
            found = getattr(self._local, method)(*arguments, **named)
        except Exception as error:
            if self._server.is_away or not _is_missing(error):
                raise
            return self._server.read(method, *arguments, **named)
        return found or self._server.look_up(method, *arguments, **named) or found

    def _search(self, method: str, arguments: tuple[Any, ...], named: dict[str, Any]) -> Any:
        theirs = self._server.look_up(method, *arguments, **named)
        if theirs is not None and named.get("page_token"):
            return theirs
        ours = getattr(self._local, method)(*arguments, **named)
        if theirs is None:
            return ours
        theirs[:] = self._merged(method, list(ours), list(theirs), named)
        return theirs

    def _merged(self, method: str, ours: list[Any], theirs: list[Any], named: dict[str, Any]) -> list[Any]:
        raise NotImplementedError

    def _write(self, method: str, /, *arguments: Any, **named: Any) -> Any:
        raise NotImplementedError


class StandInTracking(_StandIn):
    """An experiment or run of the server's gets a local twin when the program first writes to it."""

    def __init__(self, local: Any, server: Server) -> None:
        super().__init__(local, server)
        self._twins: dict[str, str] = {}

    def create_experiment(self, name: str, artifact_location: Any = None, tags: Any = None) -> str:
        # Far above the server's ids, which count up from 0.
        experiment_id = str(10**9 + zlib.crc32(name.encode()) % 10**9)
        self._add_experiment(experiment_id, name)
        for tag in tags or ():
            self._local.set_experiment_tag(experiment_id, tag)
        return experiment_id

    def _write(self, method: str, /, *arguments: Any, **named: Any) -> Any:
        write = getattr(self._local, method)
        call = inspect.signature(write).bind(*arguments, **named)
        given = call.arguments
        if given.get("experiment_id") is not None:
            self._copy_experiment(str(given["experiment_id"]))
        if given.get("run_id"):
            given["run_id"] = self._local_run(given["run_id"])
        if self._is_servers_model(given.get("model_id")):
            return None
        for metric in [given.get("metric"), *(given.get("metrics") or ())]:
            if metric is not None and self._is_servers_model(getattr(metric, "model_id", None)):
                metric._model_id = None
        return write(*call.args, **call.kwargs)

    def _is_servers_model(self, model_id: str | None) -> bool:
        return model_id is not None and not _has(self._local.get_logged_model, model_id)

    def _merged(self, method: str, ours: list[Any], theirs: list[Any], named: dict[str, Any]) -> list[Any]:
        if method == "search_experiments":
            known = {experiment.experiment_id for experiment in theirs}
            ours = [experiment for experiment in ours if experiment.experiment_id not in known]
        if method == "search_runs" and ours:
            sort = import_module("mlflow.utils.search_utils").SearchUtils.sort
            runs: list[Any] = sort(ours + theirs, named.get("order_by"))
            return runs[: named.get("max_results")]
        return ours + theirs

    def _copy_experiment(self, experiment_id: str) -> None:
        if not _has(self._local.get_experiment, experiment_id):
            theirs = self._server.look_up("get_experiment", experiment_id)
            self._add_experiment(experiment_id, theirs.name if theirs else f"experiment {experiment_id}")

    def _add_experiment(self, experiment_id: str, name: str) -> None:
        """The stores' own `create_experiment` would choose the id."""
        if hasattr(self._local, "_create_experiment_with_id"):
            self._local._create_experiment_with_id(name, experiment_id, None, None)
            return
        update = "UPDATE experiments SET experiment_id = :wanted WHERE experiment_id = :chosen"
        ids = {"chosen": int(self._local.create_experiment(name)), "wanted": int(experiment_id)}
        with self._local.engine.begin() as connection:
            connection.execute(import_module("sqlalchemy").text(update), ids)

    def _local_run(self, run_id: str) -> str:
        if run_id not in self._twins:
            if _has(self._local.get_run, run_id):
                self._twins[run_id] = run_id
            else:
                theirs = self._server.read("get_run", run_id).info
                self._copy_experiment(theirs.experiment_id)
                twin = self._local.create_run(
                    theirs.experiment_id, theirs.user_id, theirs.start_time, [], theirs.run_name
                )
                self._twins[run_id] = twin.info.run_id
        return self._twins[run_id]


class StandInRegistry(_StandIn):
    """A registered model is copied, with its versions and aliases, when the program first changes it."""

    def _write(self, method: str, /, *arguments: Any, **named: Any) -> Any:
        name = arguments[0] if arguments else named.get("name")
        if isinstance(name, str) and not _has(self._local.get_registered_model, name):
            self._copy_model(name)
        return getattr(self._local, method)(*arguments, **named)

    def _read(self, method: str, /, *arguments: Any, **named: Any) -> Any:
        if method.startswith(("search_", "list_")):
            return self._search(method, arguments, named)
        name = arguments[0] if arguments else named.get("name")
        if _has(self._local.get_registered_model, name):
            return getattr(self._local, method)(*arguments, **named)
        if self._server.look_up("get_registered_model", name) is None:
            # This raises MLflow's own error for a model that does not exist.
            return getattr(self._local, method)(*arguments, **named)
        return self._server.read(method, *arguments, **named)

    def _merged(self, method: str, ours: list[Any], theirs: list[Any], named: dict[str, Any]) -> list[Any]:
        return ours + [model for model in theirs if not _has(self._local.get_registered_model, model.name)]

    def _copy_model(self, name: str) -> None:
        model = self._server.look_up("get_registered_model", name)
        if model is None:
            return
        self._local.create_registered_model(name, _tags(model), model.description)
        quoted = f'"{name}"' if "'" in name else f"'{name}'"
        found = self._server.read("search_model_versions", f"name = {quoted}", max_results=10_000)
        versions = {int(version.version): version for version in found}
        for number in range(1, max(versions, default=0) + 1):
            if number in versions:
                self._copy_version(versions[number])
            else:
                # The store counts versions itself, so a gap has to be made by deleting one.
                self._local.create_model_version(name, "deleted")
                self._local.delete_model_version(name, number)
        for alias, number in (model.aliases or {}).items():
            self._local.set_registered_model_alias(name, alias, number)

    def _copy_version(self, version: Any) -> None:
        source = version.source
        if source.startswith("models:"):
            source = self._server.read("get_model_version_download_uri", version.name, version.version)
        self._local.create_model_version(
            version.name, source, version.run_id, _tags(version), description=version.description
        )
        if version.current_stage not in (None, "None"):
            self._local.transition_model_version_stage(
                version.name, version.version, version.current_stage, False
            )


def _tags(entity: Any) -> list[Any]:
    tag = import_module("mlflow.entities.model_registry").ModelVersionTag
    # `tags` leaves out those that mark a prompt.
    return [tag(key, value) for key, value in entity._tags.items()]


def _has(get: Callable[[Any], Any], key: Any) -> bool:
    try:
        return get(key) is not None
    except Exception as error:
        if _is_missing(error):
            return False
        raise


def _is_missing(error: Exception) -> bool:
    return getattr(error, "error_code", None) == "RESOURCE_DOES_NOT_EXIST"


@contextmanager
def _variables(values: dict[str, str]) -> Iterator[None]:
    added = [name for name in values if name not in os.environ]
    os.environ.update({name: values[name] for name in added})
    try:
        yield
    finally:
        for name in added:
            os.environ.pop(name, None)
