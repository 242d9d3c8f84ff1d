"""Refuses the HTTP requests that would change something on a library's server.

The entries of the table stand in for the usual ways to upload, so that programs run on. This catches the
other ways, and releases of a library that are built differently.
"""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

from ._patching import wrap

if TYPE_CHECKING:
    from collections.abc import Callable

    from ..context import Context

READING_METHODS = ("GET", "HEAD", "OPTIONS")


class UploadRefused(RuntimeError):
    """Its argument says what the command does, such as "would delete a run on W&B"."""

    def __str__(self) -> str:
        return (
            f"The command {self.args[0]}. MLReproMutate lets no run upload, unless --allow-upload is given."
        )


def check_requests(context: Context, check: Callable[[str, str, Any], None]) -> None:
    """Call `check(method, address, body)` before each request. The address has no query."""

    def send(original: Any, client: Any, request: Any, *rest: Any, **named: Any) -> Any:
        check(request.method.upper(), str(request.url).partition("?")[0], getattr(request, "body", None))
        return original(client, request, *rest, **named)

    def adapt_httpx(httpx: Any) -> None:
        wrap(httpx.Client, "send", send)
        wrap(httpx.AsyncClient, "send", send)

    context.after_import("requests", lambda requests: wrap(requests.Session, "send", send))
    context.after_import("httpx", adapt_httpx)
    context.after_import("httpx2", adapt_httpx)


def refuse_changes(context: Context, server: str, addresses: str, reading: str = "(?!)") -> None:
    """Refuse a POST, PUT, PATCH or DELETE to `addresses`, unless it matches `reading`. Both are patterns."""

    def check(method: str, address: str, _body: Any) -> None:
        if (
            method not in READING_METHODS
            and re.search(addresses, address)
            and not re.search(reading, address)
        ):
            raise UploadRefused(f"would change something on {server} ({method} {address})")

    check_requests(context, check)
