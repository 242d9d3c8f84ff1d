from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ._library import Library
from ._patching import change_arguments

if TYPE_CHECKING:
    from ..context import Context


def stop_uploads(context: Context) -> None:
    def adapt(module: Any) -> None:
        change_arguments(module.Run, "__init__", lambda call: call.update(mode="disabled"))

    context.after_import("neptune_scale", adapt)


LIBRARY = Library("Neptune", offline_variables={"NEPTUNE_MODE": "offline"}, stop_uploads=stop_uploads)
