"""Cases, and the suite that runs them."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from msgspec import structs

from mlrepromutate.execution.model_calls import Calls, total_of
from mlrepromutate.llm.conditions import Condition
from mlrepromutate.llm.judges import Judge
from mlrepromutate.llm.models import (
    Messages,
    Model,
    concurrently,
    litellm,
    provider_of,
    refuses_zero_temperature,
)
from mlrepromutate.llm.no_verdict import NoVerdictError, no_verdict_on_error
from mlrepromutate.llm.rules import Check
from mlrepromutate.llm.similarity import SemanticSimilarity, load_embedder
from mlrepromutate.llm.suite_results import (
    CaseResult,
    SuiteResult,
    case_result,
    condition_result,
    suite_result,
)
from mlrepromutate.llm.under_a_run import Replies, earlier_answers, keep_answers, reserve_calls
from mlrepromutate.model.errors import MLReproMutateError
from mlrepromutate.model.text import without_ignore_marks

INPUT = "{input}"


@dataclass(frozen=True, kw_only=True)
class Case:
    """An input and what its answer must meet. With `output`, that text is scored and no model answers."""

    name: str
    conditions: Sequence[Condition]
    prompt: str | None = None
    # A text for {input}, or by name the values of several variables.
    input: str | Mapping[str, str] | None = None
    output: str | None = None
    runs: int | None = None
    model: str | None = None
    api_base: str | None = None


class Sample(NamedTuple):
    output: str
    checks: list[Check]


@dataclass(frozen=True, kw_only=True)
class Suite:
    """`prompt`, `runs`, `model` and `api_base` serve the cases that have none of their own."""

    cases: Sequence[Case]
    name: str = "suite"
    prompt: str | None = None
    model: str | None = None
    api_base: str | None = None
    temperature: float | None = 0.0
    max_tokens: int | None = None
    runs: int = 1
    min_pass_rate: float = 0.5
    concurrency: int = 4
    timeout: float = 120.0
    retries: int = 2
    response_format: Mapping[str, Any] | None = None
    max_calls: int | None = None

    def __post_init__(self) -> None:
        if problem := next(_problems(self), None):
            raise MLReproMutateError(problem)

    def run(self) -> SuiteResult:
        """Raises NoVerdictError where a model or a judge gives no usable answer."""
        tally: list[Calls] = []
        with no_verdict_on_error():
            prepare(self)
            answers = _all_answers(self, tally)
            cases = [_result(self, case, answers[case.name]) for case in self.cases]
        for case, result in zip(self.cases, cases, strict=True):
            if result.passed and calls_of(case):
                keep_answers(_requests(self, case), answers[case.name])
        return suite_result(self.name, cases, warnings_of(self), self.min_pass_rate, total_of(tally))

    def with_prompt(self, prompt: str) -> "Suite":
        """The same suite with this prompt in every case, as an `eval_fn` needs it."""
        return replace(self, prompt=prompt, cases=[replace(case, prompt=None) for case in self.cases])


def prompt_of(suite: Suite, case: Case) -> str | None:
    return suite.prompt if case.prompt is None else case.prompt


def runs_of(suite: Suite, case: Case) -> int:
    return 1 if case.output is not None else case.runs or suite.runs


def judges_of(case: Case) -> list[Judge]:
    return [condition.rule for condition in case.conditions if isinstance(condition.rule, Judge)]


def calls_of(case: Case) -> int:
    """For one sample."""
    return (case.output is None) + len(judges_of(case))


def input_text(case: Case) -> str | None:
    if isinstance(case.input, Mapping):
        return "\n".join(f"{name}: {value}" for name, value in case.input.items())
    return case.input


def warnings_of(suite: Suite) -> list[str]:
    if suite.temperature != 0:
        return []
    if refusing := [
        model for case in suite.cases if refuses_zero_temperature(model := case.model or suite.model)
    ]:
        return [
            f"{refusing[0]} takes no temperature, so its answers vary; `runs` samples each case more often"
        ]
    if any(runs_of(suite, case) > 1 for case in suite.cases):
        return [
            "sampling at temperature 0 gives nearly the same answer each time; raise temperature, or run once"
        ]
    return []


def messages_of(suite: Suite, case: Case) -> Messages:
    """A prompt with {input} or other variables is the user's message; one without is the system's."""
    prompt = without_ignore_marks(prompt_of(suite, case) or "")
    if isinstance(values := case.input, Mapping):
        # In one pass, so that braces in a value stay text.
        filled = _variable(*values).sub(lambda found: str(values[found[1] or found[2]]), prompt)
        return [{"role": "user", "content": filled}]
    if values is None or INPUT in prompt:
        return [{"role": "user", "content": prompt.replace(INPUT, values or "")}]
    system = [{"role": "system", "content": prompt}] if prompt else []
    return [*system, {"role": "user", "content": values}]


def _variable(*names: str) -> re.Pattern[str]:
    """Written as {name} or as {{ name }}."""
    name = "|".join(map(re.escape, names)) or "(?!)"
    return re.compile(rf"\{{\{{ *({name}) *\}}\}}|\{{({name})\}}")


def prepare(suite: Suite) -> None:
    """Loads what the suite needs, so that a missing extra shows before any call is paid for."""
    for case in suite.cases:
        if case.output is None or judges_of(case):
            litellm()
        for condition in case.conditions:
            if isinstance(condition.rule, SemanticSimilarity):
                load_embedder(condition.rule.embedding_model)


def sample(suite: Suite, case: Case) -> Sample:
    answer = _answer(suite, case, [])
    return Sample(answer.output, _checks(case, answer))


def output_of(suite: Suite, case: Case, tally: list[Calls] | None = None) -> str:
    if case.output is not None:
        return case.output
    return answering_model(suite, case).answer(messages_of(suite, case), tally)


def answering_model(suite: Suite, case: Case) -> Model:
    model = _model(suite, case.model or suite.model or "", case.api_base, suite.temperature, suite.max_tokens)
    return structs.replace(model, response_format=suite.response_format)


def _all_answers(suite: Suite, tally: list[Calls]) -> dict[str, list[Replies]]:
    answers = {case.name: earlier_answers(_requests(suite, case)) or [] for case in suite.cases}
    work = [case for case in suite.cases if not answers[case.name] for _ in range(runs_of(suite, case))]
    calls = sum(map(calls_of, work))
    if suite.max_calls is not None and calls > suite.max_calls:
        raise NoVerdictError(
            f"the suite takes {calls} calls, and --max-calls is {suite.max_calls}; none was made"
        )
    reserve_calls(calls)
    asked = concurrently(lambda case: _answer(suite, case, tally), work, suite.concurrency)
    for case, answer in zip(work, asked, strict=True):
        answers[case.name].append(answer)
    return answers


def _requests(suite: Suite, case: Case) -> object:
    """All that decides what models are asked for this case."""
    asked = answering_model(suite, case), messages_of(suite, case), case.output
    return case.name, asked, runs_of(suite, case), judges_of(case)


def _answer(suite: Suite, case: Case, tally: list[Calls]) -> Replies:
    output = output_of(suite, case, tally)
    return Replies(output, [ask(suite, judge, case, output, tally) for judge in judges_of(case)])


def _checks(case: Case, answer: Replies) -> list[Check]:
    judgements, rules = iter(answer.judgements), [condition.rule for condition in case.conditions]
    return [next(judgements) if isinstance(rule, Judge) else rule.check(answer.output) for rule in rules]


def ask(suite: Suite, judge: Judge, case: Case, output: str, tally: list[Calls] | None = None) -> Check:
    beside_case = provider_of(case.model or suite.model or "") == provider_of(judge.judge_model)
    api_base = judge.api_base or (case.api_base if beside_case else None)
    model = _model(suite, judge.judge_model, api_base, judge.temperature, None)
    return judge.read(model.answer(judge.question(output, input_text(case)), tally), output)


def _model(
    suite: Suite, name: str, api_base: str | None, temperature: float | None, max_tokens: int | None
) -> Model:
    # A model named like the suite's own is on the same server, not at the provider's public one.
    same_server = suite.model is None or provider_of(suite.model) == provider_of(name)
    return Model(
        name=name,
        api_base=api_base or (suite.api_base if same_server else None),
        temperature=temperature,
        max_tokens=max_tokens,
        timeout=suite.timeout,
        retries=suite.retries,
    )


def _result(suite: Suite, case: Case, answers: list[Replies]) -> CaseResult:
    samples = [Sample(answer.output, _checks(case, answer)) for answer in answers]
    conditions = [
        condition_result(condition, [one.checks[index] for one in samples], suite.min_pass_rate)
        for index, condition in enumerate(case.conditions)
    ]
    return case_result(case.name, conditions, [one.output for one in samples])


def _problems(suite: Suite) -> Iterator[str]:
    if not suite.cases:
        yield "the suite has no cases"
    for name in ("runs", "concurrency", "max_tokens", "timeout"):
        if (value := getattr(suite, name)) is not None and not value > 0:
            yield f"{name} must be above 0, not {value}"
    for name in ("temperature", "retries", "max_calls"):
        if (value := getattr(suite, name)) is not None and not value >= 0:
            yield f"{name} must be 0 or more, not {value}"
    if not 0 < suite.min_pass_rate <= 1:
        yield f"min_pass_rate must be above 0 and at most 1, not {suite.min_pass_rate}"
    for name, count in Counter(case.name for case in suite.cases).items():
        if count > 1:
            yield f"{count} cases are named {name!r}"
    for case in suite.cases:
        yield from (f"case {case.name!r} {problem}" for problem in _case_problems(suite, case))


def _case_problems(suite: Suite, case: Case) -> Iterator[str]:
    if not case.conditions:
        yield "has no conditions, so it could never fail"
    if case.runs is not None and case.runs < 1:
        yield f"must have runs above 0, not {case.runs}"
    if case.output is not None:
        return
    prompt = prompt_of(suite, case)
    if not (case.model or suite.model):
        yield "has no output to score, and no model to ask"
    if case.input is None and (not prompt or INPUT in prompt):
        yield "has no input"
    for name in case.input if isinstance(case.input, Mapping) else ():
        if not _variable(name).search(prompt or ""):
            yield f"has a value for {name}, and its prompt has no {{{name}}}"
