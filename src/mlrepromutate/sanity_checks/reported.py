"""Ties a score that the probe saw to the result that the project reports, and reads what it is called."""

import re
from typing import Literal

from mlrepromutate.results.compare import last_digit
from mlrepromutate.results.readings import Results
from mlrepromutate.results.vocabulary import words_of

Side = Literal["training", "validation", "test"]

_SIDES: dict[Side, re.Pattern[str]] = {
    "training": re.compile(r"\b(?:[xy]?train(?:ing|set)?|trn?|in sample|resubstitution|apparent)\d*\b"),
    "validation": re.compile(r"\b(?:[xy]?val(?:id|idation)?|va|dev|cv|cross ?val\w*)\d*\b"),
    "test": re.compile(r"\b(?:[xy]?test(?:ing|set)?|te|tst|held ?out|hold ?out|unseen)\d*\b"),
}


def sides_named_in(text: str) -> set[Side]:
    """Names only ever keep a finding back, or choose among the results. They prove nothing."""
    words = words_of(text)
    return {side for side, pattern in _SIDES.items() if pattern.search(words)}


def is_training_result(name: str) -> bool:
    return sides_named_in(name) == {"training"}


def numbers_in(results: Results) -> dict[str, float]:
    return {
        name: value
        for name, value in results.items()
        if isinstance(value, int | float) and not isinstance(value, bool)
    }


def results_showing(value: float, results: Results) -> list[str]:
    """The results that are this score, as it is or as a percentage, but for rounding and the sign."""
    return [name for name, shown in numbers_in(results).items() if is_shown_as(value, shown)]


def is_shown_as(value: float, shown: float) -> bool:
    slack = min(0.51 * last_digit(shown), 0.01 * abs(shown)) + 1e-6 * abs(shown)
    return any(abs(abs(value) * scale - abs(shown)) <= slack for scale in (1, 100))
