"""The runs of the project as it is now, with which every earlier state is compared."""

from dataclasses import replace

from mlrepromutate.engine.baseline import Baseline, baseline_from
from mlrepromutate.engine.holding import Holding, with_holding
from mlrepromutate.engine.saved_state import saved_state
from mlrepromutate.engine.session import Session
from mlrepromutate.model.errors import MLReproMutateError
from mlrepromutate.model.text import some_of
from mlrepromutate.results.logs import end_of_output
from mlrepromutate.sources.history import GitHistory, missing_parts


def baseline_of_today(session: Session, expected_runs: int) -> Baseline:
    """Raises where the command fails, or gives no result that holds still."""
    session.expect(expected_runs)
    baseline = session.steady_baseline
    if baseline.failure:
        run, history = baseline.shown, GitHistory(session.root)
        hints = missing_parts(session.root, history.tree("HEAD"), sorted(run.trace.read))
        lines = [f"As the project is now, the command {run.how_it_failed()}.", end_of_output(run.execution)]
        raise MLReproMutateError("\n".join(filter(None, [*lines, *hints])))
    baseline = _without_caches(session, baseline)
    if not (baseline.expected.values or baseline.unstable):
        raise MLReproMutateError("The command prints and saves no result, so there is nothing to compare.")
    return baseline


def held_baseline(session: Session, baseline: Baseline, holding: Holding) -> Baseline:
    """For a project that repeats now, and did not always or does not everywhere."""
    held = with_holding(baseline.scenario, holding)
    runs = session.run([held, held], repeat=True)
    if failed := next((run for run in runs if not run.passed), None):
        raise MLReproMutateError(f"With its sources of variation held, the command {failed.how_it_failed()}.")
    return baseline_from(session.job, held, runs)


def _without_caches(session: Session, baseline: Baseline) -> Baseline:
    """A file that today's code saved would answer for the earlier code too."""
    state = tuple(path for path in saved_state(session.root, baseline.shown) if not _is_linked(session, path))
    if not state:
        return baseline
    fresh = replace(baseline.scenario, absent=state, timeout=session.plain.timeout, label="no-cache")
    run = session.run_one(fresh)
    remade = tuple(path for path in state if path in run.written or path in run.trace.created)
    if not (run.passed and remade):
        return baseline
    fresh = replace(fresh, absent=remade)
    runs = [session.run_one(fresh), session.run_one(fresh, repeat=True)]
    if not all(run.passed for run in runs):
        return baseline
    session.warn(
        f"The command makes {some_of(remade, 3)} anew if that is missing, so all runs were without it."
    )
    return baseline_from(session.job, fresh, runs)


def _is_linked(session: Session, path: str) -> bool:
    return f"{path}/".startswith(tuple(f"{linked}/" for linked in session.options.link))
