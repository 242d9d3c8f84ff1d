from __future__ import annotations

from typing import TYPE_CHECKING

from ._library import Cache, Library
from ._patching import skip

if TYPE_CHECKING:
    from ..context import Context


def stop_uploads(context: Context) -> None:
    context.after_import("kagglehub", lambda kagglehub: skip(kagglehub, "model_upload", "dataset_upload"))


LIBRARY = Library(
    "kagglehub", stop_uploads=stop_uploads, download_caches=(Cache("$KAGGLEHUB_CACHE", "~/.cache/kagglehub"),)
)
