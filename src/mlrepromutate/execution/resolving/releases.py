"""Lists the releases of a package that the user's indexes have."""

import re
import sys
from contextlib import suppress
from pathlib import Path

from packaging.version import InvalidVersion, Version

from mlrepromutate.execution.resolving.indexes import choose_indexes
from mlrepromutate.execution.resolving.manifest import request_for
from mlrepromutate.execution.resolving.resolution import Indexes, Unresolvable, UnsupportedManifest
from mlrepromutate.execution.resolving.tools import Tools

_LISTED = re.compile(r"^Available versions: (.*)", re.MULTILINE)


def project_indexes(root: Path, tools: Tools) -> Indexes:
    """Those of the user's pip, and those that the project's requirements.txt names."""
    options: list[tuple[str, str]] = []
    if (root / "requirements.txt").is_file():
        with suppress(Unresolvable, UnsupportedManifest):
            options = request_for(root, "requirements.txt").options
    return choose_indexes(tools.pip_settings, options)


def releases_between(
    name: str, first: str, last: str, root: Path, indexes: Indexes, tools: Tools
) -> list[str]:
    """From `first` to `last`, with both. `first` may be the higher one."""
    main, *extra = indexes.urls
    variables = {f"PIP_{key.upper().replace('-', '_')}": value for key, value in tools.pip_settings.items()}
    variables |= {
        "PIP_EXTRA_INDEX_URL": " ".join(extra),
        "PIP_FIND_LINKS": " ".join(indexes.find_links),
        "PIP_ONLY_BINARY": ",".join(indexes.only_binary),
        "PIP_NO_INDEX": str(indexes.no_index),
        "PIP_QUIET": "0",
        **({"PIP_INDEX_URL": main} if main else {}),
    }
    python = f"--python-version={tools.interpreter.kind[1]}"
    command = [sys.executable, "-P", "-m", "pip", "index", "versions", python, "--no-input", "--", name]
    try:
        listed = _LISTED.search(tools.run(f"listing the releases of {name}", command, root, variables))
        low, high = sorted([Version(first), Version(last)])
        versions = sorted(map(Version, listed[1].split(", "))) if listed else []
    except (Unresolvable, InvalidVersion):
        return [first, last]
    between = [str(version) for version in versions if low < version < high]
    return [first, *(between if low == Version(first) else reversed(between)), last]
