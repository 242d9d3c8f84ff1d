from __future__ import annotations

from typing import TYPE_CHECKING

from ._library import Cache, Library
from .huggingface_hub import skip_push_to_hub

if TYPE_CHECKING:
    from ..context import Context


def stop_uploads(context: Context) -> None:
    context.after_import("transformers.utils.hub", lambda hub: skip_push_to_hub(hub.PushToHubMixin))


LIBRARY = Library("Transformers", stop_uploads=stop_uploads, download_caches=(Cache("$TRANSFORMERS_CACHE"),))
