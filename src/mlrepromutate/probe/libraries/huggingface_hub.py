"""Commits and new repositories are answered as if they had been made. Downloads and inference are real."""

from __future__ import annotations

import inspect
import os
import re
from concurrent.futures import Future
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from ._library import Cache, Library, in_user_cache
from ._patching import answer, skip, wrap
from ._requests import READING_METHODS, UploadRefused, check_requests

if TYPE_CHECKING:
    from collections.abc import Iterable

    from ..context import Context

# These return nothing that a program needs.
_SKIPPED = (
    "upload_large_folder", "preupload_lfs_files", "batch_bucket_files", "create_branch", "delete_branch",
    "create_tag", "delete_tag", "delete_repo", "move_repo", "update_repo_settings", "update_repo_visibility",
    "super_squash_history", "permanently_delete_lfs_files",
)  # fmt: skip
_CHANGES = re.compile(r"/api/(?!validate-yaml|.*/paths-info|inference-proxy)|\.git/info/lfs/")
_DOWNLOAD = re.compile(r"/([^/]+/[^/]+)/resolve/[^/]+/(.+)")
_EVERY_FILE = "*"

# By repository and path, the files that the program believes it has uploaded.
_not_uploaded: set[tuple[str, str]] = set()


def stop_uploads(context: Context) -> None:
    context.after_import("huggingface_hub.hf_api", partial(_adapt_api, context))
    context.after_import("huggingface_hub.repository", lambda module: skip(module.Repository, "git_push"))


def skip_push_to_hub(owner: Any) -> None:
    """For libraries whose `push_to_hub` reads from the repository that it has just made."""

    def push_to_hub(call: dict[str, Any]) -> Any:
        hf_api = import_module("huggingface_hub.hf_api")
        return _commit(hf_api, hf_api.api, call, [_EVERY_FILE])

    answer(owner, "push_to_hub", push_to_hub)


def _adapt_api(context: Context, hf_api: Any) -> None:
    endpoints = {hf_api.api.endpoint}

    def note_endpoint(original: Any, api: Any, *arguments: Any, **named: Any) -> None:
        original(api, *arguments, **named)
        endpoints.add(api.endpoint)

    def create_commit(call: dict[str, Any]) -> Any:
        return _commit(hf_api, call["self"], call, [change.path_in_repo for change in call["operations"]])

    def upload_folder(call: dict[str, Any]) -> Any:
        return _commit(hf_api, call["self"], call, _paths_in(call["folder_path"], call.get("path_in_repo")))

    def create_repo(call: dict[str, Any]) -> Any:
        api = call["self"]
        return hf_api.RepoUrl(_address(api, _full_name(api, call), call), endpoint=api.endpoint)

    check_requests(context, partial(_check_request, endpoints))
    wrap(hf_api.HfApi, "__init__", note_endpoint)
    stand_ins = {"create_commit": create_commit, "upload_folder": upload_folder, "create_repo": create_repo}
    for name, stand_in in stand_ins.items():
        answer(hf_api.HfApi, name, stand_in)
    skip(hf_api.HfApi, *_SKIPPED)
    # The module's functions are methods that were bound before this change.
    for name in (*stand_ins, *_SKIPPED):
        if hasattr(hf_api, name):
            setattr(hf_api, name, getattr(hf_api.api, name))


def _check_request(endpoints: set[str], method: str, address: str, _body: Any) -> None:
    if not address.startswith(tuple(endpoints)):
        return
    if "/xet-write-token" in address or (method not in READING_METHODS and _CHANGES.search(address)):
        raise UploadRefused(f"would change something on the Hugging Face Hub ({method} {address})")
    download = _DOWNLOAD.search(address)
    # The Hub would answer with the file of an earlier training. A model card holds no result.
    if download and download[2] != "README.md":
        repository, path = download[1], unquote(download[2])
        if _not_uploaded & {(repository, path), (repository, _EVERY_FILE)}:
            raise UploadRefused(f"reads {path} back from {repository} after it has uploaded it")


def _commit(hf_api: Any, api: Any, call: dict[str, Any], paths: Iterable[str]) -> Any:
    repository = _full_name(api, call)
    _not_uploaded.update((repository, path) for path in paths)
    address, commit_id = _address(api, repository, call), "0" * 40
    fields = {
        "commit_url": f"{address}/commit/{commit_id}",
        "commit_message": call.get("commit_message") or "",
        "commit_description": call.get("commit_description") or "",
        "oid": commit_id,
        "pr_url": f"{address}/discussions/1" if call.get("create_pr") else None,
    }
    if "_endpoint" in inspect.signature(hf_api.CommitInfo.__init__).parameters:
        fields["_endpoint"] = api.endpoint
    commit = hf_api.CommitInfo(**fields)
    if not call.get("run_as_future"):
        return commit
    future: Future[Any] = Future()
    future.set_result(commit)
    return future


def _full_name(api: Any, call: dict[str, Any]) -> str:
    name: str = call["repo_id"]
    if "/" in name:
        return name
    try:
        return f"{api.whoami(token=call.get('token'))['name']}/{name}"
    except Exception:
        # Without a login or a network the program can still run, since nothing is sent.
        return f"not-logged-in/{name}"


def _address(api: Any, repository: str, call: dict[str, Any]) -> str:
    kind = call.get("repo_type") or "model"
    return f"{api.endpoint}/{repository}" if kind == "model" else f"{api.endpoint}/{kind}s/{repository}"


def _paths_in(folder: Any, path_in_repo: str | None) -> list[str]:
    folder = os.path.expanduser(folder)
    files = (os.path.join(parent, name) for parent, _, names in os.walk(folder) for name in names)
    paths = (os.path.join(path_in_repo or "", os.path.relpath(file, folder)) for file in files)
    return [os.path.normpath(path).replace(os.sep, "/") for path in paths]


LIBRARY = Library(
    "Hugging Face Hub",
    stop_uploads=stop_uploads,
    download_caches=(
        Cache("$HF_HUB_CACHE", "$HUGGINGFACE_HUB_CACHE", "$HF_HOME/hub", *in_user_cache("huggingface/hub")),
        Cache("$HF_XET_CACHE", "$HF_HOME/xet", *in_user_cache("huggingface/xet")),
    ),
)
