"""Nested data, from JSON, YAML, a notebook or a printed dict."""

import json
import re
from collections.abc import Iterator

from mlrepromutate.results.masks import masked, with_masks_replaced
from mlrepromutate.results.readings import Reading, hashed, reading_of, storable

_DEEPEST = 30
DIGEST_LABEL = re.compile(r"hash|digest|checksum|fingerprint|sha\d|md5", re.I)


def read_structure(data: object, label: str = "", position: tuple[str | int, ...] = ()) -> Iterator[Reading]:
    """Keys make the label and list indices the position, so a list of records gives a series per key."""
    if len(position) + label.count(".") > _DEEPEST:
        raise RecursionError
    if isinstance(data, dict):
        yield from _read_mapping(data, label, position)
    elif isinstance(data, list | tuple):
        for index, item in enumerate(data):
            yield from read_structure(item, label, (*position, index))
    elif isinstance(data, set):
        yield from read_structure(sorted(data, key=repr), label, position)
    elif isinstance(data, bool | int | float | str):
        where = position[0] if len(position) == 1 else ", ".join(map(str, position)) or None
        if not isinstance(data, str):
            yield Reading(label or "value", storable(data), where)
        elif DIGEST_LABEL.search(label) and data.isalnum():
            yield Reading(label, hashed(data), where)
        else:
            yield reading_of(label or "value", data, where)


def _read_mapping(
    data: dict[object, object], label: str, position: tuple[str | int, ...]
) -> Iterator[Reading]:
    for key, item in data.items():
        name = with_masks_replaced(masked(str(key)[:200]), "*")
        # {"seed_42": 0.9} holds a result, under a name that the mutation would change.
        name = re.sub(r"(?i)(seed.?)\d+", r"\1*", name)
        yield from read_structure(item, f"{label}.{name}" if label else name, position)


def json_values(text: str, is_log: bool) -> object:
    """JSON, or a list of the lines of JSON Lines. A log is a list even while it has one line."""
    try:
        return [json.loads(text)] if is_log and text.count("\n") <= 1 else json.loads(text)
    except ValueError:
        return [json.loads(line) for line in text.split("\n") if line.strip()]


def yaml_values(text: str) -> object:
    """Composed and never constructed, so Python tags run nothing. An alias is read once."""
    import yaml

    seen: set[int] = set()

    def plain(node: yaml.Node) -> object:
        if isinstance(node, yaml.ScalarNode):
            return node.value
        if id(node) in seen:
            return None
        seen.add(id(node))
        if isinstance(node, yaml.MappingNode):
            return {str(plain(key)): plain(value) for key, value in node.value}
        return [plain(item) for item in node.value]

    documents = [plain(node) for node in list(yaml.compose_all(text, yaml.SafeLoader))]
    return documents[0] if len(documents) == 1 else documents
