"""Which results, and which of their moves, a reader cares about first."""

import re
from collections.abc import Iterable, Sequence

from mlrepromutate.model.report import Change, Value
from mlrepromutate.results.readings import is_hash, series_of
from mlrepromutate.results.vocabulary import names_a_metric

# Says that the choice changed, which is known, and not what came of it.
_ECHO = re.compile(
    r"\b(?:n_splits|n?_?folds|num_folds|cv|k|stratify|shuffle|temperature|support|count|"
    r"lr|learning[_ ]rate|weight[_ ]decay|dropout|momentum|\w*batch[_ ]size|epochs?|(?:global_)?step|"
    r"(?:num|n|max|min)_\w+|\w+_(?:steps|weight|coef|type)|total_flos)\]?$",
    re.I,
)
# A file, a key or a printed object that holds settings.
_SETTINGS = re.compile(
    r"(?:^|[/_ ])(?:config|cfg|args|arguments|opts?|options|settings|hparams|hyper_?param\w*|"
    r"stateful_callbacks|tokenizer|special_tokens_map|vocab)(?:\.\w|: )|^Namespace\b|"
    r"\bparam(?:eter)?s\b[\w ]*\.\w+(?: #\d+| ?\[.*)?$",
    re.I,
)
# In "accuracy over all folds" the last word says what was averaged.
_TAKEN_OVER = re.compile(r"\b(?:over|across|per|after|all)(?: \d+| k)? \w+$", re.I)
_SAVED_ARRAY = re.compile(
    r"(.+\.(?:npy|npz|csv|tsv|txt|dat|gz))(?:: (?:column \d+|arr_\d+))?|(figure \d+): .*"
)
_DIAGNOSTIC = re.compile(
    r"\b(?:losses|debug|grads?|gradients)/|\b(?:policy|value|entropy|aux)[_ ]loss|grad_norm", re.I
)
_NOT_FINITE = ("nan", "inf", "-inf")


def most_telling_first(changes: Sequence[Change]) -> tuple[Change, ...]:
    """A series is led by its last member that moved, such as the final epoch; the rest of it comes late."""
    leaders = {_family_of(change.name): change for change in sorted(changes, key=_fitness_to_lead)}

    def rank(change: Change) -> tuple[bool | float, ...]:
        series = series_of(change.name)
        return (
            is_echo(change.name),
            is_hash(change.baseline),
            leaders[_family_of(change.name)] is not change,
            not _is_broken(change),
            array_of(change.name) is not None,
            change.mutant is None,
            not names_a_metric(change.name) or series.endswith("±"),
            is_diagnostic(change.name),
            series != change.name,
            not isinstance(change.baseline, float),
            -_relative_move(change),
        )

    return tuple(sorted(changes, key=rank))


def urgency(change: Change) -> tuple[bool, bool, bool, float]:
    """Orders mutants by their most telling change: the higher, the earlier."""
    is_reported = not (is_echo(change.name) or is_hash(change.baseline) or array_of(change.name))
    return _is_broken(change), is_reported, names_a_metric(change.name), _relative_move(change)


def headline_first(names: Iterable[str]) -> list[str]:
    """One name for each series or saved array, its last member or its mean: metrics first, arrays last."""
    names = list(names)
    last = {_family_of(name): name for name in [*names, *filter(is_the_mean_of_an_array, names)]}
    return sorted(
        last.values(),
        key=lambda name: (
            is_echo(name),
            array_of(name) is not None,
            not names_a_metric(name),
            is_diagnostic(name),
        ),
    )


def array_of(name: str) -> str | None:
    """The saved array or figure of which this result is a cell."""
    found = _SAVED_ARRAY.fullmatch(series_of(name))
    return (found[1] or found[2]) if found and series_of(name) != name else None


def is_the_mean_of_an_array(name: str) -> bool:
    return name.endswith(" [mean]") and array_of(name) is not None


def is_echo(name: str) -> bool:
    """Whether the name suggests a setting that the program only repeats."""
    series = series_of(name)
    return bool((_ECHO.search(series) and not _TAKEN_OVER.search(series)) or _SETTINGS.search(name))


def is_diagnostic(name: str) -> bool:
    """A paper reports a return or an accuracy sooner than what is logged beside it under losses/."""
    return _DIAGNOSTIC.search(name) is not None


def _family_of(name: str) -> str:
    return array_of(name) or series_of(name)


def _is_broken(change: Change) -> bool:
    """A number became NaN, or a result of its own vanished or left zero."""
    if change.mutant in _NOT_FINITE:
        return True
    if array_of(change.name) or is_echo(change.name) or is_hash(change.baseline):
        return False
    # A series has fewer members once there are fewer folds, and that is no surprise.
    has_vanished = change.mutant is None and series_of(change.name) == change.name
    return has_vanished or (change.baseline == 0 and _is_number(change.mutant))


def _fitness_to_lead(change: Change) -> tuple[bool, bool, bool]:
    is_measured = change.mutant is not None and not is_hash(change.baseline)
    return (
        change.mutant in _NOT_FINITE,
        is_measured,
        is_the_mean_of_an_array(change.name),
    )


def _relative_move(change: Change) -> float:
    before, after = change.baseline, change.mutant
    if isinstance(before, int | float) and isinstance(after, int | float):
        return abs(after - before) / (max(abs(before), abs(after)) or 1)
    return 1.0


def _is_number(value: Value) -> bool:
    return isinstance(value, int | float)
