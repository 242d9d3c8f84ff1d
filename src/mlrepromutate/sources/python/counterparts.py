"""Training data, written anew for other rows: all that there are, or the held-out ones.

The data is followed back to where it was cut, and the steps that prepared it since are taken along. So with
`rows = scaler.fit_transform(X[train])`, `rows` becomes `scaler.transform(X)` or `scaler.transform(X[test])`.
"""

import ast
import re
from collections.abc import Iterator
from itertools import islice

from mlrepromutate.sources.document import Document
from mlrepromutate.sources.python.code import Code
from mlrepromutate.sources.python.nodes import Binding, Call, Expression, Scope
from mlrepromutate.sources.python.origins import (
    assigned_values,
    is_changed_in_place,
    is_one_term,
    means_the_same_at,
    times_reworked,
    unpacked_from,
    unpacked_names,
)
from mlrepromutate.sources.python.row_cuts import (
    TRAINING_WORD,
    Cut,
    cut_of,
    names_columns,
    names_training_rows,
    split_of,
)
from mlrepromutate.sources.python.splitters import is_held_out_name
from mlrepromutate.sources.settings import snake_case

# In the order in which they are tried.
_HELD_OUT_WORDS = (
    "test", "testing", "te", "ts", "tst", "val", "valid", "validation", "va", "eval", "dev", "holdout",
    "predict", "heldout", "calib", "cal",
)  # fmt: skip
_OPTIONAL = re.compile(r"Optional|None")
_APPLYING = re.compile(r"transform|predict\w*|encode")
# Their columns depend on the rows that they are given.
_LEARNING_COLUMNS = re.compile(r"fit\w*|get_dummies|pivot\w*|unique|to_categorical")
_KEEPING_COLUMNS = re.compile("scal", re.IGNORECASE)
_DATA_CLASS = re.compile("Data|Series|Matrix|Pool|Tensor|set$|Loader|Batch|Table|Array")
_MOST_STEPS = 60
_MOST_CHARACTERS = 200


class Impossible(Exception):
    """The data cannot be written for the other rows at that place."""


def held_out_words_in(document: Document) -> Iterator[str]:
    """Those that are worth a try. The first also stands for parts that have no telling name."""
    yield _HELD_OUT_WORDS[0]
    text = document.text.lower()
    yield from (word for word in _HELD_OUT_WORDS[1:] if word in text)


def comes_from_training_rows(code: Code, data: Expression) -> bool:
    return any(
        names_training_rows(origin.name)
        or split_of(code, origin)
        or ((cut := cut_of(code, origin)) and cut.is_for_training)
        for origin in islice(_origins(code, data), _MOST_STEPS)
    )


def _origins(code: Code, data: Expression) -> Iterator[Expression]:
    origins = [data]
    for origin in origins:  # Grows while it is read.
        yield origin
        if source := _source_of(code, origin):
            origins.append(source)
        elif (call := origin.as_call) is None:
            origins += _parts_of(origin)
        elif _APPLYING.fullmatch(call.label):
            origins += call.arguments
        elif not _makes_a_model(call):
            origins += [call.function, *call.arguments]


def _parts_of(data: Expression) -> list[Expression]:
    """Of a comprehension, what it loops over. An f-string holds no rows."""
    if isinstance(data.node, ast.ListComp):
        return [data.at(loop.iter) for loop in data.node.generators]
    return [] if isinstance(data.node, ast.JoinedStr | ast.Lambda) else data.parts


def _makes_a_model(call: Call) -> bool:
    """A model that was made for the training data is not itself data."""
    maker = call.receiver.name if call.receiver and call.label.startswith("from_") else call.label
    return maker[:1].isupper() and not _DATA_CLASS.search(maker)


def _source_of(code: Code, name: Expression) -> Expression | None:
    """Its one value. Resampling keeps the columns, so it is stepped over."""
    if not isinstance(name.node, ast.Name):
        return None
    call, position = unpacked_from(code, name) or (None, 0)
    if call and call.label in ("fit_resample", "shuffle", "resample"):
        return call.argument(position=position)
    values = assigned_values(code, name)
    return values[0] if len(values) == len(code.names.bindings(name)) == 1 else None


