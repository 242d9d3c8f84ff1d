"""The scalars of a JSON file, with their places."""

import json
import re
from collections.abc import Iterator

from mlrepromutate.sources.document import Document
from mlrepromutate.sources.scalars import Scalar, check_depth

# Only ever run over text that `json` has accepted. The first form of a string is much the quicker on the
# images in a notebook, and the second is for strings that have a backslash before a quote.
_TOKEN = re.compile(r"""("[^"]*+(?<!\\)"|"[^"\\]*+(?:\\.[^"\\]*+)*+")(\s*:)?|[\[\]{},]|[^\s\[\]{},]+""")


def json_scalars(document: Document) -> list[Scalar]:
    """Every string, number, flag and null. Raises ValueError."""
    return [
        Scalar(document, *token.span(), json.loads(token.group()), tuple(keys))
        for keys, token in json_tokens(document.text)
    ]


def json_tokens(text: str) -> Iterator[tuple[list[str | int], re.Match[str]]]:
    """Each scalar, undecoded, with its keys in a list that the next step reuses. Raises ValueError."""
    try:
        json.loads(text)
    except RecursionError:
        raise ValueError("nested too deeply") from None
    except ValueError as error:
        raise ValueError(f"not valid JSON: {error}") from None
    keys: list[str | int] = []
    for token in _TOKEN.finditer(text):
        first = text[token.start()]
        if token.group(2):
            key = token.group(1)
            keys[-1] = json.loads(key) if "\\" in key else key[1:-1]
        elif first in "[{":
            keys.append(0)
            check_depth(len(keys))
        elif first in "]}":
            keys.pop()
        elif first != ",":
            yield keys, token
        elif isinstance(keys[-1], int):
            keys[-1] += 1
