"""Grows a few seed cases into many, with no model."""

import os
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from random import Random
from typing import Any

from msgspec import Struct

from mlrepromutate.llm.seeds import Seed, as_seeds, load_seeds
from mlrepromutate.llm.strategies import RISKS, STRATEGIES, Strategy
from mlrepromutate.llm.thinning import ExpandedCase, in_turns, without_near_duplicates
from mlrepromutate.model.errors import MLReproMutateError


class ExpansionReport(Struct, frozen=True, kw_only=True):
    seeds: int
    generated: int
    near_duplicates: int
    cases: int
    by_strategy: dict[str, int]
    by_family: dict[str, int]


class Expansion(Struct, frozen=True, kw_only=True):
    schema_version: int = 1
    cases: tuple[ExpandedCase, ...]
    report: ExpansionReport


def expand(
    seeds: str | os.PathLike[str] | Iterable[str | Mapping[str, Any]],
    *,
    seed: int = 42,
    max_cases: int | None = None,
    family: Collection[str] = (),
    strategy: Collection[str] = (),
    skip: Collection[str] = (),
    max_risk: str = "high",
    diversity: float = 0.85,
) -> Expansion:
    """`seeds` is a file, or inputs, or mappings with an `input`. The same options give the same cases."""
    if not 0 <= diversity <= 1:
        raise MLReproMutateError(f"--diversity must be from 0 to 1, not {diversity}")
    if max_cases is not None and max_cases < 1:
        raise MLReproMutateError(f"--max-cases must be at least 1, not {max_cases}")
    strategies = _choose(family, strategy, skip, max_risk)
    try:
        given = load_seeds(Path(seeds)) if isinstance(seeds, str | os.PathLike) else as_seeds(seeds)
    except ValueError as error:
        raise MLReproMutateError(str(error)) from None
    generated = [case for one in given for way in strategies for case in _vary(one, way, seed)]
    cases = distinct = without_near_duplicates(generated, diversity)
    if max_cases is not None:
        chosen = set(map(id, in_turns(distinct)[:max_cases]))
        cases = [case for case in distinct if id(case) in chosen]
    report = ExpansionReport(
        seeds=len(given),
        generated=len(generated),
        near_duplicates=len(generated) - len(distinct),
        cases=len(cases),
        by_strategy=dict(sorted(Counter(case.strategy for case in cases).items())),
        by_family=dict(sorted(Counter(case.family for case in cases).items())),
    )
    return Expansion(cases=tuple(cases), report=report)


def _choose(
    families: Collection[str], names: Collection[str], skip: Collection[str], risk: str
) -> list[Strategy]:
    all_names, all_families = [s.name for s in STRATEGIES], sorted({s.family for s in STRATEGIES})
    families = _known("--family", families, all_families)
    names = _known("--strategy", names, all_names)
    skip = _known("--skip", skip, all_names + all_families)
    _known("--max-risk", [risk], RISKS)
    chosen = [
        strategy
        for strategy in STRATEGIES
        if (strategy.family in families or strategy.name in names or not (families or names))
        and skip.isdisjoint([strategy.name, strategy.family])
        and RISKS.index(strategy.risk) <= RISKS.index(risk)
    ]
    if not chosen:
        raise MLReproMutateError("--family, --strategy, --skip and --max-risk leave no strategy")
    return chosen


def _known(option: str, given: Collection[str], known: Collection[str]) -> set[str]:
    values = {
        name.strip() for value in ([given] if isinstance(given, str) else given) for name in value.split(",")
    }
    if unknown := sorted(values.difference(known)):
        raise MLReproMutateError(f"{option}: {unknown[0]!r} is not one of {', '.join(known)}")
    return values


def _vary(one: Seed, strategy: Strategy, seed: int) -> Iterator[ExpandedCase]:
    # A generator of its own, so that other seeds and strategies have no effect on these cases.
    random = Random(f"{seed} {strategy.name} {one.input}")
    for text, description in strategy.vary(one.input, random):
        if text != one.input:
            yield ExpandedCase(
                input=text,
                expected=one.expected,
                strategy=strategy.name,
                family=strategy.family,
                seed_id=one.id,
                tags=tuple(dict.fromkeys([*one.tags, strategy.family, strategy.name])),
                risk=strategy.risk,
                description=description,
                category=one.category,
            )
