"""What it takes to store and show one kind of answer. `kinds.py` has the table of them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, TypeVar

from rich.console import Console

from mlrepromutate.model.answer import Answer

SomeAnswer = TypeVar("SomeAnswer", bound=Answer)


@dataclass(frozen=True)
class Verdict:
    """An answer in one sentence, without a full stop. Its status is "unknown" where the runs cannot tell."""

    status: Literal["good", "bad", "unknown"]
    text: str


@dataclass(frozen=True, kw_only=True)
class AnswerKind(Generic[SomeAnswer]):
    # The `kind` in its JSON, and the name of its template: page/NAME.html.
    name: str
    question: str
    # The JSON Schema comes from it.
    answer_type: type[SomeAnswer]
    verdict: Callable[[SomeAnswer], Verdict]
    show: Callable[[SomeAnswer, Console], None]
    markdown: Callable[[SomeAnswer], str]
    # What the template needs beside `answer` and `parts`.
    page_values: Callable[[SomeAnswer], Mapping[str, object]]
    # By the name that `report --format` takes, such as "sarif".
    other_formats: Mapping[str, Callable[[SomeAnswer], str]] = field(default_factory=dict)
    # Reads the stored JSON, for a kind that has had several versions.
    load: Callable[[dict[str, Any]], SomeAnswer] | None = None

    def verdict_on(self, answer: SomeAnswer) -> Verdict:
        """As `verdict`, but an answer that is not complete is never good. A fault that it found stands."""
        verdict = self.verdict(answer)
        if answer.complete or verdict.status != "good":
            return verdict
        return Verdict("unknown", "Not answered, since the runs did not come to their end")
