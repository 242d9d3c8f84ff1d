"""What is new stays in memory, in Neptune's debug mode. What exists on the server is opened read-only."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ._library import Library
from ._patching import change_arguments
from ._requests import refuse_changes

if TYPE_CHECKING:
    from ..context import Context


def stop_uploads(context: Context) -> None:
    refuse_changes(context, "Neptune", r"/api/(backend|leaderboard)/v1/", reading=r"search|query|[dD]ownload")
    context.after_import("neptune", _adapt)


def _adapt(neptune: Any) -> None:
    def choose_mode(call: dict[str, Any]) -> None:
        if call["mode"] not in ("offline", "debug", "read-only"):
            exists = call.get("with_id") or isinstance(call["self"], neptune.Project)
            call["mode"] = "read-only" if exists else "debug"

    for kind in (neptune.Run, neptune.Project, neptune.Model, neptune.ModelVersion):
        change_arguments(kind, "__init__", choose_mode)


LIBRARY = Library("Neptune", offline_variables={"NEPTUNE_MODE": "offline"}, stop_uploads=stop_uploads)
