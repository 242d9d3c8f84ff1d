"""The held-out data that matches some training data: `X_test` for `X_train`, `X[test]` for `X[train]`."""

import re
from collections.abc import Iterator

from mlrepromutate.sources.python.code import Code
from mlrepromutate.sources.python.nodes import Binding, Expression
from mlrepromutate.sources.python.origins import times_reworked, unpacked_from
from mlrepromutate.sources.settings import snake_case

# In the order in which they are tried.
HELD_OUT_WORDS = (
    "test", "testing", "te", "ts", "tst", "val", "valid", "validation", "va", "eval", "dev", "holdout",
)  # fmt: skip
_TRAINING_WORD = re.compile(r"(?i:train(ing)?)(?!e[rd]|able)|(?<![a-z])[xy]?(?P<short>trn?)(?![a-z])")
_NOT_ROWS = re.compile(
    r"(n|num|is|use)_.*|.*(size|len|epochs?|steps|config|cfg|args|params|options|ratio|frac|time|loss|fn)"
)
_MOST_PARTS = 50


def names_training_rows(data: Expression) -> bool:
    return any(map(_is_for_training_rows, data.names))


def held_out_counterpart(code: Code, data: Expression, word: str) -> str | None:
    """The text of `data`, with `word` in place of "train". None unless all that it names is at hand there."""
    source, position = unpacked_from(code, data) or (None, 0)
    if source and source.label == "fit_resample" and not names_training_rows(data):
        given = source.argument(position=position)
        data = data.at(given.node) if given and given.document is data.document else data
    terms = sorted(_training_terms(data), key=lambda term: term.span, reverse=True)
    text, (offset, _) = data.text, data.span
    for term in terms:
        counterpart = _TRAINING_WORD.sub(lambda found: _reworded(found, word), term.text)
        if not _is_at_hand(code, term, counterpart):
            return None
        start, end = term.span
        text = text[: start - offset] + counterpart + text[end - offset :]
    return text if terms else None


def _is_for_training_rows(name: str) -> bool:
    return bool(_TRAINING_WORD.search(name)) and not _NOT_ROWS.fullmatch(snake_case(name))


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
    if not bindings or not all(_has_a_value(code, binding, term) for binding in bindings[-1:]):
        return False
    # After `X_train = pca.fit_transform(X_train)`, `X_test` has other columns until it gets the same.
    return times_reworked(code, counterpart, term) >= times_reworked(code, term.text, term)


def _has_a_value(code: Code, binding: Binding, term: Expression) -> bool:
    """Whether the binding has run, and gave more than None, whenever the training data is there."""
    if binding.value and binding.value.is_constant(None):
        return False
    if binding.site.scope is not term.site.scope:
        return True
    sure_blocks = [None, term.site.block, *(own.site.block for own in code.names.bindings(term))]
    return binding.site.order < term.site.order and any(binding.site.block is block for block in sure_blocks)
