"""Why a run may say nothing about its scenario, however it ended."""

import tempfile
from collections.abc import Collection

from mlrepromutate.engine.scenario import Run
from mlrepromutate.execution.shell import is_plain_python

_OUTSIDE_SIGNALS = {1: "SIGHUP", 2: "SIGINT", 9: "SIGKILL", 15: "SIGTERM"}
_FULL_DISK = ("No space left on device", "Disk quota exceeded")


def obstacle_of(run: Run, command: str, no_verdict: str | None, changed: Collection[str]) -> str | None:
    """`no_verdict` is what the command itself said; `changed` are files that differ from the start."""
    execution = run.execution
    if execution.timed_out:
        return None
    if no_verdict:
        return f"the command could not judge: {no_verdict}"
    status = execution.return_code or 0
    # A shell reports a signal as 128 more than its number.
    if name := _OUTSIDE_SIGNALS.get(-status if status < 0 else status - 128):
        example = ", as happens when memory runs out" if name == "SIGKILL" else ""
        return f"the command was ended by {name} from outside{example}"
    if not execution.passed and any(text in execution.stderr + execution.stdout for text in _FULL_DISK):
        return f"a disk was full; what a run writes goes to the temporary folder, {tempfile.gettempdir()}"
    if used := [path for path in sorted(changed) if _may_have_read(run, command, path)]:
        return f"{used[0]} was changed after the start, so this run saw another project than the baseline"
    return None


def _may_have_read(run: Run, command: str, path: str) -> bool:
    if path in run.trace.read or path in run.trace.executed:
        return True
    probe_saw_all = is_plain_python(command) and not run.trace.is_blind
    return not probe_saw_all and path not in run.written
