"""Results in one written file: by value where the format is known, else by hash. Nothing is unpickled."""

import gzip
import hashlib
import io
import json
import os
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import PurePosixPath
from typing import BinaryIO

from mlrepromutate.model.text import LEFT_OUT
from mlrepromutate.results.appending import Before, new_part
from mlrepromutate.results.arrays import read_npy, read_npz
from mlrepromutate.results.csv_files import read_csv
from mlrepromutate.results.paths import is_mlflow_metric
from mlrepromutate.results.printed import read_text
from mlrepromutate.results.readings import HASH_PREFIX, WHOLE, Reading, hashed, number_in, reading_of
from mlrepromutate.results.rules import ReadingRules
from mlrepromutate.results.series import NamedValues, named
from mlrepromutate.results.structures import json_values, read_structure, yaml_values
from mlrepromutate.sources.decoding import decode
from mlrepromutate.sources.secrets import Secrets
from mlrepromutate.workspace.run_folder import Folder, holds_a_path_of, with_lasting_paths

_TEXT_SUFFIXES = {"", ".txt", ".log", ".out", ".err", ".md", ".rst", ".tex", ".dat", ".toml", ".ini"}
_DATA_SUFFIXES = {".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".yaml", ".yml", ".ipynb"}
# YAML and packed text take far longer to read than arrays, CSV or JSON.
_SLOW_SHARE = 8
_HASHED_AT_ONCE_PER_PARSED_BYTE = 8
_SETTINGS_BYTES = 1_000_000
_EMBEDDED_DATE = re.compile(rb"D:\d{14}|\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?|%%CreationDate:.*")
_SHOWN_NAME = re.compile(r"(?:print\()?(?:(?:round|float)\()?([A-Za-z_][\w.]{0,60})")
_BARE_VALUE = re.compile(r"(?:np\.\w+|array|tensor)?[-+\d.,e\s()\[\]]+")
# What a notebook shows in the place of a plot.
_STANDS_FOR_A_PLOT = re.compile(r"\[?<(?:Figure size|Axes|matplotlib\.|seaborn\.)")
# The starts of ELF, Mach-O and Java files, and of static libraries.
_PROGRAM_STARTS = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"!<arch>\n")
_ARCHIVE_METADATA = re.compile(r"docProps/|metadata\.json|serialization_id")


