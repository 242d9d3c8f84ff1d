"""Runs are offline, and sweeps run on this machine. Artifacts and `wandb.Api` still read from the server."""

from __future__ import annotations

import os
import re
import sys
from functools import partial
from traceback import walk_stack
from typing import TYPE_CHECKING, Any

from ._library import Library
from ._patching import answer, change_arguments, skip, wrap
from ._requests import UploadRefused, check_requests
from ._wandb_sweeps import run_sweeps_locally

if TYPE_CHECKING:
    from ..context import Context

_MUTATION = re.compile(r"(?:^|\\n|[\s\"}])mutation\s+(\w+)\s*[({]")
# What newer releases ask of their helper process, besides GraphQL.
_CHANGING_REQUESTS = (
    "upload_file_request", "mark_run_files_uploaded_request", "stop_run_request",
    "create_custom_chart_request", "run_queue_operation_request",
)  # fmt: skip

# The names of the artifacts that the program believes it has uploaded.
_not_uploaded: set[str] = set()


def stop_uploads(context: Context) -> None:
    check_requests(context, _check_request)
    context.after_import("wandb.sdk.lib.service.service_connection", _check_helper_process)
    context.after_import("wandb.sdk.wandb_init", lambda module: change_arguments(module, "init", _go_offline))
    context.after_import("wandb", _adapt_artifacts)
    context.after_import("wandb", run_sweeps_locally)
    context.after_import("wandb.apis.public", _skip_edits)
    context.after_import("wandb.cli.cli", lambda cli: skip(cli.sync, "callback"))


def _go_offline(call: dict[str, Any]) -> None:
    settings = call.get("settings")
    in_settings = settings.get("mode") if isinstance(settings, dict) else getattr(settings, "mode", None)
    is_disabled = "disabled" in (call.get("mode"), in_settings, os.environ.get("WANDB_MODE"))
    call["mode"] = "disabled" if is_disabled else "offline"


def _adapt_artifacts(wandb: Any) -> None:
    run_class = wandb.sdk.wandb_run.Run

    def log_artifact(original: Any, *arguments: Any, **named: Any) -> Any:
        artifact = original(*arguments, **named)
        _not_uploaded.add(artifact.name.partition(":")[0])
        return artifact

    wrap(run_class, "_log_artifact", log_artifact)
    answer(run_class, "use_artifact", partial(_use_artifact, wandb))
    answer(run_class, "use_model", partial(_use_model, wandb))
    answer(run_class, "link_artifact", lambda call: call["artifact"])
    skip(run_class, "link_model")
    answer(wandb.Artifact, "wait", lambda call: call["self"])
    answer(wandb.Artifact, "link", lambda call: call["self"])
    skip(wandb.Artifact, "_update", "delete", "unlink")


def _use_artifact(wandb: Any, call: dict[str, Any]) -> Any:
    """An offline run has no artifacts, so the public API fetches it. That records no use."""
    run, name = call["self"], call["artifact_or_name"]
    if not isinstance(name, str):
        return name
    collection, _, version = name.rpartition("/")[2].partition(":")
    # The server would answer with the artifact of an earlier training.
    if collection in _not_uploaded and not re.fullmatch(r"v\d+", version):
        raise UploadRefused(f"reads the artifact {name} back from W&B after it has logged it")
    place = {"entity": run.entity, "project": run.project}
    api = wandb.Api({key: value for key, value in place.items() if value})
    return api.artifact(name, type=call.get("type"))


def _use_model(wandb: Any, call: dict[str, Any]) -> str:
    folder: str = _use_artifact(wandb, {"self": call["self"], "artifact_or_name": call["name"]}).download()
    files = os.listdir(folder)
    return os.path.join(folder, files[0]) if len(files) == 1 else folder


def _skip_edits(public: Any) -> None:
    skip(public.Run, "update", "save", "delete", "upload_file")
    skip(public.File, "delete")


def _check_request(_method: str, address: str, body: Any) -> None:
    if address.endswith("/graphql") and isinstance(body, bytes) and _is_called_by_wandb():
        _refuse_mutation(body.decode(errors="replace"))


def _is_called_by_wandb() -> bool:
    return any(
        frame.f_globals.get("__name__", "").startswith("wandb") for frame, _ in walk_stack(sys._getframe())
    )


def _check_helper_process(module: Any) -> None:
    def check(original: Any, connection: Any, request: Any, *rest: Any, **named: Any) -> Any:
        for field, content in request.ListFields():
            if field.name in _CHANGING_REQUESTS:
                raise UploadRefused(f"would change something on W&B ({field.name})")
            if field.name == "graphql_request":
                _refuse_mutation(content.query)
        return original(connection, request, *rest, **named)

    for name in ("api_request", "api_request_async", "api_publish"):
        wrap(module.ServiceConnection, name, check)


def _refuse_mutation(query: str) -> None:
    mutation = _MUTATION.search(query)
    if mutation:
        raise UploadRefused(f"would change something on W&B ({mutation[1]})")


LIBRARY = Library(
    "W&B",
    offline_variables={"WANDB_MODE": "offline", "WANDB_ERROR_REPORTING": "false"},
    stop_uploads=stop_uploads,
)
