"""What a shell command is made of, and changes to it that keep its quoting."""

import os
import re
import shlex
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

_PYTHON = re.compile(r"python[\d.]*|pytest|py\.test")
_QUOTED = ("string", "raw_string", "heredoc_body")
_TEXT = ("word", "string_content", "raw_string", "heredoc_body")
_EXPANDED = ("simple_expansion", "expansion", "command_substitution", "process_substitution")
_PATH_START = re.compile(rb"(?<![\w.*$/}~)-])~?/")
_PATH = re.compile(rb"""(?:\\.|[^\s'":;,&|<>()\\])*""")

# From one byte of a command to another, and the text to put there.
_Replacement = tuple[int, int, str]


class ShellCall(NamedTuple):
    """One program with its arguments, without their quotes. `start` is the byte at which its name stands."""

    words: tuple[str, ...]
    variables: tuple[str, ...]
    start: int

    @property
    def program(self) -> str:
        return os.path.basename(self.words[0])

    @property
    def is_python(self) -> bool:
        return _PYTHON.fullmatch(self.program) is not None or self.is_own_eval

    @property
    def is_own_eval(self) -> bool:
        return (self.program, *self.words[1:2]) == ("mlrepromutate", "eval")


def calls(command: str) -> list[ShellCall]:
    found = []
    for node in _nodes(_parsed(command)):
        if node.type == "command" and (name := node.child_by_field_name("name")):
            arguments = [name, *node.children_by_field_name("argument")]
            assigned = [child for child in node.named_children if child.type == "variable_assignment"]
            variables = tuple(_text(child).partition("=")[0] for child in assigned)
            found.append(ShellCall(tuple(map(_unquoted, arguments)), variables, name.start_byte))
        elif node.type == "unset_command":
            found.append(ShellCall(tuple(map(_unquoted, node.children)), (), node.start_byte))
    return found


def words(command: str) -> list[str]:
    """Every argument, value and file name that stands in the command."""
    found = [word for call in calls(command) for word in call.words]
    for node in _nodes(_parsed(command)):
        found += map(_unquoted, node.children_by_field_name("destination"))
        found += map(_unquoted, node.children_by_field_name("value"))
    return [word.rpartition("=")[2] for word in found]


def only_call(command: str) -> ShellCall | None:
    """The command's one program, where the shell has nothing else to do for it."""
    statements = _parsed(command).named_children
    return calls(command)[0] if len(statements) == 1 and _is_simple(statements[0]) else None


def is_plain_python(command: str) -> bool:
    """Whether the command is one Python or pytest process, and the shell at most changes the folder."""
    statements = _parsed(command).named_children
    if len(statements) == 1 and [child.type for child in statements[0].children][1:2] == ["&&"]:
        statements = statements[0].named_children
    if not (statements and all(map(_is_simple, statements))):
        return False
    *before, last = calls(command)
    return last.is_python and all(call.program == "cd" for call in before)


def with_paths_moved(command: str, moved: Callable[[str], str], *, quotes: bool = True) -> str:
    """Each absolute path becomes `moved(path)`, also inside an option or a line of Python."""
    source = os.fsencode(command)
    replacements: list[_Replacement] = []
    for node in _nodes(_parsed(command)):
        if node.type in _TEXT:
            replacements += _moved_paths(source, node, moved)
    return _replaced(command, replacements, quotes)


def with_text_replaced(command: str, old: str, new: str) -> str:
    places = re.finditer(re.escape(os.fsencode(old)), os.fsencode(command))
    return _replaced(command, [(*place.span(), new) for place in places])


def with_first_entry(command: str, variable: str, folder: str) -> str:
    """Wherever the command sets this search path, the folder leads it."""
    replacements = []
    source, name = os.fsencode(command), f"{variable}=".encode()
    for node in _nodes(_parsed(command)):
        if node.type in ("variable_assignment", "word") and source.startswith(name, node.start_byte):
            is_empty = _unquoted(node.parent if node.type == "word" and node.parent else node).endswith("=")
            place = node.start_byte + len(name)
            replacements.append((place, place, folder + os.pathsep * (not is_empty)))
    return _replaced(command, replacements)


def _moved_paths(source: bytes, node: Node, moved: Callable[[str], str]) -> Iterator[_Replacement]:
    end_of_text = node.end_byte - (node.type == "raw_string")
    end = node.start_byte
    for found in _PATH_START.finditer(source[node.start_byte : end_of_text]):
        start = first = node.start_byte + found.start()
        if start < end:
            continue
        home = ""
        if start == node.start_byte and node.prev_sibling and node.prev_sibling.type != '"':
            if _text(node.prev_sibling) in ("$HOME", "${HOME}"):
                first, home = node.prev_sibling.start_byte, "~"
            elif node.parent and node.parent.type in ("concatenation", "string"):
                continue
        shortest = (_PATH.match(source, start, end_of_text) or found).end()
        # Inside quotes a path may hold spaces, so the longest reading that names something is tried first.
        for last in (end_of_text, shortest):
            written = os.fsdecode(source[start:last])
            path = os.path.expanduser(
                home + (re.sub(r"\\(.)", r"\1", written) if node.type == "word" else written)
            )
            if (last == shortest or " " in path) and (new := moved(path)) != path:
                # Only the part that differs is replaced, so that a wildcard after it stays one.
                endings = (written[slash.start() :] for slash in re.finditer("/", written))
                kept = next(filter(new.endswith, endings), "")
                yield first, last - len(os.fsencode(kept)), new.removesuffix(kept)
                end = last
                break


def _replaced(command: str, replacements: Iterable[_Replacement], quotes: bool = True) -> str:
    source = os.fsencode(command)
    for start, end, text in sorted(replacements, reverse=True):
        spelled = _spelled_for(_parsed(command), start, text) if quotes else text
        source = source[:start] + os.fsencode(spelled) + source[end:]
    return os.fsdecode(source)


def _spelled_for(root: Node, place: int, text: str) -> str:
    node = root.descendant_for_byte_range(place, place + 1)
    while node and not (node.type in _QUOTED and node.start_byte < place):
        node = None if node.type == "command_substitution" else node.parent
    if node is None:
        return shlex.quote(text) if text else ""
    if node.type == "raw_string":
        return text.replace("'", "'\\''")
    return re.sub(r'(["$`\\])', r"\\\1", text) if node.type == "string" else text


def _is_simple(statement: Node) -> bool:
    for node in _nodes(statement):
        is_wildcard = node.type == "word" and re.search(r"[*?\[]", _text(node))
        if is_wildcard or node.type in _EXPANDED or node.type.endswith("redirect"):
            return False
    is_in_background = statement.next_sibling is not None and statement.next_sibling.type == "&"
    return statement.type == "command" and not is_in_background


@lru_cache(maxsize=32)
def _parsed(command: str) -> Node:
    return Parser(Language(tree_sitter_bash.language())).parse(os.fsencode(command)).root_node


def _nodes(root: Node) -> Iterator[Node]:
    pending = [root]
    while pending:
        node = pending.pop()
        yield node
        pending += reversed(node.named_children)


def _text(node: Node) -> str:
    return os.fsdecode(node.text or b"")


def _unquoted(node: Node) -> str:
    try:
        return " ".join(shlex.split(_text(node)))
    except ValueError:
        return _text(node)
