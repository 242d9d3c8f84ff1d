"""The named results of one run: what it printed, drew and logged, and what stands in the files it wrote."""

import os
import re
import threading
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from msgspec import Struct, structs

from mlrepromutate.execution.output import START_BYTES
from mlrepromutate.model.errors import MLReproMutateError
from mlrepromutate.model.text import LEFT_OUT, one_line, some_of
from mlrepromutate.results.appending import Before
from mlrepromutate.results.arrays import read_npz
from mlrepromutate.results.files import FileReader, head_and_tail_of
from mlrepromutate.results.paths import grows, holds_results, with_lasting_names
from mlrepromutate.results.printed import read_text
from mlrepromutate.results.readings import WHOLE, Reading, Results, is_summary, names_matching, series_of
from mlrepromutate.results.rules import ReadingRules
from mlrepromutate.results.series import Curve, NamedValues, named
from mlrepromutate.results.tracker_files import read_tracker_file, tracker_in
from mlrepromutate.sources.secrets import Secrets
from mlrepromutate.workspace.run_folder import Folder, with_lasting_paths

MOST_PRINTED_BYTES = START_BYTES
_MOST_FILES_OF_A_KIND = 500
_BYTES_PER_FILE = 4_000_000
_BYTES_PER_KIND = 8_000_000
_reading_a_figure = threading.Lock()
_MOST_FIGURE_BYTES = 32_000_000
_READINGS_BETWEEN_CHECKS = 2000
_MOST_CURVES = 50


class Outputs(NamedTuple):
    """Where a run left what it printed and wrote."""

    root: Folder
    stdout: Path
    stderr: Path
    # By the names under which the root finds them.
    written: Sequence[str]
    # Where the probe put the data of figures.
    figures: Path
    # The files that the run only added to, as they were before.
    grown: Mapping[str, Before]
    began: float
    # What to hide in the files. The printed output is without secrets already.
    secrets: Secrets
    # The one that is checked out, which a saved model may note.
    commit: str = ""


class ResultSet(Struct, frozen=True):
    values: Results = {}
    # The results that are final as soon as they appear, each with its file, or "" if it was printed.
    growing: dict[str, str] = {}
    # The names of the series that --result does not match.
    unwanted: tuple[str, ...] = ()
    # By series, the unit that was written after its numbers, and its course for drawing.
    units: dict[str, str] = {}
    curves: dict[str, Curve] = {}
    # The files that were so large that they were hashed in pieces, by the names that their results have.
    large_files: tuple[str, ...] = ()
    # The compiled programs that it wrote, which are not read.
    programs: tuple[str, ...] = ()
    # One sentence for each thing that was cut or left unread.
    unread: tuple[str, ...] = ()

    def only(self, kept: Collection[str]) -> "ResultSet":
        series = set(map(series_of, kept))
        return structs.replace(
            self,
            values={name: value for name, value in self.values.items() if name in kept},
            growing={name: path for name, path in self.growing.items() if name in kept},
            curves={name: curve for name, curve in self.curves.items() if name in series},
        )

    def without_noise(self, rules: ReadingRules) -> "ResultSet":
        if not rules.noise:
            return self
        kept = {name for name in self.values if name not in rules.noise}
        return self.only({name for name in kept if series_of(name) not in rules.noisy_series})

    def without_growth_in(self, rewritten: Collection[str], rules: ReadingRules) -> "ResultSet":
        """A file that the run wrote over does not grow, whatever its name suggests."""
        doubtful = {name for name, path in self.growing.items() if path in rewritten}
        values = {n: v for n, v in self.values.items() if not (rules.only_growing and n in doubtful)}
        growing = {name: path for name, path in self.growing.items() if name not in doubtful}
        return structs.replace(self, values=values, growing=growing)


