"""Tries the fixes of all causes together, and keeps those after which runs agree."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from mlrepromutate.diagnosis.fixes import Fix
from mlrepromutate.diagnosis.search import Proof
from mlrepromutate.diagnosis.trials import Trials
from mlrepromutate.engine.holding import SOURCE_OF, Key
from mlrepromutate.model.candidates import Edit
from mlrepromutate.results.readings import has_many_digits


def proven_fixes(trials: Trials, proofs: Sequence[Proof], fixes: Sequence[Sequence[Fix]]) -> dict[int, Fix]:
    """By the index of the cause. `fixes` has the alternatives for each of `proofs`."""
    first = {index: its_fixes[0] for index, its_fixes in enumerate(fixes) if its_fixes}
    if first and _ends_them(trials, proofs, first):
        return first
    chosen: dict[int, Fix] = {}
    # A patch moves lines, so a run can tell causes apart only by their kind.
    for kind in dict.fromkeys(proofs[index].key[0] for index in first):
        indexes = [index for index in first if proofs[index].key[0] == kind]
        for alternative in range(max(len(fixes[index]) for index in indexes)):
            tried = chosen | {
                index: fixes[index][min(alternative, len(fixes[index]) - 1)] for index in indexes
            }
            if _ends_them(trials, proofs, tried):
                chosen = tried
                break
    return chosen


def edits_of(chosen: Mapping[int, Fix]) -> tuple[Edit, ...]:
    """Lines that are added in the same place become one edit, with the imports first."""
    edits = dict.fromkeys(edit for fix in chosen.values() for edit in fix)
    added: dict[tuple[str, int], bytes] = {}
    for edit in sorted(edits, key=lambda edit: b"import " not in edit.after):
        if not edit.before:
            added[edit.path, edit.start] = added.get((edit.path, edit.start), b"") + edit.after
    return (
        *(edit for edit in edits if edit.before),
        *(Edit(*place, b"", text) for place, text in added.items()),
    )


def _ends_them(trials: Trials, proofs: Sequence[Proof], chosen: Mapping[int, Fix]) -> bool:
    """Every kind of a patched source is varied, except those that a cause without a fix has."""
    sources = {proofs[index].source for index in chosen}
    left = {proof.key[0] for index, proof in enumerate(proofs) if proof.key and index not in chosen}
    patched = {proofs[index].key[0] for index in chosen}
    kinds = {kind for kind, source in SOURCE_OF.items() if source in sources} - (left - patched)
    keys: frozenset[Key] = frozenset((kind,) for kind in kinds)
    edits = edits_of(chosen)
    held = trials.run(replace(trials.varying(), edits=edits, label="patched"))
    if not held.passed or held.bypassed or (trials.held.results.values and not held.results.values):
        return False
    is_fine = all(
        any(has_many_digits(change.baseline) for change in proofs[index].changes) for index in chosen
    )
    variants = {1, 2, *(proofs[index].variant for index in chosen), *(() if is_fine else (3, 4))}
    varied = [replace(trials.varying(keys, variant), edits=edits, label="patched") for variant in variants]
    runs = trials.session.run(varied)
    return all(run.passed and not trials.moves_between(held, run, trials.unsteady) for run in runs)
