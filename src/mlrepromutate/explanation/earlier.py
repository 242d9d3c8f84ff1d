"""The earlier state that today is compared with, and the first run of it."""

import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from mlrepromutate.engine.scenario import Run
from mlrepromutate.engine.search import smallest_set
from mlrepromutate.execution.environments import activated
from mlrepromutate.execution.resolving.interpreter import Interpreter
from mlrepromutate.explanation.trees import Trees
from mlrepromutate.explanation.trials import TreeTrials
from mlrepromutate.model.errors import MLReproMutateError
from mlrepromutate.model.text import one_line, some_of
from mlrepromutate.results.compare import Expectation
from mlrepromutate.results.logs import end_of_output
from mlrepromutate.sources.history import GitHistory, Tree, Unavailable
from mlrepromutate.workspace.stamps import is_tool_cache

_COMPILED = (".c", ".cc", ".cpp", ".cu", ".h", ".pyx", ".rs", ".f90")
_MANIFESTS = ("requirements", "environment.y", "uv.lock", "poetry.lock", "Pipfile", "pixi.lock")


@dataclass(frozen=True, kw_only=True)
class EarlierState:
    """What it does not name was as it is today."""

    description: str
    commit: str | None = None
    # The interpreter of an earlier environment; or else the versions of packages, as a guard has them.
    python: Interpreter | None = None
    packages: Mapping[str, str] = field(default_factory=dict)
    # The results, where they are known without a run.
    recorded: Expectation | None = None
    # Says what else differs from a run of today.
    differences: Callable[[Run], Iterable[str]] = lambda _: ()


def commit_named(history: GitHistory, name: str) -> str:
    commit = history.commit_named(name)
    if commit is None:
        hint = "; this clone is shallow, so run `git fetch --unshallow`" if history.is_shallow else ""
        raise MLReproMutateError(f"--since: git knows no commit {one_line(name)!r} here{hint}")
    return commit


def run_commit(trials: TreeTrials, trees: Trees, commit: str) -> Run:
    """If it fails, it gets those of today's files that it lacks and needs, such as an untracked script."""
    runs: dict[frozenset[str], Run] = {}

    def run_with(paths: Collection[str]) -> Run:
        if frozenset(paths) not in runs:
            tree = trees.at(commit) | {path: trees.today[path] for path in paths}
            runs[frozenset(paths)] = trials.run(tree, "earlier", is_patient=True)
        return runs[frozenset(paths)]

    def passes_with(bundles: list[list[str]]) -> bool:
        return run_with([path for bundle in bundles for path in bundle]).passed

    try:
        bundles = [] if run_with(()).passed else _bundled(later_files(trials, trees, commit), trees)
        if not (bundles and passes_with(bundles)):
            return run_with([path for bundle in bundles for path in bundle])
        needed = [path for bundle in smallest_set(bundles, passes_with) for path in bundle]
    except Unavailable as error:
        raise MLReproMutateError(f"Commit {commit[:7]} cannot be run: {error}.") from None
    trees.fill_in(needed)
    trials.session.warn(f"Commit {commit[:7]} lacks {some_of(needed, 3)}, so it ran with today's.")
    return run_with(needed)


def later_files(trials: TreeTrials, trees: Trees, commit: str) -> list[str]:
    """Those that today's command runs or reads, and that the commit does not have."""
    trace = trials.baseline.shown.trace
    return sorted((trace.read | trace.executed) & (trees.today.keys() - trees.at(commit).keys()))


def _bundled(paths: list[str], trees: Trees) -> list[list[str]]:
    """The files of a folder go together, as those of a data set do. Untracked ones come first."""
    by_folder = defaultdict(list)
    for path in sorted(paths, key=lambda path: path in trees.at(trees.head)):
        by_folder[os.path.dirname(path) or path].append(path)
    return list(by_folder.values())


def run_environment(trials: TreeTrials, tree: Tree, python: Interpreter) -> Run:
    """Raises where the command fails there, or runs another Python."""
    prefix = Path(python.prefix)
    variables = {name: activated(os.environ, prefix)[name] for name in ("PATH", "VIRTUAL_ENV")}
    scenario = trials.scenario(tree, "earlier").with_variables({**variables, "PYTHONDONTWRITEBYTECODE": "1"})
    run = trials.session.run_one(replace(scenario, timeout=trials.session.plain.timeout))
    ran = {os.path.realpath(one) for one in run.trace.project_prefixes}
    if others := ran - {os.path.realpath(prefix)}:
        raise MLReproMutateError(
            f"--old-python: with {prefix} first on PATH, the command still ran the Python of {min(others)}; "
            "let it call plain `python`"
        )
    if not run.passed:
        raise failure(f"With the Python of {prefix}", run)
    return run


def failure(where: str, run: Run, advice: str = "") -> MLReproMutateError:
    lines = [f"{where}, the command {run.how_it_failed()}.", end_of_output(run.execution), advice]
    return MLReproMutateError("\n".join(filter(None, lines)))


def not_brought_back(trees: Trees, commit: str, today: Run) -> Iterable[str]:
    """What may have changed since the commit, and stayed as it is today in every run."""
    earlier = trees.at(commit)
    changed = sorted(path for path in trees.today if earlier.get(path) != trees.today[path])
    if manifests := [path for path in changed if os.path.basename(path).startswith(_MANIFESTS)]:
        yield (
            f"{some_of(manifests, 3)} changed too, and all runs had today's packages. "
            "Add --old-python to compare with an environment of that time."
        )
    if pointers := [path for path in changed if path.endswith(".dvc")]:
        yield f"{some_of(pointers, 3)} changed too, and all runs had the data that DVC has checked out now."
    if sources := [path for path in changed if path.endswith(_COMPILED)]:
        yield f"{some_of(sources, 3)} changed too. Earlier versions run only if the command compiles them."
    unused = [path for path in changed if path.endswith(".py") and path not in today.trace.executed]
    if installed := today.trace.imported & {Path(path.removeprefix("src/")).parts[0] for path in unused}:
        yield (
            f"The command imports an installed copy of {min(installed)}, and not the project's. "
            "Install the project with `pip install -e .`."
        )
    read = today.trace.read - trees.today.keys() - set(today.written)
    if unheld := sorted(
        path for path in read if (trees.history.root / path).is_file() and not is_tool_cache(path)
    ):
        yield f"Git does not hold {some_of(unheld, 3)}, so all runs read today's."
    if outside := trees.history.changed_outside(commit):
        yield (
            f"{some_of(outside, 3)} changed too, outside the project's folder. "
            "If the command uses that, name the repository's folder as the project."
        )