def read_outputs(
    outputs: Outputs, rules: ReadingRules, check_stop: Callable[[], None], *, is_partial: bool = False
) -> ResultSet:
    """A partial reading is of a run that is under way, or was cut short."""
    if is_partial:
        rules = structs.replace(rules, only_growing=True)
    found = _OutputReader(outputs, rules, check_stop).read()
    if rules.wanted:
        kept = {name for pattern in rules.wanted for name in names_matching(pattern, found.values)}
        unwanted = dict.fromkeys(series_of(name) for name in found.values if name not in kept)
        found = structs.replace(found.only(kept), unwanted=tuple(unwanted))
    return found.without_noise(rules)


def check_patterns(wanted: Iterable[str], results: ResultSet) -> None:
    for pattern in wanted:
        if not names_matching(pattern, results.values):
            names = dict.fromkeys([*map(series_of, results.values), *results.unwanted])
            found = f"there are: {some_of(names, 40)}" if names else "the command printed and wrote none"
            raise MLReproMutateError(f"--result: no result is named {pattern!r}; {found}")


class _OutputReader:
    def __init__(self, outputs: Outputs, rules: ReadingRules, check_stop: Callable[[], None]) -> None:
        self._outputs, self._rules, self._check_stop = outputs, rules, check_stop
        self._found = ResultSet()
        self._unread: list[str] = []
        self._large_files: list[str] = []
        self._programs: list[str] = []

    def read(self) -> ResultSet:
        self._read_printed()
        root = self._outputs.root
        trackers = {path: name for path in self._outputs.written if (name := tracker_in(root / path))}
        self._read_trackers(trackers)
        drawn = self._read_figures()
        written = [path for path in self._outputs.written if path not in trackers]
        written = [path for path in written if not _is_among(drawn, path, root)]
        self._read_files([path for path in written if grows(path) or not self._rules.only_growing])
        return structs.replace(
            self._found,
            unread=tuple(self._unread),
            large_files=tuple(self._large_files),
            programs=tuple(self._programs),
        )

    def _read_printed(self) -> None:
        stdout, stderr = self._printed(self._outputs.stdout), self._printed(self._outputs.stderr)
        on_stderr = {reading.label for reading in stderr}
        shared = on_stderr.intersection(reading.label for reading in stdout) if on_stderr else set()
        renamed = [r.labelled(f"{r.label} (stderr)") if r.label in shared else r for r in stderr]
        results = self._named([*stdout, *renamed])
        self._add(results, "")
        # Until both streams have such a label, there is no telling whose it is.
        for name in results.values:
            if series_of(name) in shared:
                self._found.growing.pop(name, None)

    def _printed(self, file: Path) -> list[Reading]:
        with file.open("rb") as stream:
            content = head_and_tail_of(stream, 0, MOST_PRINTED_BYTES)[0]
        text = with_lasting_paths(content, self._outputs.root).decode(errors="replace")
        if LEFT_OUT in text:
            self._unread.append(
                f"The command printed more than {MOST_PRINTED_BYTES // 10**6} MB to {file.name}, and only "
                "the start and the end were read. Print less, or write the results to a file."
            )
        if self._rules.only_growing:
            text = text.rpartition("\n")[0]
        return list(read_text(text, "printed value", self._rules, self._check_stop))

    def _read_trackers(self, trackers: Mapping[str, str]) -> None:
        """Their folders are named by date, host and seed, so a metric is named by the tracker alone."""
        readings: list[Reading] = []
        for path, _ in with_lasting_names(self._outputs.root, list(trackers)):
            try:
                for reading in self._checked(
                    read_tracker_file(self._outputs.root / path, self._outputs.began)
                ):
                    readings.append(reading.labelled(f"{trackers[path]}: {reading.label}"))
            except Exception as error:
                self._unread.append(f"{path} could not be read to its end: {one_line(str(error))}.")
        self._add(self._named(readings), "")

    def _read_figures(self) -> set[str]:
        """Gives the files to which they were saved, whose pixels are no results."""
        folder = self._outputs.figures
        for number, file in enumerate([] if self._rules.only_growing else sorted(folder.glob("*.npz")), 1):
            try:
                # Runs that end together have mostly drawn the same, so the second waits for the first.
                with _reading_a_figure:
                    readings = _figure_readings(file.read_bytes())
            except Exception:
                self._unread.append(
                    f"Figure {number} holds more than {_MOST_FIGURE_BYTES // 10**6} MB, and was not read."
                )
                continue
            self._add(self._named(r.labelled(f"figure {number}: {r.label}") for r in readings), None)
        with suppress(OSError):
            drawn = os.fsdecode((folder / "drawn").read_bytes()).split("\0")
            return set(filter(None, drawn))
        return set()

    def _read_files(self, paths: list[str]) -> None:
        outputs = self._outputs
        reader = FileReader(outputs.root, self._rules, outputs.secrets, outputs.commit, self._check_stop)
        for path, name, limit in self._within_limits(paths):
            self._check_stop()
            with suppress(OSError):
                found = reader.read(path, limit, self._outputs.grown.get(path))
                self._add(_in_file(name, found), path if grows(path) else None)
                if path in reader.hashed_in_pieces:
                    self._large_files.append(name)
                if path in reader.programs:
                    self._programs.append(name)
        if reader.too_large:
            self._unread.append(
                f"Too large to read every value, and so compared by hash: {some_of(reader.too_large, 3)}."
            )

    def _within_limits(self, paths: Sequence[str]) -> Iterator[tuple[str, str, int]]:
        """Limits hold per suffix, so that a thousand plots leave room for metrics.json.

        They depend on no file's size, so every run reads a file in the same way.
        """
        kinds = defaultdict(list)
        paths = [path for path in paths if holds_results(path)]
        for path, name in with_lasting_names(self._outputs.root, paths):
            kinds[re.sub(r"\d+", "", PurePosixPath(path).suffix)].append((path, name))
        for suffix, files in kinds.items():
            if len(files) > _MOST_FILES_OF_A_KIND:
                self._unread.append(
                    f"Of the {len(files):,} {suffix or 'plain'} files that the command wrote, only the first "
                    f"{_MOST_FILES_OF_A_KIND} were read, up to {files[_MOST_FILES_OF_A_KIND - 1][0]}."
                )
            del files[_MOST_FILES_OF_A_KIND:]
            limit = min(_BYTES_PER_FILE, _BYTES_PER_KIND // len(files))
            yield from ((path, name, limit) for path, name in files)

    def _named(self, readings: Iterable[Reading]) -> NamedValues:
        return named(readings, self._rules)

    def _add(self, results: NamedValues, growing_in: str | None) -> None:
        self._found.values.update(results.values)
        self._found.units.update(results.units)
        room = _MOST_CURVES - len(self._found.curves)
        self._found.curves.update(list(results.curves.items())[:room])
        if growing_in is not None:
            self._found.growing.update((name, growing_in) for name in results.values if not is_summary(name))

    def _checked(self, readings: Iterable[Reading]) -> Iterator[Reading]:
        for count, reading in enumerate(readings):
            if count % _READINGS_BETWEEN_CHECKS == 0:
                self._check_stop()
            yield reading


def _is_among(drawn: Collection[str], path: str, root: Folder) -> bool:
    """`drawn` has absolute paths as the run spelled them. Matplotlib adds the suffix to one without."""
    name, suffix = os.path.basename(path), os.path.splitext(path)[1]
    spellings = (spelling for saved in drawn for spelling in (saved, saved + suffix))
    return any(root / spelling == root / path for spelling in spellings if spelling.endswith(name))


def _in_file(file: str, found: NamedValues) -> NamedValues:
    def with_file(label: str) -> str:
        is_unnamed = series_of(label) == WHOLE
        return one_line(file + label.removeprefix(WHOLE) if is_unnamed else f"{file}: {label}", 400)

    return NamedValues(
        {with_file(name): value for name, value in found.values.items()},
        {with_file(label): unit for label, unit in found.units.items()},
        {with_file(label): curve for label, curve in found.curves.items()},
    )


@lru_cache(maxsize=4)
def _figure_readings(content: bytes) -> tuple[Reading, ...]:
    """Most runs draw what the baseline drew, and a dense plot takes a second to read."""
    return tuple(read_npz(content, _MOST_FIGURE_BYTES))
