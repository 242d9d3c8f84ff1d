"""Programs that have a service or another machine do the work. What runs there sees no overlay.

`docker run -v "$PWD":/work` would get the real project, without the edits and with real writes. It needs a
copy, whose path means the same to every process.
"""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

_LAUNCHER = re.compile(
    r"(?m)^[^#\n]*?(?<![\w.$-])(docker(?:-compose)?|podman|nerdctl|srun|sbatch|qsub|bsub)[ \t]"
)
_SCRIPT = re.compile(r"\.(sh|bash|zsh)$")
_MAKEFILES = ("Makefile", "makefile", "GNUmakefile")


def launcher_in(command: str, project: Path, paths: Iterable[str]) -> str | None:
    """The first that is named in the command, or in a script or Makefile of the project that it runs."""
    texts = [command]
    scripts = [path for path in paths if _SCRIPT.search(path) and os.path.basename(path) in command]
    if re.search(r"\bmake\b", command):
        scripts += _MAKEFILES
    for script in scripts:
        with suppress(OSError):
            texts.append((project / script).read_text("utf-8", errors="replace"))
    found = _LAUNCHER.search("\n".join(texts))
    return found[1] if found else None
