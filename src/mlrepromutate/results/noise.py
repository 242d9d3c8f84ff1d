"""Which values say when, where or how fast a command ran, and nothing of what it computed.

It is a pure function of the plain runs and of one run "elsewhere", in which durations and memory come out
thousands of times as large, and the date, host and user are others. See probe/elsewhere.py.
"""

import re
import time
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple, TypeGuard

from mlrepromutate.model.report import Value
from mlrepromutate.results.masks import holds_a_moment
from mlrepromutate.results.readings import Results, has_many_digits, is_hash, is_on_a_curve, series_of
from mlrepromutate.results.vocabulary import (
    names_a_fact_of_the_process,
    names_a_metric,
    names_a_time,
    names_the_setup,
    words_in,
)

MEASURES_THE_RUN = "it moves with the speed of the clock, or with the use of memory"
SHOWS_THE_DATE = "it shows the date or time of the run"
SHOWS_THE_PLACE = "it shows the host, user, folder, branch or commit"
MOVES_ELSEWHERE = "it moves with the date, host or user, while the other results stay"
VARIES = "it differs between runs, and looks like a time or a fact about the machine"
# The only reason that no run has shown. A recording says so.
PRESUMED = "it looks like a time or a fact about the machine, of a kind that no run could vary"

# The run elsewhere stretches by 10,000. The margin is for a plain run on a busy machine.
_LEAST_STRETCH = 300
# Timings of plain runs lie within this factor of each other. Random numbers of any size do not.
_MOST_JITTER = 30
# A busy machine can add this much to a moment. Elsewhere, each reading of the clock adds days.
_LONGEST_HICCUP_SECONDS = 0.5
_DAY = 86_400
_ASKS_THE_SYSTEM = re.compile(
    r"\b(?:time(?:_ns)?\(\)|timeit|perf_counter|monotonic|process_time|from time import|strftime|localtime|"
    r"gmtime|ctime|asctime|now\(|utcnow|today\(|gethostname|getfqdn|getuser|getlogin|uname|platform\.|getp?pid|"
    r"getrusage|psutil|tracemalloc|memory_allocated|elapsed_time)|/proc/|%%?time|USER|HOSTNAME"
)


class Surroundings(NamedTuple):
    """What is known of the plain runs, beside their results."""

    # When they were made, in seconds since 1970.
    moment: float
    # The names of the host, user, folder and branch.
    places: Collection[str] = ()
    commit: str = ""
    # The Python source of the project that they executed.
    source: str = ""
    # Whether the command starts other programs too, whose clocks the run elsewhere does not reach.
    has_other_programs: bool = False


class Noise(NamedTuple):
    # By name, why the value is no result.
    reasons: Mapping[str, str] = {}
    # The series of which every member is noise, also a member that only a later run has.
    series: frozenset[str] = frozenset()
    # Numbers on which the plain runs agreed, and that moved elsewhere as no timing or date would.
    unexplained: tuple[str, ...] = ()


def may_be_shown_elsewhere(plain: Sequence[Results], units: Mapping[str, str], around: Surroundings) -> bool:
    """Whether a run elsewhere is worth its time. Names only prompt it."""
    names = {name for run in plain for name in run}
    if not (names and around.source):
        return False
    labels = {series_of(name) for name in names}
    return bool(_ASKS_THE_SYSTEM.search(around.source)) or any(_is_suspect(one, units) for one in labels)


def find_noise(
    plain: Sequence[Results], elsewhere: Results | None, units: Mapping[str, str], around: Surroundings
) -> Noise:
    """`elsewhere` is None where that run was not made, or failed. `units` is by series."""
    evidence = _Evidence(plain, elsewhere, units, around)
    reasons = {name: reason for name in evidence.names if (reason := evidence.shown_by_runs(name))}
    series = _noisy_series(evidence.names, reasons, elsewhere)
    rest = [name for name in evidence.names if name not in reasons and series_of(name) not in series]
    suspects = {name for name in rest if evidence.is_suspect(name)}
    numbers = [name for name in rest if name not in suspects and _is_number(evidence.first(name))]
    unexplained = [name for name in numbers if evidence.moves_only_elsewhere(name)]
    measurements = [name for name in numbers if isinstance(evidence.first(name), float)]
    is_steady = not any(evidence.differs(name) for name in numbers) and not unexplained
    for name in rest:
        if name in suspects and evidence.is_presumed(name, bool(measurements) and is_steady):
            reasons[name] = VARIES if evidence.varies(name) else PRESUMED
        elif is_steady and evidence.is_text_that_moves_elsewhere(name, bool(numbers)):
            reasons[name] = MOVES_ELSEWHERE
        elif name in suspects and evidence.moves_only_elsewhere(name):
            unexplained.append(name)
    series = _noisy_series(evidence.names, reasons, elsewhere)
    by_series = {series_of(name): reason for name, reason in reasons.items()}
    reasons |= {n: by_series[series_of(n)] for n in evidence.names if series_of(n) in series}
    return Noise(reasons, frozenset(series), tuple(name for name in unexplained if name not in reasons))


