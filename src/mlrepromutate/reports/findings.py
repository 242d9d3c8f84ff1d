"""What a report has to say, grouped and worded once for every format. All of it is plain text."""

import re
import shlex
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from mlrepromutate.model.options import Options
from mlrepromutate.model.report import Execution, Mutation, Outcome, Report
from mlrepromutate.model.text import count_of, one_line, printable, some_of
from mlrepromutate.reports.answer_kind import Verdict
from mlrepromutate.reports.changes import change_text, leading, size
from mlrepromutate.reports.detection import edit_text
from mlrepromutate.reports.gates import label, percent
from mlrepromutate.results.ranking import headline_first

CAVEAT = "A survivor shows that this command missed this change, not that the research is irreproducible."
GUARD_CHECK = "mlrepromutate guard check"
_REPEATED_OPTIONS = (
    "operator", "python_file", "requirements_file", "prompt", "exclude", "link", "no_tests", "since",
    "execution_mode", "dependency_mode", "resolver", "choice",
)  # fmt: skip
TITLES = {
    "changed": "Results changed",
    "unknown": "Cannot tell",
    "unchanged": "No visible change",
    "unexecuted": "Never executed",
    "killed": "Killed",
    "undecided": "No verdict",
    "equivalent": "Equivalent",
}
_CAUSES = {
    "check": "a check failed",
    "crash": "the program crashed",
    "text": "a linter or a checksum objected to the text",
}
_COLOUR = re.compile(r"\x1b\[[\d;]*[mK]")


@dataclass(frozen=True)
class Groups:
    """The first four are the survivors, most urgent first."""

    changed: list[Mutation]
    unknown: list[Mutation]
    unchanged: list[Mutation]
    unexecuted: list[Mutation]
    killed: list[Mutation]
    undecided: list[Mutation]
    equivalent: list[Mutation]

    @property
    def survivors(self) -> list[Mutation]:
        return self.changed + self.unknown + self.unchanged + self.unexecuted


def group_of(mutation: Mutation) -> str:
    """A key of TITLES, and a field of Groups."""
    if mutation.outcome in (Outcome.KILLED, Outcome.EQUIVALENT):
        return mutation.outcome.value
    if mutation.outcome is not Outcome.SURVIVED:
        return "undecided"
    if mutation.evidence.changes:
        return "changed"
    if mutation.evidence.cannot_tell:
        return "unknown"
    return "unexecuted" if mutation.evidence.reached is False else "unchanged"


def grouped(mutations: Iterable[Mutation]) -> Groups:
    groups = Groups([], [], [], [], [], [], [])
    # Pins come after code, since there are often dozens of them.
    for mutation in sorted(mutations, key=lambda m: (m.in_test, m.category == "dependency")):
        getattr(groups, group_of(mutation)).append(mutation)
    groups.changed.sort(key=_importance, reverse=True)
    return groups


def _importance(survivor: Mutation) -> tuple[object, ...]:
    """By the change that is shown first."""
    evidence = survivor.evidence
    return not survivor.in_test, evidence.beyond_seed_noise is not False, size(leading(evidence.changes)[0])


def headline(report: Report) -> str:
    """What was found. Its counts are those of the groups."""
    groups = grouped(report.mutations)
    if report.baseline_failure is not None:
        return "The unmutated project does not pass"
    if groups.changed:
        verb = "changes" if len(groups.changed) == 1 else "change"
        text = f"{count_of(len(groups.changed), 'choice')} {verb} your results, and no check notices"
        weighed = [
            m.evidence.beyond_seed_noise for m in groups.changed if m.evidence.beyond_seed_noise is not None
        ]
        return f"{text}; {sum(weighed):,} of them beyond seed noise" if weighed else text
    if not report.complete:
        planned = count_of(report.summary.candidates, "choice")
        return f"Not answered: the run ended after {len(report.mutations):,} of {planned}"
    if groups.unknown:
        return (
            f"For {count_of(len(groups.unknown), 'choice')} that no check notices, "
            "the runs cannot tell what moves"
        )
    checked = [mutation for mutation in groups.killed if mutation.evidence.cause in (None, "check")]
    if groups.unchanged:
        unnoticed = f"{count_of(len(groups.unchanged), 'choice')} went unnoticed, and moved no result"
        return f"Your checks notice {count_of(len(checked), 'choice')}; {unnoticed}" if checked else unnoticed
    if groups.undecided:
        return f"{count_of(len(groups.undecided), 'choice')} got no verdict"
    if checked:
        return (
            f"Your checks notice {len(checked):,} of the "
            f"{count_of(len(groups.killed), 'choice')} that the command uses"
        )
    if groups.killed:
        return (
            f"Changing {count_of(len(groups.killed), 'choice')} fails the command, but no result was checked"
        )
    return "The command executes none of the choices" if groups.unexecuted else "No choice was tried"


