"""All that is known of guards in formats 1 and 2, whose releases read and named some results otherwise.

There is one reader, today's. Its results are matched to the stored names here. A stored result that today's
reader cannot give is named in the check's answer.
"""

import re
from collections import defaultdict
from collections.abc import Iterator

from mlrepromutate.guard.old_printed import is_printed_but_not_read, renamed_among
from mlrepromutate.model.report import Value
from mlrepromutate.results.compare import Expectation, Tolerance
from mlrepromutate.results.paths import is_a_trackers_file
from mlrepromutate.results.reader import ResultSet
from mlrepromutate.results.readings import Results, hashed, is_hash, is_summary, number_in, series_of

_OLD_FORMATS = (1, 2)
# Both formats stored this absolute tolerance unless the user changed it. It hid the moves of small p-values.
DEFAULT_ABSOLUTE = 1e-12
# What is left where equal floats cancel lies above this. Such a result may have relied on that tolerance.
_SMALLEST_RESIDUE = 1e-20
# Of long output, format 1 read no fewer lines than this.
_FEWEST_LINES_READ = 2000
_PICTURE = re.compile(r"\.(?:png|jpe?g|pdf|svg|eps|ps|tiff?|webp)(?: #\d+)?$", re.I)
_REPEAT = re.compile(r" #(\d+)$")
# "0,93" was read as the two numbers 0 and 93.
_HALF_OF_A_NUMBER = re.compile(r"(?:\[([01])\]|, ([01])(?=\]))(?=\]?(?: #\d+)?$)")


class OldExpectation(Expectation, frozen=True):
    # The version of the rules by which the stored results were read.
    reading: int = 1

    def aligned(self, results: ResultSet, output: str = "") -> Results:
        """Under the stored names. One that cannot be compared gets its stored value."""
        return _Matching(self, results, output).values()

    def not_compared(self, results: ResultSet, output: str = "") -> list[str]:
        matching = _Matching(self, results, output)
        matching.values()
        return [
            name for name in self.values if name in matching.unread or matching.is_beyond_comparison(name)
        ]


def old_expectation(expected: Expectation, reading: int) -> OldExpectation:
    tolerances = dict(expected.tolerances)
    for name, value in expected.values.items():
        is_residue = isinstance(value, float) and (value == 0 or abs(value) > _SMALLEST_RESIDUE)
        if tolerances[name].absolute == DEFAULT_ABSOLUTE and not is_residue:
            tolerances[name] = Tolerance(tolerances[name].relative)
    return OldExpectation(expected.values, tolerances, reading=reading)


def renewed(tolerance: Tolerance, reading: int) -> Tolerance:
    """For a new recording, which keeps only what the user had set."""
    was_the_default = reading in _OLD_FORMATS and tolerance.absolute == DEFAULT_ABSOLUTE
    return Tolerance(tolerance.relative) if was_the_default else tolerance


