"""Keeps libraries from uploading. What each one needs stands in the table of libraries."""

from __future__ import annotations

from . import libraries
from .context import Context

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .libraries._library import Library


def install(context: Context, _settings: None) -> None:
    def stop_uploads(library: Library, _module: object) -> None:
        if library.stop_uploads:
            library.stop_uploads(context)

    libraries.when_imported(context, libraries.import_names(), stop_uploads)
