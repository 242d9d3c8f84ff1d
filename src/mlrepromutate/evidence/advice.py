"""One line that tells what would catch a survivor."""

import re
import shlex

from mlrepromutate.model.candidates import Mutant
from mlrepromutate.model.report import Evidence
from mlrepromutate.model.text import count_of, one_line

_GUARD_CHECK = re.compile(r"mlrepromutate\S* guard check\b")


def record_command(command: str) -> str:
    return f"mlrepromutate guard record --command {shlex.quote(command)}"


def advise(mutant: Mutant, evidence: Evidence, command: str, *, resolved: bool = False) -> str:
    """`resolved` says that a relaxed pin was really installed."""
    candidate = mutant.candidate
    is_guarded = _GUARD_CHECK.search(command) is not None
    if evidence.changes:
        return _for_changed_results(evidence, command, is_guarded)
    if candidate.operator == "dependency-pin" and not resolved:
        return (
            f"Only the text of {candidate.target} changed, and nothing was installed: "
            "run with --dependency-mode resolved to try the versions that it then allows."
        )
    if evidence.reached is False:
        return f"The command never executes {candidate.location}: add a check that runs it, or --exclude the file."
    if evidence.reached_by:
        return f"{_tests(evidence)} this but asserts nothing that depends on it. {mutant.advice}".strip()
    if mutant.prompt is not None and mutant.advice:
        return mutant.advice
    if is_guarded:
        return f"No recorded result depends on {candidate.location}: print or save one that does, and record the guard again."
    return (
        f"Nothing that the command prints or saves depends on {candidate.location}. {mutant.advice}".strip()
    )


def _for_changed_results(evidence: Evidence, command: str, is_guarded: bool) -> str:
    name = one_line(evidence.changes[0].name, 80)
    if is_guarded:
        return (
            f"The guard lets '{name}' move: tighten its tolerance, or record the guard again to include it."
        )
    if evidence.reached_by:
        return f"{_tests(evidence)} this but does not assert '{name}': do so, or run: {_on_one_line(command)}"
    return f"Nothing checks '{name}'. To guard it, run: {_on_one_line(command)}"


def _tests(evidence: Evidence) -> str:
    first, *others = evidence.reached_by
    company = f" (like {count_of(len(others), 'other test')})" if others else ""
    return f"{one_line(first)}{company} executes"


def _on_one_line(command: str) -> str:
    if command.isprintable():
        return record_command(command)
    escaped = command.replace("\\", "\\\\").replace("'", "\\'").replace("\n", "\\n").replace("\t", "\\t")
    return f"mlrepromutate guard record --command $'{escaped}'"
