"""Runs the user's `eval_fn` on one prompt, as a scenario of their own Python."""

import shlex
import shutil
from collections.abc import Iterator, Sequence
from statistics import median
from typing import NamedTuple

from mlrepromutate.engine.scenario import Part, Scenario
from mlrepromutate.engine.session import Session
from mlrepromutate.execution.model_calls import Calls
from mlrepromutate.execution.resolving.interpreter import find_interpreter
from mlrepromutate.execution.trace import Record
from mlrepromutate.model.candidates import Edit
from mlrepromutate.model.options import DEFAULT_RUNS, DEFAULT_TIMEOUT
from mlrepromutate.model.report import Execution
from mlrepromutate.model.text import one_line, without_ignore_marks


class Scores(NamedTuple):
    """Either `values` has one score for each run, or `problem` says why there are none."""

    execution: Execution
    values: tuple[float, ...] = ()
    problem: str | None = None
    calls: Calls = Calls()

    @property
    def median(self) -> float:
        return median(self.values)

    def drop_to(self, other: "Scores") -> float:
        # Rounded, since 0.95 - 0.8 is a little less than 0.15 in binary.
        return round(self.median - other.median, 9)


class Scoring(Part, frozen=True):
    module = "scoring"

    file: str
    prompt: str
    runs: int


class LoggedScores(Record, frozen=True, tag="scores"):
    values: tuple[float, ...]
    problem: str | None


class Scorer:
    def __init__(self, session: Session) -> None:
        self._session, options = session, session.options
        python = options.python or shutil.which("python") or "python3"
        self._python = find_interpreter(python, session.job.stop).executable
        file = (session.root / (options.eval or "")).resolve()
        self._file = str(file.relative_to(session.root) if file.is_relative_to(session.root) else file)

    def score(self, prompt: str, edits: Sequence[Edit] = (), label: str = "baseline") -> Scores:
        """The edits put the same prompt into the files, for a scorer that reads it from there."""
        options = self._session.options
        runs = options.runs or DEFAULT_RUNS
        scenario = Scenario(
            command=shlex.join([self._python, "-c", "_mlrepromutate_score()"]),
            label=label,
            edits=tuple(edits),
            parts=(Scoring(file=self._file, prompt=without_ignore_marks(prompt), runs=runs),),
            timeout=(options.timeout or DEFAULT_TIMEOUT) * runs,
        )
        [run] = self._session.run_plainly([scenario])
        answers = run.trace.all(LoggedScores)
        values, problem = (answers[0].values, answers[0].problem) if answers else ((), None)
        if run.execution.timed_out:
            problem = f"the scorer ran past {scenario.timeout:g} s, which is --timeout for each run"
        elif not (answers or run.obstacle):
            problem = f"the scorer ended with status {run.execution.return_code} before it gave a score"
        problem = run.obstacle or problem or next(iter(run.bypassed.values()), None)
        return Scores(run.execution, () if problem else values, problem and one_line(problem, 400), run.calls)


def doubts_about(baseline: Scores, min_drop: float) -> Iterator[str]:
    """Why verdicts against this baseline may mean little."""
    spread = round(max(baseline.values) - min(baseline.values), 9)
    if spread and spread >= min_drop:
        yield (
            f"the baseline's scores spread by {spread:.2f} ({listed(baseline)}), as much as --min-drop "
            f"{min_drop:g}, so it takes many more scores to tell a mutant from noise; add cases"
        )
    if baseline.median < min_drop:
        yield f"the baseline scores {baseline.median:.2f}, so no mutant can drop by --min-drop {min_drop:g}"


def is_kill(drop: float, min_drop: float) -> bool:
    return drop > 0 and drop >= min_drop


def listed(scores: Scores) -> str:
    return ", ".join(f"{value:.2f}" for value in scores.values)
