"""Downloads a case, checks its hash, unpacks it and builds its environment, all outside the repository.

From the repository's root:

    from corpus.fetch import prepare
    root, command, variables = prepare("rrcf")
    subprocess.run(command, shell=True, cwd=root, env=os.environ | variables)
"""

import hashlib
import io
import os
import re
import shutil
import sys
import tarfile
from dataclasses import replace
from functools import cache
from html import unescape
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from urllib.parse import urljoin
from urllib.request import urlopen

from filelock import FileLock
from platformdirs import user_cache_path

from corpus.manifest import CASES, FOLDER, MANIFEST, Case
from mlrepromutate.execution.environments import Environments, Resolution, activated
from mlrepromutate.execution.stopping import Stop
from mlrepromutate.model.errors import MLReproMutateError

CACHE = user_cache_path("mlrepromutate-corpus")
INDEX = os.environ.get("PIP_INDEX_URL", "https://pypi.org/simple")


class Prepared(NamedTuple):
    # Shared by all callers: copy it before running anything that writes into it.
    root: Path
    command: str
    # To be laid over os.environ. Its PATH starts with the case's environment.
    variables: dict[str, str]


def prepare(name: str) -> Prepared:
    case = CASES[name]
    root = unpacked(case)
    prefix = _environments().build(root, _resolved(case.requirements))
    variables = activated({"PATH": os.environ["PATH"]}, prefix)
    return Prepared(root, case.command, {**variables, **MANIFEST.variables, **case.variables})


def unpacked(case: Case) -> Path:
    root = CACHE / f"{case.package}-{case.version}"
    CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{root}.lock"):
        if not root.exists():
            with TemporaryDirectory(dir=CACHE) as scratch, tarfile.open(fileobj=_download(case)) as archive:
                archive.extractall(scratch, filter="data")
                [top] = Path(scratch).iterdir()
                if case.compiled_into:
                    _add_compiled_modules(case, top / case.compiled_into)
                top.rename(root)
    return root


def _download(case: Case) -> io.BytesIO:
    page = f"{INDEX.rstrip('/')}/{case.package}/"
    try:
        with urlopen(page, timeout=60) as listing:
            link = re.search(rf'href="([^"#]*)#sha256={case.sha256}"', listing.read().decode())
        if link is None:
            raise MLReproMutateError(f"the index has no file of {case.package} with the hash {case.sha256}")
        with urlopen(urljoin(page, unescape(link[1])), timeout=60) as download:
            content = download.read()
    except OSError as error:
        raise MLReproMutateError(f"cannot download {case.package} {case.version}: {error}") from error
    if hashlib.sha256(content).hexdigest() != case.sha256:
        raise MLReproMutateError(f"the download of {case.package} {case.version} has another hash")
    return io.BytesIO(content)


def _add_compiled_modules(case: Case, folder: Path) -> None:
    # No dependencies, and never from source: only the wheel's own files are wanted.
    indexes = replace(_resolved(()).indexes, only_binary=(":all:",))
    prefix = _environments().build(CACHE, Resolution({case.package: case.version}, indexes))
    [installed] = prefix.glob("lib/*/site-packages")
    for module in [*installed.rglob("*.so*"), *installed.rglob("*.dylib")]:
        target = folder / module.relative_to(installed)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(module, target)


@cache
def _resolved(own_pins: tuple[str, ...]) -> Resolution:
    pins = [*(FOLDER / "requirements.txt").read_text().split(), *own_pins]
    by_name = {pin.partition("==")[0]: pin for pin in pins}
    with TemporaryDirectory() as scratch:
        Path(scratch, "requirements.txt").write_text("\n".join(by_name.values()))
        return _environments().resolve(Path(scratch), "requirements.txt")


@cache
def _environments() -> Environments:
    is_ours = "{}.{}".format(*sys.version_info) == MANIFEST.python
    return Environments(sys.executable if is_ours else f"python{MANIFEST.python}", "uv", Stop())
