"""The few results that a user would quote, and the names that they would say.

Names only rank here. No result is dropped from a comparison for what it is called.
"""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterable

from mlrepromutate.model.report import Value
from mlrepromutate.results.ranking import array_of, is_diagnostic, is_echo
from mlrepromutate.results.readings import NOT_FINITE, Results, is_hash, is_on_a_curve, is_summary, series_of
from mlrepromutate.results.vocabulary import names_a_metric, words_of

_TEST = re.compile(r"\b(?:test|testing|final|held ?out|holdout)\b")
_VALIDATION = re.compile(r"\b(?:val|valid|validation|eval|evaluation|dev|cv|best)\b")
_TRAINING = re.compile(r"\b(?:train|training)\b")
_OBJECTIVE = re.compile(r"\b(?:loss|nll|elbo)\b")
_AVERAGE_ROW = re.compile(r"\[[^\[\]]*\b(?:avg|average|mean|overall|total)\]$", re.I)
_NAMELESS_CELL = re.compile(r"(?:printed )?value ?\[")
_SOURCE = re.compile(r"(?:\S+\.\w+(?: #\d+)?|tensorboard|wandb|mlflow): (?:log_history\.)?(?=.)")


def headline(results: Results, varying: Collection[str] | None = None, most: int = 3) -> list[str]:
    """The names of at most `most` results, the most quotable first. A curve counts by its last value.

    `varying` names the results that runs showed to depend on the seed, or to have moved. They come first.
    Echoes of settings, hashes and the cells of arrays are chosen only where there is nothing else.
    """
    varying_series = {series_of(name) for name in varying or ()}

    def tier(name: str) -> tuple[bool, ...]:
        is_nameless = _NAMELESS_CELL.match(name) is not None and not _is_fraction(results, name)
        # Lists without a label share one name, whatever they hold.
        varies = name in (varying or ()) if is_nameless else series_of(name) in varying_series
        is_number = type(results[name]) in (int, float) or results[name] in NOT_FINITE
        is_a_cell = is_nameless or array_of(name) is not None
        is_constant = varying is not None and not varies
        return is_echo(name), is_hash(results[name]), is_a_cell, is_constant, not is_number

    def rank(name: str) -> tuple[bool | int, ...]:
        words = words_of(series_of(name))
        is_row = name != series_of(name) and not is_on_a_curve(name)
        return (
            *tier(name),
            not names_a_metric(series_of(name)),
            _NAMELESS_CELL.match(name) is not None,
            is_diagnostic(name) or series_of(name).endswith("±"),
            is_row and not _AVERAGE_ROW.search(name),
            _distance_from_the_test_set(words),
            _OBJECTIVE.search(words) is not None,
            not isinstance(results[name], float),
            name != series_of(name),
            _SOURCE.match(name) is not None,
        )

    # A figure is quoted by a part that varies, and not by the data or the truth that it draws beside that.
    varying_arrays = {array_of(name) for name in varying or ()} - {None}
    names = [n for n in results if array_of(n) not in varying_arrays or series_of(n) in varying_series]
    ranked = sorted(final_names(names), key=rank)
    if not ranked:
        return []
    best = ranked[0]
    chosen = [name for name in ranked if tier(name) == tier(best)]
    if names_a_metric(series_of(best)):
        chosen = [name for name in chosen if names_a_metric(series_of(name)) or _is_fraction(results, name)]
    return without_copies(chosen, results)[:most]


def final_names(names: Iterable[str]) -> list[str]:
    """Of each curve or saved array, one name: its last value, or the array's mean. Rows all stay."""
    final: dict[str, str] = {}
    for name in names:
        if array := array_of(name):
            if not final.get(array, "").endswith(" [mean]"):
                final[array] = name
        elif is_on_a_curve(name) or name == series_of(name):
            series = series_of(name)
            if _place_on_its_curve(name) >= _place_on_its_curve(final.get(series, name)):
                final[series] = name
        elif not is_summary(name):
            final[name] = name
    return list(final.values())


def final_results(results: Results) -> Results:
    """The values at the run's own end. A curve's name holds no epoch, so runs of other lengths compare."""
    return {
        series_of(name) if is_on_a_curve(name) and not array_of(name) else name: results[name]
        for name in final_names(results)
    }


def without_copies(names: Iterable[str], results: Results) -> list[str]:
    """A metric is often printed, saved and logged too. The first of such copies stays.

    Hugging Face's Trainer also puts the history up to each checkpoint into that checkpoint.
    """
    originals = []
    seen: dict[str, list[Value]] = defaultdict(list)
    for name in names:
        row = "" if is_on_a_curve(name) else name.removeprefix(series_of(name))
        namesakes = seen[words_of(series_of(_without_source(name))) + row]
        is_a_history = bool(namesakes) and "log_history" in name
        if not (is_a_history or any(_is_a_rounding_of(results[name], other) for other in namesakes)):
            originals.append(name)
            namesakes.append(results[name])
    return originals


def spoken_names(names: Iterable[str]) -> dict[str, str]:
    """For showing these names together: each without its file or tracker, where that leaves it distinct."""
    names = list(names)
    short = [_without_source(name) for name in names]
    return {name: one if short.count(one) == 1 else name for name, one in zip(names, short, strict=True)}


def _is_a_rounding_of(one: Value, other: Value) -> bool:
    if isinstance(one, float) and isinstance(other, float):
        return math.isclose(one, other, rel_tol=1e-3)
    return one == other


def _without_source(name: str) -> str:
    source = _SOURCE.match(name)
    return name[source.end() :] if source and not array_of(name) else name


def _place_on_its_curve(name: str) -> tuple[bool, list[int]]:
    """By the numbers in the name, since a guard stores its results in the order of the alphabet."""
    position = name.removeprefix(series_of(name))
    return position.endswith("[last]"), [int(digits) for digits in re.findall(r"\d{1,18}", position)]


def _distance_from_the_test_set(words: str) -> int:
    if _TRAINING.search(words):
        return 3
    if _TEST.search(words):
        return 0
    return 1 if _VALIDATION.search(words) else 2


def _is_fraction(results: Results, name: str) -> bool:
    """Beside a metric, a whole number with another name is most often a count of rows or parameters."""
    value = results[name]
    return isinstance(value, float) and not value.is_integer()
