"""The scalars of a YAML file, with their places."""

import re
from dataclasses import dataclass, replace

import yaml

from mlrepromutate.sources.document import Document
from mlrepromutate.sources.scalars import Keys, Scalar, Value, check_depth, plain_value

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_ANCHOR_AND_TAG = re.compile(r"(?:[&!]\S*\s+(?:#.*\s+)*)*")
_WORDS: dict[str, Value] = {
    "": None,
    "~": None,
    "null": None,
    "yes": True,
    "on": True,
    "no": False,
    "off": False,
}


@dataclass
class _Collection:
    keys: Keys
    is_mapping: bool
    children: int = 0
    key: str = ""

    def enter(self, text: str) -> Keys | None:
        """Takes the next child. Gives its keys, or None where it is itself a key."""
        self.children += 1
        if not self.is_mapping:
            return (*self.keys, self.children - 1)
        if self.children % 2 == 0:
            return (*self.keys, self.key)
        self.key = text
        return None


def yaml_scalars(document: Document) -> list[Scalar]:
    """Every value of every YAML document in the file. Raises ValueError.

    An alias of a scalar gives the anchored one again, under the alias's keys. Aliases of collections
    are not expanded.
    """
    try:
        return _scalars(document)
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise ValueError(f"not valid YAML: {line}{error.problem}") from None
    except yaml.YAMLError as error:
        raise ValueError(f"not valid YAML: {str(error).splitlines()[0]}") from None


def _scalars(document: Document) -> list[Scalar]:
    scalars: list[Scalar] = []
    anchored: dict[str | None, Scalar] = {}
    inside: list[_Collection] = []
    for event in yaml.parse(document.text, _LOADER):
        if isinstance(event, yaml.CollectionEndEvent):
            inside.pop()
        if not isinstance(event, yaml.NodeEvent):
            continue
        keys = inside[-1].enter(getattr(event, "value", "")) if inside else ()
        if isinstance(event, yaml.CollectionStartEvent):
            inside.append(_Collection(keys or (), isinstance(event, yaml.MappingStartEvent)))
            check_depth(len(inside))
        elif keys is not None and isinstance(event, yaml.ScalarEvent):
            scalars.append(_scalar(document, event, keys))
            anchored[event.anchor] = scalars[-1]
        elif keys is not None and event.anchor in anchored:
            scalars.append(replace(anchored[event.anchor], keys=keys))
    return scalars


def _scalar(document: Document, event: yaml.ScalarEvent, keys: Keys) -> Scalar:
    assert event.start_mark and event.end_mark
    start, end = event.start_mark.index, event.end_mark.index
    if (event.anchor or event.tag) and (properties := _ANCHOR_AND_TAG.match(document.text, start, end)):
        start = properties.end()
    if event.style or event.tag == "tag:yaml.org,2002:str":
        return Scalar(document, start, end, event.value, keys)
    return Scalar(document, start, end, _WORDS.get(event.value.lower(), plain_value(event.value)), keys)
