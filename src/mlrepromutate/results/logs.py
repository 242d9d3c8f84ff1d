"""Output without what tools add to it: escapes, progress bars, log prefixes, warnings, test runners."""

import re

from mlrepromutate.model.report import Execution
from mlrepromutate.model.text import LEFT_OUT, printable
from mlrepromutate.results.line_shapes import shapes_of
from mlrepromutate.results.rules import ReadingRules

_MOST_LINES = 20_000
# Cleaning takes time for each line. The margin is for those that it drops, such as progress bars.
_MOST_LINES_TO_CLEAN = 5 * _MOST_LINES
_MOST_LINES_OF_A_WARNING = 12

_LONG_GAP = re.compile(r"[ \t]{120,}")
_ESCAPE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)|[\x00\x08]")
_TQDM = re.compile(
    r"(?:(\d{1,3})%\|[^|]{0,400}\| *\S{1,40}|\b\d+it) \[[\d:]+(?:<[\d:?]+)?, *[^,\]]*(?:, ([^\]]*))?\]"
)
_KERAS = re.compile(r"\s*(\d+)/(\d+|Unknown) (?:\[[=>.]+\]|━+|-(?= \d+m?s))")
_RICH = re.compile(r"[━╸╺]{3,} +(?:(\d+)/(\d+)|(\d+)%)(?:[ •]+[\d-]+:[\d-]+:[\d-]+)*(?: +[\d.]+it/s)?")
_LEVEL = r"(?:DEBUG|INFO|WARNING|WARN|ERROR|CRITICAL|SUCCESS)"
_LOG_PREFIX = re.compile(
    rf"{_LEVEL}:[\w.-]+:(?! )"
    rf"|(?:[\[\d][^=]{{0,100}}?|[\w.]+[ :|-]+)?\b{_LEVEL}\b *\]?"
    r"(?:[ :|-]+[\w.]+(?::[\w<>]+)?(?::\d+)? - |\|\S+\] )?[ :|-]*"
    r"|[IWEF]\d{4} [\d:.]+ +\d+ \S+\](?: |$)"
    r"|(?:\[ *[\d.]+\]|\d{10}\.\d+)\s+(?=[A-Za-z])"
)
# The dots that lead from a label to its value, as in "accuracy ..... 0.93".
_LEADER = re.compile(r"(?<=[\w)%])(?: \.{2,} +| ?\.{4,}:? +| (?:\. ){3,})(?=[-+(\[]?\.?\d|True$|False$|nan$)")
# Python follows these with source text, indented. Lightning gives its warnings a format of its own.
_QUOTES_SOURCE = re.compile(
    r"(?:\S:\d+|\.py): \w*Warning: |-packages/\w*lightning\w*/\S+\.py:\d+: |"
    r"^Traceback \(most recent call last\)"
)
_PYTEST_SECTION = re.compile(r"[=_-]{3,} (.+) [=_-]{3,}$")
_PYTEST_REPORT = re.compile(
    r"warnings summary|slowest .*durations|short test summary|(?:tests )?coverage(?:$|: platform)"
)
_RUNNER_LINE = re.compile(
    r"platform \w+ -- |(?:rootdir|plugins|cachedir|configfile|testpaths): |collecting \.\.\. |"
    r"collected \d+ item|created: \d+/|\d+ workers? \[|timeout: [\d.]+s|Using --random|hypothesis profile|"
    r"=* ?\d+ (?:passed|failed|skipped|xfailed|xpassed|deselected|warning).* in [\d.]+s|"
    r"Ran \d+ tests? in |OK \(\w+=|\[NbConvertApp\]|\[Parallel\(n_jobs|Guard '.*' holds: |"
    r"\[[\d :,-]+\]\[HYDRA\] Launching "
)
_TEST_PROGRESS = re.compile(
    r"^(?:\[gw\d+\] .*|\S+\.py(?:::\S+)? (?:PASSED|SKIPPED.*|XFAIL.*|[.sxX]*(?= |$))?)"
    r"|^(?:\.[.sxX]*)?\.(?=[A-Za-z]|\d+\.\d)|\[ *\d+%\]$"
)


def without_escapes(text: str) -> str:
    return _ESCAPE.sub("", text)


def end_of_output(execution: Execution, lines: int = 30) -> str:
    streams = (without_escapes(stream).strip("\n") for stream in (execution.stdout, execution.stderr))
    return printable("\n".join(line[-500:] for stream in streams for line in stream.splitlines()[-lines:]))


