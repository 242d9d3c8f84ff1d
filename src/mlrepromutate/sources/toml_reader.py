"""The scalars of a TOML file, with their places."""

import tomllib
from collections import Counter
from collections.abc import Iterator

import tree_sitter_toml
from tree_sitter import Language, Node, Parser

from mlrepromutate.sources.document import Document
from mlrepromutate.sources.scalars import Keys, Scalar, check_depth


def toml_scalars(document: Document) -> list[Scalar]:
    """Every string, number and flag. Raises ValueError."""
    root = Parser(Language(tree_sitter_toml.language())).parse(document.text.encode()).root_node
    try:
        if root.has_error:
            tomllib.loads(document.text)  # For its message.
            raise ValueError("written in a TOML newer than 1.0")
        return list(_tables(document, root))
    except tomllib.TOMLDecodeError as error:
        raise ValueError(f"not valid TOML: {error}") from None
    except RecursionError:
        raise ValueError("nested too deeply") from None


def _tables(document: Document, root: Node) -> Iterator[Scalar]:
    lengths: Counter[Keys] = Counter()
    for table in _parts(root):
        if table.type == "pair":
            yield from _values(document, table, ())
            continue
        header, *pairs = _parts(table)
        keys: Keys = ()
        for name in _names(header):
            keys = (*keys, lengths[keys] - 1, name) if keys in lengths else (*keys, name)
        if table.type == "table_array_element":
            lengths[keys] += 1
            keys = (*keys, lengths[keys] - 1)
        for pair in pairs:
            yield from _values(document, pair, keys)


def _values(document: Document, node: Node, keys: Keys) -> Iterator[Scalar]:
    check_depth(len(keys))
    if node.type == "pair":
        key, value = _parts(node)
        yield from _values(document, value, (*keys, *_names(key)))
    elif node.type in ("array", "inline_table"):
        for index, part in enumerate(_parts(node)):
            yield from _values(document, part, (*keys, index) if node.type == "array" else keys)
    elif node.type in ("string", "integer", "float", "boolean"):
        start, end = document.offset_of(node.start_byte), document.offset_of(node.end_byte)
        yield Scalar(document, start, end, tomllib.loads(f"v = {document.text[start:end]}")["v"], keys)


def _names(key: Node) -> list[str]:
    """The parts of a dotted key, unquoted."""
    names, table = [], tomllib.loads(f"{(key.text or b'').decode()} = 0")
    while table:
        [(name, table)] = table.items()
        names.append(name)
    check_depth(len(names))
    return names


def _parts(node: Node) -> list[Node]:
    return [child for child in node.named_children if child.type != "comment"]
