"""No repository is made and no file is sent. What `dagshub.init` points MLflow at is MLflow's entry's job."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ._library import Library
from ._patching import skip
from ._requests import refuse_changes

if TYPE_CHECKING:
    from ..context import Context


def stop_uploads(context: Context) -> None:
    refuse_changes(context, "DagsHub", r"/api/v1/(repos|user/repos|org)/?", reading="/data-engine/graphql")
    context.after_import("dagshub.upload.wrapper", _adapt)


def _adapt(wrapper: Any) -> None:
    skip(wrapper, "create_repo", "create_dataset", "upload_files")
    skip(wrapper.Repo, "upload_files", "upload_files_to_bucket")


LIBRARY = Library("DagsHub", stop_uploads=stop_uploads)
