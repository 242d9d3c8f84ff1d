"""What an audit says first: one line for each question, whether to trust the number, and what to do next."""

import shlex
from collections.abc import Iterator
from typing import Any, NamedTuple

from mlrepromutate.model.answer import Answer
from mlrepromutate.model.audit import Audit, StoredOutputs
from mlrepromutate.model.diagnosis import OFTEN_PATCHED, Diagnosis
from mlrepromutate.model.report import Report, Value
from mlrepromutate.model.sanity import Sanity
from mlrepromutate.model.text import count_of, one_line, some_of
from mlrepromutate.reports import (
    diagnosis_formats,
    findings,
    mutation_formats,
    sanity_formats,
    spread_formats,
)
from mlrepromutate.reports.answer_kind import AnswerKind, Verdict
from mlrepromutate.reports.cards import Card
from mlrepromutate.reports.changes import leading, move_text, size, values
from mlrepromutate.reports.spread_findings import cells
from mlrepromutate.results.headline import spoken_names

# In the order in which they are asked.
QUESTIONS: list[AnswerKind[Any]] = [
    diagnosis_formats.KIND,
    sanity_formats.KIND,
    spread_formats.KIND,
    mutation_formats.KIND,
]
_CARDS_NAMED = 2


class AuditLine(NamedTuple):
    # The id of the page's section that holds the evidence.
    section: str
    question: str
    verdict: Verdict


class NextStep(NamedTuple):
    text: str
    command: str | None = None


def lines(audit: Audit) -> Iterator[AuditLine]:
    for kind in QUESTIONS:
        yield AuditLine(kind.name, kind.question, _answer_to(kind, audit))
    if audit.stored_outputs:
        yield AuditLine("notebooks", "Are the saved outputs current?", _about_notebooks(audit.stored_outputs))


def the_number(audit: Audit) -> str:
    """The headline result with its value, as the subject of a sentence."""
    if not audit.headline:
        return "the result"
    name, value = next(iter(audit.headline.items()))
    return f"{one_line(spoken_names(audit.headline)[name], 60)} = {_shown(value)}"


def verdict(audit: Audit) -> Verdict:
    """`run` is about the project's checks, so it does not decide whether the number itself is sound."""
    statuses = {line.section: line.verdict.status for line in lines(audit) if line.section != "run"}
    number, diagnosis = the_number(audit), audit.answers.diagnose
    if audit.failure:
        return Verdict("unknown", "Nothing can be said, since the command does not run")
    if statuses["sanity"] == "bad":
        return Verdict("bad", f"Do not trust {number}: it is not honestly measured")
    if statuses["diagnose"] == "bad":
        where = "another machine or clone" if diagnosis and diagnosis.repeats else "the next run"
        what = "other results beside it" if _is_headline_steady(audit) else "another value"
        return Verdict("bad", f"Do not quote {number} yet: {where} gives {what}")
    if statuses.get("notebooks") == "bad":
        return Verdict("bad", f"A fresh run gives {number}, but the notebook was saved with other results")
    if audit.guard_holds is False:
        return Verdict("bad", f"A fresh run gives {number}, but the guard recorded other results")
    if statuses["spread"] == "bad":
        return Verdict("bad", f"Do not quote {number} alone: it depends on the seed")
    if open_questions := sum(status == "unknown" for status in statuses.values()):
        left = count_of(open_questions, "question")
        return Verdict("unknown", f"Nothing speaks against {number} so far, with {left} left open")
    return Verdict("good", f"These checks found no reason to doubt {number}{_under_other_seeds(audit)}")


def _is_headline_steady(audit: Audit) -> bool:
    """Whether no run showed another value for it. Two runs may agree on a score by chance."""
    name, answers = next(iter(audit.headline), None), audit.answers
    causes = answers.diagnose.causes if answers.diagnose else ()
    moved = {change.name for cause in causes for change in cause.changes}
    if answers.spread and not answers.spread.places:
        moved |= {result.name for result in answers.spread.results if result.sd}
    return name in audit.steady_headline and name not in moved


def _under_other_seeds(audit: Audit) -> str:
    name, spread = next(iter(audit.headline), None), audit.answers.spread
    for result in spread.results if spread else ():
        if result.name == name and result.sd:
            return f", and other seeds give {cells(result)[1]}"
    return ""


