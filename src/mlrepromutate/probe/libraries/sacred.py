"""An experiment keeps the observers that write files, and loses those that report to a server or a chat."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ._library import Library
from ._patching import wrap

if TYPE_CHECKING:
    from ..context import Context


_REMOTE = {
    "MongoObserver", "QueuedMongoObserver", "SqlObserver", "S3Observer", "GoogleCloudStorageObserver",
    "SlackObserver", "TelegramObserver",
}  # fmt: skip


def stop_uploads(context: Context) -> None:
    def start(original: Any, run: Any, *arguments: Any) -> Any:
        run.observers[:] = [observer for observer in run.observers if not _is_remote(observer)]
        return original(run, *arguments)

    context.after_import("sacred.run", lambda module: wrap(module.Run, "__call__", start))


def _is_remote(observer: Any) -> bool:
    return any(kind.__name__ in _REMOTE for kind in type(observer).__mro__)


LIBRARY = Library("Sacred", stop_uploads=stop_uploads)