class Rewriting:
    """Of one argument, which is also the place at which the new text must have its meaning."""

    def __init__(self, code: Code, data: Expression) -> None:
        self.code, self.data = code, data
        # The cuts that were undone. Two arguments fit together only if theirs are the same.
        self.cuts: set[str] = set()
        # Whether it repeats a step of the preparation.
        self.repeats_steps = False
        self._steps = 0
        self.text = self._rewritten(data, is_for_training=False)
        if "\n" in self.text:
            # In a list, since it may start with a star.
            self.text = ast.unparse(ast.parse(f"[{self.text}]"))[1:-1]
        if self.text == data.text or len(self.text) > _MOST_CHARACTERS:
            raise Impossible

    def _at_hand(self, part: Expression, is_for_training: bool) -> str | None:
        """The other rows, if this is the point at which the two part."""
        raise NotImplementedError

    def _rewritten(self, part: Expression, is_for_training: bool) -> str:
        self._steps += 1
        if self._steps > _MOST_STEPS:
            raise Impossible
        if text := self._at_hand(part, is_for_training):
            return text
        is_for_training = is_for_training or names_training_rows(part.name)
        if is_changed_in_place(self.code, part) and comes_from_training_rows(self.code, part):
            raise Impossible
        if source := _source_of(self.code, part):
            if not (is_for_training or comes_from_training_rows(self.code, source)):
                return self._kept(part)
            return self._in_place_of_a_name(source, is_for_training)
        if names_training_rows(part.name) or split_of(self.code, part):
            raise Impossible
        cut = cut_of(self.code, part)
        if cut and comes_from_training_rows(self.code, cut.whole):
            return self._uncut(cut, self._rewritten(cut.whole, is_for_training=False))
        if not _parts_of(part) or not (is_for_training or comes_from_training_rows(self.code, part)):
            return self._kept(part)
        if call := part.as_call:
            return self._called(call, is_for_training)
        return self._joined(part, is_for_training)

    def _in_place_of_a_name(self, source: Expression, is_for_training: bool) -> str:
        self.repeats_steps |= not source.parts or cut_of(self.code, source) is None
        text = self._rewritten(source, is_for_training)
        if text == source.text:
            raise Impossible
        return text if is_one_term(source) or isinstance(source.node, ast.Dict | ast.List) else f"({text})"

    def _uncut(self, cut: Cut, whole: str) -> str:
        self.cuts.add(cut.rows)
        return (whole if is_one_term(cut.whole) else f"({whole})") + cut.columns

    def _kept(self, part: Expression) -> str:
        if isinstance(part.node, ast.Starred) or not means_the_same_at(self.code, part, self.data):
            raise Impossible
        return part.text

    def _called(self, call: Call, is_for_training: bool) -> str:
        receiver, given = call.receiver, call.arguments
        if receiver and given and call.label == "fit_transform":
            if receiver.as_call and not _KEEPING_COLUMNS.search(receiver.text):
                raise Impossible
            method = "fit_transform" if receiver.as_call else "transform"
            return f"{self._kept(receiver)}.{method}({self._rewritten(given[0], is_for_training)})"
        has_a_row_count = call.label in ("reshape", "view") and given and given[0].text.lstrip("(")[0] != "-"
        if _LEARNING_COLUMNS.fullmatch(call.label) or (
            has_a_row_count and not any(comes_from_training_rows(self.code, size) for size in given)
        ):
            raise Impossible
        function = call.function
        is_applied = receiver and _APPLYING.fullmatch(call.label)
        texts = [self._kept(function) if is_applied else self._rewritten(function, is_for_training)]
        # Only the data itself is known by the name that the result gets, and not the other arguments.
        is_first = is_for_training and texts[0] == function.text
        texts += [self._rewritten(one, is_first and not index) for index, one in enumerate(given)]
        return _with_parts(call.at(call.node), [function, *given], texts)

    def _joined(self, whole: Expression, is_for_training: bool) -> str:
        """An attribute, a subscript, a sum or a list."""
        parts = _parts_of(whole)
        if isinstance(whole.node, ast.ListComp):
            self._kept(whole.at(whole.node.elt))
            if any(map(names_training_rows, whole.at(whole.node.elt).names)):
                raise Impossible
        is_selection = isinstance(whole.node, ast.Attribute | ast.Subscript)
        texts = [
            self._kept(part)
            if index and is_selection and names_columns(part.name)
            else self._rewritten(part, is_for_training and is_selection and not index)
            for index, part in enumerate(parts)
        ]
        kept = [part for part, text in zip(parts, texts, strict=True) if text == part.text]
        # What stays as it is may have one entry for each training row.
        is_by_row = isinstance(whole.node, ast.BinOp | ast.List | ast.Dict) and "@" not in whole.text
        if is_by_row and any(part.names for part in kept):
            raise Impossible
        return _with_parts(whole, parts, texts)


def _with_parts(whole: Expression, parts: list[Expression], texts: list[str]) -> str:
    text, (offset, _) = whole.text, whole.span
    for (start, end), new in sorted(zip((part.span for part in parts), texts, strict=True), reverse=True):
        text = text[: start - offset] + new + text[end - offset :]
    return text


