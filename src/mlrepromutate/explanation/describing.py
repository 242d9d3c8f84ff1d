"""Joins differences into edits as a person would count them, and says where and what each is."""

from collections import defaultdict
from collections.abc import Sequence
from difflib import unified_diff
from typing import Any

from mlrepromutate.explanation.differences import Carrier, Difference, text_of, undone
from mlrepromutate.explanation.lines import Bundle, likeliest_first
from mlrepromutate.explanation.tokens import CELL_MARK, LINE_START, TokenText
from mlrepromutate.model.text import count_of, one_line
from mlrepromutate.model.why import Reason

# More places than this in one file are one edit, as a new version of a data set is.
_MOST_EDITS_IN_A_FILE = 8
_MOST_DIFF_LINES = 60
_LONGEST_DIFF_LINE = 400
_LONGEST_QUOTE = 60


def grouped(differences: Sequence[Difference]) -> list[Bundle]:
    """Those on one line are one edit. So are a block and what replaced it, and a statement that moved."""
    by_file = defaultdict(list)
    for difference in differences:
        by_file[difference.file].append(difference)
    groups: list[Bundle] = []
    for its_differences in by_file.values():
        its_groups: list[Bundle] = []
        for difference in its_differences:
            joined = [
                group for group in its_groups if any(_belong_together(difference, one) for one in group)
            ]
            its_groups = [group for group in its_groups if group not in joined]
            its_groups.append([*(one for group in joined for one in group), difference])
            if len(its_groups) > _MOST_EDITS_IN_A_FILE:
                its_groups = [its_differences]
                break
        groups += its_groups
    return groups


def describe(group: Bundle, to_today: Carrier | None = None, **fields: Any) -> Reason:
    """`to_today` is needed for differences to the files of an earlier commit."""
    main = _main_of(group)
    target, text, line = main.file.path, None, None
    if main.splice:
        text, line = main.texts.new, _line_of(main)
    if to_today:
        target, text, line = _place_today(main, to_today)
    on_its_line = [one for one in group if one.file == main.file and _line_of(one) == _line_of(main)]
    summary = _summary(main, group)
    if main.splice and len(on_its_line) > 1:
        summaries = [_summary(one, group) for one in on_its_line]
        summary = " and ".join(summaries) if len(summaries) == 2 else "the line was rewritten"
    others = len({(one.file, _line_of(one)) for one in group}) - 1
    if others and not _is_moved(main, group):
        summary += f", with changes in {count_of(others, 'more place')}"
    if others > _MOST_EDITS_IN_A_FILE and main.splice and main.texts.new.is_python:
        # Runs have not told these lines apart, so to name one would be a guess.
        summary, line = f"code was rewritten in {others + 1:,} places that do not run apart", None
    cell, line_in_cell = text.place_of(line) if text and line else (None, None)
    code = one_line(text.lines[line - 1]) if text and line else None
    return Reason(
        kind="edit",
        target=target,
        line=line_in_cell,
        cell=cell,
        code=code,
        summary=summary,
        diff=_diff(group),
        **fields,
    )


def _belong_together(one: Difference, other: Difference) -> bool:
    if one.splice is None or other.splice is None:
        return False
    if one.keys == other.keys[::-1] and not all(one.keys):
        return True
    if one.keys == other.keys == ((LINE_START,), (LINE_START,)):
        return True
    if _is_whole_statements(one) or _is_whole_statements(other):
        return one.splice.new.stop == other.splice.new.start or other.splice.new.stop == one.splice.new.start
    return _line_of(one) == _line_of(other)


def _is_whole_statements(difference: Difference) -> bool:
    old, new = difference.keys
    return not (old and new) and (old or new)[:1] == (LINE_START,)


def _is_moved(main: Difference, group: Bundle) -> bool:
    return len(group) == 2 and _is_whole_statements(main) and group[0].keys == group[1].keys[::-1]


def _main_of(group: Bundle) -> Difference:
    if len(group) > _MOST_EDITS_IN_A_FILE and group[0].splice and not group[0].texts.new.is_python:
        return group[0]
    ranked = likeliest_first(group)
    return next((one for one in ranked if one.keys[1] and _is_whole_statements(ranked[0])), ranked[0])


def _line_of(difference: Difference) -> int | None:
    """For statements that were removed, the line that now follows them."""
    if difference.splice is None:
        return None
    text, span = difference.texts.new, difference.splice.new
    if not span and span.start and not _is_whole_statements(difference):
        span = range(span.start - 1, span.start)
    elif len(span) > 1 and text.tokens[span.start].key == ",":
        span = span[1:]
    return text.line_of(span.start)


def _place_today(main: Difference, to_today: Carrier) -> tuple[str, TokenText | None, int | None]:
    """The line is None where the edit is no longer to be found."""
    path, span = to_today.place_after_edits(main) or (to_today.path_now(main.file.path), None)
    text = text_of(path, to_today.target.get(path))
    return (path, text, text.line_of(span.start)) if text and span is not None else (path, None, None)


def _summary(main: Difference, group: Bundle) -> str:
    file = main.file
    if main.is_renaming:
        return f"the file was renamed from `{file.old_path}`"
    if main.splice is None:
        return f"the file was {'removed' if file.new is None else 'added' if file.old is None else 'changed'}"
    old, new = _quoted(main.texts.old, main.splice.old), _quoted(main.texts.new, main.splice.new)
    if main.keys[0] == main.keys[1]:
        return "its indentation changed"
    if _is_moved(main, group):
        return f"{new} was moved"
    if not main.splice.new:
        return f"{old} was removed"
    return f"{old} became {new}" if main.splice.old else f"{new} was added"


def _quoted(text: TokenText, span: range) -> str:
    written = "".join(" " * bool(token.gap) + token.text for token in text.tokens[span.start : span.stop])
    shown = one_line(written.replace("`", "'"), _LONGEST_QUOTE)
    return f"`{shown}`" if shown else "blank space"


def _diff(group: Bundle) -> str | None:
    """Of these differences alone, and for reading: a notebook is shown as its code."""
    lines: list[str] = []
    for file in dict.fromkeys(difference.file for difference in group):
        its_differences = [one for one in group if one.file == file and not one.is_renaming]
        without = undone({file.path: file.new} if file.new else {}, its_differences).get(file.path)
        old, new = (_shown_lines(text_of(file.path, version)) for version in (without, file.new))
        if len(its_differences) > _MOST_DIFF_LINES:
            first = max(0, (_line_of(its_differences[0]) or 1) - 1) + _MOST_DIFF_LINES // 2
            old, new = old[:first], new[:first]
        lines += unified_diff(old, new, file.path, file.path, lineterm="", n=2)
    if len(lines) > _MOST_DIFF_LINES:
        lines[_MOST_DIFF_LINES:] = ["..."]
    return "".join(f"{line[:_LONGEST_DIFF_LINE]}\n" for line in lines) or None


def _shown_lines(text: TokenText | None) -> list[str]:
    lines = text.text.removesuffix("\n").split("\n") if text else []
    return ["# %%" if line.startswith(CELL_MARK) else line for line in lines]
