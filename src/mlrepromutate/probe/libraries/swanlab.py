from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ._library import Library
from ._patching import change_arguments, skip

if TYPE_CHECKING:
    from ..context import Context


def stop_uploads(context: Context) -> None:
    def adapt(swanlab: Any) -> None:
        change_arguments(swanlab, "init", lambda call: call.update(mode="disabled"))
        skip(swanlab, "login", "sync")

    context.after_import("swanlab", adapt)


LIBRARY = Library("SwanLab", offline_variables={"SWANLAB_MODE": "disabled"}, stop_uploads=stop_uploads)