class AllRows(Rewriting):
    """The data as it would be had it never been cut."""

    def _at_hand(self, part: Expression, is_for_training: bool) -> str | None:
        cut = cut_of(self.code, part)
        if cut is None or not (cut.is_for_training or (is_for_training and _leaves_rows_out(cut))):
            return None
        if is_changed_in_place(self.code, part) or (_filters(self.code, part) and not _holds_out(cut)):
            raise Impossible
        if comes_from_training_rows(self.code, cut.whole):
            return self._uncut(cut, self._rewritten(cut.whole, is_for_training=False))
        if is_held_out_name(cut.whole.name):
            raise Impossible
        return self._uncut(cut, self._kept(cut.whole))


def _leaves_rows_out(cut: Cut) -> bool:
    """A mask or a sample may also drop rows that nobody wants."""
    return cut.rows.startswith(":") or _holds_out(cut)


def _holds_out(cut: Cut) -> bool:
    return any(map(is_held_out_name, _function_of(cut.whole).bindings))


def _filters(code: Code, part: Expression) -> bool:
    """Whether the rows are chosen by a condition that stands here."""
    indexes = part.parts[1:] if isinstance(part.node, ast.Subscript) else []
    values = (value for index in indexes for value in [index, *assigned_values(code, index)])
    return any(isinstance(node, ast.Compare) for value in values for node in ast.walk(value.node))


def _function_of(part: Expression) -> Scope:
    scope = part.site.scope
    while scope.parent and not isinstance(scope.node, ast.FunctionDef | ast.AsyncFunctionDef):
        scope = scope.parent
    return scope


class HeldOutRows(Rewriting):
    """The data of the part that is called by a word, such as "test"."""

    def __init__(self, code: Code, data: Expression, word: str) -> None:
        self._word = word
        super().__init__(code, data)

    def _at_hand(self, part: Expression, is_for_training: bool) -> str | None:
        return next((text for text in self._counterparts(part) if self._is_there(part, text)), None)

    def _counterparts(self, part: Expression) -> Iterator[str]:
        """By its name; else among what was unpacked with it, by its place or by the start of its name."""
        if names_training_rows(part.name):
            yield TRAINING_WORD.sub(self._reworded, part.text)
        siblings = unpacked_names(self.code, part)
        position = siblings.index(part.name) + 1 if siblings else 0
        # In `X_train, X_test, y_train, _ = load()` the first two show the order.
        is_in_pairs = (
            len(siblings) == 4 and position == 3 and is_held_out_name(siblings[1]) and siblings[3] == "_"
        )
        if (is_in_pairs or split_of(self.code, part)) and self._word == _HELD_OUT_WORDS[0]:
            following = siblings[position : position + 1]
            yield from (
                name
                for name in following
                if name not in siblings[position + 1 :] and name.isidentifier()
                if not names_training_rows(name)
            )
        elif names_training_rows(part.name) and (stem := snake_case(part.name).split("_")[:2])[1:] == [
            "train"
        ]:
            alike = [name for name in siblings if snake_case(name).split("_")[:2] == [stem[0], self._word]]
            yield from alike if len(alike) == 1 else []

    def _reworded(self, found: re.Match[str]) -> str:
        if found["short"]:
            return found[0].replace(found["short"], self._word)
        if found[0].isupper():
            return self._word.upper()
        return self._word.title() if found[0].istitle() else self._word

    def _is_there(self, part: Expression, counterpart: str) -> bool:
        code = self.code
        if not counterpart.isidentifier():
            # Of an attribute or a key, all that can be known is that the file uses it too.
            is_used = part.document.mentions(re.compile(rf"(?<![\w.]){re.escape(counterpart)}(?!\w)"))
            return is_used and means_the_same_at(code, part, self.data)
        _, bindings = code.meanings_of_name(counterpart, self.data)
        if not bindings or not self._has_a_value(bindings[-1], part):
            return False
        own_bindings = code.names.bindings(part)
        if own_bindings and own_bindings[0].site is bindings[0].site and unpacked_names(code, part):
            return True  # One statement made both.
        # After `X_train = pca.fit_transform(X_train)`, `X_test` has other columns until it gets the same.
        theirs, own = times_reworked(code, counterpart, self.data), times_reworked(code, part.text, part)
        return theirs >= own if part.site is self.data.site else theirs == own

    def _has_a_value(self, binding: Binding, part: Expression) -> bool:
        """Whether the binding has run, and gave more than None, whenever the training data is there."""
        is_optional = binding.annotation and _OPTIONAL.search(binding.annotation.text)
        if is_optional or (binding.value and binding.value.is_constant(None)):
            return False
        place = self.data.site
        if binding.site.scope is not place.scope:
            return True
        own = (own.site.block for own in self.code.names.bindings(part))
        is_sure = any(binding.site.block is block for block in [None, place.block, part.site.block, *own])
        return binding.site.order < place.order and is_sure
