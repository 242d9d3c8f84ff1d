"""What is kept of a run: counts, and the few mutants that say something. No output and no local paths."""

import os
import platform
from collections import Counter, defaultdict

import msgspec

from corpus.manifest import FOLDER, PUBLISHED_LINES, Case
from mlrepromutate.execution.platform import usable_cores
from mlrepromutate.model.errors import MLReproMutateError
from mlrepromutate.model.report import Change, Mutation, Outcome, Report
from mlrepromutate.reports.findings import group_of
from mlrepromutate.workspace.atomic import write_atomically

FORMAT_VERSION = 1


class Notable(msgspec.Struct, frozen=True, omit_defaults=True):
    id: str
    operator: str
    location: str
    group: str
    cause: str | None = None
    change: Change | None = None


class Comparison(msgspec.Struct, frozen=True):
    """Our verdicts against those of another run."""

    compared: int
    disagreements: tuple[str, ...]


class Result(msgspec.Struct, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    machine: str
    seconds: int
    # By operator, then by outcome; survivors count as changed, unchanged or unexecuted.
    counts: dict[str, dict[str, int]]
    published: Comparison | None
    plain: Comparison | None
    notable: tuple[Notable, ...]


def result_of(case: Case, report: Report, seconds: float, plain: Report | None) -> Result:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for mutation in report.mutations:
        counts[mutation.operator][_group(mutation)] += 1
    return Result(
        machine=f"{platform.system()} {platform.machine()}, {usable_cores()} cores",
        seconds=round(seconds),
        counts={operator: dict(sorted(groups.items())) for operator, groups in counts.items()},
        published=against_published(case, report) if case.published else None,
        plain=against_plain(report, plain) if plain else None,
        notable=tuple(_notable(m) for m in report.mutations if _group(m) not in ("unchanged", "unexecuted")),
    )


def against_published(case: Case, report: Report) -> Comparison:
    """A line may hold several of our mutants; each of them must then have the published verdict."""
    ours: dict[tuple[str, str, int], set[str]] = defaultdict(set)
    for mutation in report.mutations:
        place = (mutation.operator, mutation.target, mutation.candidate_metadata["line_number"])
        ours[place].add(mutation.outcome.value)
    compared, disagreements = 0, []
    for operator, expected in case.published.items():
        files = PUBLISHED_LINES[case.package][operator]
        verdicts = Counter(
            "/".join(sorted(ours[operator, path, line])) or f"no mutant at {path}:{line}"
            for path, lines in files.items()
            for line in lines
        )
        compared += verdicts.total()
        if verdicts != Counter(expected):
            disagreements.append(f"{operator}: {dict(verdicts)}, but the published tool has {expected}")
    return Comparison(compared, tuple(disagreements))


def against_plain(report: Report, plain: Report) -> Comparison:
    ours = {mutation.id: mutation.outcome for mutation in report.mutations}
    differing = [mutation for mutation in plain.mutations if mutation.outcome != ours[mutation.id]]
    return Comparison(
        len(plain.mutations),
        tuple(f"{m.operator} at {m.location}: {ours[m.id]}, but {m.outcome} with --plain" for m in differing),
    )


def save(name: str, result: Result) -> None:
    (FOLDER / "results").mkdir(exist_ok=True)
    fields = msgspec.structs.asdict(result)
    head = msgspec.json.format(msgspec.json.encode({**fields, "notable": []}), indent=1)
    # One mutant a line keeps the file short and its diffs readable.
    lines = b",".join(b"\n  " + msgspec.json.encode(entry) for entry in result.notable)
    write_atomically(FOLDER / "results" / f"{name}.json", head.replace(b"[]\n}", b"[%s\n ]\n}\n" % lines))


def load(name: str) -> Result | None:
    file = FOLDER / "results" / f"{name}.json"
    if not file.exists():
        return None
    if msgspec.json.decode(file.read_bytes())["format_version"] > FORMAT_VERSION:
        raise MLReproMutateError(f"{file} was written in a newer format")
    return msgspec.json.decode(file.read_bytes(), type=Result)


def _group(mutation: Mutation) -> str:
    return group_of(mutation) if mutation.outcome is Outcome.SURVIVED else mutation.outcome.value


def _notable(mutation: Mutation) -> Notable:
    numbers = (
        change
        for change in mutation.evidence.changes
        if isinstance(change.baseline, int | float)
        and isinstance(change.mutant, int | float)
        and os.sep not in change.name
    )
    group, cause = _group(mutation), mutation.evidence.cause
    return Notable(mutation.id, mutation.operator, mutation.location, group, cause, next(numbers, None))
