"""What it takes to store and show one kind of answer. `kinds.py` has the table of them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Generic, Literal, TypeVar

from rich.console import Console

Answer = TypeVar("Answer")


@dataclass(frozen=True)
class Verdict:
    """An answer in one sentence, without a full stop. Its status is "unknown" where the runs cannot tell."""

    status: Literal["good", "bad", "unknown"]
    text: str


@dataclass(frozen=True, kw_only=True)
class AnswerKind(Generic[Answer]):
    # The `kind` in its JSON, and the name of its template: page/NAME.html.
    name: str
    question: str
    # A msgspec Struct with the fields `kind` and `schema_version`. The JSON Schema comes from it.
    answer_type: type[Answer]
    verdict: Callable[[Answer], Verdict]
    show: Callable[[Answer, Console], None]
    markdown: Callable[[Answer], str]
    # What the template needs beside `answer` and `parts`.
    page_values: Callable[[Answer], Mapping[str, object]]
    # By the name that `report --format` takes, such as "sarif".
    other_formats: Mapping[str, Callable[[Answer], str]] = field(default_factory=dict)
    # Reads the stored JSON, for a kind that has had several versions.
    load: Callable[[bytes], Answer] | None = None
