"""Runs are logged on this machine, whatever Space or server the program names."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

from ._library import Library
from ._patching import change_arguments, skip

if TYPE_CHECKING:
    from ..context import Context


_DESTINATIONS = ("space_id", "server_url", "dataset_id", "bucket_id", "webhook_url")


def stop_uploads(context: Context) -> None:
    def adapt(trackio: Any) -> None:
        for name in ("init", "alert", "import_csv", "import_tf_events"):
            change_arguments(trackio, name, _drop_destinations)
        skip(trackio, "sync", "freeze")

    context.after_import("trackio", adapt)


def _drop_destinations(call: dict[str, Any]) -> None:
    for name in _DESTINATIONS:
        os.environ.pop(f"TRACKIO_{name.upper()}", None)
        if name in call:
            call[name] = None


LIBRARY = Library("trackio", stop_uploads=stop_uploads)
