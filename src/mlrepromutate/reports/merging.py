"""Joins the reports of shards into the report of the whole."""

from collections.abc import Callable, Sequence
from itertools import chain, zip_longest
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from mlrepromutate.model.errors import MLReproMutateError
from mlrepromutate.model.report import Mutation, Report, Shard, summarise
from mlrepromutate.model.text import one_line, some_of
from mlrepromutate.reports.storage import load_report


class _Part(NamedTuple):
    path: Path
    report: Report
    shard: Shard


_MUST_AGREE: dict[str, Callable[[_Part], object]] = {
    "number of shards": lambda part: part.shard.count,
    "command": lambda part: part.report.validation.command,
    "timeout": lambda part: part.report.validation.timeout_seconds,
    "git revision": lambda part: part.report.project.git_revision,
    "version of mlrepromutate": lambda part: part.report.framework.version,
    "dependency mode": lambda part: part.report.operator.configuration.get("dependency_mode"),
    "--runs option": lambda part: part.report.operator.configuration.get("runs"),
    "number of candidates": lambda part: part.shard.total_candidates,
    "fingerprint of the candidates": lambda part: part.shard.fingerprint,
}


def merge(paths: Sequence[Path]) -> Report:
    """Raises MLReproMutateError unless the files are all the shards of one run, each once."""
    parts = sorted((_read(path) for path in paths), key=lambda part: part.shard.index)
    _check_one_run(parts)
    _check_each_once(parts)
    reports = [part.report for part in parts]
    mutations = _in_order(reports)
    total = parts[0].shard.total_candidates
    if len(mutations) != total or len({mutation.id for mutation in mutations}) != total:
        raise MLReproMutateError(f"the shards do not hold each of the run's {total:,} candidates once")
    failed = next((part for part in parts if part.report.baseline_failure is not None), None)
    # A shard without candidates runs no baseline.
    source = failed.report if failed else next((r for r in reports if r.validation.baseline), reports[0])
    return structs.replace(
        source,
        generated_at_utc=max(report.generated_at_utc for report in reports),
        shard=None,
        summary=summarise(mutations, total),
        baseline_failure=failed and f"in shard {failed.shard.index}: {source.baseline_failure}",
        warnings=tuple(dict.fromkeys(chain.from_iterable(report.warnings for report in reports))),
        files_written=tuple(sorted({path for report in reports for path in report.files_written})),
        mutations=mutations,
    )


def _read(path: Path) -> _Part:
    report = load_report(path)
    if report.shard is None:
        raise MLReproMutateError(f"{path} is not a shard: it was not written by `run --shard K/N`")
    if not report.complete:
        raise MLReproMutateError(f"{path} is incomplete; run that shard again with --resume")
    return _Part(path, report, report.shard)


def _check_one_run(parts: list[_Part]) -> None:
    first = parts[0]
    for name, read in _MUST_AGREE.items():
        if other := next((part for part in parts if read(part) != read(first)), None):
            raise MLReproMutateError(
                f"{first.path} and {other.path} are shards of different runs: the {name} is "
                f"{one_line(repr(read(first)))} in one and {one_line(repr(read(other)))} in the other"
            )


def _check_each_once(parts: list[_Part]) -> None:
    count = parts[0].shard.count
    seen: dict[int, Path] = {}
    for path, _, shard in parts:
        if shard.index in seen:
            raise MLReproMutateError(
                f"shard {shard.index}/{count} is repeated: {seen[shard.index]} and {path}"
            )
        seen[shard.index] = path
    if missing := [f"{k}/{count}" for k in range(1, min(count, 100_000) + 1) if k not in seen]:
        raise MLReproMutateError(f"missing shard{'s' * (len(missing) > 1)}: {some_of(missing, 10)}")


def _in_order(reports: list[Report]) -> tuple[Mutation, ...]:
    """Candidates are dealt to the shards in turn, so taking them back in turn restores the order."""
    return tuple(filter(None, chain.from_iterable(zip_longest(*(report.mutations for report in reports)))))
