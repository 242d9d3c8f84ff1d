"""The versions of the installed packages that a run imported."""

from contextlib import suppress
from pathlib import Path

from packaging.utils import canonicalize_name

from mlrepromutate.execution.trace import Trace


def imported_packages(trace: Trace) -> dict[str, str]:
    """Maps the installed name of each package, such as scikit-learn for `sklearn`, to its version."""
    installed = [info for folder in sorted(trace.site_folders) for info in Path(folder).glob("*.*-info")]
    unclaimed = {name for name in trace.imported if not name.startswith(("__editable__", "_distutils"))}
    versions = {}
    for info in installed:
        name, version = _name_and_version(info)
        if name.lower() in trace.imported:
            versions[str(canonicalize_name(name))] = version
            unclaimed.discard(name.lower())
    for info in installed:
        name, version = _name_and_version(info)
        if unclaimed and name.lower() not in trace.imported and (modules := unclaimed & _modules_of(info)):
            versions[str(canonicalize_name(name))] = version
            unclaimed -= modules
    return {name: version for name, version in sorted(versions.items()) if version}


def _name_and_version(info: Path) -> tuple[str, str]:
    """From numpy-2.1.0.dist-info, or from lib-1.0-py3.11.egg-info, which conda's packages often have."""
    name, _, rest = info.stem.partition("-")
    return name, rest.partition("-")[0]


def _modules_of(info: Path) -> set[str]:
    with suppress(OSError):
        return set((info / "top_level.txt").read_text("utf-8", "replace").split())
    with suppress(OSError):
        lines = (info / "RECORD").read_text("utf-8", "replace").splitlines()
        return {line.partition("/")[0].partition(".")[0] for line in lines}
    return set()
