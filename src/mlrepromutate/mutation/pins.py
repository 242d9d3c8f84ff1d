"""Resolved mode: a relaxed pin is tried in a real environment with the versions that it resolves to."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from mlrepromutate.engine.baseline import Baseline
from mlrepromutate.engine.scenario import Run
from mlrepromutate.engine.session import Session
from mlrepromutate.execution.resolving.resolution import (
    Resolution,
    Unresolvable,
    UnsupportedManifest,
    moved_versions,
)
from mlrepromutate.model.candidates import Mutant
from mlrepromutate.model.events import Judged, Notice
from mlrepromutate.model.report import Outcome, judged
from mlrepromutate.mutation.judging import judge_batches
from mlrepromutate.mutation.plan import Plan, SeedNoise
from mlrepromutate.workspace.editing import CannotEdit


class _NotRun(NamedTuple):
    outcome: Outcome
    reason: str
    moved_versions: object = None


class PinnedEnvironments:
    """Each manifest gets a baseline of its own, in the environment that it pins."""

    def __init__(self, session: Session, seed_noise: SeedNoise) -> None:
        self._session, self._seed_noise = session, seed_noise
        self._baselines: dict[str, Baseline | _NotRun] = {}

    def first_baseline(self, mutants: Sequence[Mutant]) -> Baseline | None:
        """The first that holds, or else the first that failed; None where nothing resolves."""
        failed = None
        for manifest in _manifests(mutants):
            if isinstance(baseline := self._baseline_of(manifest), Baseline):
                if baseline.failure is None:
                    return baseline
                failed = failed or baseline
        return failed

    def judge(self, mutants: Sequence[Mutant]) -> None:
        for manifest in _manifests(mutants):
            baseline, environments = self._baseline_of(manifest), {}
            for mutant in (mutant for mutant in mutants if mutant.manifest == manifest):
                relaxed = (
                    self._relaxed(manifest, mutant, baseline) if isinstance(baseline, Baseline) else baseline
                )
                if isinstance(relaxed, Resolution):
                    environments[mutant.candidate.id] = relaxed
                else:
                    moved = {"moved_versions": relaxed.moved_versions} if relaxed.moved_versions else {}
                    self._session.emit(Judged(judged(mutant.candidate, *relaxed[:2], result_metadata=moved)))
            if isinstance(baseline, Baseline):
                command = self._session.options.command or ""
                plan = Plan(
                    command=command, baseline=baseline, environments=environments, seed_noise=self._seed_noise
                )
                judge_batches(self._session, plan, [(m,) for m in mutants if m.candidate.id in environments])

    def _relaxed(self, manifest: str, mutant: Mutant, baseline: Baseline) -> Resolution | _NotRun:
        pinned = baseline.scenario.environment
        if baseline.failure or pinned is None:
            return _NotRun(Outcome.ERROR, baseline.failure or "")
        try:
            relaxed = self._session.resolve(manifest, mutant.edits)
        except Unresolvable as error:
            return _NotRun(Outcome.INVALID, f"the relaxed requirements cannot be installed: {error}")
        except (UnsupportedManifest, CannotEdit) as error:
            return _NotRun(Outcome.ERROR, str(error))
        if relaxed == pinned:
            return _NotRun(Outcome.EQUIVALENT, "the relaxed pin resolves to the same versions")
        if foreign := _foreign_python(baseline.shown):
            return _NotRun(Outcome.ERROR, foreign, moved_versions(pinned, relaxed))
        return relaxed

    def _baseline_of(self, manifest: str) -> Baseline | _NotRun:
        if manifest not in self._baselines:
            self._baselines[manifest] = self._run_pinned(manifest)
        return self._baselines[manifest]

    def _run_pinned(self, manifest: str) -> Baseline | _NotRun:
        self._session.emit(Notice(f"Resolving {manifest} with {self._session.options.resolver}."))
        try:
            pinned = self._session.resolve(manifest)
        except Unresolvable as error:
            return _NotRun(Outcome.INVALID, f"{manifest} cannot be installed as it is: {error}")
        except UnsupportedManifest as error:
            return _NotRun(Outcome.ERROR, str(error))
        baseline = self._session.baseline_of(replace(self._session.plain, environment=pinned))
        if baseline.failure is None:
            return baseline
        hint = _foreign_python(baseline.shown) or "it has only the packages that the file lists"
        return replace(
            baseline, failure=f"{baseline.failure} It ran with the environment built from {manifest}: {hint}."
        )


def _manifests(mutants: Sequence[Mutant]) -> list[str]:
    return list(dict.fromkeys(mutant.manifest for mutant in mutants if mutant.manifest))


def _foreign_python(run: Run) -> str | None:
    if run.foreign_python is None:
        return None
    return (
        f"the command ran the Python of {run.foreign_python}, which does not have the resolved versions; "
        "add the tool that it starts (pytest, say) to the requirements, and call Python as plain `python`"
    )
