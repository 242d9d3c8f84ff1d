"""Output of any size, read as it comes: whole in a file, and its head and tail in memory.

Secrets are hidden here, before anything else sees the output.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from mlrepromutate.model.text import LEFT_OUT
from mlrepromutate.sources.secrets import NO_SECRETS, Secrets

KEPT_BYTES = 512 * 1024
# A command that prints without end must not fill the disk. After this much, only its tail is added.
MOST_FILE_BYTES = 1_000_000_000
_LONGEST_LINE = 1 << 16


class Capture:
    """A pipe that a thread drains. Give `write_end` to the child, then call `close_write_end`."""

    def __init__(self, file: Path | None, secrets: Secrets = NO_SECRETS) -> None:
        self._secrets = secrets
        self._file = open(file or os.devnull, "wb", buffering=0)  # noqa: SIM115 (the thread closes it)
        self._read_end, self.write_end = os.pipe()
        self._head, self._tail, self._size = bytearray(), bytearray(), 0
        self._reader = threading.Thread(target=self._drain, daemon=True)
        self._reader.start()

    def close_write_end(self) -> None:
        os.close(self.write_end)

    def wait_for_end(self, seconds: float) -> None:
        self._reader.join(seconds)

    def text(self) -> str:
        head, tail = bytes(self._head), bytes(self._tail[-KEPT_BYTES:])
        if self._size > len(head) + len(tail):
            # Half a line could read as another number.
            head, tail = head[: head.rfind(b"\n") + 1 or None], tail[tail.find(b"\n", 0, -1) + 1 :]
            head += f"{LEFT_OUT}\n".encode()
        return (head + tail).decode("utf-8", errors="replace")

    def _drain(self) -> None:
        with self._file:
            for chunk in map(self._secrets.hide_bytes, self._whole_lines()):
                if self._size < MOST_FILE_BYTES:
                    self._store(chunk)
                self._size += len(chunk)
                room = KEPT_BYTES - len(self._head)
                self._head += chunk[:room]
                self._tail += chunk[room:]
                if len(self._tail) > 2 * KEPT_BYTES:
                    del self._tail[:-KEPT_BYTES]
            if self._size > MOST_FILE_BYTES:
                self._store(f"\n{LEFT_OUT}\n".encode() + self._tail.partition(b"\n")[2])

    def _whole_lines(self) -> Iterator[bytes]:
        """A read may end in the middle of a secret, so the last line waits for its end."""
        waiting = b""
        with open(self._read_end, "rb", buffering=0) as pipe:
            while chunk := pipe.read(1 << 16):
                waiting += chunk
                end = max(waiting.rfind(b"\n"), waiting.rfind(b"\r")) + 1
                if len(waiting) - end > _LONGEST_LINE:
                    end = waiting.rfind(b" ", end) + 1 or len(waiting)
                yield waiting[:end]
                waiting = waiting[end:]
        yield waiting

    def _store(self, content: bytes) -> None:
        # On a full disk the pipe must still be drained, or the command would hang.
        with suppress(OSError):
            self._file.write(content)
