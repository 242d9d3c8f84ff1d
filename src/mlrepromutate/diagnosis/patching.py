"""Chooses a fix for each cause, and proves the patch by runs.

A fix has to remove its cause and keep the meaning: draws that were distinct still are, and the same folders
are listed. The whole patch then has to pass plain runs, as the user will make them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from libcst import ParserSyntaxError

from mlrepromutate.diagnosis.edits import Fix, merged
from mlrepromutate.diagnosis.kernels import fix_for_kernels, without_switch
from mlrepromutate.diagnosis.lines import Blame
from mlrepromutate.diagnosis.order_fixes import fixes_for_order
from mlrepromutate.diagnosis.search import Proof, may_agree_by_chance
from mlrepromutate.diagnosis.seed_fixes import SeedFixes
from mlrepromutate.diagnosis.trials import Trials
from mlrepromutate.engine.holding import OUTER_KEYS, Key, ListedFolder, place_of
from mlrepromutate.engine.machines import other_hash_seed
from mlrepromutate.engine.scenario import Run
from mlrepromutate.engine.statements import Statements
from mlrepromutate.engine.streams import FollowingGenerators, Stream, repeated_streams
from mlrepromutate.model.diagnosis import shows_here
from mlrepromutate.model.text import some_of
from mlrepromutate.results.compare import agree
from mlrepromutate.results.readings import is_hash

_MOST_FIXES_OF_A_CAUSE = 6

# The blames that have one line and one source, and so are one cause to the user.
Group = Sequence[Blame]


class Patch(NamedTuple):
    edits: Fix = ()
    # The indexes of the causes that it removes.
    removed: frozenset[int] = frozenset()
    # Whether plain runs of the patched project agree. None where there are no edits.
    repeats: bool | None = None


def proven_patch(
    trials: Trials, causes: Sequence[Group], all_proofs: Sequence[Proof], statements: Statements
) -> Patch:
    """`all_proofs` also has the sources that move results too little to be a cause."""
    seed_fixes = SeedFixes(trials.held, statements)
    # Without following generators, nothing could show that a seed keeps draws apart.
    may_seed = trials.varying().part(FollowingGenerators) is not None

    def alternatives(blame: Blame) -> list[Fix]:
        if blame.proof.kernels and blame.statement:
            return [fix_for_kernels(blame.proof.kernels, blame.statement, statements)]
        if blame.proof.source in ("entropy", "clock"):
            fixes = seed_fixes.for_cause(blame) if may_seed else iter(())
        else:
            fixes = fixes_for_order(blame)
        try:
            return list(dict.fromkeys(filter(None, fixes)))[:_MOST_FIXES_OF_A_CAUSE]
        except ParserSyntaxError:
            return []  # The expression cannot be edited apart from the text around it.

    blames = [blame for group in causes for blame in group]
    trial = _PatchTrial(trials, causes, all_proofs)
    chosen = trial.choose({blame: fixes for blame in blames if (fixes := alternatives(blame))})
    return trial.by_plain_runs(chosen) if chosen else Patch()


class _PatchTrial:
    def __init__(self, trials: Trials, causes: Sequence[Group], all_proofs: Sequence[Proof]) -> None:
        self._trials, self._causes, self._all_proofs = trials, causes, all_proofs

    def choose(self, alternatives: Mapping[Blame, list[Fix]]) -> dict[Blame, Fix]:
        first = {blame: fixes[0] for blame, fixes in alternatives.items()}
        if first and self._removes_causes(first):
            return first
        chosen: dict[Blame, Fix] = {}
        for blame, fixes in alternatives.items():
            # One edit may remove two sources, such as the two generators of one sampler.
            for fix in sorted(fixes, key=lambda fix: fix not in chosen.values()):
                if self._removes_causes(chosen | {blame: fix}):
                    chosen[blame] = fix
                    break
        return chosen

    def by_plain_runs(self, chosen: Mapping[Blame, Fix]) -> Patch:
        trials, edits = self._trials, _edits_of(chosen)
        patched_keys = {blame.proof.key for blame in chosen}
        removed = [
            index
            for index, group in enumerate(self._causes)
            if all(blame.proof.key in patched_keys for blame in group)
        ]
        patched = replace(trials.plain.scenario, edits=edits, label="patched")
        # Two runs agree by chance too easily on a coarse result, or in a race.
        count = 4 if _has_a_coarse_result(chosen) or trials.works_in_parallel else 2
        hash_seeds = [None, *map(other_hash_seed, range(1, count))]
        runs = trials.session.run_plainly([replace(patched, hash_seed=seed) for seed in hash_seeds])
        remaining = [group[0].proof for index, group in enumerate(self._causes) if index not in removed]
        is_expected_to_differ = any(shows_here(proof.source) for proof in remaining)
        if failed := next((run for run in runs if not run.passed), None):
            trials.limits.append(f"No patch is given, since the patched project {failed.how_it_failed()}.")
            return Patch()
        differing = [change.name for change in trials.differences_among(runs)]
        differing += [
            name
            for name in self._telling_files(chosen)
            if len({run.results.values.get(name) for run in runs}) > 1
        ]
        if differing and not is_expected_to_differ:
            trials.limits.append(
                f"No patch is given, since patched runs still differ in {some_of(differing, 3)}."
            )
            return Patch()
        return Patch(edits, frozenset(removed), repeats=not (differing or is_expected_to_differ))

    def _removes_causes(self, chosen: Mapping[Blame, Fix]) -> bool:
        """Whether no result moves with the fixes, when all sources are varied but those known to remain."""
        trials, edits = self._trials, _edits_of(chosen)
        if _overlap(edits):
            return False
        patched_keys = {blame.proof.key for blame in chosen}
        remaining = {proof.key for proof in self._all_proofs if proof.key} | set(OUTER_KEYS)
        left_held = [_after_edits(key, edits, trials.session.root) for key in remaining - patched_keys]
        variants = {blame.proof.variant for blame in chosen}
        if _has_a_coarse_result(chosen):
            variants |= {1, 2, 3}
        scenarios = [trials.varying(), *(trials.varying(left_held, one, all_but=True) for one in variants)]
        patched = [replace(scenario, edits=edits, label="patched") for scenario in scenarios]
        if any(blame.proof.kernels for blame in chosen):
            # The patch has to do what the probe did so far.
            patched = [without_switch(scenario) for scenario in patched]
        # A failure is not confirmed by another run, since a false one only rejects a fix.
        held, *varied = trials.session.run_unconfirmed(patched)
        if not all(run.passed for run in (held, *varied)) or held.bypassed:
            return False
        if trials.held.results.values and not held.results.values:
            return False
        if _makes_draws_alike(trials.held, held, edits, trials.session.root):
            return False
        if not self._lists_the_same_folders(chosen, held):
            return False
        files = self._telling_files(chosen)
        return not any(
            not agree(change.baseline, change.mutant)
            and (change.name in files or not is_hash(change.baseline))
            for run in varied
            for change in trials.moves_between(held, run, trials.unsteady)
        )

    def _lists_the_same_folders(self, chosen: Mapping[Blame, Fix], patched: Run) -> bool:
        if not any(blame.kind == "listing" for blame in chosen):
            return True
        return set(patched.trace.all(ListedFolder)) == set(self._trials.held.trace.all(ListedFolder))

    @staticmethod
    def _telling_files(chosen: Mapping[Blame, Fix]) -> set[str]:
        """The saved files to compare: only those of a cause that moved nothing else.

        Other saved files are not compared, since they may also hold a timestamp.
        """
        only_in_files = [
            blame.proof.changes
            for blame in chosen
            if all(is_hash(one.baseline) for one in blame.proof.changes)
        ]
        return {change.name for changes in only_in_files for change in changes}


def _has_a_coarse_result(chosen: Mapping[Blame, Fix]) -> bool:
    return any(may_agree_by_chance(blame.proof.changes) for blame in chosen)


def _edits_of(chosen: Mapping[Blame, Fix]) -> Fix:
    return merged([edit for fix in chosen.values() for edit in fix])


def _overlap(edits: Fix) -> bool:
    return any(one.path == other.path and one.end > other.start for one, other in pairwise(sorted(edits)))


def _after_edits(key: Key, edits: Fix, root: Path) -> Key:
    """The key of the same source once the edits have moved its line."""
    place = place_of(key)
    in_its_file = [edit for edit in edits if place and edit.path == place[0]]
    if not (place and in_its_file):
        return key
    file, line = place
    start_of_line = sum(map(len, (root / file).read_bytes().splitlines(keepends=True)[: line - 1]))
    above = [edit for edit in in_its_file if edit.end <= start_of_line]
    return key[0], file, line + sum(edit.after.count(b"\n") - edit.before.count(b"\n") for edit in above)


def _makes_draws_alike(before: Run, after: Run, edits: Fix, root: Path) -> bool:
    """Whether more generators give the same numbers than did before, going by the line that seeds each."""
    unchanged = {(stream.line_digest, stream.state) for stream in before.trace.all(Stream)}
    # A line is recognised by its text, or by its place if it was edited.
    most_alike: dict[Key, int] = {}
    for group in sorted(repeated_streams(before), key=len):
        for stream in group:
            most_alike[stream.library, stream.line_digest] = len(group)
            if stream.stack:
                most_alike[_after_edits((stream.library, *stream.stack[0]), edits, root)] = len(group)
    for group in repeated_streams(after):
        for stream in group:
            by_text = most_alike.get((stream.library, stream.line_digest), 1)
            by_place = most_alike.get((stream.library, *stream.stack[0]), 1) if stream.stack else 1
            if len(group) > max(by_text, by_place) and (stream.line_digest, stream.state) not in unchanged:
                return True
    return False
