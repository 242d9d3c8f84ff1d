from __future__ import annotations

from typing import TYPE_CHECKING

from ._library import Cache, Library, in_user_cache
from ._patching import answer
from ._requests import refuse_changes

if TYPE_CHECKING:
    from ..context import Context


def stop_uploads(context: Context) -> None:
    refuse_changes(context, "OpenML", r"/api/v1/xml/", reading=r"/(exists|list)\b")
    context.after_import(
        "openml.base", lambda base: answer(base.OpenMLBase, "publish", lambda call: call["self"])
    )


LIBRARY = Library(
    "OpenML",
    stop_uploads=stop_uploads,
    download_caches=(Cache("$OPENML_CACHE_DIR", *in_user_cache("openml")),),
)
