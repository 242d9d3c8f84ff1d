"""The smallest differences between two trees of files, and how to undo some of them in any tree."""

import ast
import json
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from mlrepromutate.explanation.alignment import Alignment, Splice, aligned, spliced
from mlrepromutate.explanation.tokens import LINE_START, Token, TokenText, token_text
from mlrepromutate.model.candidates import LINK_MODE
from mlrepromutate.sources.history import FileVersion, Tree, Unavailable
from mlrepromutate.sources.listing import suffix_of

# A removed and an added file that share this much of their statements are one file that was renamed.
_LEAST_SHARED = 0.4
_MOST_PAIRS_COMPARED = 2500


@dataclass(frozen=True)
class ChangedFile:
    """`old` is None for a file that was added, and `new` for one that was removed."""

    old_path: str
    path: str
    old: FileVersion | None
    new: FileVersion | None

    @cached_property
    def alignment(self) -> Alignment | None:
        """None unless both versions are text of one kind."""
        old, new = text_of(self.old_path, self.old), text_of(self.path, self.new)
        return aligned(old, new) if old and new and old.is_python == new.is_python else None

    def reversed(self) -> "ChangedFile":
        return ChangedFile(self.path, self.old_path, self.new, self.old)


@dataclass(frozen=True)
class Difference:
    """A splice in a file's text; or else its new name; or else all of its content."""

    file: ChangedFile
    splice: Splice | None = None
    is_renaming: bool = False

    @property
    def texts(self) -> Alignment:
        assert self.file.alignment is not None, "only a difference with a splice has texts"
        return self.file.alignment

    @property
    def keys(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The tokens before and after."""
        if self.splice is None:
            return (), ()
        return self.texts.old.keys(self.splice.old), self.texts.new.keys(self.splice.new)

    def reversed(self) -> "Difference":
        """Undoing that one makes this one."""
        splice = self.splice and Splice(self.splice.new, self.splice.old)
        file = self.file.reversed()
        return Difference(file, splice, self.is_renaming)


@lru_cache(maxsize=128)
def text_of(path: str, version: FileVersion | None) -> TokenText | None:
    if version is None or version.mode == LINK_MODE:
        return None
    try:
        return token_text(path, version.read())
    except Unavailable:
        return None


def changed_files(old: Tree, new: Tree) -> list[ChangedFile]:
    old_path_of = _renamed(old, new)
    removed = sorted(old.keys() - new.keys() - set(old_path_of.values()))
    files = [ChangedFile(path, path, old[path], None) for path in removed]
    for path, version in sorted(new.items()):
        old_path = old_path_of.get(path, path)
        if old.get(old_path) != version or old_path != path:
            files.append(ChangedFile(old_path, path, old.get(old_path), version))
    return files


def as_a_whole(file: ChangedFile) -> list[Difference]:
    content = [Difference(file)] if file.old != file.new else []
    return content + _renaming(file)


def in_pieces(file: ChangedFile) -> list[Difference]:
    """Layout and comments are no differences, so there may be none."""
    if file.old == file.new or file.alignment is None:
        return as_a_whole(file)
    return [Difference(file, splice) for splice in file.alignment.splices] + _renaming(file)


def undone(tree: Tree, differences: Iterable[Difference]) -> Tree:
    """`tree` must have the later version of each of their files."""
    by_file = defaultdict(list)
    for difference in differences:
        by_file[difference.file].append(difference)
    tree = dict(tree)
    for file, its_differences in by_file.items():
        version = tree.pop(file.path, None)
        if Difference(file) in its_differences:
            version = file.old
        elif version and (splices := [one for one in its_differences if one.splice]):
            version = FileVersion.of(_content_without(splices), version.mode)
        if version:
            is_renamed = any(difference.is_renaming for difference in its_differences)
            tree[file.old_path if is_renamed else file.path] = version
    return tree


def breaks_syntax(tree: Tree, other: Tree) -> bool:
    """Whether a file that parses in `tree` does not in `other`. That tree then needs no run."""
    changed = (path for path in other if path in tree and other[path] != tree[path])
    edited = [path for path in changed if isinstance(other[path].identity, bytes)]
    return any(not _parses(path, other[path]) and _parses(path, tree[path]) for path in edited)


class Carrier:
    """Finds differences again in another tree, in which files may have been edited, moved or formatted."""

    def __init__(self, source: Tree, target: Tree) -> None:
        """`source` has the later versions of the files of the differences."""
        self.target = target
        self._changed = changed_files(source, target)
        self._path_now = {file.old_path: file.path for file in self._changed}

    def path_now(self, path: str) -> str:
        return self._path_now.get(path, path)

    def place_of(self, difference: Difference) -> tuple[str, range | None] | None:
        """Its file in the target, and its tokens there. None where the target does not have it."""
        file = difference.file
        path = self.path_now(file.path)
        version = self.target.get(path)
        if difference.is_renaming:
            return (path, None) if version and path == file.path else None
        if difference.splice is None:
            is_there = version is not None if file.old is None else _has_same_content(version, file.new)
            return (path, None) if is_there else None
        text = text_of(path, version)
        if text and (span := aligned(difference.texts.new, text).span_now(difference.splice.new)) is not None:
            return None if _is_undone(difference, text, span) else (path, span)
        return self._moved_elsewhere(difference.texts.new, difference.splice.new)

    def place_after_edits(self, difference: Difference) -> tuple[str, range | None] | None:
        """As `place_of`, and also where its tokens have been edited again."""
        if (place := self.place_of(difference)) or not (difference.splice and any(difference.keys[1])):
            return place
        path = self.path_now(difference.file.path)
        text = text_of(path, self.target.get(path))
        span = text and aligned(difference.texts.new, text).span_of_what_became_of(difference.splice.new)
        return (path, span) if span and difference.keys[0] != difference.keys[1] else None

    def undo(self, differences: Sequence[Difference]) -> Tree | None:
        """The target without them. None unless it has them all."""
        tree, replacements, whole = dict(self.target), defaultdict(list), []
        for difference in sorted(differences, key=_order):
            if (place := self.place_after_edits(difference)) is None:
                return None
            path, span = place
            if span is None:
                whole.append(replace(difference, file=replace(difference.file, path=path)))
            elif text := text_of(path, tree[path]):
                replacements[path, text].append((span, _old_tokens(difference, text, span)))
        for (path, text), its_replacements in replacements.items():
            its_replacements.sort(key=lambda replacement: (replacement[0].start, replacement[0].stop))
            tree[path] = FileVersion.of(spliced(text, its_replacements), tree[path].mode)
        return undone(tree, whole)

    def _moved_elsewhere(self, source: TokenText, span: range) -> tuple[str, range] | None:
        """The one place among the changed Python files that has the same statement."""
        if not (source.is_python and source.tokens):
            return None
        statement = source.statement_at(span.start)
        if span.stop > statement.stop:
            return None
        found = []
        for file in self._changed:
            if suffix_of(file.path) in (".py", ".ipynb") and (text := text_of(file.path, file.new)):
                same = [one for one in text.statements if text.keys(one) == source.keys(statement)]
                found += [(file.path, one.start + span.start - statement.start) for one in same]
        return (found[0][0], range(found[0][1], found[0][1] + len(span))) if len(found) == 1 else None


def _is_undone(difference: Difference, text: TokenText, span: range) -> bool:
    """For the differences whose later tokens are found either way: a removal, and another indentation."""
    assert difference.splice is not None
    old_keys, new_keys = difference.keys
    if old_keys == new_keys:
        return _indent_step(text, span.start) != _indent_step(
            difference.texts.new, difference.splice.new.start
        )
    around = (
        range(max(0, span.start - len(old_keys)), span.start),
        range(span.start, span.start + len(old_keys)),
    )
    source, gap = difference.texts.new, difference.splice.new.start
    was_around = (range(max(0, gap - len(old_keys)), gap), range(gap, gap + len(old_keys)))
    return not new_keys and sum(text.keys(one) == old_keys for one in around) > sum(
        source.keys(one) == old_keys for one in was_around
    )


def _indent_step(text: TokenText, index: int) -> int:
    return text.depth_at(index) - text.depth_at(index - 1)


def _old_tokens(difference: Difference, text: TokenText, span: range) -> list[Token]:
    """The earlier tokens, fit to stand at `span` in the text."""
    assert difference.splice is not None
    old, new = difference.splice
    tokens = difference.texts.old.tokens[old.start : old.stop]
    if not text.is_python:
        return tokens
    deeper = text.depth_at(span.start) - difference.texts.new.depth_at(new.start)
    fitted = []
    for token in tokens:
        if token.key == LINE_START:
            fitted.append(token._replace(depth=max(0, token.depth + deeper), text="", gap="\n"))
        else:
            # The brackets that allowed a line break here may be gone.
            fitted.append(token._replace(gap=" ") if "\n" in token.gap else token)
    return fitted


def _content_without(splices: Sequence[Difference]) -> bytes:
    text = splices[0].texts.new
    spans = [(one.splice.new, one) for one in sorted(splices, key=_order) if one.splice]
    return spliced(text, [(span, _old_tokens(one, text, span)) for span, one in spans])


def _order(difference: Difference) -> tuple[int, ...]:
    old, new = difference.splice or (range(0), range(0))
    return new.start, new.stop, old.start


def _renaming(file: ChangedFile) -> list[Difference]:
    return [Difference(file, is_renaming=True)] if file.old_path != file.path else []


def _renamed(old: Tree, new: Tree) -> dict[str, str]:
    """The earlier path by the later one."""
    removed, added = sorted(old.keys() - new.keys()), sorted(new.keys() - old.keys())
    removed_by_version = {old[path]: path for path in removed}
    old_path_of = {}
    for path in added:
        if new[path] in removed_by_version:
            old_path_of[path] = removed_by_version.pop(new[path])
    others = _likenesses(
        old, new, list(removed_by_version.values()), [p for p in added if p not in old_path_of]
    )
    for likeness, old_path, path in sorted(others, reverse=True):
        if likeness >= _LEAST_SHARED and path not in old_path_of and old_path not in old_path_of.values():
            old_path_of[path] = old_path
    return old_path_of


def _likenesses(
    old: Tree, new: Tree, removed: list[str], added: list[str]
) -> Iterator[tuple[float, str, str]]:
    for suffix in {suffix_of(path) for path in removed} & {suffix_of(path) for path in added}:
        old_paths, paths = ([path for path in side if suffix_of(path) == suffix] for side in (removed, added))
        if len(old_paths) * len(paths) > _MOST_PAIRS_COMPARED:
            continue
        before = {path: _statements_of(path, old[path]) for path in old_paths}
        for path in paths:
            after = _statements_of(path, new[path])
            for old_path in old_paths:
                yield (
                    len(before[old_path] & after) / max(1, len(before[old_path]), len(after)),
                    old_path,
                    path,
                )


def _statements_of(path: str, version: FileVersion) -> set[int]:
    text = text_of(path, version)
    return {hash(text.keys(statement)) for statement in text.statements} if text else set()


def _has_same_content(one: FileVersion | None, other: FileVersion | None) -> bool:
    if one == other or one is None or other is None:
        return one == other
    try:
        return one.mode == other.mode and one.read() == other.read()
    except Unavailable:
        return False


def _parses(path: str, version: FileVersion) -> bool:
    try:
        # Old code often has invalid escapes, of which Python warns.
        with warnings.catch_warnings(action="ignore"):
            if suffix_of(path) == ".py":
                ast.parse(version.read())
            elif suffix_of(path) == ".json":
                json.loads(version.read())
    except (SyntaxError, ValueError, RecursionError, Unavailable):
        return False
    return True
