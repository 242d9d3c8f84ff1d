"""Finds the differences between two trees that have to be undone to get the earlier result again."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from mlrepromutate.engine.search import smallest_set
from mlrepromutate.explanation.differences import (
    ChangedFile,
    Difference,
    as_a_whole,
    breaks_syntax,
    changed_files,
    in_pieces,
    undone,
)
from mlrepromutate.explanation.trials import TreeTrials
from mlrepromutate.results.readings import Results
from mlrepromutate.sources.history import Tree

# A rewritten program or a data set with new values in every row is not worth taking apart any further.
_MOST_RUNS_FOR_A_SET = 40
_MOST_TRIED_ALONE = 12
_MOST_PIECES_AT_ONCE = 6
_WEIGHT_OF_UNREAD_FILES = 0.05
_DEFINITIONS = {"import", "from", "def", "class", "@", "async"}

# Differences that are undone together.
Bundle = list[Difference]


class _TooManyRuns(Exception):
    pass


def needed_differences(trials: TreeTrials, before: Tree, after: Tree) -> list[Difference]:
    """Both trees must run. It finds the files first, and then the pieces within each of them."""
    search = _LineSearch(trials, before, after)
    files = sorted(changed_files(before, after), key=lambda file: _place_of_file(file, trials))
    unread = [file for file in files if not _is_used(file, trials)]
    weights = [1.0] * (len(files) - len(unread)) + [_WEIGHT_OF_UNREAD_FILES / len(unread) for _ in unread]
    needed = search.smallest([as_a_whole(file) for file in files], [], weights)
    if needed is None:
        needed = [difference for file in files if file not in unread for difference in as_a_whole(file)]
    for file in dict.fromkeys(difference.file for difference in needed):
        pieces, others = in_pieces(file), [one for one in needed if one.file != file]
        if pieces and pieces != as_a_whole(file):
            # Where even all pieces do not do it, a comment or the layout matters, and the file stays whole.
            needed = others + (search.among_pieces(pieces, others) or as_a_whole(file))
    return search.without_passengers(needed)


def values_without(
    trials: TreeTrials, tree: Tree, differences: Sequence[Difference], label: str
) -> Results | None:
    other = undone(tree, differences)
    return None if breaks_syntax(tree, other) else trials.values(other, label)


def likeliest_first(differences: Sequence[Difference]) -> list[Difference]:
    """A small change within a statement is likelier to move a result than a new name or a new import."""
    repeats = Counter(difference.keys for difference in differences)

    def rank(difference: Difference) -> tuple[int, ...]:
        old, new = difference.keys
        return (
            difference.is_renaming or _is_a_docstring(difference),
            _is_in_a_definition(difference),
            repeats[old, new] > 1,
            difference.splice is None,
            len(old) + len(new),
        )

    return sorted(differences, key=rank)


class _LineSearch:
    def __init__(self, trials: TreeTrials, before: Tree, after: Tree) -> None:
        self._trials, self._after = trials, after
        self._wanted, self._now = trials.values(before, "lines"), trials.values(after, "lines")

    def smallest(
        self, bundles: list[Bundle], besides: Bundle, weights: Sequence[float] | None = None
    ) -> list[Difference] | None:
        """None where that would take too many runs."""
        last_run = self._trials.session.runs_made + _MOST_RUNS_FOR_A_SET

        def restores(chosen: list[Bundle]) -> bool | None:
            if self._trials.session.runs_made >= last_run:
                raise _TooManyRuns
            return self._restores([*besides, *(difference for bundle in chosen for difference in bundle)])

        try:
            return [
                difference for bundle in smallest_set(bundles, restores, weights) for difference in bundle
            ]
        except _TooManyRuns:
            return None

    def among_pieces(self, pieces: Bundle, besides: Bundle) -> list[Difference]:
        """Many pieces are first tried by function, since those of one function often need each other."""
        functions = _by_function(pieces)
        if len(pieces) > _MOST_PIECES_AT_ONCE and len(functions) > 1:
            found = self.smallest(functions, besides)
            pieces = pieces if found is None else [piece for piece in pieces if piece in found]
        found = self.smallest(_bundles(pieces), besides)
        return pieces if found is None else found

    def without_passengers(self, needed: list[Difference]) -> list[Difference]:
        """Some were undone only to let the others run, as a new name is. The cause may run without them."""
        moving: list[Difference] = []
        harmless = [difference for difference in needed if _is_a_docstring(difference)]
        likely = [difference for difference in likeliest_first(needed) if difference not in harmless]
        for difference in likely[:_MOST_TRIED_ALONE] if len(needed) > 1 else []:
            values = values_without(self._trials, self._after, [difference], "lines")
            if self._trials.followed.agree(values, self._wanted):
                return [difference]
            if values is not None:
                (harmless if self._trials.followed.agree(values, self._now) else moving).append(difference)
        fewer = [moving, [one for one in needed if one not in harmless], likely]
        return next((one for one in fewer if 0 < len(one) < len(needed) and self._restores(one)), needed)

    def _restores(self, differences: Sequence[Difference]) -> bool | None:
        values = values_without(self._trials, self._after, differences, "lines")
        return None if values is None else self._trials.followed.agree(values, self._wanted)


def _bundles(pieces: list[Difference]) -> list[Bundle]:
    """A replacement that is made again and again, as a new name is, is one bundle.

    The search undoes the first so many. For those sets to run, removed code comes back first, and added code
    goes last, from the bottom up.
    """
    by_keys = defaultdict(list)
    for piece in pieces:
        old, new = piece.keys
        is_a_word = len(old) == len(new) == 1 and not old[0][:1].isdigit()
        by_keys[piece.keys if is_a_word else piece].append(piece)
    bundles = list(by_keys.values())
    removed = [bundle for bundle in bundles if not bundle[0].keys[1]]
    added = [bundle for bundle in bundles if bundle[0].keys[1] and not bundle[0].keys[0]]
    replaced = [bundle for bundle in bundles if all(bundle[0].keys)]
    return [*removed, *replaced, *reversed(added)]


def _by_function(pieces: Bundle) -> list[Bundle]:
    by_function = defaultdict(list)
    for piece in pieces:
        if piece.splice is None:
            by_function[-2].append(piece)
        else:
            # What was removed belongs with the statement before it.
            place = piece.splice.new.start - (not piece.splice.new)
            by_function[piece.texts.new.function_at(place)].append(piece)
    return list(by_function.values())


def _statement_of(difference: Difference) -> tuple[str, ...]:
    """The tokens of the statement of Python in which it lies, or none."""
    if difference.splice is None or not difference.texts.new.is_python:
        return ()
    old, new = difference.splice
    text, span = (difference.texts.new, new) if new else (difference.texts.old, old)
    return text.keys(text.statement_at(span.start)[1:])


def _is_in_a_definition(difference: Difference) -> bool:
    return not _DEFINITIONS.isdisjoint(_statement_of(difference)[:1])


def _is_a_docstring(difference: Difference) -> bool:
    statement = _statement_of(difference)
    return len(statement) == 1 and statement[0].endswith('"')


def _is_used(file: ChangedFile, trials: TreeTrials) -> bool:
    return file.path in trials.used or file.old_path in trials.used


def _place_of_file(file: ChangedFile, trials: TreeTrials) -> tuple[bool, ...]:
    return not _is_used(file, trials), file.old is None, file.new is not None
