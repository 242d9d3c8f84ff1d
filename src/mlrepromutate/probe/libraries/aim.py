"""A run that would be written to a remote repository goes to a temporary one."""

from __future__ import annotations

import os
import tempfile
from typing import TYPE_CHECKING, Any

from ._library import Library
from ._patching import change_arguments, wrap
from ._requests import UploadRefused

if TYPE_CHECKING:
    from ..context import Context


_CHANGES = ("delete_run", "delete_runs", "delete_experiment", "move_runs", "prune")


def stop_uploads(context: Context) -> None:
    context.after_import("aim", _adapt)


def _adapt(aim: Any) -> None:
    def keep_local(call: dict[str, Any]) -> None:
        if _is_remote(call["repo"]) and not call["read_only"]:
            folder = os.path.join(tempfile.gettempdir(), "aim-stand-in")
            os.makedirs(folder, exist_ok=True)
            call["repo"] = aim.Repo.from_path(folder, init=True)
            if call["run_hash"] and not call["repo"].run_exists(call["run_hash"]):
                call["run_hash"] = None

    change_arguments(aim.Run, "__init__", keep_local)
    for name in (*_CHANGES, "copy_runs"):
        wrap(aim.Repo, name, _refuse_if_remote)


def _refuse_if_remote(original: Any, repo: Any, *arguments: Any, **named: Any) -> Any:
    sources = [repo] if original.__name__ in _CHANGES else []
    if any(map(_is_remote, [*sources, *arguments, *named.values()])):
        raise UploadRefused(f"would change a remote Aim repository ({original.__name__})")
    return original(repo, *arguments, **named)


def _is_remote(repo: Any) -> bool:
    if isinstance(repo, str):
        return repo.startswith(("aim://", "ssh://"))
    return bool(getattr(repo, "is_remote_repo", False) or getattr(repo, "_mount_root", None))


LIBRARY = Library("Aim", stop_uploads=stop_uploads)
