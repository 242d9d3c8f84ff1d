"""Output of any size, read as it comes: its start and its end in a file, and less of both in memory.

Secrets are hidden here, before anything else sees the output.
"""

import os
import threading
from collections import deque
from contextlib import suppress
from pathlib import Path

from mlrepromutate.execution.platform import widen_pipe
from mlrepromutate.model.text import LEFT_OUT
from mlrepromutate.sources.secrets import NO_SECRETS, Secrets

KEPT_BYTES = 512 * 1024
# Results are read from this much of the start, and from half as much of the end.
START_BYTES = 8_000_000
# With --log-dir. Even then, a command that prints without end must not fill the disk.
LOGGED_START_BYTES = 1_000_000_000
_END_BYTES = 5_000_000
_LONGEST_LINE = 1 << 16
_LARGEST_READ = 1 << 19


class Capture:
    """A pipe that a thread drains. Give `write_end` to the child, then call `close_write_end`.

    What lies between the start and the end is dropped unread, since looking for secrets in it takes long.
    """

    def __init__(
        self, file: Path | None, secrets: Secrets = NO_SECRETS, start_bytes: int = START_BYTES
    ) -> None:
        self._secrets, self._room = secrets, start_bytes
        self._file = open(file or os.devnull, "wb", buffering=0)  # noqa: SIM115 (`finish` closes it)
        self._read_end, self.write_end = os.pipe()
        self._head, self._tail, self._size = bytearray(), bytearray(), 0
        # What has been read and is not stored yet: the last line of the start, or else the end.
        self._waiting: deque[bytes] = deque()
        self._waiting_bytes, self._has_dropped = 0, False
        self._lock = threading.Lock()
        self._reader = threading.Thread(target=self._drain, daemon=True)
        self._reader.start()

    def close_write_end(self) -> None:
        os.close(self.write_end)

    def wait_for_end(self, seconds: float) -> None:
        self._reader.join(seconds)

    def finish(self) -> str:
        """Completes the file with what has come so far, and gives the part that is kept in memory."""
        with self._lock, self._file:
            end = b"".join(self._waiting)
            if self._has_dropped:
                # Half a line could read as another number, or be half of a secret.
                end = (
                    f"\n{LEFT_OUT}\n".encode() + end[end.find(b"\n", 0, _LONGEST_LINE) + 1 or _LONGEST_LINE :]
                )
            self._store(end)
            self._room = 0
        head, tail = bytes(self._head), bytes(self._tail[-KEPT_BYTES:])
        if self._size > len(head) + len(tail):
            head, tail = head[: head.rfind(b"\n") + 1 or None], tail[tail.find(b"\n", 0, -1) + 1 :]
            head += f"{LEFT_OUT}\n".encode()
        return (head + tail).decode("utf-8", errors="replace")

    def _drain(self) -> None:
        with open(self._read_end, "rb", buffering=0) as pipe:
            while chunk := pipe.read(_LARGEST_READ):
                with self._lock:
                    self._waiting.append(chunk)
                    self._waiting_bytes += len(chunk)
                    if self._room > 0:
                        self._store_whole_lines()
                    while self._waiting_bytes > _END_BYTES:
                        self._waiting_bytes -= len(self._waiting.popleft())
                        if not self._has_dropped:
                            widen_pipe(self._read_end, _LARGEST_READ)
                        self._has_dropped = True

    def _store_whole_lines(self) -> None:
        """A read may end in the middle of a secret, so the last line waits for its end."""
        waiting = b"".join(self._waiting)
        end = max(waiting.rfind(b"\n"), waiting.rfind(b"\r")) + 1
        if len(waiting) - end > _LONGEST_LINE:
            end = waiting.rfind(b" ", end) + 1 or len(waiting)
        self._store(waiting[:end])
        self._waiting, self._waiting_bytes = deque([waiting[end:]]), len(waiting) - end

    def _store(self, content: bytes) -> None:
        content = self._secrets.hide_bytes(content)
        # On a full disk the pipe must still be drained, or the command would hang.
        with suppress(OSError):
            self._file.write(content)
        self._size += len(content)
        self._room -= len(content)
        room_in_head = KEPT_BYTES - len(self._head)
        self._head += content[:room_in_head]
        self._tail += content[room_in_head:]
        if len(self._tail) > 2 * KEPT_BYTES:
            del self._tail[:-KEPT_BYTES]
