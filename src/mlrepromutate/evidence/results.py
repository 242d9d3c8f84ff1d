"""The named results of one run: what it printed, and what stands in the files that it wrote."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

from mlrepromutate.evidence.files import WHOLE, read_file
from mlrepromutate.evidence.paths import result_files
from mlrepromutate.evidence.readings import Results, named, series_of
from mlrepromutate.evidence.text import read_text
from mlrepromutate.model.report import Execution
from mlrepromutate.model.text import one_line

__all__ = ["Results", "read_results"]

_MOST_FILES = 2000
_BYTES_PER_FILE = 8_000_000
_BYTES_IN_ALL = 64_000_000


def read_results(
    execution: Execution, root: Path, written: Sequence[str], appended_at: Mapping[str, int] | None = None
) -> Results:
    """`written` holds relative paths; `appended_at` says where this run's part of a growing file starts."""
    streams = (stream.replace(f"{root}/", "/project/") for stream in (execution.stdout, execution.stderr))
    results = named(chain.from_iterable(read_text(stream, "printed value") for stream in streams))
    files = list(islice(result_files(root, written), _MOST_FILES))
    for path, name in files:
        # A share that depends on no file's size, so that every run reads a file in the same way.
        limit = min(_BYTES_PER_FILE, _BYTES_IN_ALL // len(files))
        with suppress(OSError):
            for label, value in read_file(root, path, limit, (appended_at or {}).get(path, 0)).items():
                results[one_line(_in_file(name, label), 400)] = value
    return results


def _in_file(name: str, label: str) -> str:
    is_unnamed = series_of(label) == WHOLE
    return name + label.removeprefix(WHOLE) if is_unnamed else f"{name}: {label}"