class _Matching:
    def __init__(self, stored: OldExpectation, today: ResultSet, output: str) -> None:
        self._stored, self._today, self._output = stored, today, output
        # The stored numbers that are still printed, but no longer read. `values` finds them.
        self.unread: set[str] = set()
        self._now = today.values
        self._members: dict[str, list[str]] = defaultdict(list)
        for name in self._now:
            if not is_summary(name):
                self._members[series_of(name).removesuffix(" (stderr)")].append(name)
        self._holding = {name for name in stored.values if self._holds(name, name)}
        # Each of today's results may stand for only one stored result.
        self._taken = set(self._holding)

    def values(self) -> Results:
        aligned = dict(self._now)
        for name in sorted(self._stored.values, key=_repeat_number):
            if name in self._holding:
                aligned[name] = _in_the_stored_form(self._now[name], self._stored.values[name])
                continue
            match = next((one for one in self._candidates(name) if self._is_free_match(name, one)), None)
            if match:
                self._taken.add(match)
            is_read_otherwise = self._is_half_of_a_number(name) or self._is_a_heading(name)
            # A long path was stored as the hash of nothing.
            is_empty = name not in self._now and self._stored.values[name] == hashed("")
            if match or is_read_otherwise or is_empty or self.is_beyond_comparison(name):
                aligned[name] = self._stored.values[name]
            elif name not in aligned and (renamed := self._renamed(name)) in self._now:
                aligned[name] = _in_the_stored_form(self._now[renamed], self._stored.values[name])
        return aligned | {name: self._stored.values[name] for name in self._printed_otherwise(aligned)}

    def _printed_otherwise(self, aligned: Results) -> set[str]:
        stored = self._stored
        printed = [name for name in stored.values if not _file_of(name)]
        missed = [name for name in printed if not stored.allows(name, aligned.get(name))]
        free = [name for name in self._now if name not in self._taken and not _file_of(name)]
        renamed = renamed_among(missed, free, self._now, self._holds)
        self.unread = {
            name
            for name in missed
            if name not in renamed
            and name not in aligned
            and is_printed_but_not_read(name, stored.values[name], self._output, self._now.values())
        }
        return renamed | self.unread

    def is_beyond_comparison(self, name: str) -> bool:
        if name in self._today.programs or (".ipynb: <Figure size" in name and name not in self._now):
            return True
        if self._stored.reading > 1 or self._holds(name, self._renamed(name)):
            return False
        file = _file_of(_with_joined_wildcards(name))
        is_condensed = is_summary(name) and not name.endswith("[last]")
        return (
            # Trackers' logs and parameters are no results today, and a figure counts by its data.
            is_a_trackers_file(file)
            or (bool(_PICTURE.search(name)) and any(one.startswith("figure ") for one in self._now))
            # Of a large file or a long output, only both ends were read, and hashed.
            or (file in self._today.large_files and is_hash(self._stored.values[name]))
            or (self._has_grown_whole(file) and is_condensed)
            or (is_condensed and self._was_cut(series_of(name)))
            # A large table of numbers was read by column, and both streams were one series.
            or (f"{file} [shape]" in self._now and not name.endswith("[shape]") and ": column " in name)
            or (is_summary(name) and f"{series_of(name)} (stderr)" in map(series_of, self._now))
        )

    def _has_grown_whole(self, file: str) -> bool:
        """A text file had a hash beside its values, and today it is read whole and has none."""
        stored = {_with_joined_wildcards(name) for name in self._stored.values if is_summary(name)}
        is_read = any(_file_of(name) == file for name in self._now)
        return is_read and f"{file} [hash]" in stored and f"{file} [hash]" not in self._now

    def _was_cut(self, series: str) -> bool:
        then, now = self._stored.values.get(f"{series} [count]"), self._now.get(f"{series} [count]")
        return isinstance(then, int) and isinstance(now, int) and now > max(then, _FEWEST_LINES_READ)

    def _renamed(self, name: str) -> str:
        """Format 1 numbered the first members of a long series, whatever their steps were."""
        if self._stored.reading > 1:
            return name
        first = re.fullmatch(r"(.*)\[([0-4])\]", name)
        name = _with_joined_wildcards(name)
        if first and f"{first[1]} [count]" in self._stored.values:
            members = self._members[series_of(name)]
            return members[int(first[2])] if int(first[2]) < len(members) else name
        return name

    def _candidates(self, name: str) -> Iterator[str]:
        renamed = self._renamed(name)
        yield renamed
        # Today's reader also reads timings, which may take a number among the repeats of a name.
        base = _REPEAT.sub("", renamed)
        repeats = [one for one in self._members[series_of(renamed)] if _without_repeat(one) == base]
        stored_repeats = [one for one in self._stored.values if _without_repeat(one) == base]
        if len(repeats) > len(stored_repeats) or any(" (stderr)" in one for one in repeats):
            yield from repeats[_repeat_number(name) - 1 :]
        if _file_of(renamed).endswith(".ipynb"):
            # A cell's bare value was numbered, and is named by the cell's code today.
            yield from (one for one in self._now if _file_of(one) == _file_of(renamed))
        elif renamed not in self._now:
            # The name itself changed, as where a table's header is now read otherwise.
            yield from (
                one
                for one in self._now
                if one not in self._stored.values and _file_of(one) == _file_of(renamed) and _akin(one, name)
            )

    def _is_free_match(self, name: str, todays_name: str) -> bool:
        return todays_name not in self._taken and self._holds(name, todays_name)

    def _holds(self, name: str, todays_name: str) -> bool:
        now = _in_the_stored_form(self._now.get(todays_name), self._stored.values[name])
        return self._stored.allows(name, now)

    def _is_a_heading(self, name: str) -> bool:
        """The lower rows of a table's header were read as values, and are part of the names today."""
        text, file = self._stored.values[name], _file_of(name)
        if name in self._now or not (isinstance(text, str) and file.endswith((".csv", ".tsv"))):
            return False
        return any(_file_of(one) == file and text in series_of(one) for one in self._now)

    def _is_half_of_a_number(self, name: str) -> bool:
        half, stored = _HALF_OF_A_NUMBER.search(name), self._stored.values[name]
        now = self._now.get(_HALF_OF_A_NUMBER.sub("", name)) if name not in self._now else None
        if not (half and isinstance(now, float) and isinstance(stored, int)):
            return False
        whole, _, fraction = f"{now:.15g}".partition(".")
        if (half[1] or half[2]) == "0":
            return int(now) == stored and "e" not in whole
        return str(stored).strip("0") == fraction.strip("0")


def _in_the_stored_form(now: Value, stored: Value) -> Value:
    """A number with a decimal comma was kept as text, "0,125" was read as 125, and "1.200" as 1.2."""
    if isinstance(now, int | float) and isinstance(stored, str) and re.fullmatch(r"-?[\d.,\s]+", stored):
        digits = "".join(stored.split())
        if now in (number_in(digits.replace(",", "")), number_in(digits.replace(".", "").replace(",", "."))):
            return stored
    if isinstance(now, float) and type(stored) is int and abs(now) < 1 and now == stored / 1000:
        return stored
    if type(now) is int and isinstance(stored, float) and 1 <= abs(stored) < 1000 and now / 1000 == stored:
        return stored
    return now


def _akin(one: str, other: str) -> bool:
    """Whether they are cells of a table in a file, or have a word in common."""
    if _file_of(one).endswith((".csv", ".tsv")):
        return True
    return not set(re.findall(r"[^\W\d]+", one.rpartition(": ")[2])).isdisjoint(
        re.findall(r"[^\W\d]+", other.rpartition(": ")[2])
    )


def _file_of(name: str) -> str:
    """Empty for what was printed."""
    source = series_of(name).partition(": ")[0]
    return source if re.search(r"/|\.[A-Za-z]\w*(?: #\d+)?$", source) else ""


def _with_joined_wildcards(name: str) -> str:
    """Format 1 had one * for the date in a path, and another for the id after it."""
    return re.sub(r"\*(?:[-_.]?\*)+", "*", name)


def _without_repeat(name: str) -> str:
    return _REPEAT.sub("", name).replace(" (stderr)", "")


def _repeat_number(name: str) -> int:
    number = _REPEAT.search(name)
    return int(number[1]) if number else 1
