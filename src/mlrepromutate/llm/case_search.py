"""Looks for a case that would kill a surviving prompt mutant."""

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any, NamedTuple

import yaml
from msgspec import structs

from mlrepromutate.llm.expansion import expand
from mlrepromutate.llm.models import Model, NonAnswer
from mlrepromutate.llm.proposals import conditions_between, proposal_in, request_for
from mlrepromutate.llm.rules import Rule
from mlrepromutate.llm.suite import Case, Suite, answering_model, calls_of, output_of, prompt_of, sample
from mlrepromutate.llm.thinning import ExpandedCase, in_turns
from mlrepromutate.model.report import Mutation, Outcome
from mlrepromutate.sources.prompts.sentences import TextEdit, changed, removal, sentences_of

# The original must pass, and the mutant fail, this many times out of as many.
REPEATS = 3
_MOST_PROPOSALS = 4
_PROPOSAL_TOKENS = 2000


class Found(NamedTuple):
    """The case has the name of the suite's case whose prompt it shares."""

    case: Case
    origin: str
    description: str


@dataclass
class Hunt:
    """The search for one survivor. With no `prompts`, its sentence is in none of the suite's."""

    survivor: Mutation
    # The mutated prompt, by the name of each case that has the sentence.
    prompts: dict[str, str]
    proposals_left: int = 0
    proposed: list[str] = field(default_factory=list)
    expanded: deque[ExpandedCase] = field(default_factory=deque)
    tried: int = 0
    found: Found | None = None

    @property
    def has_more_to_try(self) -> bool:
        return bool(self.proposals_left or self.expanded)


class _OutOfCalls(Exception):
    pass


class CaseSearch:
    def __init__(
        self, suite: Suite, mutations: Sequence[Mutation], budget: int, proposer: str | None = None
    ) -> None:
        self._suite, self._budget, self._proposer, self.calls = suite, budget, proposer, 0
        self._cases = {
            case.name: case
            for case in suite.cases
            if case.output is None and isinstance(case.input, str) and case.input.strip()
        }
        self._passes: dict[str, list[bool]] = {}
        self._names = {case.name for case in suite.cases}
        survivors = [
            m for m in mutations if m.outcome is Outcome.SURVIVED and "sentence" in m.candidate_metadata
        ]
        self.hunts = [self._hunt(survivor) for survivor in survivors]

    def run(self) -> Iterator[tuple[Hunt, Found]]:
        """Yields each hunt as it succeeds. Survivors take turns, so that they share the budget."""
        turns = deque(hunt for hunt in self.hunts if hunt.has_more_to_try)
        while turns:
            hunt = turns.popleft()
            try:
                with suppress(NonAnswer):
                    hunt.found = (
                        self._try_a_proposal(hunt) if hunt.proposals_left else self._try_a_variant(hunt)
                    )
            except _OutOfCalls:
                return
            if hunt.found:
                yield hunt, hunt.found
            elif hunt.has_more_to_try:
                turns.append(hunt)

    def as_yaml(self, found: Found) -> str:
        """An item for the suite's `cases`. It shares its seed's prompt, so that one mutant changes both."""
        case = found.case
        stem = f"{case.name}-{found.origin}"
        names = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
        name = next(name for name in names if name not in self._names)
        self._names.add(name)
        entry: dict[str, Any] = {"name": name}
        entry |= {"prompt_from": case.name} if case.prompt is not None else {}
        entry |= {key: value for key in ("model", "api_base") if (value := getattr(case, key))}
        entry |= {"input": case.input}
        entry |= {"conditions": [{"type": c.type, **c.options} for c in case.conditions]}
        return yaml.safe_dump([entry], sort_keys=False, default_flow_style=None, width=100)

    def _hunt(self, survivor: Mutation) -> Hunt:
        mutated = {
            name: _mutated(prompt_of(self._suite, case) or "", survivor) for name, case in self._cases.items()
        }
        hunt = Hunt(survivor, {name: prompt for name, prompt in mutated.items() if prompt is not None})
        if hunt.prompts:
            seeds = [{"id": name, "input": self._cases[name].input} for name in hunt.prompts]
            hunt.expanded.extend(in_turns(expand(seeds).cases))
            hunt.proposals_left = _MOST_PROPOSALS
        return hunt

    def _try_a_proposal(self, hunt: Hunt) -> Found | None:
        seed, rule = self._cases[next(iter(hunt.prompts))], str(hunt.survivor.candidate_metadata["sentence"])
        self._spend(1)
        # A model that gives no proposal, or repeats one, will not do better next time.
        left, hunt.proposals_left = hunt.proposals_left - 1, 0
        proposal = proposal_in(self._proposing_model(seed).answer(request_for(rule, hunt.proposed)))
        if proposal is None or proposal.input in hunt.proposed:
            return None
        hunt.proposals_left = left
        hunt.proposed.append(proposal.input)
        self._spend(2)
        hunt.tried += 1
        case = replace(seed, input=proposal.input)
        original = output_of(self._suite, case)
        mutated = output_of(self._suite, replace(case, prompt=hunt.prompts[seed.name]))
        for condition in [proposal.condition, *conditions_between(rule, original, mutated)]:
            if condition is None or not isinstance(condition.rule, Rule):
                continue
            if condition.rule.check(original).passed and not condition.rule.check(mutated).passed:
                # These two answers chose the condition, so only fresh ones can confirm it.
                case = replace(case, conditions=[condition])
                return Found(case, "proposed", "proposed by a model") if self._separates(hunt, case) else None
        return None

    def _try_a_variant(self, hunt: Hunt) -> Found | None:
        variant = hunt.expanded[0]
        case = replace(self._cases[variant.seed_id], input=variant.input)
        separates = False
        with suppress(NonAnswer):
            separates = self._separates(hunt, case)
        hunt.expanded.popleft()
        hunt.tried += 1
        return Found(case, variant.strategy, variant.description) if separates else None

    def _proposing_model(self, seed: Case) -> Model:
        model = answering_model(self._suite, replace(seed, model=self._proposer or seed.model))
        return structs.replace(model, max_tokens=_PROPOSAL_TOKENS, response_format=None)

    def _separates(self, hunt: Hunt, original: Case) -> bool:
        """Asks about the mutant first: it mostly passes, and then the input has cost one call."""
        mutant = replace(original, prompt=hunt.prompts[original.name])
        return all(not self._passed(mutant, n) and self._passed(original, n) for n in range(REPEATS))

    def _passed(self, case: Case, repeat: int) -> bool:
        passes = self._passes.setdefault(repr(case), [])
        if repeat == len(passes):
            self._spend(calls_of(case))
            passes.append(all(check.passed for check in sample(self._suite, case).checks))
        return passes[repeat]

    def _spend(self, calls: int) -> None:
        if self.calls + calls > self._budget:
            raise _OutOfCalls
        self.calls += calls


def _mutated(prompt: str, survivor: Mutation) -> str | None:
    before, after = (
        str(survivor.candidate_metadata.get(key, "")) for key in ("sentence", "mutated_sentence")
    )
    for sentence in sentences_of(prompt):
        if sentence.flat == before:
            start, end = sentence.start, sentence.end
            return changed(prompt, [TextEdit(start, end, after)] if after else removal(prompt, start, end))
    return None
