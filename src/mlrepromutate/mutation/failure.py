"""Why a run failed: a check that did its job, or a crash."""

import re

from mlrepromutate.engine.scenario import Run
from mlrepromutate.execution.trace import Record
from mlrepromutate.model.report import Cause
from mlrepromutate.results.logs import without_escapes

# A shell's "cannot execute" and "not found", and its way to report the signals of a fault.
_CRASH_STATUSES = {126, 127, 132, 133, 134, 135, 136, 139}
_FATAL = re.compile(
    r"^Fatal Python error|Segmentation fault|\(core dumped\)"
    r"|(?:died with|ended by) \S*SIG[A-Z]+|worker '\w+' crashed",
    re.M,
)
_TRACEBACK = re.compile(
    r"^(Exception ignored.*\n)?Traceback \(most recent call last\):\n(?:[ \t].*\n)+([\w.<>]+)", re.M
)
# Syntax errors, notebooks and exception groups have no plain traceback.
_EXCEPTION_LINE = re.compile(r"^(?: +\| )?((?:\w+\.)*[A-Z]\w*(?:Error|Exception))(?::|$)", re.M)
# These only pass on the failure of something else.
_MESSENGERS = ("CalledProcessError", "CellExecutionError", "PapermillExecutionError")
_CHECK = re.compile(r".*Assertion|Failed\b|.*DocTestFailure")

_UNITTEST_TEST = re.compile(r"^(?:FAIL|ERROR): (\w+) \(([\w.]+)\)", re.M)
_UNITTEST_END = re.compile(r"^FAILED \((failures|errors|unexpected)", re.M)


class FailedTest(Record, frozen=True, tag="failed_test"):
    name: str


class EndOfTest(Record, frozen=True, tag="test_ending"):
    cause: Cause


def cause_of(run: Run) -> Cause:
    """Where several tests fail, one failed check among them is enough."""
    status, output = run.execution.return_code or 0, _output(run)
    if run.moved:
        return "check"
    if status < 0 or status in _CRASH_STATUSES or _FATAL.search(output):
        return "crash"
    if endings := run.trace.all(EndOfTest):
        return "check" if EndOfTest("check") in endings else "crash"
    if ending := _UNITTEST_END.search(output):
        return "crash" if ending[1] == "errors" else "check"
    exception = None if failed_tests(run) else last_exception(run)
    return "check" if exception is None or _CHECK.match(exception) else "crash"


def failed_tests(run: Run) -> tuple[str, ...]:
    names = [test.name for test in run.trace.all(FailedTest)]
    for test, place in _UNITTEST_TEST.findall(_output(run)):
        names.append(place if place.endswith(f".{test}") else f"{place}.{test}")
    return tuple(dict.fromkeys(names))


def last_exception(run: Run) -> str | None:
    output = _TRACEBACK.sub(lambda found: "ignored" if found[1] else found[0], _output(run))
    found = [(match.end(), match[2]) for match in _TRACEBACK.finditer(output)]
    if found or re.search(r'^  File ".*", line \d+|Traceback \(most recent', output, re.M):
        found += [(match.end(), match[1]) for match in _EXCEPTION_LINE.finditer(output)]
    return next((name for _, name in sorted(found, reverse=True) if not name.endswith(_MESSENGERS)), None)


def _output(run: Run) -> str:
    lines = without_escapes(f"{run.execution.stdout}\n{run.execution.stderr}").splitlines()
    return "\n".join(line[:1000] for line in lines)