def own_lines(text: str, rules: ReadingRules) -> list[str]:
    """The lines that the program itself had to say."""
    head, cut, tail = text.replace("\r\n", "\n").partition(LEFT_OUT)
    if not cut or rules.only_growing:
        return _cleaned(head.split("\n"))
    # A cut falls at a byte count, which noise moves; a count of lines stays put.
    first = _cleaned(head.split("\n", _MOST_LINES_TO_CLEAN)[:_MOST_LINES_TO_CLEAN])
    last = _cleaned(tail.rsplit("\n", _MOST_LINES_TO_CLEAN)[-_MOST_LINES_TO_CLEAN:])
    return first[:_MOST_LINES] + last[-_MOST_LINES:]


def _cleaned(raw_lines: list[str]) -> list[str]:
    cleaner, lines = _Cleaner(), []
    # For the shapes of line that lose no more than their ends, the part that stays.
    kept_part: dict[bytes, slice] = {}
    for raw, shape in zip(raw_lines, shapes_of(raw_lines), strict=False):
        if shape in kept_part and not cleaner.is_skipping:
            lines.append(raw[kept_part[shape]])
            continue
        was_skipping = cleaner.is_skipping
        if (line := cleaner.clean(raw)) is None:
            continue
        lines.append(line)
        end = len(raw.rstrip())
        is_a_bar = _TQDM.search(raw) or _KERAS.match(raw) or _RICH.search(raw[:300])
        if raw.endswith(line, 0, end) and not (is_a_bar or was_skipping):
            kept_part[shape] = slice(end - len(line), end)
    return lines


class _Cleaner:
    """Goes through the lines in order, since warnings, tracebacks and pytest's reports take several."""

    def __init__(self) -> None:
        self._quoting = ""
        self._lines_since_warning = 0
        self._is_in_report = False
        self.is_skipping = False

    def clean(self, raw: str) -> str | None:
        line = _final_state(raw)
        if line is not None:
            line = None if self._quotes_source(line) else self._without_test_runner(line)
        self.is_skipping = bool(self._quoting) or self._is_in_report
        line = line and _LEADER.sub(": ", line)
        prefix = _LOG_PREFIX.match(line) if line else None
        return line[prefix.end() :] if line and prefix else line

    def _quotes_source(self, line: str) -> bool:
        if _QUOTES_SOURCE.search(line):
            self._quoting = "traceback" if line.startswith("Traceback") else "warning"
            self._lines_since_warning = 0
            return True
        if self._quoting == "traceback":
            # Its last line, which names the error, is the first without an indent.
            self._quoting = "traceback" if line.startswith(" ") else ""
            return True
        # A message may have several lines. Since the source may be missing, it must then look like a call.
        self._lines_since_warning += 1
        source = r"  \S" if self._lines_since_warning == 1 else r"  (?:[\w., \[\]]+ = |return )?[\w.]+\("
        is_quoted = self._quoting == "warning" and re.match(source, line) is not None
        if is_quoted or self._lines_since_warning > _MOST_LINES_OF_A_WARNING:
            self._quoting = ""
        return is_quoted

    def _without_test_runner(self, line: str) -> str | None:
        if _RUNNER_LINE.match(line):
            self._is_in_report = False
            return None
        if section := _PYTEST_SECTION.match(line[:300]):
            self._is_in_report = _PYTEST_REPORT.match(section[1]) is not None
            return None if self._is_in_report else section[1]
        return None if self._is_in_report else _TEST_PROGRESS.sub("", line)


def _final_state(raw: str) -> str | None:
    """What stays of a line on a terminal. An unfinished bar shows whatever the clock let it."""
    line = without_escapes(raw.rstrip("\r").rpartition("\r")[2]).rstrip()
    line = _LONG_GAP.sub(" " * 120, line)
    if bar := _TQDM.search(line):
        is_final = bar[1] == "100" and bar.end() == len(line) and "\x1b[A" not in raw
        return (bar[2] if is_final else line[bar.end() :]) or None
    if bar := _KERAS.match(line):
        return line[bar.end() :] if bar[1] == bar[2] else None
    if bar := _RICH.search(line[:300]):
        return line[bar.end() :] if bar[3] == "100" or (bar[1] and bar[1] == bar[2]) else None
    return line
