"""How far judges agree, with themselves and with each other, about one and the same output."""

from collections.abc import Sequence
from itertools import combinations
from statistics import fmean

from msgspec import Struct, structs

from mlrepromutate.llm.judges import Judge
from mlrepromutate.llm.models import concurrently, provider_of
from mlrepromutate.llm.rules import Check
from mlrepromutate.llm.suite import Suite, ask, judges_of, output_of
from mlrepromutate.model.errors import MLReproMutateError


class JudgeAgreement(Struct, frozen=True, kw_only=True):
    """The judgements of one condition of one case, by judge model."""

    case: str
    condition: str
    checks: dict[str, list[Check]]

    @property
    def share(self) -> float:
        """Of all pairs of judgements, the share with the same verdict."""
        verdicts = [check.passed for checks in self.checks.values() for check in checks]
        return fmean(first == second for first, second in combinations(verdicts, 2))


def measure_agreement(suite: Suite, runs: int, models: Sequence[str] = ()) -> list[JudgeAgreement]:
    """Each output is judged `runs` times by each of `models`, or else by the condition's own judge."""
    cases = [case for case in suite.cases if judges_of(case)]
    if not cases:
        raise MLReproMutateError("the suite has no llm_judge, llm_factual or llm_rubric condition to verify")
    if runs * max(1, len(set(models))) < 2:
        raise MLReproMutateError("agreement takes at least two judgements; raise --runs or add a --model")
    outputs = concurrently(lambda case: output_of(suite, case), cases, suite.concurrency)
    agreements, work = [], []
    for case, output in zip(cases, outputs, strict=True):
        for condition in case.conditions:
            if isinstance(judge := condition.rule, Judge):
                checks: dict[str, list[Check]] = {model: [] for model in models or [judge.judge_model]}
                agreements.append(JudgeAgreement(case=case.name, condition=str(condition), checks=checks))
                work += [(checks[m], _judge_as(judge, m), case, output) for m in checks for _ in range(runs)]
    results = concurrently(lambda item: ask(suite, *item[1:]), work, suite.concurrency)
    for (of_model, *_), check in zip(work, results, strict=True):
        of_model.append(check)
    return agreements


def _judge_as(judge: Judge, model: str) -> Judge:
    """The same question for another model, which keeps the server only if it has the same provider."""
    same_server = provider_of(model) == provider_of(judge.judge_model)
    return structs.replace(judge, judge_model=model, api_base=judge.api_base if same_server else None)
