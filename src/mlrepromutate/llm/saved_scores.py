"""A suite's pass rates as stored, and how a later run compares with them."""

import os
from fractions import Fraction
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from mlrepromutate.llm.input_files import read_text
from mlrepromutate.llm.rules import Share
from mlrepromutate.llm.suite_results import SuiteResult
from mlrepromutate.model.errors import MLReproMutateError
from mlrepromutate.workspace.atomic import write_atomically

FORMAT_VERSION = 1


class _Versioned(Struct, frozen=True):
    format_version: int


class SuiteBaseline(_Versioned, frozen=True):
    """For each case, the pass rate of each of its conditions. It holds nothing that a model wrote."""

    min_pass_rate: Share
    pass_rates: dict[str, Annotated[list[Share], Meta(min_length=1)]]

    def score(self, cases: list[str]) -> Fraction:
        """In points, and exact, since a fall that equals the threshold is no regression."""
        rates = [rate for name in cases for rate in self.pass_rates[name]]
        return Fraction(100 * sum(rate >= self.min_pass_rate for rate in rates), len(rates) or 1)


class SuiteDiff(Struct, frozen=True, kw_only=True):
    """Scores are in points, over the cases that both runs have."""

    shared: int
    before: Fraction
    after: Fraction
    # What the cases that fell have lost. Those that rose do not make up for it.
    lost: Fraction
    moved: list[tuple[str, Fraction, Fraction]]
    new: list[str]
    dropped: list[str]

    def regressed(self, threshold: float = 0) -> bool:
        return self.lost > Fraction(str(threshold))


def save_baseline(result: SuiteResult, path: str | os.PathLike[str]) -> None:
    """Stores the pass rates, as `eval --save-baseline` does."""
    write_atomically(
        Path(path).resolve(), msgspec.json.format(msgspec.json.encode(baseline_of(result))) + b"\n"
    )


def diff(result: SuiteResult, path: str | os.PathLike[str]) -> SuiteDiff:
    """Compares with the stored pass rates, as `eval --diff` does."""
    return compare(load_baseline(Path(path)), baseline_of(result))


def baseline_of(result: SuiteResult) -> SuiteBaseline:
    rates = {case.name: [condition.pass_rate for condition in case.conditions] for case in result.cases}
    return SuiteBaseline(FORMAT_VERSION, result.min_pass_rate, rates)


def load_baseline(path: Path) -> SuiteBaseline:
    if not path.exists():
        raise MLReproMutateError(f"there is no baseline at {path}; store one with --save-baseline")
    text = read_text(path)
    try:
        version = msgspec.json.decode(text, type=_Versioned).format_version
        if version > FORMAT_VERSION:
            raise MLReproMutateError(f"{path} has format {version}, which needs a newer MLReproMutate")
        return msgspec.json.decode(text, type=SuiteBaseline)
    except (msgspec.DecodeError, RecursionError) as error:
        raise MLReproMutateError(f"{path} is not a suite's baseline: {error}") from None


def compare(old: SuiteBaseline, now: SuiteBaseline) -> SuiteDiff:
    shared = [name for name in now.pass_rates if name in old.pass_rates]
    scores = [(name, old.score([name]), now.score([name])) for name in shared]
    weights = {name: len(old.pass_rates[name]) for name in shared}
    lost = sum(
        (weights[name] * (before - after) for name, before, after in scores if after < before), Fraction()
    )
    return SuiteDiff(
        lost=max(lost / (sum(weights.values()) or 1), old.score(shared) - now.score(shared)),
        shared=len(shared),
        before=old.score(shared),
        after=now.score(shared),
        moved=[(name, before, after) for name, before, after in scores if before != after],
        new=[name for name in now.pass_rates if name not in old.pass_rates],
        dropped=[name for name in old.pass_rates if name not in now.pass_rates],
    )
