"""Read-only questions to git."""

import os
import subprocess
from pathlib import Path
from typing import IO

# Without a protocol, a partial clone cannot fetch a missing object into the user's repository.
_READ_ONLY = ("git", "--no-optional-locks", "-c", "core.fsmonitor=false", "-c", "protocol.allow=never")


def git_output(folder: Path, *arguments: str, given: str = "") -> str | None:
    """What git prints, or None where it fails or is not installed. `given` is its standard input."""
    try:
        done = subprocess.run(
            [*_READ_ONLY, *arguments], cwd=folder, input=os.fsencode(given), capture_output=True
        )
    except OSError:
        return None
    return os.fsdecode(done.stdout) if done.returncode == 0 else None


def repository_top(folder: Path) -> Path:
    """The folder itself where it is in no repository."""
    return Path((git_output(folder, "rev-parse", "--show-toplevel") or str(folder)).rstrip("\n"))


class BlobReader:
    """Reads the contents that git stores. One process serves them all, since a tree may have thousands."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._processes: dict[str, subprocess.Popen[bytes]] = {}

    def size_of(self, name: str) -> int | None:
        """None where the repository lacks it."""
        header = self._ask("--batch-check", name).readline().split()
        if len(header) == 3:
            return int(header[2])
        # In a partial clone, git ends when it cannot fetch.
        self.close()
        return None

    def content_of(self, name: str) -> bytes:
        answer = self._ask("--batch", name)
        content = answer.read(int(answer.readline().split()[2]))
        answer.readline()
        return content

    def close(self) -> None:
        while self._processes:
            with self._processes.popitem()[1] as process:
                process.kill()

    def _ask(self, mode: str, name: str) -> IO[bytes]:
        if mode not in self._processes:
            self._processes[mode] = subprocess.Popen(
                [*_READ_ONLY, "cat-file", mode],
                cwd=self._folder,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                # Ctrl-C is for the tool, which then closes this in good order.
                start_new_session=True,
            )
        process = self._processes[mode]
        assert process.stdin and process.stdout
        process.stdin.write(f"{name}\n".encode())
        process.stdin.flush()
        return process.stdout
