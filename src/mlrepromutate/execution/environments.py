"""Real environments for resolved sets of packages, built with uv and kept in the user's cache."""

import hashlib
import os
import shutil
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from mlrepromutate.execution.platform import SCRIPTS_FOLDER
from mlrepromutate.execution.resolving.indexes import binary_options
from mlrepromutate.execution.resolving.interpreter import find_interpreter, require_same_kind_as_ours
from mlrepromutate.execution.resolving.local_packages import (
    LocalPackage,
    linked_files,
    local_packages,
    prefer_sandbox,
)
from mlrepromutate.execution.resolving.resolution import (
    Indexes,
    Resolution,
    Unresolvable,
    UnsupportedManifest,
    moved_versions,
)
from mlrepromutate.execution.resolving.resolvers import Resolver, resolve
from mlrepromutate.execution.resolving.tools import Tools
from mlrepromutate.execution.stopping import Stop
from mlrepromutate.model.errors import MLReproMutateError

__all__ = ["Environments", "Resolution", "Unresolvable", "UnsupportedManifest", "activated", "moved_versions"]

# Written last, with what the environment then held. Part of each key, so that a new layout gets new folders.
_RECEIPT = "mlrepromutate-receipt-1"
_KEPT_UNUSED_SECONDS = 30 * 24 * 3600


class Environments:
    """Both methods raise MLReproMutateError for trouble that is not the fault of the requirements."""

    def __init__(self, python: str | None, resolver: Resolver, stop: Stop) -> None:
        self._tools = Tools(find_interpreter(python, stop), stop)
        if resolver == "pip-tools":
            require_same_kind_as_ours(self._tools.interpreter)
        self._resolver = resolver
        self._folder = user_cache_path("mlrepromutate") / "environments"
        self._handed_out: set[Path] = set()

    def resolve(self, root: Path, manifest: str) -> Resolution:
        """`root` is a copy of the project, which a build backend may write into."""
        with _naming_disk_errors():
            return resolve(root.resolve(), manifest, self._resolver, self._tools)

    def build(self, root: Path, resolution: Resolution) -> Path:
        """The prefix of an environment with exactly these packages. It works with any copy of the project."""
        root = root.resolve()
        with _naming_disk_errors(), TemporaryDirectory(prefix="mlrepromutate-build-") as scratch:
            local = local_packages(root, resolution, Path(scratch), self._tools)
            prefix = self._folder / self._key(root, resolution, local)
            with self._locked(prefix):
                if prefix not in self._handed_out and not _is_intact(prefix):
                    self._remove_unused()
                    self._create(prefix, root, resolution, local, Path(scratch))
                (prefix / _RECEIPT).touch()
                self._handed_out.add(prefix)
        return prefix

    def _key(self, root: Path, resolution: Resolution, local: Sequence[LocalPackage]) -> str:
        pins = [*resolution.requirements, *resolution.local_paths]
        files = [*linked_files(root, resolution), *((p.fingerprint, p.source) for p in local)]
        identity = (_RECEIPT, self._tools.interpreter.installation, pins, resolution.indexes, files)
        return hashlib.sha256(ascii(identity).encode()).hexdigest()[:20]

    def _create(
        self, prefix: Path, root: Path, resolution: Resolution, local: Sequence[LocalPackage], scratch: Path
    ) -> None:
        task, interpreter, indexes = "building the environment", self._tools.interpreter, resolution.indexes
        listed = scratch / "resolved.txt"
        listed.write_text("\n".join([*binary_options(indexes), *resolution.requirements]), "utf-8")
        install = ["pip", "install", f"--python={prefix}", "--no-deps"]
        shutil.rmtree(prefix, ignore_errors=True)
        try:
            create = ["venv", "--no-project", f"--python={interpreter.executable}", str(prefix)]
            self._tools.uv(task, create, scratch, Indexes())
            wanted = ["-r", str(listed), *(str(package.archive) for package in local)]
            wanted += {f"--refresh-package={name}" for name, _ in linked_files(root, resolution)}
            self._tools.uv(task, [*install, "--compile-bytecode", *wanted], root, indexes)
            # Without a pip of its own, a command that calls pip would reach the user's environment.
            if interpreter.pip_wheels and "pip" not in resolution.versions:
                self._tools.uv(task, [*install, interpreter.pip_wheels[-1]], scratch, Indexes(no_index=True))
            prefer_sandbox(site_packages(prefix), local)
            (prefix / _RECEIPT).write_text(_contents(prefix), "utf-8")
        except BaseException:
            shutil.rmtree(prefix, ignore_errors=True)
            raise

    @contextmanager
    def _locked(self, prefix: Path) -> Iterator[None]:
        self._folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(prefix.with_suffix(".lock"))
        while not lock.is_locked:
            self._tools.stop.check()
            with suppress(Timeout):
                lock.acquire(timeout=0.2)
        try:
            yield
        finally:
            lock.release()

    def _remove_unused(self) -> None:
        for receipt in self._folder.glob(f"*/{_RECEIPT}"):
            with suppress(OSError), FileLock(receipt.parent.with_suffix(".lock"), timeout=0):
                if time.time() - receipt.stat().st_mtime > _KEPT_UNUSED_SECONDS:
                    receipt.unlink()
                    shutil.rmtree(receipt.parent)


def activated(environment: Mapping[str, str], prefix: Path) -> dict[str, str]:
    """The variables with which a command, and all that it starts, finds this environment first."""
    path = os.pathsep.join([str(prefix / SCRIPTS_FOLDER), environment.get("PATH", os.defpath)])
    kept = {name: value for name, value in environment.items() if name != "PYTHONHOME"}
    return {**kept, "PATH": path, "VIRTUAL_ENV": str(prefix)}


def _is_intact(prefix: Path) -> bool:
    """Not where a build was cut short, or a command has installed or removed something since."""
    try:
        return (prefix / _RECEIPT).read_text("utf-8") == _contents(prefix)
    except OSError:
        return False


def _contents(prefix: Path) -> str:
    return "\n".join(sorted({*os.listdir(site_packages(prefix))} - {"__pycache__"}))


def site_packages(prefix: Path) -> Path:
    return next(prefix.glob("lib/*/site-packages"), prefix / "Lib" / "site-packages")


@contextmanager
def _naming_disk_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise MLReproMutateError(f"resolved mode cannot prepare an environment: {error}") from error
