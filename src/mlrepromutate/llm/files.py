"""Reads the files that users write for this package, and writes those it gives back."""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

import msgspec
import yaml

from mlrepromutate.model.errors import MLReproMutateError
from mlrepromutate.sources.decoding import decode
from mlrepromutate.workspace.atomic import write_atomically

MAX_BYTES = 20_000_000
MAX_VALUES = 2_000_000
_TAG = "tag:yaml.org,2002:"

# From the keys and plain values of a mapping, the keys whose values are text however they look.
TextKeys = Callable[[dict[str, Any]], Collection[str]]


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError(f"larger than {MAX_BYTES // 1_000_000} MB")
        return decode(str(path), path.read_bytes()).text.replace("\r\n", "\n").replace("\r", "\n")
    except OSError as error:
        raise MLReproMutateError(f"{path}: {error.strerror}") from None
    except ValueError as error:
        raise MLReproMutateError(f"{path}: {error}") from None


def read_yaml(path: Path, text_keys: TextKeys) -> Any:
    """Under `text_keys`, values stay as they were typed: `no` is not false, nor `1.10` 1.1."""
    try:
        loader = yaml.SafeLoader(read_text(path))
        root = loader.get_single_node()
        if root is None:
            raise ValueError("the file is empty")
        if _prepare(root, text_keys, {}) > MAX_VALUES:
            raise ValueError(f"its aliases expand to more than {MAX_VALUES:,} values")
        return loader.construct_document(root)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise MLReproMutateError(f"{path}, line {line}: not valid YAML: {error.problem}") from None
    except RecursionError:
        raise MLReproMutateError(f"{path}: nested too deeply") from None
    except (yaml.YAMLError, ValueError) as error:
        raise MLReproMutateError(f"{path}: {error}") from None


def check_writable(path: Path, *, reading: Path) -> None:
    if path.resolve() == reading.resolve():
        raise MLReproMutateError(f"cannot write {path}: it is the file being read")
    if path.is_dir() or not path.parent.is_dir():
        problem = "it is a folder" if path.is_dir() else "its folder does not exist"
        raise MLReproMutateError(f"cannot write {path}: {problem}")


def as_json(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value)) + b"\n"


def write_json(path: Path, value: object) -> None:
    try:
        write_atomically(path, as_json(value))
    except OSError as error:
        raise MLReproMutateError(f"cannot write {path}: {error.strerror}") from None


def _prepare(node: yaml.Node, text_keys: TextKeys, sizes: dict[int, int]) -> int:
    """Marks text as text and refuses repeated keys. Returns the number of values, with aliases expanded."""
    if id(node) not in sizes:
        children = node.value if isinstance(node, yaml.SequenceNode) else []
        if isinstance(node, yaml.MappingNode):
            _prepare_mapping(node, text_keys)
            children = [child for pair in node.value for child in pair]
        sizes[id(node)] = 1 + sum(_prepare(child, text_keys, sizes) for child in children)
    return sizes[id(node)]


def _prepare_mapping(node: yaml.MappingNode, text_keys: TextKeys) -> None:
    entries: dict[str, yaml.Node] = {}
    for key, value in node.value:
        if isinstance(key, yaml.ScalarNode) and key.value != "<<":
            if key.value in entries:
                raise ValueError(f"line {key.start_mark.line + 1} repeats the key {key.value!r}")
            entries[key.value] = value
    for name in entries.keys() & text_keys({name: value.value for name, value in entries.items()}):
        value = entries[name]
        for item in value.value if isinstance(value, yaml.SequenceNode) else [value]:
            if item.tag.removeprefix(_TAG) in ("bool", "int", "float", "timestamp", "value"):
                item.tag = _TAG + "str"