def head_and_tail_of(file: BinaryIO, start: int, limit: int) -> tuple[bytes, bool]:
    """The content from `start`, or only its head and tail, and whether that is all of it."""
    size = file.seek(0, os.SEEK_END)
    file.seek(start)
    if size - start <= limit:
        return file.read(limit), True
    head = file.read(limit // 2)
    file.seek(size - limit // 2)
    tail = file.read(limit // 2)
    # Half a line could read as another number.
    return head[: head.rfind(b"\n") + 1 or None] + LEFT_OUT.encode() + tail[max(tail.find(b"\n"), 0) :], False


class FileReader:
    def __init__(
        self, root: Folder, rules: ReadingRules, secrets: Secrets, commit: str, check_stop: Callable[[], None]
    ) -> None:
        self._root, self._rules, self._secrets, self._check_stop = root, rules, secrets, check_stop
        self._commit = commit.encode()
        # Files of text that were not read whole.
        self.too_large: list[str] = []
        self.hashed_in_pieces: set[str] = set()
        # Compiled code is no more a result than its source is.
        self.programs: set[str] = set()

    def read(self, path: str, limit: int, before: Before | None = None) -> NamedValues:
        """Parses up to `limit` bytes. What stood in the file `before` the run added to it is skipped."""
        suffix = PurePosixPath(path).suffix.lower()
        is_text = suffix in _TEXT_SUFFIXES
        start = before.size if before and before.data is None else 0
        with (self._root / path).open("rb") as file:
            if file.read(8).startswith(_PROGRAM_STARTS):
                self.programs.add(path)
                return NamedValues({}, {}, {})
            file.seek(0)
            header = file.readline(limit) if start and suffix in (".csv", ".tsv") else b""
            content, is_whole = head_and_tail_of(file, start, limit)
            if self._rules.only_growing:
                content, is_whole = content.partition(LEFT_OUT.encode())[0].rpartition(b"\n")[0] + b"\n", True
            if not is_whole and (is_text or suffix in _DATA_SUFFIXES) and b"\0" not in content:
                self.too_large.append(path)
            found = NamedValues({}, {}, {})
            # Whatever a program wrote, its hash still tells whether it changed.
            with suppress(Exception):
                if is_whole or is_text:
                    header = b"" if re.search(rb"\d\.\d", header) else header
                    readings = self._by_value(path, header + content, limit, before)
                    found = named(readings, self._rules, f"{path}: ")
                if is_whole:
                    return found
            if self._rules.only_growing:
                return found
            digest = self._hash(path, file, start, limit * _HASHED_AT_ONCE_PER_PARSED_BYTE)
        if digest is not None:
            found.values[f"{WHOLE} [hash]" if found.values else WHOLE] = digest
        return found

    def _by_value(self, path: str, content: bytes, limit: int, before: Before | None) -> Iterator[Reading]:
        if before and before.data is not None:
            added = new_part(before.data, json.loads(self._without_root(content)))
            return read_structure(self._secrets.hide_in(added))
        if path.endswith(".gz"):
            path, content = (
                path[:-3],
                gzip.GzipFile(fileobj=io.BytesIO(content)).read(limit // _SLOW_SHARE + 1),
            )
            if len(content) > limit // _SLOW_SHARE:
                raise ValueError("too large")
        suffix = PurePosixPath(path).suffix.lower()
        if suffix == ".npy":
            return read_npy(content, WHOLE)
        if suffix == ".npz":
            return read_npz(content, limit)
        text = decode(path, self._without_root(content)).text
        return self._read_as_text(path, suffix, self._secrets.hide(text), limit)

    def _read_as_text(self, path: str, suffix: str, text: str, limit: int) -> Iterator[Reading]:
        rules = self._rules
        if is_mlflow_metric(path):
            return self._read_mlflow_metric(path.partition("/metrics/")[2], text)
        if suffix in (".json", ".jsonl", ".ndjson"):
            is_log = suffix != ".json" and rules.only_growing
            return read_structure(json_values(text, is_log))
        if suffix in (".csv", ".tsv"):
            return read_csv(text, rules)
        if suffix in (".yaml", ".yml") and len(text) <= limit // _SLOW_SHARE:
            return read_structure(yaml_values(text))
        if suffix == ".ipynb":
            return read_text(_notebook_output(text), WHOLE, rules, self._check_stop)
        if suffix in _TEXT_SUFFIXES and "\0" not in text:
            return self._read_text_file(path, text)
        raise ValueError("no known format")

    def _read_text_file(self, path: str, text: str) -> Iterator[Reading]:
        if "\n" not in text:
            text = text.replace("\r", "\n")
        has_numbers = False
        for reading in read_text(text, WHOLE, self._rules, self._check_stop):
            has_numbers = True
            yield reading
        if not has_numbers and path.endswith(".txt"):
            # A list of words, such as predicted labels.
            lines = [line for line in text.splitlines() if not re.search(r"\b\d", line)]
            yield from (reading_of(WHOLE, line, index) for index, line in enumerate(lines))

    def _read_mlflow_metric(self, name: str, text: str) -> Iterator[Reading]:
        """Each line holds a timestamp, a value and a step."""
        entries = [line.split() for line in text.splitlines()]
        if not name.startswith("system/"):
            for _, value, step, *_ in entries:
                yield Reading(WHOLE, number_in(value), f"step {step}" if len(entries) > 1 else None)

    def _hash(self, path: str, file: BinaryIO, start: int, limit: int) -> str | None:
        """Leaves out secrets, and the time of writing, which archives, PDF and SVG carry."""
        stored, is_whole = head_and_tail_of(file, start, limit)
        content = self._secrets.hide_values(stored)
        if content.startswith((b"%PDF", b"%!PS", b"<")) and is_whole:
            return hashed(_EMBEDDED_DATE.sub(b"", self._without_root(content)))
        if holds_a_path_of(self._root, content):
            return (
                None  # Such as a checkpoint that keeps its options: it differs in every copy of the project.
            )
        with suppress(zipfile.BadZipFile, ValueError, NotImplementedError), zipfile.ZipFile(file) as archive:
            members = [m for m in archive.infolist() if not _ARCHIVE_METADATA.search(m.filename)]
            if content != stored or self._holds_the_commit(content):
                members = [member for member in members if not self._holds_settings(archive, member)]
            return hashed(repr(sorted((member.CRC, member.file_size) for member in members)))
        if self._holds_the_commit(content):
            return None  # It would differ as soon as its guard is committed.
        if content.startswith(b"\x1f\x8b"):
            return hashed(content[-8:])  # gzip ends with the checksum and size of what it holds.
        if is_whole:
            return hashed(content)
        self.hashed_in_pieces.add(path)
        return self._hash_in_pieces(file, start)

    def _holds_settings(self, archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bool:
        """A checkpoint may keep the run's settings in one member, and the weights in others."""
        with archive.open(member) as file:
            start = file.read(_SETTINGS_BYTES)
        return self._secrets.hide_values(start) != start or self._holds_the_commit(start)

    def _holds_the_commit(self, content: bytes) -> bool:
        return bool(self._commit) and self._commit in content

    def _hash_in_pieces(self, file: BinaryIO, start: int) -> str:
        digest = hashlib.sha256()
        file.seek(start)
        while piece := file.read(1 << 22):
            self._check_stop()
            digest.update(self._secrets.hide_values(piece))
        return HASH_PREFIX + digest.hexdigest()[:16]

    def _without_root(self, content: bytes) -> bytes:
        return with_lasting_paths(content, self._root)


def _notebook_output(text: str) -> str:
    """A bare value gets a heading: the variable or function that the cell's last line shows."""
    parts = []
    for cell in json.loads(text)["cells"]:
        last_line = "".join(cell.get("source", "")).rstrip().rpartition("\n")[2]
        named_by = _SHOWN_NAME.match(last_line)
        is_the_only_print = last_line.startswith("print(") and "".join(cell["source"]).count("print(") == 1
        for output in cell.get("outputs", ()):
            shown = "".join(output.get("text") or output.get("data", {}).get("text/plain", ""))
            is_printed_there = is_the_only_print and output.get("name") == "stdout"
            is_from_there = is_printed_there or output.get("output_type") == "execute_result"
            if named_by and named_by[1] != "print" and is_from_there and _BARE_VALUE.fullmatch(shown):
                shown = f"{named_by[1]}:\n{shown}\n"
            if not _STANDS_FOR_A_PLOT.match(shown):
                parts.append(shown)
    return "\n".join(parts)
