"""What `guard` prints. It is plain text, since a check may run once for each mutant and has to start fast."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from mlrepromutate.model.events import Event, Notice
from mlrepromutate.model.guard import CheckedClaim, CheckedGuard, GuardCheck, GuardRecording
from mlrepromutate.model.options import DEFAULT_GUARD
from mlrepromutate.model.report import Change, Value
from mlrepromutate.model.text import count_of, one_line, printable, some_of
from mlrepromutate.reports.markup import aligned
from mlrepromutate.results.headline import final_names, headline, spoken_names, without_copies
from mlrepromutate.results.ranking import array_of, is_echo, most_telling_first
from mlrepromutate.results.readings import NOT_FINITE, Results, is_hash, is_on_a_curve, is_summary, series_of
from mlrepromutate.results.vocabulary import names_a_metric

_MOST_ROWS = 10


def show_warning(event: Event) -> None:
    if isinstance(event, Notice) and event.level == "warning":
        print(f"warning: {printable(event.text)}", file=sys.stderr)


def recording_lines(guard: GuardRecording) -> Iterator[str]:
    start = f" of the first {guard.for_seconds:g} s" if guard.for_seconds else ""
    results = count_of(len(guard.results), "result")
    yield f"Recorded the guard {guard.name!r}; {guard.runs} runs agreed on {results}{start}:"
    yield from _recorded_table(guard)
    tight = [key for key in guard.results if key not in guard.drift]
    if guard.machines:
        yield f"Also run as machines with {'; '.join(guard.machines)}."
    if guard.drift:
        yield f"Widened for drift: {_counted(guard.drift)}"
        yield f"Tight: {_counted(tight) if tight else 'none'}"
    elif guard.machines:
        yield "All that is kept stays tight."
    if guard.unportable:
        yield f"Left out, since another machine would not match: {_counted(guard.unportable)}"
    if guard.unstable:
        yield (f"Left out as unstable: {_counted(guard.unstable)}. `mlrepromutate diagnose` finds the cause.")
    if guard.noise:
        yield f"Left out, since they tell when, where or how fast it ran: {some_of(guard.noise, 5)}"
    if guard.presumed_noise:
        yield (
            f"Left out, since they look like times or facts about the machine: "
            f"{some_of(guard.presumed_noise, 8)}. --result keeps a value."
        )
    if hashes := [key for key, value in guard.results.items() if _is_file_hash(key, value)]:
        yield f"Compared byte for byte, which other library versions may not match: {some_of(hashes, 5)}"
    if guard.saved_state:
        state = some_of((f"`{path}`" for path in guard.saved_state), 3)
        yield (
            f"If an earlier run left {state}, the command reads it or does not write it again, "
            "so checks run without it."
        )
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
        yield from _moved_table(moved)
        if len(moved) > 1:
            yield f"The first to move: {one_line(moved[0].name)}"
    else:
        yield f"Guard {name!r} failed: its command {checked.problem}."
        yield checked.output
    if checked.differences:
        yield "Different from the recording:"
        yield from (f"  {one_line(difference, 600)}" for difference in checked.differences)
    elif checked.differences is not None:
        yield "The recorded files, variables, packages, Python and machine are as they were."
    if moved:
        flag = "" if name == DEFAULT_GUARD else f" --name {name!r}"
        yield f"To find the edit or package that moved it: mlrepromutate why{flag}"
        yield f"If the change is intended, accept it with: mlrepromutate guard record{flag}"


def _claim_line(claim: CheckedClaim) -> str:
    verdict = "holds" if claim.holds else "is untrue"
    return (
        f"The claim at {one_line(claim.place)} {verdict}: it says {claim.stated}, "
        f"and {one_line(claim.name)} is {_shown(claim.value)}."
    )


def _recorded_table(guard: GuardRecording) -> Iterator[str]:
    sizes = Counter(map(_row_key, guard.results))
    shown = _leading(final_names(guard.results), guard.results)
    if any(map(names_a_metric, shown)):
        # Beside a metric, whole numbers and words are most often settings and sizes.
        shown = [name for name in shown if names_a_metric(name) or _is_measured(name, guard.results[name])]
    rows: list[tuple[str, ...]] = []
    for name, spoken in spoken_names(shown).items():
        size = sizes[_row_key(name)]
        if array := array_of(name):
            rows.append((one_line(array, 80), count_of(size, "value"), ""))
        else:
            drift = f" ± {guard.drift[name]:g}" if name in guard.drift else ""
            rows.append((one_line(spoken, 80), _shown(guard.results[name]) + drift, _rest_of_series(size)))
    yield from aligned(rows, _MOST_ROWS)
    yield from _folded(list(guard.results), shown)


def _moved_table(moved: Sequence[Change]) -> Iterator[str]:
    sizes = Counter(_row_key(change.name) for change in moved)
    leaders: dict[str, Change] = {}
    for change in most_telling_first(moved):
        leaders.setdefault(_row_key(change.name), change)
    changes = {change.name: change for change in leaders.values()}
    shown = _leading(list(changes), {name: change.baseline for name, change in changes.items()})
    rows = [
        (one_line(spoken, 80), *_before_and_after(changes[name]), _rest_of_series(sizes[_row_key(name)]))
        for name, spoken in spoken_names(shown).items()
    ]
    yield from aligned([("result", "recorded", "now", "change", ""), *rows], _MOST_ROWS + 1)
    yield from _folded([change.name for change in moved], shown)


def _leading(names: Sequence[str], values: Results) -> list[str]:
    """The headline results first. Settings, and copies of a result, get no row beside them."""
    first = headline({name: values[name] for name in names}, most=_MOST_ROWS)
    others = [name for name in names if name not in first and not is_echo(name)]
    return without_copies([*first, *others[: 10 * _MOST_ROWS]], values)[:_MOST_ROWS]


def _folded(names: Sequence[str], shown: Sequence[str]) -> Iterator[str]:
    with_a_row = set(map(_row_key, shown))
    rest = [name for name in names if _row_key(name) not in with_a_row]
    settings = sum(map(is_echo, rest))
    counts = [(len(rest) - settings, "more result"), (settings, "setting")]
    if rest:
        yield "  and " + " and ".join(count_of(count, noun) for count, noun in counts if count)


def _row_key(name: str) -> str:
    """A curve or a saved array has one row."""
    return array_of(name) or (series_of(name) if is_on_a_curve(name) or is_summary(name) else name)


def _rest_of_series(size: int) -> str:
    return f"and {size - 1:,} more of its series" if size > 1 else ""


def _counted(names: Iterable[str]) -> str:
    sizes = Counter(array_of(name) or series_of(name) for name in names)
    return some_of((name if size == 1 else f"{name} ({size:,} values)" for name, size in sizes.items()), 8)


def _before_and_after(change: Change) -> tuple[str, ...]:
    before, after, move = change.baseline, change.mutant, ""
    if isinstance(before, int | float) and isinstance(after, int | float) and not isinstance(before, bool):
        move = f"{after - before:+.3g}"
    return _shown(before), _shown(after), move


def _shown(value: Value) -> str:
    if value is None:
        return "(gone)"
    return f"{value:.9g}" if isinstance(value, float) else one_line(str(value), 40)


def _is_measured(name: str, value: Value) -> bool:
    return isinstance(value, float) or value in NOT_FINITE or array_of(name) is not None


def _is_file_hash(name: str, value: Value) -> bool:
    return is_hash(value) and ": " not in name and not name.endswith("]")
