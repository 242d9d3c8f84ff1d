"""Reports on disk."""

import json
import os
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from mlrepromutate.model.candidates import SCHEMA_VERSION
from mlrepromutate.model.errors import MLReproMutateError
from mlrepromutate.model.report import Report, summarise
from mlrepromutate.model.text import one_line
from mlrepromutate.reports.version2 import upgrade
from mlrepromutate.workspace.atomic import write_atomically

MAX_REPORT_BYTES = 1_000_000_000
_Answer = TypeVar("_Answer")
Fields = dict[str, Any]


@dataclass(frozen=True)
class StoredAnswer:
    """What a command wrote with --json-out. `kind` names the command, and `fields` is the parsed JSON."""

    path: Path
    kind: str
    fields: Fields

    def parse(self, load: Callable[[Fields], _Answer]) -> _Answer:
        with _naming_the_file(self.path):
            return load(self.fields)


def read_answer(path: Path) -> StoredAnswer:
    with _naming_the_file(path):
        if path.stat().st_size > MAX_REPORT_BYTES:
            raise ValueError(f"it is larger than {MAX_REPORT_BYTES // 10**9} GB")
        # Given bytes, this honours a BOM, such as the one that PowerShell writes.
        fields = json.loads(path.read_bytes())
        if not isinstance(fields, dict):
            raise ValueError("it has no schema_version, so `--json-out` did not write it")
        # The reports of `run` are older than the key "kind".
        return StoredAnswer(path, str(fields.get("kind", "run")), fields)


def load_report(path: str | os.PathLike[str]) -> Report:
    """Reads a JSON report of version 2 or 3. Raises MLReproMutateError, naming the file and the cause."""
    stored = read_answer(Path(path))
    if stored.kind != "run":
        raise MLReproMutateError(
            f"{path} was written by `{one_line(stored.kind, 40)}`, and holds no verdicts on mutants: "
            "use the file of `run --json-out` here, or show this one with `mlrepromutate report`"
        )
    return stored.parse(parse_report)


@contextmanager
def _naming_the_file(path: Path) -> Iterator[None]:
    try:
        yield
        return
    except OSError as error:
        cause = error.strerror or str(error)
    except RecursionError:
        cause = "it is nested too deeply"
    except UnicodeDecodeError as error:
        cause = f"it is not {error.encoding} text"
    except json.JSONDecodeError as error:
        cause = f"it is truncated, or is not JSON: {error}" if error.doc.strip() else "the file is empty"
    except (ValueError, msgspec.MsgspecError) as error:
        cause = str(error)
    raise MLReproMutateError(f"cannot read the report {path}: {cause}")


def newest_version(answer_type: type[Any]) -> int:
    """The default of the type's field `schema_version`."""
    defaults = {field.name: field.default for field in msgspec.structs.fields(answer_type)}
    return int(defaults["schema_version"])


def parse_versioned(stored: Fields, answer_type: type[_Answer]) -> _Answer:
    """Reads any version up to the newest, so a field that a later version adds must have a default."""
    version, newest = stored.get("schema_version"), newest_version(answer_type)
    if type(version) is not int or not 1 <= version <= newest:
        raise ValueError(f"its schema_version is {version}, and this mlrepromutate reads up to {newest}")
    return msgspec.convert(stored, answer_type, str_keys=True)


def parse_report(stored: Fields) -> Report:
    version = stored.get("schema_version")
    if type(version) is not int:
        raise ValueError("it has no whole number as its schema_version, so `run --json-out` did not write it")
    if version > SCHEMA_VERSION:
        raise ValueError(
            f"its schema_version, {version}, is newer than {SCHEMA_VERSION}; upgrade mlrepromutate"
        )
    if version == 2:
        return _checked(upgrade(stored))
    if version != SCHEMA_VERSION:
        raise ValueError(f"its schema_version is {version}, and only 2 and {SCHEMA_VERSION} can be read")
    if "candidates" in stored and "mutations" not in stored:
        raise ValueError("it lists what `detect` found, and holds no verdicts; use `run --json-out`")
    return _checked(msgspec.convert(stored, Report))


def _checked(report: Report) -> Report:
    """Gates must not pass on a summary that the verdicts do not bear out."""
    stated, judged = report.summary.candidates, len(report.mutations)
    if report.complete and judged < stated:
        raise ValueError(f"its summary counts {stated} candidates, but it lists {judged}")
    return msgspec.structs.replace(report, summary=summarise(report.mutations, max(stated, judged)))


def write_json(value: msgspec.Struct, path: Path) -> None:
    write_output(msgspec.json.format(_encode(value), indent=2) + b"\n", path)


def _encode(value: Any) -> bytes:
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:
        # A path or command may hold bytes that are not text; they must not cost the whole report.
        text = json.dumps(msgspec.to_builtins(value), ensure_ascii=False)
        return msgspec.json.encode(json.loads(text.encode(errors="replace")))


def write_output(content: bytes, path: Path) -> None:
    """Replaces a file atomically, follows a link to it, and writes straight into a device or pipe."""
    try:
        if (descriptor := _own_stream(path)) is not None:
            sys.stdout.flush()
            with open(descriptor, "wb", closefd=False) as stream:
                stream.write(content)
        elif is_stream(path):
            path.write_bytes(content)
        else:
            write_atomically(Path(os.path.realpath(path)), content)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise MLReproMutateError(f"cannot write {path}: {error.strerror or error}") from None


def is_stream(path: Path) -> bool:
    """Whether a second write would follow the first instead of replacing it."""
    is_special = os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))
    return is_special or _own_stream(path) is not None


def _own_stream(path: Path) -> int | None:
    """/dev/stdout may lead to a plain file, which the shell holds open and we must not replace."""
    for descriptor in (1, 2):
        with suppress(OSError):
            if os.path.samestat(path.stat(), os.fstat(descriptor)):
                return descriptor
    return None


def check_writable(path: Path, flag: str) -> None:
    if problem := _why_unwritable(path):
        raise MLReproMutateError(f"{flag}: cannot write {path}: {problem}")


def check_output(path: Path, flag: str, inputs: Iterable[Path]) -> None:
    check_writable(path, flag)
    if path.is_file() and any(source.is_file() and path.samefile(source) for source in inputs):
        raise MLReproMutateError(f"{flag}: {path} is a file that is being read, and would be lost")


def check_replaceable(path: Path, flag: str, mark: bytes) -> None:
    """Refuses a file that holds something, unless its start has the mark of an earlier output."""
    if path.is_file() and not is_stream(path):
        with path.open("rb") as file:
            start = file.read(200)
        if start.strip() and mark not in start:
            raise MLReproMutateError(f"{flag}: {path} holds something else, which would be lost")


def _why_unwritable(path: Path) -> str | None:
    folder = Path(os.path.realpath(path)).parent
    try:
        if _own_stream(path) is not None:
            return None
        if path.is_dir():
            return "it is a folder"
        if path.exists() and not os.access(path, os.W_OK):
            return "it is read-only"
        if is_stream(path):
            return None
        if not folder.is_dir():
            return f"the folder {folder} does not exist"
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        return error.strerror or str(error)
    return None
