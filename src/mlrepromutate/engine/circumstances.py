"""What a run depended on, and how that differs from the recording."""

import hashlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from mlrepromutate.engine.machines import processor_name, usual_threads
from mlrepromutate.engine.origins import package_origins
from mlrepromutate.engine.packages import imported_packages
from mlrepromutate.engine.scenario import Part, Run
from mlrepromutate.execution.trace import Record
from mlrepromutate.model.text import some_of
from mlrepromutate.results.paths import GUARD_FILE
from mlrepromutate.sources.git import git_output
from mlrepromutate.sources.secrets import is_named_like_a_secret, is_secret
from mlrepromutate.workspace.stamps import is_tool_cache

_MOST_FILES = 200
# The digest of a larger file covers only its size and both ends.
_MOST_DIGESTED_BYTES = 200_000_000
_MOST_VARIABLES = 100
_UNSET, _DIGEST = "(unset)", "digest:"
_HARMLESS_VALUE = re.compile(r"(?i)-?\d{0,6}(\.\d{1,8})?(e-?\d+)?|true|false|yes|no|on|off")


class Circumstances(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What a run depended on. A difference in these explains a failed check, but never causes one."""

    # The commit that was checked out. The code may have had further changes.
    commit: str | None = None
    python: str | None = None
    processor: str | None = None
    gpu: str | None = None
    threads: int | None = None
    packages: dict[str, str] = {}
    # The origins of packages not from the index; see engine/origins.py. Older releases did not record them.
    origins: dict[str, str] | None = None
    # The digest of each file that it ran or read.
    files: dict[str, str] = {}
    # The environment variables that its code read. `_standing_for` says what is stored for a value.
    variables: dict[str, str] = {}


class VariableListing(Part, frozen=True):
    """Lists the environment variables that the project's code asks for. It changes nothing in the run."""

    module = "variables"


class VariableRead(Record, frozen=True, tag="variable"):
    name: str


def circumstances_of(run: Run, root: Path, then: Circumstances | None = None) -> Circumstances:
    """Describes the files and variables that the run used, or those of `then` if it is given."""
    if then:
        paths, variables = list(then.files), list(then.variables)
    else:
        variables = sorted({read.name for read in run.trace.all(VariableRead)})[:_MOST_VARIABLES]
        used = (run.trace.read | run.trace.executed) - {*run.written, GUARD_FILE}
        # Files near the root come first, so that a data set of many files cannot crowd out the code.
        paths = sorted((p for p in used if not is_tool_cache(p)), key=lambda path: (path.count("/"), path))
    files = [path for path in paths if os.path.isfile(root / path) and os.access(root / path, os.R_OK)]
    packages = imported_packages(run.trace)
    return Circumstances(
        commit=(git_output(root, "rev-parse", "HEAD") or "").strip() or None,
        python=run.trace.python_version,
        processor=processor_name(),
        gpu=run.gpu,
        threads=usual_threads(),
        packages=packages,
        origins=package_origins(run.trace.site_folders, packages, root, run.trace.executed),
        files={path: _digest(root / path) for path in files[:_MOST_FILES]},
        variables={name: _standing_for(name) for name in variables},
    )


def differences(then: Circumstances, now: Circumstances) -> Iterator[str]:
    if changed := [path for path in then.files if path in now.files and now.files[path] != then.files[path]]:
        yield f"changed files: {some_of(changed, 10)}"
    if missing := [path for path in then.files if path not in now.files]:
        yield f"missing files: {some_of(missing, 10)}"
    versions = [(name, old, now.packages.get(name, old)) for name, old in then.packages.items()]
    if moved := [f"{name} {old} -> {new}" for name, old, new in versions if old != new]:
        yield f"packages: {some_of(moved, 10)}"
    if variables := [
        _changed_variable(name, old, now.variables[name])
        for name, old in then.variables.items()
        if now.variables.get(name, old) != old
    ]:
        yield f"variables that the code reads: {some_of(variables, 10)}"
    if then.gpu != now.gpu:
        yield f"GPU: {then.gpu or 'none recorded'} -> {now.gpu or 'none'}"
    for title, name in (("Python", "python"), ("processor", "processor"), ("threads", "threads")):
        old, new = getattr(then, name), getattr(now, name)
        if old and new and old != new:
            yield f"{title}: {old} -> {new}"


def _standing_for(variable: str) -> str:
    """Returns what is stored for the variable. A guard is committed, so only a number or a switch is kept.

    Any other value becomes a digest that can show a change, but is too short to confirm a guess.
    """
    value = os.environ.get(variable)
    if value is None:
        return _UNSET
    is_private = is_named_like_a_secret(variable) or is_secret(variable, value)
    if _HARMLESS_VALUE.fullmatch(value) and not is_private:
        return value
    return _DIGEST + hashlib.sha256(os.fsencode(value)).hexdigest()[: 2 if is_private else 3]


def _changed_variable(name: str, old: str, new: str) -> str:
    if old.startswith(_DIGEST) and new.startswith(_DIGEST):
        return f"{name} has another value"
    old, new = ("(set)" if one.startswith(_DIGEST) else one or "(empty)" for one in (old, new))
    return f"{name} {old} -> {new}"


def _digest(file: Path) -> str:
    size = file.stat().st_size
    with file.open("rb") as opened:
        if size <= _MOST_DIGESTED_BYTES:
            return hashlib.file_digest(opened, "sha256").hexdigest()[:16]
        digest = hashlib.sha256(str(size).encode() + opened.read(2**22))
        opened.seek(-(2**22), os.SEEK_END)
        digest.update(opened.read())
        return digest.hexdigest()[:16]
