"""The formats of what `guard record` and `guard check` stored with --json-out."""

from collections.abc import Iterable

from rich.console import Console

from mlrepromutate.model.guard import GuardCheck, GuardRecording
from mlrepromutate.model.text import count_of, printable
from mlrepromutate.reports.answer_kind import AnswerKind, Verdict
from mlrepromutate.reports.guard_text import check_lines, recording_lines
from mlrepromutate.reports.markup import fenced, prose


def _check_verdict(check: GuardCheck) -> Verdict:
    if not check.complete:
        return Verdict("unknown", "The check did not come to its end")
    if check.holds:
        return Verdict("good", "It holds: the results are as recorded")
    if check.changes:
        return Verdict("bad", f"It does not hold: {count_of(len(check.changes), 'result')} moved or vanished")
    return Verdict("bad", "It does not hold")


def _recording_verdict(recording: GuardRecording) -> Verdict:
    if not recording.complete:
        return Verdict("unknown", "Nothing was recorded")
    return Verdict("good", f"The guard {recording.name!r} holds {count_of(len(recording.results), 'result')}")


def _recording_lines(recording: GuardRecording) -> list[str]:
    return list(recording_lines(recording)) if recording.complete else ["Nothing was recorded."]


def _show(lines: Iterable[str], console: Console) -> None:
    console.print(printable("\n".join(lines)))


def _markdown(verdict: Verdict, lines: Iterable[str]) -> str:
    return f"## MLReproMutate: {prose(verdict.text)}\n\n{fenced(list(map(printable, lines)), 'text')}\n"


CHECK_KIND = AnswerKind(
    name="guard-check",
    question="Does it still hold?",
    answer_type=GuardCheck,
    verdict=_check_verdict,
    show=lambda check, console: _show(check_lines(check), console),
    markdown=lambda check: _markdown(_check_verdict(check), check_lines(check)),
    page_values=lambda check: {},
)
RECORD_KIND = AnswerKind(
    name="guard-record",
    question="What does the guard hold?",
    answer_type=GuardRecording,
    verdict=_recording_verdict,
    show=lambda recording, console: _show(_recording_lines(recording), console),
    markdown=lambda recording: _markdown(_recording_verdict(recording), _recording_lines(recording)),
    page_values=lambda recording: {"lines": _recording_lines(recording)},
)
