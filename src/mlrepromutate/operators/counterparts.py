"""The held-out data that matches some training data: `X_test` for `X_train`, `X[test]` for `X[train]`."""

import re
from collections.abc import Iterator

from mlrepromutate.sources.python.code import Code
from mlrepromutate.sources.python.nodes import Binding, Expression
from mlrepromutate.sources.python.origins import (
    assigned_values,
    is_one_term,
    means_the_same_at,
    times_reworked,
    unpacked_from,
)
from mlrepromutate.sources.settings import snake_case

# In the order in which they are tried.
HELD_OUT_WORDS = (
    "test", "testing", "te", "ts", "tst", "val", "valid", "validation", "va", "eval", "dev", "holdout",
    "predict",
)  # fmt: skip
_TRAINING_WORD = re.compile(r"(?i:train(ing)?)(?!e[rd]|able)|(?<![a-z])[xy]?(?P<short>trn?)(?![a-z])")
_NOT_ROWS = re.compile(
    r"(n|num|is|use)_.*|verbose|roles|device|lr"
    r"|.*(size|len|epochs?|steps|config|cfg|args|params|options|ratio|frac|time|loss|fn)"
)
_OPTIONAL = re.compile(r"Optional|None")
_MOST_LEVELS = 3
_MOST_PARTS = 50


def names_training_rows(data: Expression) -> bool:
    return any(map(_is_for_training_rows, data.names))


def names_a_setting(name: str) -> bool:
    return bool(_NOT_ROWS.fullmatch(snake_case(name)))


def comes_from_training_rows(code: Code, data: Expression) -> bool:
    """A quick test, which all data passes that has a held-out counterpart."""
    for _ in range(_MOST_LEVELS):
        source = _source_of(code, data) if data.text.isidentifier() else None
        if source is None or names_training_rows(data):
            break
        data = source
    return names_training_rows(data)


def held_out_counterpart(code: Code, data: Expression, word: str, levels: int = _MOST_LEVELS) -> str | None:
    """The text of `data`, with `word` in place of "train". None unless all that it names is at hand there."""
    terms = sorted(_training_terms(data), key=lambda term: term.span, reverse=True)
    if not terms:
        return _computed_alike(code, data, word, levels)
    text, (offset, _) = data.text, data.span
    for term in terms:
        counterpart = _TRAINING_WORD.sub(lambda found: _reworded(found, word), term.text)
        if not _is_at_hand(code, term, counterpart):
            counterpart = _computed_alike(code, term, word, levels) or ""
        if not counterpart:
            return None
        start, end = term.span
        text = text[: start - offset] + counterpart + text[end - offset :]
    return text


def _computed_alike(code: Code, name: Expression, word: str, levels: int) -> str | None:
    """`scale(X_test)` for a name that was assigned `scale(X_train)`."""
    source = _source_of(code, name) if levels and name.text.isidentifier() else None
    if source is None or "\n" in source.text or not means_the_same_at(code, source, name):
        return None
    # Fitted anew, a transformer may give other columns.
    if any(called.startswith("fit") for called in source.names) or not is_one_term(source):
        return None
    return held_out_counterpart(code, source, word, levels - 1)


def _source_of(code: Code, name: Expression) -> Expression | None:
    """Its one value. Resampling keeps the columns, so it is stepped over."""
    call, position = unpacked_from(code, name) or (None, 0)
    if call and call.label == "fit_resample":
        return call.argument(position=position)
    values = assigned_values(code, name)
    return values[0] if len(values) == len(code.names.bindings(name)) == 1 else None


def _is_for_training_rows(name: str) -> bool:
    return bool(_TRAINING_WORD.search(name)) and not names_a_setting(name)


def _training_terms(data: Expression) -> Iterator[Expression]:
    """The names, attributes and keys within it that stand for training data."""
    parts = [data]
    for part in parts:  # Grows while it is read.
        if _is_for_training_rows(part.name):
            yield part
        elif len(parts) < _MOST_PARTS:
            parts += part.parts


def _reworded(found: re.Match[str], word: str) -> str:
    if found["short"]:
        return found[0].replace(found["short"], word)
    if found[0].isupper():
        return word.upper()
    return word.title() if found[0].istitle() else word


def _is_at_hand(code: Code, term: Expression, counterpart: str) -> bool:
    if not counterpart.isidentifier():
        # Of an attribute or a key, all that can be known is that the file uses it too.
        return term.document.mentions(re.compile(rf"(?<![\w.]){re.escape(counterpart)}(?!\w)"))
    _, bindings = code.meanings_of_name(counterpart, term)
    if not bindings or not _has_a_value(code, bindings[-1], term):
        return False
    # After `X_train = pca.fit_transform(X_train)`, `X_test` has other columns until it gets the same.
    return times_reworked(code, counterpart, term) >= times_reworked(code, term.text, term)


def _has_a_value(code: Code, binding: Binding, term: Expression) -> bool:
    """Whether the binding has run, and gave more than None, whenever the training data is there."""
    is_optional = binding.annotation and _OPTIONAL.search(binding.annotation.text)
    if is_optional or (binding.value and binding.value.is_constant(None)):
        return False
    if binding.site.scope is not term.site.scope:
        return True
    sure_blocks = [None, term.site.block, *(own.site.block for own in code.names.bindings(term))]
    return binding.site.order < term.site.order and any(binding.site.block is block for block in sure_blocks)