class _Evidence:
    def __init__(
        self,
        plain: Sequence[Results],
        elsewhere: Results | None,
        units: Mapping[str, str],
        around: Surroundings,
    ) -> None:
        self._elsewhere, self._units, self._around = elsewhere, units, around
        self._values: dict[str, list[Value]] = defaultdict(list)
        for run in plain:
            for name, value in run.items():
                self._values[name].append(value)
        self.names = list(self._values)
        self._suspects = {label for label in set(map(series_of, self.names)) if _is_suspect(label, units)}

    def first(self, name: str) -> Value:
        return self._values[name][0]

    def differs(self, name: str) -> bool:
        return not all(_is_same(self.first(name), value) for value in self._values[name])

    def varies(self, name: str) -> bool:
        """Between the plain runs, or elsewhere."""
        if self._elsewhere is not None and not _is_same(self.first(name), self._elsewhere.get(name)):
            return True
        return self.differs(name)

    def moves_only_elsewhere(self, name: str) -> bool:
        there = self._elsewhere.get(name) if self._elsewhere else None
        return there is not None and not self.differs(name) and not _is_same(self.first(name), there)

    def shown_by_runs(self, name: str) -> str | None:
        if self._is_stretched(name):
            return MEASURES_THE_RUN
        if all(map(self._shows_the_date, self._values[name])) or self._is_a_part_of_the_date(name):
            return SHOWS_THE_DATE
        if all(map(self._shows_the_place, self._values[name])):
            return SHOWS_THE_PLACE
        return None

    def is_suspect(self, name: str) -> bool:
        value = self.first(name)
        return series_of(name) in self._suspects or (isinstance(value, str) and holds_a_moment(value))

    def is_presumed(self, name: str, others_are_steady: bool) -> bool:
        """For a suspect that the run elsewhere did not convict. That clears it, if the run reached it."""
        label, value = series_of(name), self.first(name)
        if names_the_setup(label):
            return True
        varies = self.varies(name)
        if not varies and has_many_digits(value):
            return False
        if self._elsewhere is None:
            return varies or not self._is_own(label) or bool(_ASKS_THE_SYSTEM.search(self._around.source))
        if not self._is_own(label):
            return varies or label in self._units or self._around.has_other_programs
        if not _is_number(value):
            return varies
        # The project may have taken it apart, as in `seconds % 60`, or read it from /proc.
        return varies and others_are_steady and bool(_ASKS_THE_SYSTEM.search(self._around.source))

    def is_text_that_moves_elsewhere(self, name: str, has_numbers: bool) -> bool:
        """A file's hash may be all there is to show a seed that came from the clock."""
        value = self.first(name)
        if _is_number(value) or (is_hash(value) and not has_numbers):
            return False
        return self.moves_only_elsewhere(name)

    def _is_stretched(self, name: str) -> bool:
        there = self._elsewhere.get(name) if self._elsewhere else None
        sizes = [abs(value) for value in self._values[name] if _is_number(value)]
        if not _is_number(there) or len(sizes) < len(self._values[name]):
            return False
        if not self.differs(name) and has_many_digits(self.first(name)):
            return False
        low, high = min(sizes), max(sizes)
        if there == 0:
            # A speed, rounded down.
            return low > 0 and (series_of(name) in self._suspects or (low >= 10 and high < 3 * low))
        if high < _LONGEST_HICCUP_SECONDS and abs(there) > _DAY:
            return True
        if low > 0 and high > _MOST_JITTER * low:
            return series_of(name) in self._suspects and not low / 10 < abs(there) < high * 10
        return abs(there) > _LEAST_STRETCH * high or abs(there) < low / _LEAST_STRETCH

    def _shows_the_date(self, value: Value) -> bool:
        moment = self._around.moment
        if _is_number(value) and any(abs(value / unit - moment) < 2 * _DAY for unit in (1, 1e3, 1e6, 1e9)):
            return True
        if isinstance(value, float) or is_hash(value):
            return False
        text = str(value)
        if text.isdigit():
            return text.startswith(tuple(time.strftime("%Y%m%d", day) for day in self._days))
        return self._today.search(text) is not None

    def _is_a_part_of_the_date(self, name: str) -> bool:
        """Such as the year or the hour."""
        value = self.first(name)
        if self._elsewhere is None or type(value) is not int or self.differs(name):
            return False
        now = time.localtime(self._around.moment)
        parts = (now.tm_year, now.tm_year % 100, now.tm_mon, now.tm_mday, now.tm_hour, now.tm_yday)
        return value in parts and self._elsewhere.get(name) != value and not names_a_metric(name)

    def _shows_the_place(self, value: Value) -> bool:
        text = str(value)
        if len(text) >= 7 and self._around.commit.startswith(text):
            return True
        return isinstance(value, str) and any(place.search(text) for place in self._places)

    def _is_own(self, label: str) -> bool:
        """Whether the project's Python wrote it, and not a compiled library or another program."""
        own_words = label.rpartition(": ")[2]
        if own_words == self._units.get(label):
            # A bare unit, such as "it/s", is made of words that any long source has.
            return own_words in self._around.source
        words = [word for word in words_in(own_words) if word.isalpha()]
        return self._words_of_the_source.issuperset(words)

    @cached_property
    def _words_of_the_source(self) -> set[str]:
        return set(words_in(self._around.source.replace("\\n", " ").replace("\\t", " ")))

    @cached_property
    def _places(self) -> list[re.Pattern[str]]:
        """Not a name that the project spells out itself, as the split "dev" on the branch dev."""
        source = self._around.source
        return [
            re.compile(rf"(?<![^\W_]){re.escape(place)}(?![^\W_])")
            for place in self._around.places
            if place and f'"{place}"' not in source and f"'{place}'" not in source
        ]

    @cached_property
    def _days(self) -> list[time.struct_time]:
        """Today, in any time zone."""
        return [time.gmtime(self._around.moment + days * _DAY) for days in (-1, 0, 1)]

    @cached_property
    def _today(self) -> re.Pattern[str]:
        layouts = (
            r"%Y\W?%m\W?%d",
            r"%y%m%d[-_]",
            r"%d\W%m\W(20)?%y",
            r"%m\W%d\W(20)?%y",
            r"%b\w* ?%d",
            "%d %b",
        )
        dates = [time.strftime(layout, day) for layout in layouts for day in self._days]
        # In seconds since 1970, the first digits stay the same for a day.
        stamp = rf"{int(self._around.moment) // 10**5}\d{{5}}"
        return re.compile(rf"(?<!\d)(?:{'|'.join([*dates, stamp])})")


