"""Builds the report from the engine's events, so that there is one at any moment."""

import platform
from datetime import UTC, datetime
from pathlib import Path

from mlrepromutate.model.events import BaselineFinished, Event, FilesWritten, FoundUnstable, Judged
from mlrepromutate.model.options import DEFAULT_RUNS, DEFAULT_TIMEOUT, Options
from mlrepromutate.model.report import (
    Framework,
    Mutation,
    OperatorInfo,
    Outcome,
    ProjectInfo,
    Report,
    Validation,
    judged,
    summarise,
)
from mlrepromutate.model.selection import Selection
from mlrepromutate.model.text import printable
from mlrepromutate.model.version import VERSION
from mlrepromutate.sources.git import git_output

_MOST_LISTED = 1000
_REPORTED_OPTIONS = (
    "operator", "python_file", "requirements_file", "prompt", "exclude", "no_tests", "since",
    "candidate_index", "execution_mode", "dependency_mode", "resolver", "link", "plain", "runs", "eval",
    "result", "choice",
)  # fmt: skip


class ReportBuilder:
    def __init__(self, root: Path, options: Options, selection: Selection) -> None:
        self._options, self._selection = options, selection
        revision = git_output(root, "rev-parse", "--verify", "--quiet", "HEAD")
        self._project = ProjectInfo(path=printable(str(root)), git_revision=revision and revision.strip())
        self._baseline = BaselineFinished(None)
        self._unstable: tuple[str, ...] = ()
        self._mutations: dict[str, Mutation] = {}
        self._written: set[str] = set()

    def add(self, event: Event) -> None:
        match event:
            case Judged(mutation):
                self._mutations[mutation.id] = mutation
            case BaselineFinished():
                self._baseline = event
            case FoundUnstable(names):
                self._unstable = names
            case FilesWritten(paths):
                self._written.update(map(printable, paths))

    def baseline_failures(self) -> list[Judged]:
        failure = self._baseline.failure
        mutants = self._selection.mutants if failure else ()
        reason = "the unmutated project does not pass the command reliably"
        return [Judged(judged(mutant.candidate, Outcome.BASELINE_FAIL, reason)) for mutant in mutants]

    def report(self) -> Report:
        options, selection, mutants = self._options, self._selection, self._selection.mutants
        mutations = [self._mutations[m.candidate.id] for m in mutants if m.candidate.id in self._mutations]
        only = next(iter(selection.operators)) if len(selection.operators) == 1 else None
        configuration = {name: getattr(options, name) for name in _REPORTED_OPTIONS}
        configuration["runs"] = options.runs or DEFAULT_RUNS
        return Report(
            generated_at_utc=datetime.now(UTC).isoformat(timespec="seconds"),
            complete=len(mutations) == len(mutants),
            shard=selection.shard,
            project=self._project,
            framework=Framework(
                name="MLReproMutate", version=VERSION, operators=selection.installed_operators
            ),
            environment={
                "python_version": platform.python_version(),
                "python_implementation": platform.python_implementation(),
                "platform": f"{platform.system()}-{platform.release()}-{platform.machine()}",
            },
            validation=Validation(
                command=options.command or f"--eval {options.eval}",
                timeout_seconds=options.timeout or DEFAULT_TIMEOUT,
                baseline=self._baseline.execution,
                unstable_results=self._unstable[:_MOST_LISTED],
                packages=self._baseline.packages,
            ),
            operator=OperatorInfo(
                name=only,
                category=selection.operators[only] if only else None,
                configuration=configuration,
            ),
            summary=summarise(mutations, len(mutants)),
            baseline_failure=self._baseline.failure,
            files_written=tuple(sorted(self._written)[:_MOST_LISTED]),
            skipped=selection.skipped,
            mutations=tuple(mutations),
        )
