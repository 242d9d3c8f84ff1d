"""What a run depended on, and how that differs from the recording."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from mlrepromutate.engine.machines import processor_name, usual_threads
from mlrepromutate.engine.packages import imported_packages
from mlrepromutate.engine.scenario import Run
from mlrepromutate.guard.guard_file import Circumstances
from mlrepromutate.guard.origins import package_origins
from mlrepromutate.model.text import some_of
from mlrepromutate.results.paths import GUARD_FILE
from mlrepromutate.workspace.stamps import is_tool_cache

_MOST_FILES = 200
# Of a larger file, the size and both ends stand for the whole.
_MOST_DIGESTED_BYTES = 200_000_000


def circumstances_of(run: Run, root: Path, paths: Iterable[str] | None = None) -> Circumstances:
    """`paths` are the files to digest, if not those that this run used."""
    if paths is None:
        used = (run.trace.read | run.trace.executed) - {*run.written, GUARD_FILE}
        # Those near the root come first: of a data set of many files, a few have to do.
        paths = sorted((p for p in used if not is_tool_cache(p)), key=lambda path: (path.count("/"), path))
    files = [path for path in paths if os.path.isfile(root / path) and os.access(root / path, os.R_OK)]
    packages = imported_packages(run.trace)
    return Circumstances(
        python=run.trace.python_version,
        processor=processor_name(),
        gpu=run.gpu,
        threads=usual_threads(),
        packages=packages,
        origins=package_origins(run.trace.site_folders, packages, root, run.trace.executed),
        files={path: _digest(root / path) for path in files[:_MOST_FILES]},
    )


def differences(then: Circumstances, now: Circumstances) -> Iterator[str]:
    if changed := [path for path in then.files if path in now.files and now.files[path] != then.files[path]]:
        yield f"changed files: {some_of(changed, 10)}"
    if missing := [path for path in then.files if path not in now.files]:
        yield f"missing files: {some_of(missing, 10)}"
    versions = [(name, old, now.packages.get(name, old)) for name, old in then.packages.items()]
    if moved := [f"{name} {old} -> {new}" for name, old, new in versions if old != new]:
        yield f"packages: {some_of(moved, 10)}"
    for title, name in (("Python", "python"), ("processor", "processor"), ("threads", "threads")):
        old, new = getattr(then, name), getattr(now, name)
        if old and new and old != new:
            yield f"{title}: {old} -> {new}"


def _digest(file: Path) -> str:
    size = file.stat().st_size
    with file.open("rb") as opened:
        if size <= _MOST_DIGESTED_BYTES:
            return hashlib.file_digest(opened, "sha256").hexdigest()[:16]
        digest = hashlib.sha256(str(size).encode() + opened.read(2**22))
        opened.seek(-(2**22), os.SEEK_END)
        digest.update(opened.read())
        return digest.hexdigest()[:16]
