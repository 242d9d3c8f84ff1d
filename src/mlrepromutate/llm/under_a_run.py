"""What a suite owes to the `run` that started it: a count of its calls, the cap, and no needless call."""

import hashlib
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec
from filelock import FileLock

from mlrepromutate.execution.model_calls import TERMS_VARIABLE, Calls, CallTerms
from mlrepromutate.llm.no_verdict import NoVerdictError
from mlrepromutate.llm.rules import Check
from mlrepromutate.workspace.atomic import write_atomically


class Replies(NamedTuple):
    """All that models said about one sample of a case."""

    output: str
    judgements: list[Check]


def log_calls(calls: Calls) -> None:
    if terms := _terms():
        with open(terms.log, "ab") as log:
            log.write(msgspec.json.encode(calls) + b"\n")


def reserve_calls(count: int) -> None:
    """Raises where the run's cap leaves no room for them."""
    terms = _terms()
    if terms is None or terms.max_calls is None:
        return
    counter = Path(terms.shared_folder, "count")
    with FileLock(counter.with_suffix(".lock")):
        reserved = count + (int(counter.read_text()) if counter.exists() else 0)
        if reserved > terms.max_calls:
            log_calls(Calls(were_capped=True))
            raise NoVerdictError(f"--max-calls {terms.max_calls} leaves no room for {count} more calls")
        write_atomically(counter, str(reserved).encode())


def earlier_answers(requests: object) -> list[Replies] | None:
    """Under a mutant that leaves these requests as they were, what the unmutated project was told."""
    terms = _terms()
    if terms and terms.may_reuse_answers:
        with suppress(FileNotFoundError):
            return msgspec.json.decode(_file_for(terms, requests).read_bytes(), type=list[Replies])
    return None


def keep_answers(requests: object, answers: Sequence[Replies]) -> None:
    """Only for a case that passed, since one unlucky answer would otherwise kill every mutant."""
    terms = _terms()
    if terms and not terms.may_reuse_answers:
        write_atomically(_file_for(terms, requests), msgspec.json.encode(answers))


def _file_for(terms: CallTerms, requests: object) -> Path:
    return Path(terms.shared_folder, hashlib.sha256(ascii(requests).encode()).hexdigest())


def _terms() -> CallTerms | None:
    path = os.environ.get(TERMS_VARIABLE)
    return msgspec.json.decode(Path(path).read_bytes(), type=CallTerms) if path else None
