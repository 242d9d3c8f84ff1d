from __future__ import annotations

from typing import TYPE_CHECKING

from ._library import Library
from ._patching import skip

if TYPE_CHECKING:
    from ..context import Context


def stop_uploads(context: Context) -> None:
    context.after_import("clearml", lambda clearml: skip(clearml.Task, "set_offline", "execute_remotely"))
    # Even offline, it would report its version to its makers.
    context.after_import(
        "clearml.utilities.check_updates",
        lambda module: skip(module.CheckPackageUpdates, "check_new_package_available"),
    )


LIBRARY = Library("ClearML", offline_variables={"CLEARML_OFFLINE_MODE": "1"}, stop_uploads=stop_uploads)
