"""The numbers that a README or a paper states, found by the text around them."""

import re
from collections.abc import Iterable
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

from mlrepromutate.model.errors import MLReproMutateError
from mlrepromutate.model.options import Claim
from mlrepromutate.model.report import Value
from mlrepromutate.model.text import one_line, some_of
from mlrepromutate.results.ranking import headline_first
from mlrepromutate.results.readings import Results, is_summary, names_matching, series_of
from mlrepromutate.sources.decoding import decode

MOST_FILE_BYTES = 20_000_000
# With commas between thousands; with a decimal comma, also as LaTeX writes it; and with a point or none.
_NUMBER = (
    r"(?<![\d.])([-+\u2212]?(?:[1-9]\d{0,2}(?:(?:,|\{,\})\d{3})+(?:\.\d{1,40})?(?![\deE])|"
    r"(?:\d{1,3}(?:\.\d{3})+|\d{1,40})(?:,|\{,\})\d{1,40}(?!\.\d)|"
    r"\d{1,40}(?:\.\d{1,40})?|\.\d{1,40})(?:[eE][-+]?\d{1,3})?)(?!\.?\d)"
)
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?")
_THOUSANDS_OR_DECIMALS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_BRACES = re.compile(r"\{([^{}]+)\}")
_LATEX_COMMAND = re.compile(r"(?:\\[A-Za-z]+|[_^])\Z")
_PERCENT = re.compile(r"[\s}$*]*(?:\\[,; ])?\\?%")


class StatedNumber(NamedTuple):
    name: str
    number: Decimal
    is_percentage: bool
    # The file and the line.
    place: str
    # As with 1,234, which is more than a thousand in English, and little more than one in German.
    may_have_decimal_comma: bool = False

    def __str__(self) -> str:
        return f"{self.number}{'%' * self.is_percentage}"

    def on_the_scale_of(self, value: float) -> Decimal:
        """A percentage may stand for a result that is a share."""
        return min(self._meanings(), key=lambda number: abs(float(number) - value))

    def is_true_of(self, value: Value) -> bool:
        """Whether the value rounds to the number, as Python would print it: 0.95 to 0.9, and not to 1.0."""
        if not isinstance(value, int | float):
            return False
        # Scaled as a float, since that is how the program's author came by the percentage.
        scaled = [value, value * 100] if self.is_percentage else [value]
        return any(
            abs(Decimal(one) - number) <= Decimal("0.5").scaleb(int(number.as_tuple().exponent))
            for one in scaled
            for number in self._as_written()
        )

    def _as_written(self) -> list[Decimal]:
        return [self.number, self.number.scaleb(-3)] if self.may_have_decimal_comma else [self.number]

    def _meanings(self) -> list[Decimal]:
        shares = [number.scaleb(-2) for number in self._as_written()] if self.is_percentage else []
        return [*self._as_written(), *shares]


def stated_numbers(root: Path, claims: Iterable[Claim]) -> list[StatedNumber]:
    return [number for claim in claims for number in _numbers_of(claim, _text_of(root, claim.file))]


def result_named(name: str, results: Results, asked_by: str) -> str:
    """The one result that the name stands for: of a series, the last. Raises where there is none."""
    found = [name] if name in results else names_matching(name, results)
    if len({series_of(one) for one in found}) == 1:
        return next(
            (one for one in reversed(found) if not is_summary(one) or one.endswith("[last]")), found[-1]
        )
    if found:
        raise MLReproMutateError(f"{asked_by}: {name!r} may mean {some_of(headline_first(found), 10)}")
    there_are = some_of(headline_first(results), 40) or "none"
    raise MLReproMutateError(f"{asked_by}: no result is named {name!r}; there are: {there_are}")


def _text_of(root: Path, path: str) -> str:
    try:
        if (root / path).stat().st_size > MOST_FILE_BYTES:
            raise ValueError(f"it is larger than {MOST_FILE_BYTES // 10**6} MB")
        return decode(path, (root / path).read_bytes()).text
    except (OSError, ValueError) as error:
        raise MLReproMutateError(
            f"[[claim]]: cannot read {path}: {getattr(error, 'strerror', error)}"
        ) from None


def _numbers_of(claim: Claim, text: str) -> list[StatedNumber]:
    names, pattern, position = [], "", 0
    for braces in _BRACES.finditer(claim.text):
        # The braces of \textbf{Ours} belong to the text.
        if not _LATEX_COMMAND.search(claim.text, 0, braces.start()):
            names.append(braces[1].strip())
            pattern += _with_any_spacing(claim.text[position : braces.start()]) + _NUMBER + r"\s*+"
            position = braces.end()
    if not names:
        raise MLReproMutateError(
            f"[[claim]]: {one_line(claim.text)!r} has no {{name}} in the place of a number"
        )
    pattern += _with_any_spacing(claim.text[position:])
    found = list(re.finditer(r"(?<!\w)" * claim.text[0].isalnum() + pattern, text))
    lines = [text.count("\n", 0, match.start(1)) + 1 for match in found[:2]]
    if len(found) != 1:
        problem = f"stands on lines {lines[0]} and {lines[1]} of" if found else "is not in"
        raise MLReproMutateError(f"[[claim]]: the text {one_line(claim.text)!r} {problem} {claim.file}")
    numbers = []
    for group, name in enumerate(names, 1):
        written = found[0][group].replace("\u2212", "-").replace("{,}", ",")
        is_percentage = _PERCENT.match(text, found[0].end(group)) is not None
        is_ambiguous = _THOUSANDS_OR_DECIMALS.fullmatch(written) is not None
        place = f"{claim.file}:{lines[0]}"
        numbers.append(StatedNumber(name, _number_from(written), is_percentage, place, is_ambiguous))
    return numbers


def _number_from(written: str) -> Decimal:
    if "," not in written or _THOUSANDS.fullmatch(written):
        return Decimal(written.replace(",", ""))
    return Decimal(written.replace(".", "").replace(",", "."))


def _with_any_spacing(text: str) -> str:
    return "".join(re.escape(piece) + r"\s*+" for piece in re.findall(r"\w+|\S", text))