def verdict(report: Report) -> Verdict:
    if grouped(report.mutations).changed:
        return Verdict("bad", headline(report))
    return Verdict("good" if kills_all_that_moves(report) else "unknown", headline(report))


def kills_all_that_moves(report: Report) -> bool:
    """Whether a check killed a mutant, each has a verdict, and no survivor can have moved a result."""
    groups = grouped(report.mutations)
    if groups.changed or groups.unknown or groups.undecided or not report.complete:
        return False
    # Without a probe's evidence, as in a report of version 2, nothing is known of what a survivor moved.
    if any(survivor.evidence.reached is None for survivor in groups.survivors):
        return False
    return any(mutation.evidence.cause in (None, "check") for mutation in groups.killed)


def unstable_text(report: Report) -> str | None:
    if not (unstable := report.validation.unstable_results):
        return None
    return (
        f"This project does not repeat: two unmutated runs differ in {some_of(headline_first(unstable), 3)}. "
        "`mlrepromutate diagnose` finds the cause."
    )


def remark_on(survivor: Mutation) -> str:
    """How to read the changes of a survivor; empty where there is nothing to add."""
    noise = {True: "beyond seed noise", False: "within seed noise", None: ""}[
        survivor.evidence.beyond_seed_noise
    ]
    return ", ".join(
        filter(None, [noise, "one draw of a random mutant" * ("one_draw" in survivor.result_metadata)])
    )


def per_file(mutations: Iterable[Mutation]) -> list[tuple[str, int]]:
    """The fullest first, and test files last."""
    counts = Counter((mutation.in_test, mutation.target) for mutation in mutations)
    ordered = sorted(counts, key=lambda file: (file[0], -counts[file]))
    return [(path, counts[in_test, path]) for in_test, path in ordered]


def changed_count(mutation: Mutation) -> int:
    """The report lists only the first of them."""
    stated = mutation.result_metadata.get("changed_results")
    return max(stated if isinstance(stated, int) else 0, len(mutation.evidence.changes))


def moved_versions(mutation: Mutation) -> list[str]:
    stated = mutation.result_metadata.get("moved_versions")
    return [
        one_line(f"{package} {pair[0] or '(absent)'} -> {pair[1] or '(gone)'}")
        for package, pair in (stated.items() if isinstance(stated, dict) else ())
        if isinstance(pair, list | tuple) and len(pair) == 2
    ]


def verdict_text(mutation: Mutation, tests: int = 3) -> str:
    """Why the mutant got its outcome; for a kill, the cause and the failing tests."""
    evidence = mutation.evidence
    is_scored = "drop" in mutation.result_metadata
    if mutation.outcome is not Outcome.KILLED or is_scored or not (evidence.failed_tests or evidence.cause):
        return one_line(mutation.reason, 400)
    text = _CAUSES[evidence.cause or "check"]
    if evidence.changes:
        text += f" at {change_text(evidence.changes[0])}"
    if evidence.caught and evidence.caught[0] < evidence.caught[1]:
        text += f" in {evidence.caught[0]} of {evidence.caught[1]} runs"
    return f"{text}: {some_of(evidence.failed_tests, tests)}" if evidence.failed_tests else text


def outcomes_text(report: Report) -> str:
    counts = ", ".join(f"{n:,} {name.upper()}" for name, n in report.summary.outcomes.items() if n)
    shard = f" in shard {report.shard.index}/{report.shard.count}" if report.shard else ""
    return count_of(report.summary.candidates, "candidate") + shard + (f": {counts}" if counts else "")


def score_text(report: Report) -> str:
    summary = report.summary
    if summary.score is None:
        return "No score: no mutant was killed or survived"
    text = f"Score {percent(summary.score)} ({score_label(report)}){kills_apart_text(report)}"
    if summary.executed_score is None:
        return f"{text}; no candidate executed"
    if all(mutation.evidence.reached is None for mutation in report.mutations):
        return text
    groups = grouped(report.mutations)
    killed = len(groups.killed)
    executed = killed + len(groups.survivors) - len(groups.unexecuted)
    return f"{text}; {percent(summary.executed_score)} among executed candidates ({killed:,} of {executed:,})"


