"""Read-only questions to git."""

import os
import subprocess
from pathlib import Path


def git_output(folder: Path, *arguments: str) -> str | None:
    """What git prints, or None where it fails or is not installed."""
    try:
        done = subprocess.run(
            ["git", "--no-optional-locks", "-c", "core.fsmonitor=false", *arguments],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
    except OSError:
        return None
    return os.fsdecode(done.stdout) if done.returncode == 0 else None


def repository_top(folder: Path) -> Path:
    """The folder itself where it is in no repository."""
    return Path((git_output(folder, "rev-parse", "--show-toplevel") or str(folder)).rstrip("\n"))
