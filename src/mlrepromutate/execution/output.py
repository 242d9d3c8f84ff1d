"""Output of any size, read as it comes, with its head and tail kept."""

import os
import threading

KEPT_BYTES = 512 * 1024


class Capture:
    """A pipe that a thread drains. Give `write_end` to the child, then call `close_write_end`."""

    def __init__(self) -> None:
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
            head += b"[... output left out ...]\n"
        return (head + tail).decode("utf-8", errors="replace")

    def _drain(self) -> None:
        with open(self._read_end, "rb", buffering=0) as pipe:
            while chunk := pipe.read(1 << 16):
                self._size += len(chunk)
                room = KEPT_BYTES - len(self._head)
                self._head += chunk[:room]
                self._tail += chunk[room:]
                if len(self._tail) > 2 * KEPT_BYTES:
                    del self._tail[:-KEPT_BYTES]
