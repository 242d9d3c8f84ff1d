"""Seeds every generator that nobody else seeds: the global ones, and those made from the system's entropy."""

from __future__ import annotations

import os
import sys
from hashlib import shake_128
from typing import Any

from .holding import Holder

# These draw names and keys, which have to differ between runs and never decide a result.
_NAME_MAKERS = (
    "tempfile", "multiprocessing.util", "multiprocessing.connection", "multiprocessing.shared_memory",
    "multiprocessing.synchronize", "torch.multiprocessing", "ssl", "zmq", "jupyter_client", "nbformat",
    "wandb", "mlflow", "opentelemetry", "filelock", "urllib3",
)  # fmt: skip


def install(holder: Holder) -> None:
    entropy = _Entropy(holder)
    os.urandom = entropy.urandom
    holder.context.after_import("random", entropy.hold_random)
    holder.context.after_import("numpy.random", lambda module: module.seed(entropy.seed(("numpy",))))
    holder.context.after_import("torch", entropy.hold_torch)


class _Entropy:
    def __init__(self, holder: Holder) -> None:
        self._holder, self._real_urandom = holder, os.urandom
        self._counts: dict[tuple[Any, ...], int] = {}
        # Forks get streams of their own, as they would in a plain run.
        self._forks, self._ancestry = 0, ""
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(before=self._count_fork, after_in_child=self._enter_fork)

    def urandom(self, size: int) -> bytes:
        libraries = self._holder.libraries_between(sys._getframe(1))
        is_own_uuid = libraries == ["uuid"] and self._holder.settings["held_value"] == 0
        if any(name.startswith(_NAME_MAKERS) for name in libraries[:4]) or (
            "uuid" in libraries and not is_own_uuid
        ):
            return self._real_urandom(size)
        name, frame = next(self._holder.own_frames(sys._getframe(1)), ("", None))
        is_at_import = any(name.startswith(("importlib", "_frozen_importlib")) for name in libraries)
        if frame is None or is_at_import:
            return self._bytes(("library",), size)
        key = "generator", name, frame.f_lineno
        if ("source", key) in self._holder.context.logged:
            self._holder.context.log("made_again", key)
        return self._bytes(key, size, frame.f_code.co_name)

    def seed(self, key: tuple[str]) -> int:
        return int.from_bytes(self._bytes(key, 4), "big")

    def hold_random(self, random: Any) -> None:
        plain_seed = random.Random.seed

        def seed(generator: Any, a: Any = None, version: int = 2) -> None:
            plain_seed(generator, int.from_bytes(self.urandom(16), "big") if a is None else a, version)

        random.Random.seed, random._urandom = seed, self.urandom
        random.seed = random._inst.seed
        random.seed(self.seed(("random",)))
        if hasattr(os, "register_at_fork"):
            # Python seeds each fork afresh, whatever its parent did.
            os.register_at_fork(after_in_child=lambda: random.seed(self.seed(("random",))))

    def hold_torch(self, torch: Any) -> None:
        manual_seed = torch.manual_seed

        def seed() -> int:
            value = int.from_bytes(self.urandom(4), "big")
            manual_seed(value)
            return value

        torch.seed = torch.random.seed = seed
        manual_seed(self.seed(("torch",)))

    def _bytes(self, key: tuple[Any, ...], size: int, function: str = "") -> bytes:
        """They do not depend on the file or the line, so they stay the same when an edit moves the code."""
        stream = key[0], function
        count = self._counts[stream] = self._counts.get(stream, 0) + 1
        held_value, variant = self._holder.settings["held_value"], self._holder.variant(key)
        identity = stream, count, self._ancestry, held_value, variant
        return shake_128(ascii(identity).encode()).digest(size)

    def _count_fork(self) -> None:
        self._forks += 1

    def _enter_fork(self) -> None:
        self._ancestry += f"/{self._forks}"
