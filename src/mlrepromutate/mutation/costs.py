"""Says what the planned runs will cost in calls to language models."""

from mlrepromutate.engine.session import Session
from mlrepromutate.execution.model_calls import Calls
from mlrepromutate.model.events import Notice
from mlrepromutate.model.text import count_of


def announce_cost(session: Session, of_baseline: Calls, runs: int) -> None:
    if of_baseline.count:
        session.emit(
            Notice(
                f"One run makes {of_baseline}. Expect up to {of_baseline.times(runs)} for the "
                f"{count_of(runs, 'planned run')}, and more to confirm kills; --max-calls sets a cap."
            )
        )
    elif session.options.max_calls is not None:
        session.warn(
            "--max-calls caps only the calls that mlrepromutate's suites make, and the baseline made none."
        )
