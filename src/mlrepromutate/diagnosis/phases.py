"""`diagnose`, phase by phase: hold everything, find the causes, find their lines, prove a patch."""

from collections.abc import Iterator

from mlrepromutate.diagnosis.advice import advise
from mlrepromutate.diagnosis.lines import Blame, blame_for
from mlrepromutate.diagnosis.search import RUNS_WITHOUT_A_CAUSE, Proof, find_causes
from mlrepromutate.diagnosis.trials import Trials
from mlrepromutate.engine import machines
from mlrepromutate.engine.bypasses import isolated_pythons
from mlrepromutate.engine.scenario import Run
from mlrepromutate.engine.session import Session
from mlrepromutate.engine.statements import Statements
from mlrepromutate.model.diagnosis import SHOWS, Cause, Diagnosis
from mlrepromutate.model.errors import MLReproMutateError
from mlrepromutate.model.options import Options
from mlrepromutate.model.report import Change
from mlrepromutate.model.text import one_line
from mlrepromutate.results.ranking import headline_first
from mlrepromutate.sources.project import Project
from mlrepromutate.sources.unified_diff import unified_diff

_MOST_CHANGES = 20


def diagnose(session: Session, *, wants_patch: bool) -> Diagnosis:
    command = session.plain.command
    session.expect(RUNS_WITHOUT_A_CAUSE)
    if session.baseline.unstable:
        session.offer(lambda: Diagnosis(command=command, repeats=False, runs=session.runs_made))
    trials = Trials(session)
    proofs, held = find_causes(trials), trials.held
    if not (proofs or held.results.values):
        raise MLReproMutateError(
            "the command passed each time, but printed and wrote no result to compare. "
            'Have it print a line such as "accuracy: 0.93"; under pytest, add -s to let prints through'
        )
    if not any(SHOWS[proof.source] == SHOWS["unknown"] for proof in proofs):
        proofs += _unexplained(trials)
    statements = Statements(Project(session.root, Options(exclude=session.options.exclude)), held.trace)
    blames = sorted((blame_for(proof, trials, statements) for proof in proofs), key=_order)
    patch, patched = _patch(trials, blames, statements) if wants_patch else (None, set())
    causes = tuple(
        _cause(blame, advise(blame, held, statements), index in patched) for index, blame in enumerate(blames)
    )
    return Diagnosis(
        command=command,
        repeats=not any(cause.shows_here for cause in causes),
        causes=causes,
        runs=session.runs_made,
        results=tuple(headline_first(held.results.values)),
        limits=tuple(dict.fromkeys([*_out_of_sight(held, command), *trials.limits])),
        not_varied=tuple(_not_varied(held)),
        patch=patch,
    )


def _unexplained(trials: Trials) -> list[Proof]:
    """The plain runs have the last word: if they differ, the command does not repeat."""
    if not trials.plain.unstable:
        return []
    first, second = (run.results.values for run in trials.plain.runs[:2])
    changes = tuple(Change(name, first[name], second.get(name)) for name in trials.plain.unstable)
    return [Proof("unknown", trials.plain.runs[1], changes)]


def _patch(trials: Trials, blames: list[Blame], statements: Statements) -> tuple[str | None, set[int]]:
    """The imports stand here because LibCST is slow to load."""
    from mlrepromutate.diagnosis.fixes import fixes_for
    from mlrepromutate.diagnosis.patching import edits_of, proven_fixes

    fixes = [fixes_for(blame, trials.held, statements) for blame in blames]
    chosen = proven_fixes(trials, [blame.proof for blame in blames], fixes)
    return unified_diff(trials.session.root, edits_of(chosen)) or None, set(chosen)


def _order(blame: Blame) -> tuple[int, str, int]:
    statement = blame.statement
    return list(SHOWS).index(blame.proof.source), *(
        (statement.document.path, statement.line) if statement else ("", 0)
    )


def _cause(blame: Blame, advice: str, is_patched: bool) -> Cause:
    statement = blame.statement
    return Cause(
        source=blame.proof.source,
        target=statement.document.path if statement else None,
        line=statement.line if statement else None,
        cell=statement.document.cell if statement else None,
        code=one_line(statement.code) if statement else None,
        changes=blame.proof.changes[:_MOST_CHANGES],
        advice=advice,
        is_patched=is_patched,
    )


def _out_of_sight(held: Run, command: str) -> Iterator[str]:
    if held.trace.isolated or isolated_pythons(command):
        yield "The probe cannot see into a Python that is started with -I or -E, so nothing was held there."
    elif not held.trace.prefixes:
        yield (
            "The probe cannot see this command, since it starts no Python 3.8 or later, "
            "so nothing was held in it."
        )


def _not_varied(held: Run) -> Iterator[str]:
    if machines.other_hash_seed(1) is None:
        yield "Hash order was not varied, since PYTHONHASHSEED is set."
    if held.trace.imported and not machines.older_processors():
        yield "No older processor can be imitated on this machine."
    elif held.trace.imported and (note := machines.why_blas_stays()):
        yield f"{note}."
    if "tensorflow" in held.trace.imported:
        yield "TensorFlow's own generator can be neither held nor varied; unseeded, it shows as unknown."
