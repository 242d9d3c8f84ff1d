"""Puts one question to a session, and leaves its answer on disk however the question ends."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

from msgspec import structs

from mlrepromutate.api.opening import OpenedProject
from mlrepromutate.engine.job import Job
from mlrepromutate.engine.scenario import Scenario
from mlrepromutate.engine.session import Session
from mlrepromutate.execution.stopping import stop_on_signals
from mlrepromutate.model.answer import Answer
from mlrepromutate.model.errors import MLReproMutateError, OutOfTime
from mlrepromutate.model.events import Event, Judged, Listener, Progressed
from mlrepromutate.reports.storage import check_output, check_replaceable, is_stream, write_json

_SAVE_EVERY_SECONDS = 2.0

SomeAnswer = TypeVar("SomeAnswer", bound=Answer)


def ask(
    opened: OpenedProject[Any],
    listener: Listener,
    question: Callable[[Session], SomeAnswer],
    empty: SomeAnswer | None,
    *,
    plain: Scenario | None = None,
) -> SomeAnswer:
    """`empty` is the answer until the question offers a better one.

    A signal or an error is raised again once the JSON is written. When the budget runs out, the answer is
    returned as far as it is known.
    """
    options = opened.options
    json_out = Path(options.json_out) if options.json_out else None
    if json_out:
        check_output(json_out, "--json-out", opened.inputs())
        if empty is not None:
            check_replaceable(json_out, "--json-out", b'"schema_version"')
    with stop_on_signals() as stop:
        if options.budget:
            stop.deadline = time.monotonic() + options.budget
        session = Session(Job(opened.root, options, stop, listener), plain)
        if empty is not None:
            session.offer(lambda: empty)
        keeper = _AnswerKeeper(session, json_out, opened.warnings)
        session.listen(keeper.save_if_due)
        try:
            with session:
                answer = question(session)
        except OutOfTime:
            session.warn(f"The budget of {options.budget:g} s ran out, so this answer is incomplete.")
            return cast(SomeAnswer, keeper.save_unfinished())
        except BaseException as error:
            if isinstance(error, MLReproMutateError):
                error.args = session.job.secrets.hide_in(error.args)
            # Bad input that is refused before any run must not cost an earlier answer.
            if keeper.has_begun:
                keeper.save_unfinished(str(error) if isinstance(error, MLReproMutateError) else None)
            raise
        return keeper.save(answer)


class _AnswerKeeper:
    """Keeps the JSON on disk close behind the runs, so that even SIGKILL leaves most of what was known."""

    def __init__(self, session: Session, path: Path | None, earlier_warnings: tuple[str, ...]) -> None:
        self._session, self._path, self._earlier_warnings = session, path, earlier_warnings
        self._next_save = 0.0
        self.has_begun = False

    def save_if_due(self, event: Event) -> None:
        if not isinstance(event, Progressed | Judged):
            return
        self.has_begun = True
        # A pipe or a terminal cannot be written over, so it gets the last answer only.
        if self._path and time.monotonic() >= self._next_save and not is_stream(self._path):
            began = time.monotonic()
            self.save_unfinished()
            self._next_save = began + max(_SAVE_EVERY_SECONDS, 20 * (time.monotonic() - began))

    def save_unfinished(self, failure: str | None = None) -> Answer:
        return self.save(structs.replace(self._session.answer_so_far(), complete=False, failure=failure))

    def save(self, answer: SomeAnswer) -> SomeAnswer:
        warnings = dict.fromkeys([*self._earlier_warnings, *self._session.warnings])
        answer = structs.replace(answer, warnings=tuple(warnings))
        # Output and results came in without secrets, but the command and quoted code may hold some.
        answer = self._session.job.secrets.hide_in(answer)
        if self._path:
            write_json(answer, self._path)
        return answer
