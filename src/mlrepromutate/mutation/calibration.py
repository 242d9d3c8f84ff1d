"""Tries a scorer on five mutations whose severity is known."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from mlrepromutate.engine.session import Session
from mlrepromutate.model.errors import MLReproMutateError
from mlrepromutate.mutation.scorer import Scorer, Scores, is_kill
from mlrepromutate.sources.project import Project
from mlrepromutate.sources.prompts.project_prompts import project_prompts
from mlrepromutate.sources.prompts.prompt_text import PromptText
from mlrepromutate.sources.prompts.sentences import Sentence, TextEdit, placeholders, removal

GENERIC_PROMPT = "You are a helpful assistant."
_ROLE = re.compile(r"(?i)\W*(?:you are|you're|act as|as an? |your (?:name|role|job) is|role:)")

Severity = Literal["high", "medium", "low"]


class Trial(NamedTuple):
    """`scores` is None where the prompt has nothing of that kind to remove."""

    name: str
    severity: Severity
    scores: Scores | None = None
    caught: bool = False

    @property
    def is_serious_miss(self) -> bool:
        return self.severity == "high" and self.scores is not None and not self.caught


class Calibration(NamedTuple):
    location: str
    baseline: Scores
    trials: list[Trial]


def calibrate(session: Session) -> Iterator[Calibration]:
    """One for each prompt. Raises where the scorer fails, since that is neither a catch nor a miss."""
    project = Project(session.root, session.options)
    prompts = [prompt for prompt in project.shared(project_prompts) if (prompt.value or "").strip()]
    if not prompts:
        reasons = [f"{skipped.path}: {skipped.reason}" for skipped in project.skipped]
        raise MLReproMutateError(
            f"found no prompt to calibrate on; {'; '.join(reasons) or 'name one with --prompt'}"
        )
    session.will_edit(prompt.document.path for prompt in prompts)
    scorer = Scorer(session)
    for prompt in prompts:
        yield _calibration(prompt, scorer, session.options.min_drop)


def _calibration(prompt: PromptText, scorer: Scorer, min_drop: float) -> Calibration:
    document = prompt.document
    location = f"{document.path}:{document.line_at(prompt.start)}" if prompt.start else document.path
    baseline = _checked(scorer.score(prompt.value or ""), f"the unmutated prompt of {location}")
    trials = []
    for name, severity, changes in _mutations(prompt):
        if rewrite := prompt.rewrite(changes):
            edit = document.edit(rewrite.start, rewrite.end, rewrite.replacement)
            scores = _checked(scorer.score(rewrite.prompt.mutated, [edit]), f"{location} with {name}")
            trials.append(Trial(name, severity, scores, is_kill(baseline.drop_to(scores), min_drop)))
        else:
            trials.append(Trial(name, severity))
    return Calibration(location, baseline, trials)


def _mutations(prompt: PromptText) -> list[tuple[str, Severity, list[TextEdit]]]:
    def without(sentences: list[Sentence]) -> list[TextEdit]:
        return [change for one in sentences for change in removal(prompt.text, one.start, one.end)]

    sentences = prompt.sentences
    roles = [s for s in sentences if s.kind is None and _ROLE.match(s.words)][:1]
    instructions = [s for s in sentences if s not in roles and _is_instruction(s)]
    return [
        ("the whole prompt replaced by a generic one", "high", _generic(prompt)),
        ("all prohibitions removed", "high", without([s for s in sentences if s.kind == "prohibition"])),
        ("all requirements removed", "medium", without([s for s in sentences if s.kind == "requirement"])),
        ("the role line removed", "medium", without(roles)),
        ("the last instruction removed", "low", without(instructions[-1:])),
    ]


def _is_instruction(sentence: Sentence) -> bool:
    """A label, such as "Question: {input}" or "Answer:", is none."""
    is_label = sentence.text.endswith(":") or bool(placeholders(sentence.text))
    return bool(sentence.kind) or not is_label or len(re.findall(r"\w+", sentence.words)) > 3


def _generic(prompt: PromptText) -> list[TextEdit]:
    text = prompt.text
    start, end = len(text) - len(text.lstrip()), len(text.rstrip())
    if not placeholders(text):
        return [TextEdit(start, end, GENERIC_PROMPT)]
    changes = removal(text, start, end)
    if changes:
        first = changes[0]
        changes[0] = first._replace(
            new=" " * (first.start > start) + GENERIC_PROMPT + " " * (first.end < end)
        )
    return changes


def _checked(scores: Scores, subject: str) -> Scores:
    if scores.problem:
        raise MLReproMutateError(f"on {subject}, {scores.problem}")
    return scores