def score_label(report: Report) -> str:
    """No check can kill a mutant that moves nothing, so a low score is no danger where only those survive."""
    if not report.complete:
        return "so far"
    if kills_all_that_moves(report) and grouped(report.mutations).survivors:
        return "no survivor moved a result"
    return label(report.summary.score or 0)


def kills_apart_text(report: Report) -> str:
    """Kills that show no check of a result; it follows the score."""
    causes = Counter(m.evidence.cause for m in report.mutations if m.outcome is Outcome.KILLED)
    apart = [f"{causes[cause]:,} by {cause}" for cause in ("crash", "text") if causes[cause]]
    return f", with {' and '.join(apart)} among {count_of(causes.total(), 'kill')}" if apart else ""


def tests_text(report: Report) -> str | None:
    """Test files apart, where the score includes any."""
    decided = [m for m in report.mutations if m.outcome in (Outcome.KILLED, Outcome.SURVIVED)]
    if not any(mutation.in_test for mutation in decided):
        return None
    parts = []
    for place, in_test in (("In test files", True), ("elsewhere", False)):
        if kills := [m.outcome is Outcome.KILLED for m in decided if m.in_test is in_test]:
            parts.append(f"{place} {sum(kills):,} of {len(kills):,} killed")
    return "; ".join(parts)


def incomplete_text(report: Report) -> str | None:
    if report.complete:
        return None
    planned = count_of(report.summary.candidates, "candidate")
    return f"Incomplete run: {len(report.mutations):,} of {planned} judged."


def story(mutation: Mutation) -> list[str]:
    """The lines that explain one mutant where it stands alone, as in an alert."""
    head = f"{mutation.outcome.name}: {one_line(mutation.location)} {edit_text(mutation)}"
    if mutation.outcome is not Outcome.SURVIVED:
        return [f"{head}: {verdict_text(mutation)}"]
    changes = [change_text(change) for change in leading(mutation.evidence.changes)]
    effect = f": {changes[0]}" if changes else "."
    return [
        f"{head}: {TITLES[group_of(mutation)].lower()}{effect}",
        *changes[1:5],
        *(f"Version moved: {moved}" for moved in moved_versions(mutation)[:5]),
        one_line(mutation.description, 400),
        one_line(mutation.evidence.advice or mutation.reason, 400),
    ]


def output_end(execution: Execution | None, lines: int) -> list[str]:
    """The last lines of each stream."""
    streams = [execution.stdout, execution.stderr] if execution else []
    return [line[-500:] for stream in streams if stream.strip() for line in as_on_screen(stream)[-lines:]]


def as_on_screen(output: str) -> list[str]:
    """Its lines without colours, and each progress bar in its final state."""
    lines = _COLOUR.sub("", output).rstrip().split("\n")
    return [printable(line.rstrip("\r").rpartition("\r")[2]) for line in lines]


def next_step(report: Report) -> tuple[str, list[str]]:
    """What to do now, and the commands that do it. Both are empty where there is nothing to advise."""
    groups, is_guarded = grouped(report.mutations), "guard check" in report.validation.command
    if groups.changed and (commands := guard_commands(report)):
        return (
            "In the project, record the results as a guard, and prove that it kills the survivors.",
            commands,
        )
    if kills_all_that_moves(report) and is_guarded:
        text = "The guard notices every choice that moves a result. Commit it, and let CI check it."
        return text, ["mlrepromutate guard workflow"]
    if kills_all_that_moves(report):
        return "No choice moves a result unnoticed. Keep this command in CI.", []
    return "", []


def guard_commands(report: Report) -> list[str]:
    """To run in the project; none where the command is a guard already, or is no shell command."""
    command = report.validation.command
    if "guard check" in command or command.startswith("--eval "):
        return []
    patterns = "".join(
        f" --result {printable(shlex.quote(str(p)))}"
        for p in report.operator.configuration.get("result") or ()
    )
    return [
        f"mlrepromutate guard record --command {printable(shlex.quote(command))}{patterns}",
        " ".join([f'mlrepromutate run . --command "{GUARD_CHECK}"', *_repeated_flags(report)]),
    ]


def _repeated_flags(report: Report) -> list[str]:
    """The proof has to be about the same candidates, in the same kind of workspace."""
    flags, defaults = [], Options()
    for name in _REPEATED_OPTIONS:
        value = report.operator.configuration.get(name)
        if value and value != getattr(defaults, name):
            flag = "--" + name.replace("_", "-")
            values = value if isinstance(value, list | tuple) else [value]
            flags += [flag if one is True else f"{flag} {printable(shlex.quote(str(one)))}" for one in values]
    return flags
