"""S3, where models and artifacts are often kept, through boto3, s3fs and so pandas. Reading is real."""

from __future__ import annotations

import sys
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from ._library import Library
from ._requests import UploadRefused

if TYPE_CHECKING:
    from ..context import Context


_CHANGES = ("Put", "Upload", "Copy", "Create", "Complete", "Abort", "Delete")
# What the clients need of an answer, in order to go on with an upload in parts.
_ANSWER = {"ETag": '"0"', "UploadId": "0", "CopyPartResult": {"ETag": '"0"'}}

# By bucket and key, the objects that the program believes it has uploaded.
_not_uploaded: set[tuple[str, str]] = set()


def stop_uploads(context: Context) -> None:
    def adapt(handlers: Any) -> None:
        handlers.BUILTIN_HANDLERS.append(("before-parameter-build.s3", _note_object))
        handlers.BUILTIN_HANDLERS.append(("before-call.s3", _answer_change))

    context.after_import("botocore.handlers", adapt)


def _note_object(params: dict[str, Any], model: Any, context: dict[str, Any], **_: Any) -> None:
    # Under moto, S3 is a mock inside this process.
    if "moto" in sys.modules or context.get("is_presign_request"):
        return
    bucket, key = params.get("Bucket", ""), params.get("Key", "")
    if model.name.startswith(_CHANGES) and model.name != "CreateSession":
        context["mlrepromutate_skips"] = True
        _not_uploaded.add((bucket, key))
    elif model.name == "GetObject" and (bucket, key) in _not_uploaded:
        raise UploadRefused(f"reads s3://{bucket}/{key} back after it has uploaded it")


def _answer_change(context: dict[str, Any], **_: Any) -> tuple[Any, dict[str, Any]] | None:
    """An answer of this handler takes the place of the request."""
    if not context.get("mlrepromutate_skips"):
        return None
    response = SimpleNamespace(status_code=200, headers={}, content=b"", raw=None)
    return response, {**_ANSWER, "ResponseMetadata": {"HTTPStatusCode": 200, "HTTPHeaders": {}}}


LIBRARY = Library("boto3", stop_uploads=stop_uploads)
