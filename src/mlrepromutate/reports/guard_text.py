"""What `guard` prints. It is plain text, since a check may run once for each mutant and has to start fast."""

import shlex
import sys
from collections import Counter
from collections.abc import Iterable, Iterator

from mlrepromutate.model.events import Event, Notice
from mlrepromutate.model.guard import CheckedClaim, CheckedGuard, GuardCheck, GuardRecording
from mlrepromutate.model.options import DEFAULT_GUARD
from mlrepromutate.model.report import Change, Value
from mlrepromutate.model.text import count_of, one_line, printable, some_of
from mlrepromutate.reports.markup import aligned
from mlrepromutate.results.ranking import array_of, headline_first, most_telling_first
from mlrepromutate.results.readings import is_hash, series_of

_RECORDED_ROWS = 10
_MOVED_ROWS = 20


def show_warning(event: Event) -> None:
    if isinstance(event, Notice) and event.level == "warning":
        print(f"warning: {printable(event.text)}", file=sys.stderr)


def recording_lines(guard: GuardRecording) -> Iterator[str]:
    start = f" of the first {guard.for_seconds:g} s" if guard.for_seconds else ""
    results = count_of(len(guard.results), "result")
    yield f"Recorded the guard {guard.name!r}; {guard.runs} runs agreed on {results}{start}:"
    yield from aligned(_recorded_rows(guard), _RECORDED_ROWS)
    tight = [key for key in guard.results if key not in guard.drift]
    if guard.machines:
        yield f"Also run as machines with {', '.join(guard.machines)}."
    if guard.drift:
        yield f"Widened for drift: {_counted(guard.drift)}"
        yield f"Tight: {_counted(tight) if tight else 'none'}"
    elif guard.machines:
        yield "All that is kept stays tight."
    if guard.unportable:
        yield f"Left out, since another machine would not match: {_counted(guard.unportable)}"
    if guard.unstable:
        yield (f"Left out as unstable: {_counted(guard.unstable)}. `mlrepromutate diagnose` finds the cause.")
    if hashes := [key for key, value in guard.results.items() if _is_file_hash(key, value)]:
        yield f"Compared byte for byte, which other library versions may not match: {some_of(hashes, 5)}"
    if guard.saved_state:
        state = some_of(guard.saved_state, 3)
        yield f"The command reads {state}, which an earlier run left, so checks run without it."
    if guard.replaced_command:
        yield f"This replaces the guard of `{one_line(guard.replaced_command)}`; --name keeps several."
    elif guard.changes:
        yield f"Changed since the last recording: {_counted(change.name for change in guard.changes)}"


def check_lines(check: GuardCheck) -> Iterator[str]:
    for checked in check.guards:
        yield from _guard_lines(checked)
        if checked.not_compared:
            names = some_of(checked.not_compared, 20)
            yield (
                f"Not compared, since an earlier release read them otherwise: {names}. "
                "`mlrepromutate guard record` renews the guard."
            )
    yield from map(_claim_line, check.claims)


def _guard_lines(checked: CheckedGuard) -> Iterator[str]:
    name, results, moved = checked.name, count_of(checked.compared, "result"), checked.changes
    if checked.holds:
        yield f"Guard {name!r} holds: {results} as recorded."
        return
    if moved:
        if checked.was_cut_short:
            yield f"Guard {name!r} failed: a result moved, and the run was ended there."
        else:
            yield f"Guard {name!r} failed: {len(moved):,} of {results} moved or vanished."
        rows = [("result", "recorded", "now", "change"), *map(_row, most_telling_first(moved))]
        yield from aligned(rows, _MOVED_ROWS + 1)
        if len(moved) > 1:
            yield f"The first to move: {one_line(moved[0].name)}"
    else:
        yield f"Guard {name!r} failed: its command {checked.problem}."
        yield checked.output
    if checked.differences:
        yield "Different from the recording:"
        yield from (f"  {one_line(difference, 600)}" for difference in checked.differences)
    elif checked.differences is not None:
        yield "The files that it used, the packages, Python, processor and threads are as recorded."
    if moved:
        flag = "" if name == DEFAULT_GUARD else f" --name {name!r}"
        yield (
            "To see whether it still repeats: "
            f"mlrepromutate diagnose -c {printable(shlex.quote(checked.command))}"
        )
        yield f"If the change is intended, accept it with: mlrepromutate guard record{flag}"


def _claim_line(claim: CheckedClaim) -> str:
    verdict = "holds" if claim.holds else "is untrue"
    return (
        f"The claim at {one_line(claim.place)} {verdict}: it says {claim.stated}, "
        f"and {one_line(claim.name)} is {_shown(claim.value)}."
    )


def _recorded_rows(guard: GuardRecording) -> list[tuple[str, ...]]:
    """One for each series or saved array."""
    sizes = Counter(array_of(name) or series_of(name) for name in guard.results)
    rows: list[tuple[str, ...]] = []
    for name in headline_first(guard.results):
        size = sizes[array_of(name) or series_of(name)]
        drift = f" ± {guard.drift[name]:g}" if name in guard.drift else ""
        if array := array_of(name):
            rows.append((one_line(array, 80), count_of(size, "value"), ""))
        else:
            rows.append(
                (
                    one_line(name, 80),
                    _shown(guard.results[name]) + drift,
                    f"and {size - 1:,} more of its series" * (size > 1),
                )
            )
    return rows


def _counted(names: Iterable[str]) -> str:
    sizes = Counter(array_of(name) or series_of(name) for name in names)
    return some_of((name if size == 1 else f"{name} ({size:,} values)" for name, size in sizes.items()), 8)


def _row(change: Change) -> tuple[str, ...]:
    before, after, move = change.baseline, change.mutant, ""
    if isinstance(before, int | float) and isinstance(after, int | float) and not isinstance(before, bool):
        move = f"{after - before:+.3g}"
    return one_line(change.name, 80), _shown(before), _shown(after), move


def _shown(value: Value) -> str:
    if value is None:
        return "(gone)"
    return f"{value:.9g}" if isinstance(value, float) else one_line(str(value), 40)


def _is_file_hash(name: str, value: Value) -> bool:
    return is_hash(value) and ": " not in name and not name.endswith("]")