def next_step(audit: Audit) -> NextStep:
    answers = audit.answers

    def command(*words: str) -> str:
        return shlex.join(["mlrepromutate", *words, "--command", audit.command, *audit.flags])

    if audit.failure:
        return NextStep("Make the command pass, and audit it again.")
    if answers.sanity and answers.sanity.findings:
        return _mending(sanity_formats.cards(answers.sanity)[0])
    if answers.diagnose and answers.diagnose.causes and not answers.diagnose.passes_strictly:
        if audit.patch_file:
            applying = shlex.join(["git", "apply", audit.patch_file])
            if answers.diagnose.repeats_with_patch is False:
                partial = diagnosis_formats.patch_text(answers.diagnose)
                return NextStep(f"Apply the patch, and audit again. {partial}", applying)
            return NextStep("Apply the patch that runs have proven, and audit again.", applying)
        may_be_patched = any(cause.source in OFTEN_PATCHED for cause in answers.diagnose.causes)
        if answers.diagnose.patch or (may_be_patched and not audit.has_sought_patch):
            return NextStep(
                "Make it repeat, with a patch that runs prove.", command("diagnose", "--patch", "fix.patch")
            )
        return _mending(diagnosis_formats.cards(answers.diagnose)[0])
    if stale := [stored.notebook for stored in audit.stored_outputs if stored.changes]:
        return NextStep(f"Restart {one_line(stale[0])}, run all its cells, and save it.")
    if audit.guard_holds is False:
        return NextStep("Find out why the results are not those of the guard.", "mlrepromutate why")
    if not audit.complete:
        return _finishing(audit, command("audit", *(() if "--for" in audit.flags else ("--for", "30"))))
    if answers.spread and spread_formats.KIND.verdict(answers.spread).status == "bad":
        return NextStep(
            "Report the mean and the deviation over seeds, and not this one run.", command("spread")
        )
    if audit.guard_holds:
        return NextStep("Let CI check the guard.", "mlrepromutate guard workflow")
    return NextStep("Record a guard, so that you notice when a result moves.", command("guard", "record"))


def _mending(card: Card) -> NextStep:
    return NextStep(f"Mend {card.place}. {card.advice}" if card.place else card.advice)


def _finishing(audit: Audit, shorter_audit: str) -> NextStep:
    for kind in QUESTIONS:
        answer: Answer | None = getattr(audit.answers, kind.name)
        if answer and answer.failure:
            return NextStep(f"See why `{kind.name}` could not answer: {one_line(answer.failure, 400)}")
    return NextStep("Give the audit a larger --budget, or audit only the start of each run.", shorter_audit)


def _answer_to(kind: AnswerKind[Any], audit: Audit) -> Verdict:
    answer: Answer | None = getattr(audit.answers, kind.name)
    if answer is None:
        return Verdict("unknown", "Not answered: the audit ended before this question")
    if answer.failure:
        return Verdict("unknown", f"Not answered: {one_line(answer.failure.splitlines()[0], 160)}")
    own = kind.verdict(answer)
    if not answer.complete and own.status != "bad":
        return Verdict("unknown", "Not answered: the audit ended during this question")
    if isinstance(answer, Diagnosis) and answer.causes:
        opening = "Here, but not everywhere" if answer.repeats else "No"
        return Verdict(own.status, f"{opening}: {_named(diagnosis_formats.cards(answer))}")
    if isinstance(answer, Sanity) and answer.findings:
        return Verdict(own.status, f"No: {_named(sanity_formats.cards(answer))}")
    if isinstance(answer, Sanity) and own.status == "unknown":
        # The reason that the test for leaks was not made also says what would let it run.
        reason = next(check.reason for check in answer.checks if check.name == "shuffled-labels")
        return Verdict(own.status, f"{own.text}. {reason.removesuffix('.')}" if reason else own.text)
    if isinstance(answer, Report) and not answer.summary.candidates:
        return Verdict(own.status, "No seed, split or other choice was found to change")
    if isinstance(answer, Report):
        return Verdict(own.status, _about_choices(answer, audit) or own.text)
    return own


def _named(cards: list[Card]) -> str:
    named = [
        card.title[:1].lower() + card.title[1:] + (f" ({card.place})" if card.place else "")
        for card in cards[:_CARDS_NAMED]
    ]
    if len(cards) > _CARDS_NAMED:
        named.append(f"and {len(cards) - _CARDS_NAMED} more")
    return "; ".join(named)


def _about_choices(report: Report, audit: Audit) -> str | None:
    """Names the unnoticed choice that moves the headline result most."""
    name = next(iter(audit.headline), "")
    moves = [
        (change, mutation)
        for mutation in findings.grouped(report.mutations).changed
        for change in mutation.evidence.changes
        if change.name == name
    ]
    if not moves:
        return None
    change, mutation = max(moves, key=lambda pair: size(pair[0]))
    outcome = "it vanishes" if change.mutant is None else f"to {values(change)[1]}"
    shown, move = spoken_names(audit.headline)[name], move_text(change) or outcome
    choice = f"{mutation.location} ({one_line(mutation.description, 70)}: {move})"
    if len(moves) == 1:
        return f"No: the choice at {choice} moves {one_line(shown, 60)} unnoticed"
    return f"No: {len(moves):,} choices move {one_line(shown, 60)} unnoticed, most of all {choice}"


def _about_notebooks(notebooks: tuple[StoredOutputs, ...]) -> Verdict:
    for stored in notebooks:
        if stored.changes:
            change = leading(stored.changes)[0]
            saved, fresh = values(change)
            now = "does not give it" if change.mutant is None else f"gives {fresh}"
            shows = f"{one_line(stored.notebook)} shows {one_line(change.name, 60)} = {saved}"
            return Verdict("bad", f"No: {shows}, and a fresh run {now}")
    compared = count_of(sum(stored.compared for stored in notebooks), "result")
    names = some_of((stored.notebook for stored in notebooks), 2)
    return Verdict("good", f"Yes: a fresh run gives the {compared} saved in {names}")


def _shown(value: Value) -> str:
    return f"{value:.4g}" if isinstance(value, float) else one_line(str(value), 30)