def _is_suspect(label: str, units: Mapping[str, str]) -> bool:
    """Whether its name or unit is that of a timing or a fact about the machine. "m" may be metres."""
    if names_a_metric(label.rpartition(": ")[2]):
        return False
    if units.get(label, "m") != "m":
        return True
    own_words = label.rpartition(": ")[2]
    return any(
        suggests(own_words) for suggests in (names_a_time, names_a_fact_of_the_process, names_the_setup)
    )


def _noisy_series(names: Sequence[str], reasons: Mapping[str, str], elsewhere: Results | None) -> set[str]:
    """A curve measures one thing throughout. Rows and repeated labels may not, and each has to be noise."""
    members: dict[str, list[str]] = defaultdict(list)
    for name in names:
        if not name.endswith(("[count]", "hash]", "[shape]")):
            members[series_of(name)].append(name)
    noisy = set()
    for series, named in members.items():
        # A run that stops once it has converged may have stopped sooner elsewhere.
        judged = [name for name in named if name in reasons or name in (elsewhere or ())]
        judged = judged if judged and is_on_a_curve(named[0]) and elsewhere else named
        share = sum(name in reasons for name in judged) / len(judged)
        if share == 1 or (share > 0.5 and is_on_a_curve(named[0])):
            noisy.add(series)
    return noisy


def _is_same(one: Value, other: Value) -> bool:
    if _is_number(one) and _is_number(other):
        return abs(one - other) <= 1e-6 * abs(one)
    return one == other


def _is_number(value: Value) -> TypeGuard[float]:
    return isinstance(value, int | float) and not isinstance(value, bool)
