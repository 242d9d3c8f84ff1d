"""Every experiment is an offline one. `comet_ml.API` still reads from the server."""

from __future__ import annotations

import inspect
from typing import TYPE_CHECKING, Any

from ._library import Library
from ._patching import change_arguments, skip, wrap
from ._requests import refuse_changes

if TYPE_CHECKING:
    from ..context import Context


def stop_uploads(context: Context) -> None:
    refuse_changes(
        context, "Comet", r"/api/rest/v2/write/|/clientlib/(logger|batch|asset|rest/v2/write)|/optimizer/"
    )
    context.after_import("comet_ml", _adapt)


def _adapt(comet: Any) -> None:
    offline_parameters = inspect.signature(comet.OfflineExperiment.__init__).parameters

    def new_experiment(kind: type[Any], *arguments: Any, **named: Any) -> Any:
        call = inspect.signature(kind.__init__).bind(None, *arguments, **named).arguments
        given = {name: value for name, value in {**call, **named}.items() if name in offline_parameters}
        for name in ("self", "kwargs", "api_key"):
            given.pop(name, None)
        return comet.OfflineExperiment(**given)

    def get_artifact(_original: Any, experiment: Any, artifact_name: str, *rest: Any, **named: Any) -> Any:
        named = {**dict(zip(("workspace", "version_or_alias"), rest)), **named}
        api = comet.API()
        workspace, _, name = artifact_name.rpartition("/")
        workspace = named.get("workspace") or workspace or experiment.workspace or api.get_default_workspace()
        name, _, version = name.partition(":")
        return api.get_artifact(
            workspace=workspace,
            artifact_name=name,
            version_or_alias=named.get("version_or_alias") or version or None,
        )

    # An experiment would ask the metadata services of three clouds where it runs.
    skip(comet.OfflineExperiment, "_log_cloud_details")
    # ExistingExperiment inherits this.
    comet.Experiment.__new__ = staticmethod(new_experiment)
    skip(comet.OfflineExperiment, "log_artifact", "send_notification", "create_symlink")
    wrap(comet.OfflineExperiment, "get_artifact", get_artifact)
    change_arguments(comet, "start", lambda call: call.update(online=False))


LIBRARY = Library(
    "Comet",
    offline_variables={"COMET_START_ONLINE": "0", "COMET_ERROR_TRACKING_ENABLE": "0"},
    stop_uploads=stop_uploads,
)
