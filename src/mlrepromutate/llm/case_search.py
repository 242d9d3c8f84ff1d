"""Looks among a suite's expanded cases for one that would kill a surviving prompt mutant."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any

import yaml

from mlrepromutate.llm.expansion import expand
from mlrepromutate.llm.suite import Case, Suite, judges_of, prompt_of, sample
from mlrepromutate.llm.thinning import ExpandedCase, in_turns
from mlrepromutate.model.report import Mutation, Outcome
from mlrepromutate.sources.prompts.sentences import Change, changed, removal, sentences_of

# The original must pass, and the mutant fail, this many times out of as many.
REPEATS = 3


@dataclass
class Hunt:
    """The search for one survivor. With no `prompts`, its sentence is in none of the suite's."""

    survivor: Mutation
    # The mutated prompt, by the name of each case that has the sentence.
    prompts: dict[str, str]
    waiting: deque[ExpandedCase] = field(default_factory=deque)
    tried: int = 0
    found: ExpandedCase | None = None


class _OutOfCalls(Exception):
    pass


class CaseSearch:
    def __init__(self, suite: Suite, mutations: Sequence[Mutation], budget: int) -> None:
        self._suite, self._budget, self.calls = suite, budget, 0
        self._cases = {c.name: c for c in suite.cases if c.output is None and (c.input or "").strip()}
        self._passes: dict[tuple[str, str, str | None], list[bool]] = {}
        self._names = {case.name for case in suite.cases}
        survivors = [
            m for m in mutations if m.outcome is Outcome.SURVIVED and "sentence" in m.candidate_metadata
        ]
        self.hunts = [self._hunt(survivor) for survivor in survivors]

    def run(self) -> Iterator[tuple[Hunt, ExpandedCase]]:
        """Yields each hunt as it succeeds. Survivors take turns, so that they share the budget."""
        turns = deque(hunt for hunt in self.hunts if hunt.waiting)
        while turns:
            hunt = turns.popleft()
            try:
                separates = self._separates(hunt, hunt.waiting[0])
            except _OutOfCalls:
                return
            hunt.tried += 1
            tried = hunt.waiting.popleft()
            if separates:
                hunt.found = tried
                yield hunt, tried
            elif hunt.waiting:
                turns.append(hunt)

    def as_yaml(self, found: ExpandedCase) -> str:
        """An item for the suite's `cases`. It shares its seed's prompt, so that one mutant changes both."""
        seed = self._cases[found.seed_id]
        stem = f"{seed.name}-{found.strategy}"
        names = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
        name = next(name for name in names if name not in self._names)
        self._names.add(name)
        entry: dict[str, Any] = {"name": name}
        entry |= {"prompt_from": seed.name} if seed.prompt is not None else {}
        entry |= {key: value for key in ("model", "api_base") if (value := getattr(seed, key))}
        entry |= {"input": found.input}
        entry |= {"conditions": [{"type": c.type, **c.options} for c in seed.conditions]}
        return yaml.safe_dump([entry], sort_keys=False, default_flow_style=None, width=100)

    def _hunt(self, survivor: Mutation) -> Hunt:
        mutated = {
            name: _mutated(prompt_of(self._suite, case) or "", survivor) for name, case in self._cases.items()
        }
        hunt = Hunt(survivor, {name: prompt for name, prompt in mutated.items() if prompt is not None})
        if hunt.prompts:
            seeds = [{"id": name, "input": self._cases[name].input} for name in hunt.prompts]
            hunt.waiting.extend(in_turns(expand(seeds).cases))
        return hunt

    def _separates(self, hunt: Hunt, expanded: ExpandedCase) -> bool:
        """Asks about the mutant first: it mostly passes, and then the input has cost one call."""
        original = replace(self._cases[expanded.seed_id], input=expanded.input)
        mutant = replace(original, prompt=hunt.prompts[expanded.seed_id])
        return all(not self._passed(mutant, n) and self._passed(original, n) for n in range(REPEATS))

    def _passed(self, case: Case, repeat: int) -> bool:
        passes = self._passes.setdefault((case.name, case.input or "", case.prompt), [])
        if repeat == len(passes):
            cost = 1 + len(judges_of(case))
            if self.calls + cost > self._budget:
                raise _OutOfCalls
            self.calls += cost
            passes.append(all(check.passed for check in sample(self._suite, case).checks))
        return passes[repeat]


def _mutated(prompt: str, survivor: Mutation) -> str | None:
    before, after = (
        str(survivor.candidate_metadata.get(key, "")) for key in ("sentence", "mutated_sentence")
    )
    for sentence in sentences_of(prompt):
        if sentence.flat == before:
            start, end = sentence.start, sentence.end
            return changed(prompt, [Change(start, end, after)] if after else removal(prompt, start, end))
    return None
