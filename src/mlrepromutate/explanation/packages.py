"""Finds the packages that moved the result, the release of each, and the statement at which it shows."""

import math
from collections.abc import Iterator, Mapping

from mlrepromutate.engine.search import boundary, smallest_set
from mlrepromutate.explanation.package_folders import PackageFolders, version_of
from mlrepromutate.explanation.statements import first_between, place_fields
from mlrepromutate.explanation.trials import TreeTrials
from mlrepromutate.model.text import count_of, some_of
from mlrepromutate.model.why import Proof, Reason
from mlrepromutate.results.readings import Results
from mlrepromutate.sources.history import Tree

Versions = Mapping[str, str]


def earlier_versions(trials: TreeTrials, folders: PackageFolders, recorded: Versions) -> dict[str, str]:
    """Those of the recorded versions that are not installed now, and can be had."""
    installed = {name: version_of(info) for name, info in folders.installed.items()}
    differing = {name: version for name, version in recorded.items() if installed.get(name) != version}
    missing = [name for name, version in differing.items() if folders.of({name: version}) is None]
    if missing:
        listed = some_of((f"{name} {differing[name]}" for name in missing), 5)
        trials.session.warn(f"{listed} could not be installed, and so was not tried; --verbose says why.")
    return {name: version for name, version in differing.items() if name not in missing}


class PackageSearch:
    def __init__(self, trials: TreeTrials, folders: PackageFolders, tree: Tree, earlier: Versions) -> None:
        """The tree must run with today's packages and with the earlier ones, and give other results."""
        self._trials, self._folders, self._tree, self._earlier = trials, folders, tree, earlier
        self._followed = trials.followed
        self._then, self._now = self._values(earlier), self._values({})

    def causes(self) -> list[Reason]:
        def restores(names: list[str]) -> bool | None:
            values = self._values(self._earlier_of(names))
            return None if values is None else self._followed.agree(values, self._then)

        self._trials.session.expect(len(self._earlier).bit_length() + 8)
        needed = smallest_set(sorted(self._earlier), restores)
        causes = [cause for name in needed if (cause := self._cause(name, needed))]
        # Packages that run only together cannot be told apart, unless the releases between allow it.
        return causes or [cause for name in needed if (cause := self._cause(name, needed, is_tied=True))]

    def _cause(self, name: str, needed: list[str], *, is_tied: bool = False) -> Reason | None:
        """The package is undone alone if that moves the result, and otherwise beside the other causes."""
        contexts: list[tuple[Proof, Versions]] = [
            ("alone", {}),
            ("with-others", self._earlier_of([other for other in needed if other != name])),
        ]
        for proof, others in contexts[1:] if is_tied else contexts:
            without_it, with_it = self._values({**others, name: self._earlier[name]}), self._values(others)
            with_it = with_it or (self._now if is_tied else None)
            if without_it and with_it and not self._followed.agree(without_it, with_it):
                return self._with_release(name, others, proof, without_it, with_it)
        return None

    def _with_release(
        self, name: str, others: Versions, proof: Proof, without_it: Results, with_it: Results
    ) -> Reason:
        last, first = self._earlier[name], None
        summary = f"{name} {last} is no longer installed"
        if name in self._folders.installed:
            releases = self._folders.releases(name, last, version_of(self._folders.installed[name]))
            steps = list(self._moving_steps(name, releases, others))
            last, first = releases[steps[0].start], releases[steps[0].stop]
            spans = [f"from {releases[step.start]} to {releases[step.stop]}" for step in steps]
            summary = f"{name} moved it {', and again '.join(spans)}"
            if skipped := sum(len(step) - 1 for step in steps):
                summary += f"; {count_of(skipped, 'release')} between could not be installed or run"
        after = {**others, name: first} if first else others
        statement = None
        if self._tree is self._trials.today:
            statement = first_between(self._with({**others, name: last}), self._with(after))
        return Reason(
            kind="package",
            **place_fields(statement),
            summary=summary,
            package=name,
            versions=(last, first),
            changes=self._followed.changes(without_it, with_it),
            proof=proof if self._tree is self._trials.today else "with-others",
            restores=self._followed.agree(without_it, self._then),
        )

    def _moving_steps(self, name: str, releases: list[str], others: Versions) -> Iterator[range]:
        """Each leads from a release to the next one that runs and gives another result."""

        def values_at(index: int) -> Results | None:
            return self._values({**others, name: releases[index]})

        def has_moved(offset: int) -> bool | None:
            values = values_at(start + 1 + offset)
            return None if values is None else not self._followed.agree(values, values_at(start))

        start, end = 0, len(releases) - 1
        while start < end and not self._followed.agree(values_at(start), values_at(end)):
            self._trials.session.expect(math.ceil(math.log2(end - start)) + 3)
            found = boundary(end - start, has_moved)
            yield range(start + found.start, start + found.stop)
            start += found.stop

    def _earlier_of(self, names: list[str]) -> Versions:
        return {name: self._earlier[name] for name in names}

    def _with(self, versions: Versions) -> TreeTrials:
        return self._trials.with_packages(self._folders.of(versions) or ())

    def _values(self, versions: Versions) -> Results | None:
        return (
            None
            if self._folders.of(versions) is None
            else self._with(versions).values(self._tree, "packages")
        )
