"""The named results of one run: what it printed, and what stands in the files that it wrote."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path, PurePosixPath

from mlrepromutate.evidence.files import WHOLE, read_file
from mlrepromutate.evidence.paths import result_files
from mlrepromutate.evidence.readings import Results, named, series_of
from mlrepromutate.evidence.text import read_text
from mlrepromutate.model.report import Execution
from mlrepromutate.model.text import one_line

__all__ = ["Results", "read_results"]

_MOST_FILES_OF_A_KIND = 500
_BYTES_PER_FILE = 4_000_000
_BYTES_PER_KIND = 8_000_000


def read_results(
    execution: Execution, root: Path, written: Sequence[str], appended_at: Mapping[str, int] | None = None
) -> Results:
    """`written` holds relative paths; `appended_at` says where this run's part of a growing file starts."""
    streams = (stream.replace(f"{root}/", "/project/") for stream in (execution.stdout, execution.stderr))
    results = named(chain.from_iterable(read_text(stream, "printed value") for stream in streams))
    for path, name, limit in _within_limits(root, written):
        with suppress(OSError):
            for label, value in read_file(root, path, limit, (appended_at or {}).get(path, 0)).items():
                results[one_line(_in_file(name, label), 400)] = value
    return results


def _within_limits(root: Path, written: Sequence[str]) -> Iterator[tuple[str, str, int]]:
    """Limits hold per suffix, so that a thousand plots leave room for metrics.json.

    They depend on no file's size, so every run reads a file in the same way.
    """
    kinds = defaultdict(list)
    for path, name in result_files(root, written):
        kinds[re.sub(r"\d+", "", PurePosixPath(path).suffix)].append((path, name))
    for files in kinds.values():
        del files[_MOST_FILES_OF_A_KIND:]
        yield from ((path, name, min(_BYTES_PER_FILE, _BYTES_PER_KIND // len(files))) for path, name in files)


def _in_file(name: str, label: str) -> str:
    is_unnamed = series_of(label) == WHOLE
    return name + label.removeprefix(WHOLE) if is_unnamed else f"{name}: {label}"
