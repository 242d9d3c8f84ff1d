"""Refuses connections to other hosts, so that a missing file can be computed again, but not fetched."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_THIS_HOST = (None, "", "localhost", "127.0.0.1", "::1")
_DOWNLOADERS = ("wget ", "curl ", "gdown ", "kaggle ", "git clone ", "gsutil ", "aws s3 ")


def install(_context: object, _settings: object) -> None:
    sys.addaudithook(_refuse)


def _refuse(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "socket.getaddrinfo":
        is_download = arguments[0] not in _THIS_HOST
    elif event == "urllib.Request":
        is_download = arguments[0].startswith(("http", "ftp"))
    elif event in ("os.system", "subprocess.Popen"):
        words = arguments[1] if event == "subprocess.Popen" else arguments[:1]
        is_download = any(program in " ".join(map(str, words)) for program in _DOWNLOADERS)
    else:
        return
    if is_download:
        raise OSError("mlrepromutate allows no download in this run")
