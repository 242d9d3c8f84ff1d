"""Seeds every generator that nobody else seeds: the global ones, and those made from the system's entropy."""

from __future__ import annotations

import os
import sys
from contextlib import contextmanager
from functools import partial
from hashlib import shake_128
from typing import TYPE_CHECKING, Any, Iterator

from .libraries._patching import wrap
from .places import file_of, frames_from

if TYPE_CHECKING:
    from .holding import Holder
    from .libraries._library import Generators

# These draw names and keys, which have to differ between runs and never decide a result.
_NAME_MAKERS = (
    "tempfile", "multiprocessing.util", "multiprocessing.connection", "multiprocessing.shared_memory",
    "multiprocessing.synchronize", "torch.multiprocessing", "ssl", "zmq", "jupyter_client", "nbformat",
    "wandb", "mlflow", "opentelemetry", "filelock", "urllib3",
)  # fmt: skip
# Other libraries make their generators with these, or are imported by them.
_BUILDING_BLOCKS = ("random", "secrets", "numpy", "importlib")
_SEED_PARAMETERS = ("seed", "rng", "random_state", "random_seed")


class HeldEntropy:
    def __init__(self, holder: Holder) -> None:
        self._holder, self._real_urandom = holder, os.urandom
        # Each library's function that seeds its global generator, and the libraries that the project seeded.
        self._seed_functions: dict[str, Any] = {}
        self._seeded: set[str] = set()
        # By library, its entry and the module that has the global generator.
        self._globals: dict[str, tuple[Generators, Any]] = {}

    def install(self) -> None:
        os.urandom = self.urandom
        self._holder.context.after_import("random", self._hold_random)
        self._holder.context.after_import("ipykernel.zmqshell", self._begin_at_the_first_cell)

    def urandom(self, size: int, library: str = "") -> bytes:
        """Stands in for `os.urandom`. `library` names the caller where no frame on the stack does."""
        caller = sys._getframe(1)
        modules = self._holder.libraries_between(caller)
        is_held_uuid = modules == ["uuid"] and self._holder.settings["held_value"] == 0
        is_a_name = any(name.startswith(_NAME_MAKERS) for name in modules[:4])
        if is_a_name or ("uuid" in modules and not is_held_uuid):
            return self._real_urandom(size)
        packages = [name.partition(".")[0] for name in modules]
        place = next(self._holder.places(caller), None)
        if place is None or self._holder.is_importing_a_library(caller):
            owner = next((name for name in packages if name not in _BUILDING_BLOCKS), "")
            return self._bytes(("library", owner), size, owner)
        key = "generator", *place
        library = library or (packages[-1] if packages else "")
        self._holder.log_use(key, caller, library, self._unused_seed_parameter(caller))
        _, own_frame = next(self._holder.own_frames(caller))
        return self._bytes(key, size, own_frame.f_code.co_name)

    def seed_for(self, library: str) -> int:
        """Returns a seed for a generator that the library would seed in compiled code, without `urandom`."""
        return int.from_bytes(self.urandom(4, library), "big")

    def hold_global_generator(self, library: str, generators: Generators) -> None:
        def note_seeding(seed_function: Any, /, *arguments: Any, **named: Any) -> Any:
            if any(value is not None for value in (*arguments, *named.values())):
                self._seeded.add(library)
                self._holder.context.log("seeded", library)
            else:
                self._seeded.discard(library)
            return seed_function(*arguments, **named)

        def hold(module: Any) -> None:
            self._globals[library] = generators, module
            self._seed_functions[library] = getattr(module, generators.seed_function)
            self._seed_global_generator(library)
            wrap(module, generators.seed_function, note_seeding)

        self._holder.context.after_import(generators.module, hold)

    def begin_task(self) -> None:
        """In a worker process, unseeded numbers are to depend on the task and not on the worker."""
        for library in self._seed_functions.keys() - self._seeded:
            self._seed_global_generator(library)
        sys.audit("mlrepromutate.reseeded")

    @contextmanager
    def as_in_a_worker(self) -> Iterator[None]:
        """Gives a task in this process a worker's numbers, so that the count of cores is not blamed."""
        unseeded = {name: found for name, found in self._globals.items() if name not in self._seeded}
        states = {
            name: generators.get_global_state(module) for name, (generators, module) in unseeded.items()
        }
        self.begin_task()
        try:
            yield
        finally:
            for name, (generators, module) in unseeded.items():
                if name not in self._seeded:
                    generators.set_global_state(module, states[name])
            sys.audit("mlrepromutate.reseeded")

    def _begin_at_the_first_cell(self, zmqshell: Any) -> None:
        """A starting kernel draws from the global generator, and not equally often each time."""

        def run_cell(original: Any, shell: Any, /, *arguments: Any, **named: Any) -> Any:
            if self._holder.lineage.count("cell") == 0:
                self.begin_task()
            return original(shell, *arguments, **named)

        wrap(zmqshell.ZMQInteractiveShell, "run_cell", run_cell)

    def _seed_global_generator(self, library: str) -> None:
        self._seed_functions[library](int.from_bytes(self._bytes((library,), 4), "big"))
        self._seeded.discard(library)

    def _hold_random(self, random: Any) -> None:
        """Without a seed, Python's generators ask the system from C."""
        plain_seed = random.Random.seed

        def seed(generator: Any, a: Any = None, version: int = 2) -> None:
            plain_seed(generator, int.from_bytes(self.urandom(16), "big") if a is None else a, version)

        random.Random.seed, random._urandom = seed, self.urandom
        random.seed = random._inst.seed
        if hasattr(os, "register_at_fork"):
            # Python seeds each fork afresh, whatever its parent did.
            os.register_at_fork(after_in_child=partial(self._seed_global_generator, "random"))

    def _unused_seed_parameter(self, frame: Any) -> tuple[str, str]:
        """The outermost library function on the stack that takes a seed and got none, and its keyword."""
        found = "", ""
        for one in frames_from(frame):
            code = one.f_code
            if self._holder.name_of(file_of(one)) is not None:
                break
            parameters = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
            for name in _SEED_PARAMETERS:
                if name in parameters and one.f_locals.get(name) is None:
                    is_constructor = code.co_name == "__init__"
                    function = type(one.f_locals.get("self")).__name__ if is_constructor else code.co_name
                    found = function, name
                    break
        return found

    def _bytes(self, key: tuple[Any, ...], size: int, user: str = "") -> bytes:
        """Returns bytes that depend on the using function and not its line, so other edits keep them."""
        holder, stream = self._holder, (key[0], user)
        turn = holder.lineage.count(stream)
        identity = stream, turn, holder.lineage.name, holder.settings["held_value"], holder.variant(key)
        return shake_128(ascii(identity).encode()).digest(size)
