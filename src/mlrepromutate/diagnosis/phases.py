"""`diagnose`, phase by phase: hold everything, find the causes, find their lines, prove a patch."""

from collections.abc import Iterator, Sequence

from msgspec import structs

from mlrepromutate.diagnosis.advice import advise
from mlrepromutate.diagnosis.lines import Blame, blame_for
from mlrepromutate.diagnosis.saved_models import generators_behind_unsteady_files, unsteady_files
from mlrepromutate.diagnosis.search import RUNS_WITHOUT_A_CAUSE, Proof, find_causes, matters
from mlrepromutate.diagnosis.trials import Trials
from mlrepromutate.engine import machines
from mlrepromutate.engine.baseline import EXIT_STATUS
from mlrepromutate.engine.bypasses import isolated_pythons
from mlrepromutate.engine.pipelines import have_make_compute
from mlrepromutate.engine.saved_state import build_tool
from mlrepromutate.engine.scenario import Run
from mlrepromutate.engine.session import Session
from mlrepromutate.engine.statements import Statements
from mlrepromutate.model.diagnosis import SHOWS, Cause, Diagnosis, shows_here
from mlrepromutate.model.errors import MLReproMutateError
from mlrepromutate.model.options import Options
from mlrepromutate.model.report import Change
from mlrepromutate.model.text import one_line, some_of
from mlrepromutate.results.ranking import headline_first
from mlrepromutate.sources.project import Project
from mlrepromutate.sources.unified_diff import unified_diff

_MOST_CHANGES = 20


def diagnose(session: Session, *, wants_patch: bool) -> Diagnosis:
    command = session.plain.command
    session.expect(RUNS_WITHOUT_A_CAUSE)
    have_make_compute(session)
    plain = session.baseline
    if plain.unstable:
        session.offer(lambda: Diagnosis(command=command, repeats=False, runs=session.runs_made))
    trials = Trials(session, plain, follows_generators=wants_patch)
    all_proofs = find_causes(trials)
    held = trials.held
    statements = Statements(Project(session.root, Options(exclude=session.options.exclude)), held.trace)
    proofs = [proof for proof in all_proofs if matters(proof, held)]
    if not any(shows_here(proof.source) for proof in proofs):
        proofs += generators_behind_unsteady_files(trials, statements)
    if not any(shows_here(proof.source) for proof in proofs):
        proofs += _unexplained(trials, has_causes=bool(proofs))
    if not (proofs or held.results.values):
        raise MLReproMutateError(_why_there_is_no_result(command))

    groups = _one_group_for_each_line([blame_for(proof, trials, statements) for proof in proofs])
    causes = [_cause(group, held, statements) for group in groups]
    diagnosis = Diagnosis(
        command=command,
        repeats=not any(cause.shows_here for cause in causes),
        causes=tuple(causes),
        results=tuple(headline_first(held.results.values)),
        not_varied=(*_not_varied(held), *_files_that_were_not_compared(trials)),
    )
    session.offer(lambda: structs.replace(diagnosis, runs=session.runs_made))

    if wants_patch and causes:
        # Imported here because LibCST is slow to load.
        from mlrepromutate.diagnosis.patching import proven_patch

        patch = proven_patch(trials, groups, all_proofs, statements)
        diagnosis = structs.replace(
            diagnosis,
            causes=tuple(structs.replace(one, is_patched=n in patch.removed) for n, one in enumerate(causes)),
            patch=unified_diff(session.root, patch.edits) or None,
            repeats_with_patch=patch.repeats,
        )
    limits = [*_out_of_sight(held, command), *trials.limits]
    return structs.replace(diagnosis, runs=session.runs_made, limits=tuple(dict.fromkeys(limits)))


def _unexplained(trials: Trials, *, has_causes: bool) -> list[Proof]:
    """Gives an unknown cause if the plain runs differ or fail, since the command then does not repeat."""
    plain = trials.plain
    if plain.failure:
        # It passed while its sources were held, so it fails only at times.
        failure = Change(EXIT_STATUS, 0, plain.shown.execution.return_code)
        return [] if has_causes else [Proof("unknown", plain.shown, (failure,))]
    changes = trials.differences_among(plain.runs)
    return [Proof("unknown", plain.runs[1], changes)] if changes else []


def _why_there_is_no_result(command: str) -> str:
    problem = "the command passed each time, but printed and wrote no result to compare."
    if tool := build_tool(command):
        return (
            f"{problem} {tool} may have skipped its work: have it run every stage, or --exclude its outputs"
        )
    return (
        f'{problem} Have it print a line such as "accuracy: 0.93"; under pytest, add -s to let prints through'
    )


def _one_group_for_each_line(blames: Sequence[Blame]) -> list[list[Blame]]:
    """No cause is listed twice: what one source does at one line is one cause."""
    groups: dict[tuple[int, str, int, int], list[Blame]] = {}
    for blame in blames:
        statement = blame.statement
        path, cell = (statement.document.path, statement.document.cell) if statement else ("", None)
        order = list(SHOWS).index(blame.proof.source), path, cell or 0, statement.line if statement else 0
        groups.setdefault(order, []).append(blame)
    return [groups[key] for key in sorted(groups)]


def _cause(group: Sequence[Blame], held: Run, statements: Statements) -> Cause:
    blame, statement = group[0], group[0].statement
    one_of_each_kind = {one.kind: one for one in reversed(group)}
    advice = " ".join(dict.fromkeys(advise(one, held, statements) for one in one_of_each_kind.values()))
    return Cause(
        source=blame.proof.source,
        target=statement.document.path if statement else None,
        line=statement.line if statement else None,
        cell=statement.document.cell if statement else None,
        code=one_line(statement.code) if statement else None,
        changes=blame.proof.changes[:_MOST_CHANGES],
        advice=advice,
    )


def _out_of_sight(held: Run, command: str) -> Iterator[str]:
    if held.trace.isolated or isolated_pythons(command):
        yield "The probe cannot see into a Python that is started with -I or -E, so nothing was held there."
    elif not held.trace.prefixes:
        yield (
            "The probe cannot see this command, since it starts no Python 3.8 or later, "
            "so nothing was held in it."
        )


def _files_that_were_not_compared(trials: Trials) -> Iterator[str]:
    if files := unsteady_files(trials):
        yield f"The bytes of {some_of(files, 3)} differ whatever is fixed, so they were not compared."


def _not_varied(held: Run) -> Iterator[str]:
    if machines.other_hash_seed(1) is None:
        yield "Hash order was not varied, since PYTHONHASHSEED is set."
    if held.trace.imported and not machines.older_processors():
        yield "No older processor can be imitated on this machine."
    elif held.trace.imported and (note := machines.why_blas_stays()):
        yield f"{note}."
    if "tensorflow" in held.trace.imported:
        yield "TensorFlow's own generator can be neither held nor varied; unseeded, it shows as unknown."
