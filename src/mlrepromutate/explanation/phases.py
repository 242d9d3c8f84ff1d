"""Explains the move between an earlier state and today: what moved, then the packages, then the edits."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import structs

from mlrepromutate.engine.baseline import Baseline
from mlrepromutate.engine.holding import Holding
from mlrepromutate.engine.packages import imported_packages
from mlrepromutate.engine.scenario import Run
from mlrepromutate.engine.session import Session
from mlrepromutate.explanation.claims import ClaimFinder
from mlrepromutate.explanation.earlier import (
    EarlierState,
    failure,
    later_files,
    not_brought_back,
    run_commit,
    run_environment,
)
from mlrepromutate.explanation.edits import EditSearch
from mlrepromutate.explanation.following import (
    Followed,
    MovedResults,
    compare_with,
    results_of,
    steady_results,
)
from mlrepromutate.explanation.package_folders import PackageFolders, installed_in
from mlrepromutate.explanation.packages import PackageSearch, earlier_versions
from mlrepromutate.explanation.today import baseline_of_today, held_baseline
from mlrepromutate.explanation.trees import Trees
from mlrepromutate.explanation.trials import DoesNotRepeat, TreeTrials
from mlrepromutate.model.errors import MLReproMutateError
from mlrepromutate.model.events import Notice
from mlrepromutate.model.why import Reason, Why
from mlrepromutate.results.claims import StatedNumber, result_named
from mlrepromutate.results.readings import Results
from mlrepromutate.sources.history import GitHistory

_USUAL_RUNS = 20
_RUNS_OF_A_SEARCH = 15


def explain(session: Session, earlier: EarlierState | StatedNumber) -> Why:
    baseline = baseline_of_today(session, _USUAL_RUNS)
    try:
        return _explain(session, baseline, earlier)
    except DoesNotRepeat:
        if baseline.scenario.part(Holding):
            raise _does_not_repeat() from None
    session.warn(
        "An earlier state does not repeat, so all runs were made with sources of variation held still."
    )
    try:
        return _explain(session, held_baseline(session, baseline, Holding()), earlier)
    except DoesNotRepeat:
        raise _does_not_repeat() from None


def _does_not_repeat() -> MLReproMutateError:
    return MLReproMutateError(
        "An earlier state gives other results each time, even with its sources of variation held. "
        "Name a later one, or only the results that repeat with --result."
    )


def _explain(session: Session, baseline: Baseline, earlier: EarlierState | StatedNumber) -> Why:
    with closing(GitHistory(session.root)) as history:
        inquiry = _Inquiry(session, baseline, history)
        session.offer(inquiry.answer)
        try:
            if isinstance(earlier, StatedNumber):
                inquiry.explain_claim(earlier)
            else:
                inquiry.explain(earlier)
        except KeyboardInterrupt:
            if sentence := inquiry.answer().how_to_go_on:
                session.emit(Notice(sentence))
            raise
        return inquiry.answer()


class _Inquiry:
    def __init__(self, session: Session, baseline: Baseline, history: GitHistory) -> None:
        self._session, self._baseline = session, baseline
        self._trees = Trees(session.job, history, baseline.shown.trace.read | baseline.shown.trace.executed)
        self._trials = TreeTrials(session, baseline, self._trees.today)
        self._known = Why(command=session.options.command or "")
        self._moved: MovedResults | None = None
        self._claim: ClaimFinder | None = None
        self._edits: EditSearch | None = None
        self._other_causes: list[Reason] = []

    def answer(self) -> Why:
        """As far as it is known."""
        answer = structs.replace(self._known, causes=tuple(self._other_causes), runs=self._session.runs_made)
        if self._claim:
            tried = self._claim.commits.tried(self._claim.main_line[0])
            answer = structs.replace(answer, claim=self._claim.outcome(), tried=tried)
        if self._edits and answer.since:
            causes = sorted([*self._edits.causes, *answer.causes], key=lambda cause: cause.kind == "unknown")
            tried = answer.tried or self._edits.commits.tried(answer.since)
            left = self._edits.commits.range_left
            answer = structs.replace(
                answer, causes=tuple(causes), tried=tried, range_left=left and tuple(left)
            )
        return structs.replace(answer, causes=tuple(map(self._as_seen_from_the_start, answer.causes)))

    def _as_seen_from_the_start(self, cause: Reason) -> Reason:
        """The search for edits and that for packages each restore only their own part of the move."""
        without_it = {change.name: change.baseline for change in cause.changes}
        if self._moved is None or self._moved.is_reached_by(self._moved.then | without_it):
            return cause
        return structs.replace(cause, restores=False)

    def explain_claim(self, claim: StatedNumber) -> None:
        trials, trees, steady = self._trials, self._trees, steady_results(self._session, self._baseline)
        name = result_named(claim.name, results_of(self._baseline.shown, self._baseline), "--claim")
        if name not in steady.values or self._baseline.scenario.part(Holding):
            self._session.warn(
                "The command does not repeat, so the number may have been luck: "
                f"`mlrepromutate spread --claim {claim.name}={claim.number}` tells whether it can be."
            )
        trials.followed = Followed((name,), steady.tolerances, {})
        self._known = structs.replace(self._known, earlier=f"the claim {claim.name}={claim}", followed=name)
        self._session.speed_up(_RUNS_OF_A_SEARCH)
        self._claim = ClaimFinder(trials, trees, claim)
        trees.fill_in(later_files(trials, trees, trees.head))
        self._claim.search()
        found = self._claim.outcome()
        if not found.is_found and trees.history.is_shallow:
            self._session.warn("This clone is shallow: run `git fetch --unshallow` to search older commits.")
        if found.is_found and found.commit:
            commit = self._claim.last_of_its_stretch(found.commit)
            trials.check_that_it_repeats(trees.at(commit))
            then, now = (self._claim.commits.values(revision) or {} for revision in (commit, None))
            self._known = structs.replace(
                self._known, since=commit, changes=trials.followed.changes(then, now)
            )
            self._search_edits(trials, commit)

    def explain(self, earlier: EarlierState) -> None:
        trials, commit = self._trials, earlier.commit
        self._known = structs.replace(self._known, earlier=earlier.description, since=commit)
        of_commit, of_python = None, None
        if commit and not earlier.recorded:
            of_commit = run_commit(trials, self._trees, commit)
        old_tree = self._trees.at(commit)
        if earlier.python:
            of_python = run_environment(trials, old_tree, earlier.python)
        elif commit and of_commit and not of_commit.passed:
            advice = (
                "Name a commit at which it runs, or add --old-python if it needs the packages of that time."
            )
            raise failure(f"At commit {commit[:7]}", of_commit, advice)
        reference = earlier.recorded or of_python or of_commit
        assert reference is not None, "an earlier state has results, an environment or a commit"
        comparison = compare_with(self._session, self._baseline, reference)
        if not comparison.changes:
            self._warn_of_the_rest(earlier)
            return
        self._moved, trials.followed = comparison, comparison.followed
        self._known = structs.replace(
            self._known, changes=comparison.changes, followed=trials.followed.names[0]
        )
        if commit and earlier.recorded:
            run_commit(trials, self._trees, commit)
        with ExitStack() as cleanup:
            reached = trials.values(old_tree, "earlier")
            folders = None
            if not comparison.is_reached_by(reached) and (of_python or earlier.packages):
                folders = cleanup.enter_context(self._package_folders(of_python))
            versions = imported_packages(of_python.trace) if of_python else earlier.packages
            reached = self._find_causes(
                earlier, folders, earlier_versions(trials, folders, versions) if folders else {}
            )
        if not comparison.is_reached_by(reached):
            self._add_unknown(earlier, comparison, reached, of_python)
        if any(cause.kind == "unknown" for cause in self.answer().causes):
            self._warn_of_the_rest(earlier)

    def _find_causes(
        self, earlier: EarlierState, folders: PackageFolders | None, versions: dict[str, str]
    ) -> Results | None:
        """Gives the results of the state that comes nearest to the earlier one."""
        new, agree = self._trials, self._trials.followed.agree
        old = new.with_packages(folders.of(versions) or ()) if folders else new
        today, old_tree = self._trees.today, self._trees.at(earlier.commit)

        def moves(*states: Results | None) -> bool:
            return None not in states and not agree(*states)

        for tree in (today, old_tree) if folders and versions else ():
            if folders and moves(old.values(tree, "packages"), new.values(tree, "packages")):
                old.check_that_it_repeats(tree)
                self._other_causes += PackageSearch(new, folders, tree, versions).causes()
                break
        for trials in (new, old) if earlier.commit else ():
            if earlier.commit and moves(trials.values(old_tree, "earlier"), trials.values(today, "earlier")):
                trials.check_that_it_repeats(old_tree)
                self._session.speed_up(_RUNS_OF_A_SEARCH)
                self._search_edits(trials, earlier.commit)
                break
        if not (self._other_causes or self._edits):
            return new.values(today, "earlier")
        nearest = [(old, old_tree), (new, old_tree), (old, today)]
        return next(filter(None, (trials.values(tree, "earlier") for trials, tree in nearest)), None)

    def _search_edits(self, trials: TreeTrials, commit: str) -> None:
        self._edits = EditSearch(trials, self._trees, commit)
        self._edits.search()

    @contextmanager
    def _package_folders(self, of_python: Run | None) -> Iterator[PackageFolders]:
        if self._session.options.scheduler:
            raise MLReproMutateError("Packages are searched only on this machine; leave out --scheduler.")
        today = self._baseline.shown
        is_same_python = of_python is not None and _minor_version(of_python) == _minor_version(today)
        with TemporaryDirectory(prefix="mlrepromutate-packages-") as scratch:
            linkable = installed_in(of_python) if of_python and is_same_python else {}
            yield PackageFolders(self._session, today, linkable, Path(scratch))

    def _add_unknown(
        self, earlier: EarlierState, comparison: MovedResults, reached: Results | None, of_python: Run | None
    ) -> None:
        today, differences = self._baseline.shown, list(earlier.differences(self._baseline.shown))
        if of_python and of_python.trace.python_version != today.trace.python_version:
            differences.append(f"Python: {of_python.trace.python_version} -> {today.trace.python_version}")
        if of_python and (added := imported_packages(today.trace).keys() - installed_in(of_python).keys()):
            differences.append(f"packages that were not installed then: {', '.join(sorted(added))}")
        summary = "The earlier result does not come back with the earlier files and packages."
        if earlier.recorded and not earlier.commit:
            summary = (
                "The guard's packages do not explain it, and without git its files cannot be brought back."
            )
        elif earlier.commit and self._trials.values(self._trees.at(earlier.commit), "earlier") is None:
            summary = f"The command does not run at commit {earlier.commit[:7]} with today's packages."
        changes = self._trials.followed.changes(comparison.then, reached or {})
        unknown = Reason(kind="unknown", summary=summary, changes=changes, differences=tuple(differences))
        self._other_causes.append(unknown)

    def _warn_of_the_rest(self, earlier: EarlierState) -> None:
        if earlier.commit and not (earlier.recorded or earlier.python):
            for sentence in not_brought_back(self._trees, earlier.commit, self._baseline.shown):
                self._session.warn(sentence)


def _minor_version(run: Run) -> list[str]:
    return (run.trace.python_version or "").split(".")[:2]
