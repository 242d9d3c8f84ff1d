"""Nothing is pushed to a remote or shown in DVC Studio, also by DVCLive. Pulling is real."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ._library import Library
from ._patching import answer

if TYPE_CHECKING:
    from ..context import Context


def stop_uploads(context: Context) -> None:
    context.after_import("dvc.repo", lambda module: answer(module.Repo, "push", lambda _: 0))
    context.after_import("dvc.repo.experiments.push", lambda module: answer(module, "push", lambda _: {}))


LIBRARY = Library(
    "DVC",
    offline_variables={"DVC_STUDIO_OFFLINE": "true", "DVC_EXP_AUTO_PUSH": "false", "DVC_NO_ANALYTICS": "1"},
    stop_uploads=stop_uploads,
)
