"""`audit`: four questions on one session, the most valuable first."""

import shlex
from collections.abc import Callable
from dataclasses import replace

from msgspec import structs

from mlrepromutate.auditing.notebooks import stored_outputs
from mlrepromutate.diagnosis.phases import diagnose
from mlrepromutate.engine.baseline import Baseline
from mlrepromutate.engine.packages import imported_packages
from mlrepromutate.engine.pipelines import have_make_compute
from mlrepromutate.engine.session import Session
from mlrepromutate.guard.checking import in_place_of_the_check
from mlrepromutate.guard.guard_file import load_guards
from mlrepromutate.guard.portable import with_root
from mlrepromutate.model.answer import Answer
from mlrepromutate.model.audit import Audit, Provenance
from mlrepromutate.model.diagnosis import Diagnosis
from mlrepromutate.model.errors import MLReproMutateError
from mlrepromutate.model.events import Asked
from mlrepromutate.model.options import AuditSettings, Options, SanitySettings, SpreadSettings
from mlrepromutate.model.sanity import Sanity
from mlrepromutate.model.spread import Spread
from mlrepromutate.mutation.phases import mutate
from mlrepromutate.mutation.selection import select
from mlrepromutate.results.headline import headline
from mlrepromutate.sanity_checks.phases import check_sanity
from mlrepromutate.seed_spread.measuring import measure
from mlrepromutate.sources.git import git_output


def audit(session: Session, settings: AuditSettings, on_diagnosis: Callable[[Diagnosis], None]) -> Audit:
    """`on_diagnosis` hears of the first answer at once, so that its patch outlasts an interruption."""
    command = session.plain.command
    known = _Known(session)
    selection = select(session.root, structs.replace(session.options, no_tests=True))
    session.will_edit(selection.edited_files)

    have_make_compute(session)
    baseline = session.baseline
    if baseline.failure is None:
        known.note_baseline()

    wants_patch = bool(settings.patch or settings.html_out)
    known.ask("diagnose", Diagnosis(command=command), lambda: diagnose(session, wants_patch=wants_patch))
    diagnosis = known.audit.answers.diagnose
    assert diagnosis is not None
    on_diagnosis(diagnosis)
    patch_file = settings.patch if diagnosis.patch else None
    known.audit = structs.replace(known.audit, has_sought_patch=wants_patch, patch_file=patch_file)
    if baseline.failure or not baseline.shown.results.values:
        # A command that fails only at times can still be diagnosed, but no other question can be asked.
        if diagnosis.failure:
            raise MLReproMutateError(diagnosis.failure)
        return structs.replace(known.audit, complete=False)
    labels = SanitySettings(label=settings.label, group=settings.group)
    known.ask("sanity", Sanity(command=command), lambda: check_sanity(session, labels))
    known.ask(
        "spread", Spread(command=command), lambda: measure(session, SpreadSettings(seeds=settings.seeds))
    )
    if spread := known.audit.answers.spread:
        varying = [result.name for result in spread.results if result.sd]
        known.note_headline(headline(baseline.shown.results.values, varying or baseline.unstable or None))
    seed_noise = {result.name: result.interval for result in spread.results} if spread else {}
    known.ask("run", None, lambda: mutate(session, selection, seed_noise, *_check(session, known)))
    return known.audit


def _check(session: Session, known: "_Known") -> tuple[Baseline, str]:
    """The baseline and the check for mutants: the command's guard if that holds, or else the command."""
    plain = session.plain
    for name, guard in load_guards(session.root).items():
        is_same_command = with_root(guard.command, session.root) == plain.command
        if not is_same_command or guard.for_seconds != session.options.for_seconds:
            continue
        check = shlex.join(["mlrepromutate", "guard", "check", "--name", name])
        if found := in_place_of_the_check(session.root, structs.replace(session.options, command=check)):
            # With the variables of the plain run, its runs can be forks of the same interpreters.
            baseline = session.baseline_of(replace(found[1], variables=plain.variables, parts=plain.parts))
            known.audit = structs.replace(known.audit, guard_holds=baseline.failure is None)
            if baseline.failure is None:
                return baseline, check
    return session.steady_baseline, plain.command


class _Known:
    """The audit as far as it has come."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self.audit = Audit(
            command=session.plain.command, flags=_flags(session.options), provenance=_checkout(session)
        )
        # The question that is under way, and how many warnings came before it.
        self._asking: str | None = None
        self._earlier_warnings = 0
        session.offer_whole(self._so_far)

    def ask(self, name: str, empty: Answer | None, question: Callable[[], Answer]) -> None:
        """A question that fails is noted as that, and the audit goes on."""
        self._asking, self._earlier_warnings = name, len(self._session.warnings)
        self._session.offered = (lambda: empty) if empty else None
        self._session.emit(Asked(name))
        try:
            self.audit = self._with(name, question())
        except MLReproMutateError as error:
            self.audit = structs.replace(self._so_far(str(error)), complete=False)
        self._asking = None

    def _so_far(self, failure: str | None = None) -> Audit:
        if self._asking is None or self._session.offered is None:
            return self.audit
        unfinished = structs.replace(self._session.offered(), complete=False, failure=failure)
        return self._with(self._asking, unfinished)

    def _with(self, name: str, answer: Answer) -> Audit:
        warnings = dict.fromkeys(self._session.warnings[self._earlier_warnings :])
        answer = structs.replace(answer, warnings=tuple(warnings))
        answers = structs.replace(self.audit.answers, **{name: answer})
        return structs.replace(self.audit, answers=answers, runs=self._session.runs_made)

    def note_baseline(self) -> None:
        baseline = self._session.baseline
        trace = baseline.shown.trace
        self.audit = structs.replace(
            self.audit,
            stored_outputs=tuple(stored_outputs(self._session.job, baseline)),
            provenance=structs.replace(
                self.audit.provenance, python=trace.python_version, packages=imported_packages(trace)
            ),
        )
        self.note_headline(headline(baseline.shown.results.values, baseline.unstable or None))

    def note_headline(self, names: list[str]) -> None:
        baseline = self._session.baseline
        self.audit = structs.replace(
            self.audit,
            headline={name: baseline.shown.results.values[name] for name in names},
            steady_headline=tuple(
                name for name in names if baseline.unstable and name in baseline.expected.values
            ),
        )


def _checkout(session: Session) -> Provenance:
    commit = git_output(session.root, "rev-parse", "--verify", "--quiet", "HEAD")
    changed = git_output(session.root, "status", "--porcelain", "--untracked-files=no", ".")
    return Provenance(commit=commit and commit.strip(), has_uncommitted_changes=bool(changed))


def _flags(options: Options) -> tuple[str, ...]:
    flags = ["--for", f"{options.for_seconds:g}"] if options.for_seconds else []
    for name in ("result", "exclude", "link"):
        for value in getattr(options, name):
            flags += [f"--{name}", value]
    return tuple(flags)
