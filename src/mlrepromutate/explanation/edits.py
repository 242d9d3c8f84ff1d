"""Finds the edits between a commit and today that moved the result.

The history says where to look: each commit that moves the result is taken apart into lines. Those lines are
then undone in today's files, and only what moves the result there is a cause.
"""

from collections import defaultdict
from typing import NamedTuple

from mlrepromutate.explanation.commits import CommitSearch, Step, commit_of
from mlrepromutate.explanation.describing import describe, grouped
from mlrepromutate.explanation.differences import Carrier, Difference, changed_files, in_pieces, undone
from mlrepromutate.explanation.lines import Bundle, likeliest_first, needed_differences, values_without
from mlrepromutate.explanation.trees import Revision, Trees
from mlrepromutate.explanation.trials import TreeTrials
from mlrepromutate.model.why import Proof, Reason
from mlrepromutate.results.readings import Results
from mlrepromutate.sources.history import Tree


class _Suspect(NamedTuple):
    """What moved the result at one step of the history."""

    step: Step
    differences: list[Difference]


class EditSearch:
    def __init__(self, trials: TreeTrials, trees: Trees, since: str) -> None:
        """The command must run at `since`, and give another result than today."""
        self._trials, self._trees, self._since = trials, trees, since
        self._followed, self._today = trials.followed, trees.today
        self.commits = CommitSearch(trials, trees)
        self._then, self._now = self.commits.values(since) or {}, self.commits.values(None) or {}
        self._suspects: list[_Suspect] = []
        self.causes: list[Reason] = []

    def search(self) -> None:
        suspects = self._suspects
        for step in self.commits.lasting_steps(self._since):
            if differences := needed_differences(self._trials, *map(self._trees.at, step)):
                suspects.append(_Suspect(step, differences))
                # These stand in the answer if the search is ended early.
                self.causes.append(self._in_its_commit(suspects[-1]))
        self._trials.session.expect(2 + len(suspects))
        reverted, stuck = self._revert(suspects)
        if self._gives(reverted, self._then):
            stuck = []
        elif not stuck:
            # An edit that a cause hides never moves the result in the history.
            reverted = undone(
                reverted, needed_differences(self._trials, self._trees.at(self._since), reverted)
            )
        candidates = _differences_between(reverted, self._today)
        causes = self._proven(candidates)
        if not stuck:
            causes += self._partners(candidates, causes)
        self.causes = causes + [self._in_its_commit(suspect) for suspect in stuck]
        left = self._trials.values(reverted, "proof") or self._now
        if not (stuck or (causes and self._followed.agree(left, self._then))):
            summary = "No set of edits that can be undone gives the earlier result."
            changes = self._followed.changes(self._then, left if causes else self._now)
            self.causes.append(Reason(kind="unknown", summary=summary, changes=changes))

    def _gives(self, tree: Tree, values: Results) -> bool:
        return self._followed.agree(self._trials.values(tree, "proof"), values)

    def _revert(self, suspects: list[_Suspect]) -> tuple[Tree, list[_Suspect]]:
        """Today's files without the suspects, and the suspects that cannot be undone there.

        The latest goes first, so an edit that was later taken back or edited again leaves no trace.
        """
        for checks_each in (False, True):
            tree, stuck = self._today, list[_Suspect]()
            for suspect in reversed(suspects):
                without = Carrier(self._trees.at(suspect.step.after), tree).undo(suspect.differences)
                if without is None or (checks_each and self._trials.values(without, "proof") is None):
                    stuck.insert(0, suspect)
                else:
                    tree = without
            if self._trials.values(tree, "proof") is not None:
                break
        return tree, stuck

    def _partners(self, candidates: list[Difference], causes: list[Reason]) -> list[Reason]:
        """Edits that moved nothing when they were made, and without which a later cause would not either."""
        earlier = self._trees.at(self._since)
        carrier = Carrier(undone(self._today, candidates), earlier)
        with_causes = carrier.undo([difference.reversed() for difference in candidates])
        if not causes or with_causes is None or self._trials.values(with_causes, "proof") is None:
            return []
        if self._gives(with_causes, self._now):
            return []
        found = self._proven(needed_differences(self._trials, with_causes, self._today))
        places = {(cause.target, cause.cell, cause.line) for cause in causes}
        return [
            one for one in found if one.proof == "alone" and (one.target, one.cell, one.line) not in places
        ]

    def _proven(self, candidates: list[Difference]) -> list[Reason]:
        """Those that move today's result, alone or once the others are undone."""
        groups, tangled = [], defaultdict[Revision, Bundle](list)
        for group in grouped(candidates):
            if self._runs_apart(group, candidates):
                groups.append(group)
            else:
                tangled[self._commit_of(group)] += group
        tried = (self._cause_if_it_moves(group, candidates) for group in [*groups, *tangled.values()])
        return [cause for cause in tried if cause]

    def _runs_apart(self, group: Bundle, candidates: list[Difference]) -> bool:
        """Not an edit that needs another, as a call needs its import, nor the one that it needs."""
        alone = self._without(group)
        if alone is None or not self._followed.agree(alone, self._now):
            return alone is not None
        return self._without([one for one in candidates if one not in group]) is not None

    def _cause_if_it_moves(self, group: Bundle, candidates: list[Difference]) -> Reason | None:
        alone = self._without(group)
        if alone and not self._followed.agree(alone, self._now):
            return self._cause(group, "alone", alone, self._now)
        without_it = self._without(candidates)
        with_it = self._without([one for one in candidates if one not in group]) or self._now
        if without_it and not self._followed.agree(without_it, with_it):
            return self._cause(group, "with-others", without_it, with_it)
        return None

    def _without(self, differences: list[Difference]) -> Results | None:
        return values_without(self._trials, self._today, differences, "proof")

    def _commit_of(self, group: Bundle) -> Revision:
        """The latest commit that moved the result at this place. A later one may have edited it too."""
        main = likeliest_first(group)[0]
        for step, differences in reversed(self._suspects):
            to_today = Carrier(self._trees.at(step.after), self._today)
            for difference in likeliest_first(differences):
                if _lies_at(main, to_today.place_after_edits(difference)):
                    return commit_of(difference, self._trees, step)
        return commit_of(main, self._trees, Step(self._since, None))

    def _cause(self, group: Bundle, proof: Proof, without_it: Results, with_it: Results) -> Reason:
        commit = self._commit_of(group)
        return describe(
            group,
            commit=commit,
            subject=commit and self._trees.history.subject(commit),
            changes=self._followed.changes(without_it, with_it),
            proof=proof,
            restores=self._followed.agree(without_it, self._then),
        )

    def _in_its_commit(self, suspect: _Suspect) -> Reason:
        step, differences = suspect
        commit = commit_of(likeliest_first(differences)[0], self._trees, step)
        before, after = (self.commits.values(revision) or {} for revision in step)
        return describe(
            differences,
            Carrier(self._trees.at(step.after), self._today),
            commit=commit,
            subject=commit and self._trees.history.subject(commit),
            changes=self._followed.changes(before, after),
            proof="in-its-commit",
            restores=self._followed.agree(before, self._then),
        )


def _lies_at(difference: Difference, place: tuple[str, range | None] | None) -> bool:
    if place is None or place[0] != difference.file.path:
        return False
    if place[1] is None or difference.splice is None:
        return True
    span, own = place[1], difference.splice.new
    return span.start == own.start or (span.start < own.stop and own.start < span.stop)


def _differences_between(reverted: Tree, today: Tree) -> list[Difference]:
    differences = []
    for file in changed_files(reverted, today):
        # A file that was put back whole, and has no other tokens, matters by a comment or by its layout.
        is_whole = file.old is not None and isinstance(file.old.identity, str)
        differences += in_pieces(file) or ([Difference(file)] if is_whole else [])
    return differences
